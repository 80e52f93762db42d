//! Renews the grants that are in use, together on one card, before they lapse.

use sayso_core::approval::CardKind;
use sayso_core::card::CardEnding;
use sayso_core::guardrails::{Change, Lifetime, NewRule};
use sayso_core::id::RuleId;
use sayso_core::origin::{Account, SessionOrigin};
use sayso_core::outbound::Text;
use sayso_core::rule::Rule;
use sayso_core::suggestion::renewal;
use sayso_core::time::{Timestamp, after};
use sayso_store::{RateLimitKey, Readable, Result};

use super::raise;
use crate::policy::{changes, review};
use crate::rejection::{AdminResult, Rejection};
use crate::step::Step;
use crate::views::AppliedChange;
use crate::wording;

/// The most grants on one card. Any others come on the next day's.
const MOST_RULES: usize = 50;
/// The most grants that are read to find those.
const MOST_READ: u32 = 1_000;

/// Returns the grants in use that are about to lapse, soonest first.
pub(crate) async fn lapsing(step: &mut Step<impl Readable>) -> Result<Vec<Rule>> {
    let mut rules = candidates(step).await?;
    rules.retain(|rule| renewal::is_due(rule, step.now));
    Ok(rules)
}

async fn candidates(step: &mut Step<impl Readable>) -> Result<Vec<Rule>> {
    step.tx.used_grants_ending(step.now, after(step.now, renewal::HORIZON), MOST_READ).await
}

/// Raises the card, if a grant is due and no such card waits. Call it once a day.
pub(crate) async fn offer(step: &mut Step) -> Result<()> {
    let (operator, until) = (SessionOrigin::Tui.account(), after(step.now, step.settings.approvals.grant_ttl));
    let mut rules = Vec::new();
    for rule in renewal::batch(candidates(step).await?, step.now) {
        let was_declined = step.tx.rate_window_end(RateLimitKey::LeftToLapse(&rule.id), step.now).await?.is_some();
        if !was_declined && would_extend(&rule, until) {
            rules.push(rule);
        }
    }
    // The grant that was due may be among those that were left out.
    let mut rules = renewal::batch(rules, step.now);
    rules.truncate(MOST_RULES);
    let cards = step.tx.open_cards_of(&operator).await?;
    if rules.is_empty()
        || cards.iter().any(|card| matches!(card.kind, CardKind::Renewal { .. }) && step.now < card.expires_at)
    {
        return Ok(());
    }
    let kind = CardKind::Renewal { rules: rules.iter().map(|rule| rule.id.clone()).collect(), until };
    let body = wording::suggestion::renewal(&review::rule_views(step, rules).await?, until, step.now);
    raise::raise(step, &operator, kind, body).await.map(drop)
}

/// Carries out the end of a renewal's card, and returns anything to add to its footer.
///
/// A rule that has been revoked or has lapsed since the card was raised stays so.
pub(super) async fn on_card_end(
    step: &mut Step,
    rules: &[RuleId],
    until: Timestamp,
    ending: CardEnding<'_>,
) -> Result<Option<Text>> {
    let Some(owner) = ending.approver() else {
        if let CardEnding::Decided(..) = ending {
            for id in rules {
                if let Some(end) = step.tx.rule(id, step.now).await?.and_then(|rule| rule.expires_at) {
                    step.tx.restart_rate_window(RateLimitKey::LeftToLapse(id), end).await?;
                }
            }
        }
        return Ok(None);
    };
    let mut renewed = 0;
    for id in rules {
        match renew(step, id, until, owner).await {
            Ok(_) => renewed += 1,
            Err(error) => drop(error.into_rejection()?),
        }
    }
    Ok(Some(wording::suggestion::renewed(renewed, rules.len(), until)))
}

/// Makes a live grant last until a later time.
pub(crate) async fn renew(
    step: &mut Step,
    id: &RuleId,
    until: Timestamp,
    owner: &Account,
) -> AdminResult<AppliedChange> {
    let rule = step.tx.rule(id, step.now).await?.ok_or_else(|| Rejection::NoSuchRule(id.clone()))?;
    if !would_extend(&rule, until) {
        return Err(Rejection::NotRenewable(rule.id).into());
    }
    let Rule { effect, scope, subject, project, .. } = rule;
    let rule = NewRule { effect, scope, subject, project, lifetime: Lifetime::Until(until) };
    changes::apply(step, &Change::Rule(rule), owner).await
}

/// Returns whether a rule is a standing grant that ends before `until`.
fn would_extend(rule: &Rule, until: Timestamp) -> bool {
    renewal::is_renewable(rule) && rule.expires_at.is_some_and(|end| end < until)
}
