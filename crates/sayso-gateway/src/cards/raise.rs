//! Raises a card, and withdraws one that no longer needs a decision.

use sayso_core::approval::CardKind;
use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason, CancelReason};
use sayso_core::card::{Card, CardEnding, CardStatus};
use sayso_core::id::CardId;
use sayso_core::origin::{Account, Audience};
use sayso_core::outbound::{self, Text};
use sayso_core::policy::near_miss;
use sayso_core::request::Request;
use sayso_core::role::Speaker;
use sayso_core::rule::Scope;
use sayso_core::time::after;
use sayso_store::Result;

use super::messages;
use crate::status::{self, Status};
use crate::step::{Step, Wake, hide_secrets_in};
use crate::wording::card::CardBody;
use crate::{proposals, wording};

const GROUPS_ON_OFFER: usize = 8;
/// The most bytes of a body that is stored whole. A card is read often, and each edit of it goes through the outbox.
const LONGEST_STORED_BODY: usize = 64 << 10;
/// The most bytes of markup and rows that are kept of a longer body. No adapter cuts so short a card again.
const KEPT_BYTES: usize = 800;
const KEPT_ROWS: usize = 22;

/// Whether a new card could be sent to anyone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CardDelivery {
    Sent,
    /// Nobody who may decide it can be written to. It still waits, under `/guardrails pending`.
    Unsent,
}

/// Stores a new card, and sends a copy to everyone who may decide it.
pub(crate) async fn raise(
    step: &mut Step,
    requester: &Account,
    kind: CardKind,
    body: impl Into<CardBody>,
) -> Result<CardDelivery> {
    let request = match kind.request() {
        Some(id) => step.tx.request(id).await?,
        None => None,
    };
    let CardBody { text: body, files } = complete(step, requester, &kind, request.as_ref(), body.into()).await?;
    let ttl = step.settings.approvals.card_ttl;
    let expires_at = after(step.now, ttl);
    let project = match &kind {
        CardKind::SetupHosts { project, .. } => project.clone(),
        CardKind::Suggestion(suggestion) => suggestion.rule.project.clone().unwrap_or_default(),
        _ => request.map(|request| request.input.origin.project()).unwrap_or_default(),
    };
    let card = Card {
        project,
        id: CardId::random(),
        requester: requester.clone(),
        // Nobody is waiting on a merge or a suggestion, so it gets no reminder.
        due_at: Some(if matches!(kind, CardKind::Merge(..) | CardKind::Suggestion(_)) {
            expires_at
        } else {
            after(step.now, ttl / 2)
        }),
        kind,
        body,
        files,
        status: CardStatus::Open,
        footer: Text::default(),
        decider: None,
        question: None,
        raised_at: step.now,
        expires_at,
    };
    step.tx.add_card(&card).await?;
    step.wake(Wake::Timers);

    let recipients = messages::recipients(step, &card).await?;
    for (destination, viewer) in &recipients {
        messages::post(step, &card, destination, *viewer).await?;
    }
    let reason = AuditReason::CardSent { kind: (&card.kind).into(), chats: recipients.len() };
    step.record(AuditEntry::new(AuditEvent::CardRaised, reason).on_card(&card)).await?;
    Ok(if recipients.is_empty() { CardDelivery::Unsent } else { CardDelivery::Sent })
}

/// Ends a body with its request's context, hides Sayso's own secrets in it, and moves a very long one to a file.
async fn complete(
    step: &mut Step,
    requester: &Account,
    kind: &CardKind,
    request: Option<&Request>,
    CardBody { mut text, mut files }: CardBody,
) -> Result<CardBody> {
    if let Some(request) = request {
        let speaker = step.speaker(&request.input.origin).await?;
        let rules = match kind {
            CardKind::Request { .. } => step.rules_for_request(&speaker, &request.digest).await?,
            _ => step.rules_for(&speaker).await?,
        };
        let missed = near_miss::find(kind, &request.digest, &rules, &speaker, step.now);
        text = text.below(wording::card::context(kind, request, requester, missed, &step.settings.secrets));
    }
    hide_secrets_in(&mut text, &step.settings.secrets);
    let whole = text.to_document();
    if let Some(request) = request.filter(|_| whole.len() > LONGEST_STORED_BODY) {
        files.push(step.tx.add_file(request.id, None, outbound::Card::FILE_NAME, whole.into_bytes()).await?);
        let fits = |short: &Text| short.rows() <= KEPT_ROWS && escaped_length(&short.to_string()) <= KEPT_BYTES;
        text = text.abridged(fits).below(outbound::Card::cut_short());
    }
    Ok(CardBody { text, files })
}

/// Estimates the length of a text as markup, in which a platform may have to escape any punctuation.
fn escaped_length(text: &str) -> usize {
    text.len() + 2 * text.bytes().filter(u8::is_ascii_punctuation).count()
}

/// Raises a card that a request is to wait on, and tells its requester so in the words of `holding`.
pub(crate) async fn raise_for(
    step: &mut Step,
    request: &Request,
    kind: CardKind,
    body: impl Into<CardBody>,
    holding: Text,
) -> Result<()> {
    // Any other card may outlive the request, whose status would then no longer tell of it.
    let holds_request = matches!(kind, CardKind::Request { .. } | CardKind::Action { .. } | CardKind::Reply { .. });
    let words = match raise(step, &request.input.origin.account(), kind, body).await? {
        CardDelivery::Sent => holding,
        CardDelivery::Unsent => wording::requester::nobody_reachable(),
    };
    if holds_request {
        status::show(step, request, Status::Waiting(words)).await
    } else {
        step.tell_requester(request, words).await
    }
}

/// Returns the scopes that "Make a rule…" offers for this speaker, narrowest first.
pub(crate) fn scopes_on_offer(speaker: &Speaker) -> Vec<Scope> {
    let origin = &speaker.origin;
    let chat = (origin.audience() == Audience::Shared).then(|| Scope::Chat(origin.chat()));
    let groups = speaker.profile.groups.iter().take(GROUPS_ON_OFFER).cloned().map(Scope::Group);
    [Scope::Person(origin.account())].into_iter().chain(chat).chain(groups).chain([Scope::Everyone]).collect()
}

/// Closes a card that no longer needs a decision.
pub(crate) async fn withdraw(step: &mut Step, card: &Card, reason: &CancelReason) -> Result<()> {
    if let Some(card) = card.closed(CardEnding::Withdrawn, wording::card::withdrawn(reason), step.now)
        && step.tx.close_card(&card).await?
    {
        step.record(AuditEntry::new(AuditEvent::CardWithdrawn, reason.clone()).on_card(&card)).await?;
        messages::redraw(step, &card).await?;
        if let CardKind::Proposal { proposal, .. } = card.kind {
            proposals::on_withdrawal(step, proposal, reason).await?;
        }
    }
    Ok(())
}
