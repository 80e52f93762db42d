//! Raises and carries out cards about hosts: one that a turn tried to reach, or those that a project's `setup` read.

use std::collections::BTreeSet;
use std::time::Duration;

use sayso_core::approval::{CardKind, Choice, Offer};
use sayso_core::card::{Card, CardEnding};
use sayso_core::guardrails::{Change, Lifetime, NewRule};
use sayso_core::host::HostName;
use sayso_core::id::ProjectName;
use sayso_core::origin::{Account, SessionOrigin};
use sayso_core::outbound::Text;
use sayso_core::policy::exit::Exit;
use sayso_core::policy::request::AllowReason;
use sayso_core::proxy::Access;
use sayso_core::request::{Request, RequestState};
use sayso_core::role::Speaker;
use sayso_core::rule::{Effect, Scope, Subject};
use sayso_core::time::after;
use sayso_store::{RateLimitKey, Readable, Result, StateKey};

use super::raise;
use crate::policy::changes;
use crate::settings::{DAY, MINUTE};
use crate::step::Step;
use crate::wording;

/// How long after its card was raised a read is held open for the decision.
pub(crate) const HOLD_TIME: Duration = MINUTE;
/// The most hosts on one card about `setup`. Any others are offered after its next run.
const MOST_SETUP_HOSTS: usize = 20;

/// Raises a card for a request's attempt to reach a host.
pub(crate) async fn ask(
    step: &mut Step,
    speaker: &Speaker,
    request: &Request,
    host: &HostName,
    access: Access,
) -> Result<()> {
    let offer = Offer {
        exact: Some(Exit::Host(host, access).subject()),
        scopes: raise::scopes_on_offer(speaker),
        ..Offer::default()
    };
    let conversation = request.input.origin.conversation_id();
    let kind = CardKind::Host { request: request.id, conversation, host: host.clone(), access, offer };
    raise::raise_for(step, request, kind, wording::host::card(request, host, access), wording::host::holding(access))
        .await
}

/// Returns whether an approval has opened a host to this person in this conversation.
pub(crate) async fn is_open(
    step: &mut Step<impl Readable>,
    origin: &SessionOrigin,
    host: &HostName,
    access: Access,
) -> Result<bool> {
    let (conversation, account, subject) =
        (origin.conversation_id(), origin.account(), Exit::Host(host, access).subject().identity());
    Ok(step.tx.rate_window_end(RateLimitKey::OpenHost(&conversation, &account, &subject), step.now).await?.is_some())
}

/// Carries out the approval of a host's card: it opens the host for a day, and lets the work go on.
pub(super) async fn open(step: &mut Step, card: &Card, ending: CardEnding<'_>) -> Result<()> {
    let CardKind::Host { request, conversation, host, access, .. } = &card.kind else { return Ok(()) };
    // "Always allow" makes a rule instead, so that revoking the rule closes the host.
    if !matches!(ending, CardEnding::Decided(Choice::Always, _)) {
        let subject = Exit::Host(host, *access).subject().identity();
        step.tx
            .restart_rate_window(RateLimitKey::OpenHost(conversation, &card.requester, &subject), after(step.now, DAY))
            .await?;
    }
    let Some(request) = step.tx.request(*request).await? else { return Ok(()) };
    step.wake_conversation(&request);
    let is_held =
        request.state == RequestState::Queued && *access == Access::Read && step.now < after(card.raised_at, HOLD_TIME);
    if is_held { Ok(()) } else { requeue_with_notice(step, &request, &wording::host::opened(host, *access)).await }
}

/// Lets the work go on if one of these hosts was approved during the turn, but after its client had stopped waiting.
pub(crate) async fn retry_approved_reads(step: &mut Step, request: &Request, hosts: &BTreeSet<HostName>) -> Result<()> {
    if hosts.is_empty() || is_requeued(step, request).await? {
        return Ok(());
    }
    for card in step.tx.approved_cards_for(request.id).await? {
        if let CardKind::Host { host, access: Access::Read, .. } = &card.kind
            && hosts.contains(host)
        {
            requeue_with_notice(step, request, &wording::host::opened(host, Access::Read)).await?;
        }
    }
    Ok(())
}

/// Queues a person's request again, with a notice that tells the agent what has changed.
async fn requeue_with_notice(step: &mut Step, request: &Request, notice: &str) -> Result<()> {
    let origin = &request.input.origin;
    if origin.person() != origin || !step.tx.is_current(&request.conversation()).await? {
        return Ok(());
    }
    if !is_requeued(step, request).await? {
        let repeat = step.tx.add_request(request.input.clone(), &request.digest, None, step.now).await?;
        // The card showed a host, so the request is granted no more than it was before.
        if request.admitted_by == Some(AllowReason::TurnGrant) {
            step.tx.grant_turn(repeat.id, after(step.now, DAY)).await?;
        }
    }
    step.tx.add_notice(request, notice).await
}

async fn is_requeued(step: &mut Step, request: &Request) -> Result<bool> {
    let is_repeat = |other: &Request| {
        other.id > request.id
            && other.digest == request.digest
            && other.conversation() == request.conversation()
            && other.state == RequestState::Queued
    };
    Ok(step.tx.open_requests_of(&request.input.origin.account()).await?.iter().any(is_repeat))
}

/// Offers the owners the hosts that a project's `setup` read, as rules. No host is offered twice.
pub(crate) async fn offer_from_setup(step: &mut Step, project: &ProjectName, read: &[HostName]) -> Result<()> {
    let stored = step.tx.get_state(StateKey::SetupHosts(project)).await?;
    let mut offered: BTreeSet<HostName> = stored.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
    let rules = step.tx.rules_in(&[Scope::Everyone], step.now).await?;
    let is_settled = |host: &HostName| {
        step.settings.projects.get(project).is_none_or(|project| project.hosts.contains(host))
            || rules.iter().any(|rule| {
                matches!(&rule.subject, Subject::Host(name) if name == host)
                    && rule.project.as_ref().is_none_or(|name| name == project)
            })
    };
    let new = read.iter().filter(|host| !is_settled(host) && offered.insert((*host).clone()));
    let hosts: Vec<_> = new.take(MOST_SETUP_HOSTS).cloned().collect();
    if hosts.is_empty() {
        return Ok(());
    }
    step.tx.set_state(StateKey::SetupHosts(project), &serde_json::json!(offered).to_string()).await?;
    let body = wording::host::read_by_setup(project, &hosts, step.settings.approvals.grant_ttl);
    raise::raise(step, &SessionOrigin::Tui.account(), CardKind::SetupHosts { project: project.clone(), hosts }, body)
        .await
        .map(drop)
}

/// Makes a `host` rule for everyone in the project for each host, and returns what the card is to say of them.
pub(super) async fn grant_all(
    step: &mut Step,
    project: &ProjectName,
    hosts: &[HostName],
    owner: &Account,
) -> Result<Text> {
    for host in hosts {
        let (subject, project) = (Subject::Host(host.clone()), Some(project.clone()));
        let rule =
            NewRule { effect: Effect::Allow, scope: Scope::Everyone, subject, project, lifetime: Lifetime::Unstated };
        if let Err(error) = changes::apply(step, &Change::Rule(rule), owner).await {
            return Ok(error.into_rejection()?.describe());
        }
    }
    Ok(wording::host::rules_made(hosts.len()))
}
