//! Raises and carries out the cards that offer a rule. Core's `suggestion` decides which rules those are.

mod drafting;
mod follow_up;

use std::time::Duration;

use sayso_core::approval::CardKind;
use sayso_core::audit::CancelReason;
use sayso_core::card::{Card, CardEnding};
use sayso_core::guardrails::{Change, NewRule};
use sayso_core::id::Digest;
use sayso_core::origin::{Account, SessionOrigin};
use sayso_core::outbound::{Destination, Text};
use sayso_core::rule::{Scope, Subject};
use sayso_core::suggestion::{Suggestion, WINDOW};
use sayso_core::time::after;
use sayso_store::{RateLimitKey, Readable, Result, Viewer};

pub(crate) use self::follow_up::start_due;
use super::{messages, raise};
use crate::policy::{changes, history, review};
use crate::rejection::AdminResult;
use crate::settings::DAY;
use crate::step::Step;
use crate::views::{AppliedChange, SuggestionView};
use crate::wording;

/// How long a suggestion that got no answer is not volunteered again.
const QUIET_AFTER_OFFER: Duration = DAY.saturating_mul(7);

/// Looks up the names that a suggestion is shown with.
pub(crate) async fn view(step: &mut Step<impl Readable>, suggestion: &Suggestion) -> Result<SuggestionView> {
    let latest = match (&suggestion.rule.scope, suggestion.latest) {
        (Scope::Chat(_), Some(id)) => step.tx.request(id).await?,
        _ => None,
    };
    Ok(SuggestionView {
        chat_name: latest.and_then(|request| request.input.chat_name),
        id: suggestion.id(),
        scope: review::named_scope(step, &suggestion.rule.scope).await?,
        project: step.settings.projects.to_name(suggestion.rule.project.as_ref()),
        rule: suggestion.rule.clone(),
        spared: suggestion.spared,
        people: suggestion.people,
    })
}

/// Shows an owner the card for a suggestion: the one that waits already, or else a new one.
pub(crate) async fn show(step: &mut Step, suggestion: Suggestion, owner: &Account) -> Result<()> {
    let id = suggestion.id();
    match waiting(step).await?.into_iter().find(|(card, waiting)| waiting.id() == id && step.now < card.expires_at) {
        Some((card, _)) => messages::post(step, &card, &Destination::Direct(owner.clone()), Viewer::Owner).await,
        None => offer(step, suggestion, 0).await,
    }
}

/// Raises the card for a suggestion. `others` is how many more there are to tell of.
async fn offer(step: &mut Step, suggestion: Suggestion, others: usize) -> Result<()> {
    let key = quiet_key(&suggestion.rule);
    if step.tx.rate_window_end(RateLimitKey::Suggested(&key), step.now).await?.is_none() {
        step.tx.restart_rate_window(RateLimitKey::Suggested(&key), after(step.now, QUIET_AFTER_OFFER)).await?;
    }
    let view = view(step, &suggestion).await?;
    let body = wording::suggestion::card(&view, step.settings.approvals.grant_ttl, others);
    raise::raise(step, &SessionOrigin::Tui.account(), CardKind::Suggestion(Box::new(suggestion)), body).await.map(drop)
}

/// Carries out the end of a suggestion's card, and returns anything to add to its footer.
pub(super) async fn on_card_end(
    step: &mut Step,
    suggestion: &Suggestion,
    ending: CardEnding<'_>,
) -> Result<Option<Text>> {
    if let Some(owner) = ending.approver() {
        return Ok(Some(match make_rule(step, suggestion, owner).await {
            Ok(applied) => wording::policy::applied(&applied),
            Err(error) => wording::card::no_rule().plain(" ").then(error.into_rejection()?.describe()),
        }));
    }
    if let CardEnding::Decided(..) = ending {
        step.tx
            .restart_rate_window(RateLimitKey::Suggested(&quiet_key(&suggestion.rule)), after(step.now, WINDOW))
            .await?;
    }
    Ok(None)
}

/// Makes a suggested rule, and withdraws any card that still offers it. The caller has checked it against the denials.
pub(crate) async fn make_rule(step: &mut Step, suggestion: &Suggestion, owner: &Account) -> AdminResult<AppliedChange> {
    let applied = changes::apply(step, &Change::Rule(suggestion.rule.clone()), owner).await?;
    // Requests that these words miss may soon earn a rule in other words.
    if let Subject::Words(_) = suggestion.rule.subject {
        step.tx.restart_rate_window(RateLimitKey::Suggested(&quiet_key(&suggestion.rule)), step.now).await?;
    }
    for (card, waiting) in waiting(step).await? {
        if waiting.id() == suggestion.id() {
            raise::withdraw(step, &card, &CancelReason::RuleMade).await?;
        }
    }
    Ok(applied)
}

/// Withdraws a card if it offers a rule that covers a denial, and returns whether it did.
pub(super) async fn withdraw_if_denied_since(step: &mut Step, card: &Card) -> Result<bool> {
    let CardKind::Suggestion(suggestion) = &card.kind else { return Ok(false) };
    let covers_denial = history::covers_denial(step, suggestion).await?;
    if covers_denial {
        raise::withdraw(step, card, &CancelReason::CoversDenial).await?;
    }
    Ok(covers_denial)
}

/// Returns the open cards that offer a rule.
async fn waiting(step: &mut Step<impl Readable>) -> Result<Vec<(Card, Suggestion)>> {
    let with_suggestion = |card: Card| match card.kind.clone() {
        CardKind::Suggestion(suggestion) => Some((card, *suggestion)),
        _ => None,
    };
    Ok(step.tx.open_cards_of(&SessionOrigin::Tui.account()).await?.into_iter().filter_map(with_suggestion).collect())
}

/// Returns the key under which a suggestion is kept from being volunteered again. Other words don't make it another.
fn quiet_key(rule: &NewRule) -> Digest {
    let subject = if let Subject::Words(_) = rule.subject { Subject::Anything } else { rule.subject.clone() };
    Digest::of([rule.scope.to_string().as_str(), NewRule { subject, ..rule.clone() }.identity().as_str()])
}
