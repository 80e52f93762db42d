//! Decides one turn's requests to hosts, for the sandbox's HTTP proxy.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use parking_lot::Mutex;
use sayso_core::action::{Action, ActionKind, SubagentAccess, ToolName};
use sayso_core::agent::Refusal;
use sayso_core::approval::CardKind;
use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason, HostReason, TurnRefusal};
use sayso_core::card::{Card, CardStatus};
use sayso_core::host::HostName;
use sayso_core::origin::SessionOrigin;
use sayso_core::policy::exit::{self, AllowReason, DenyReason, Exit, PolicyInput, Verdict};
use sayso_core::proxy::{Access, HostGate};
use sayso_core::request::{Request, RequestState};
use sayso_core::role::Speaker;
use sayso_core::time::{Timestamp, after};
use sayso_store::{ActionState, Readable, Result};
use tracing::{error, warn};

use super::gate::TurnGate;
use crate::cards::hosts::{self, HOLD_TIME};
use crate::policy::limits;
use crate::runtime::WorkerHandle;
use crate::services::Services;
use crate::step::Step;
use crate::wording;

/// The most cards about hosts that one request may have open or unapproved, so that a script can't flood the approvers.
const MOST_UNAPPROVED_CARDS: usize = 5;
/// The most hosts whose refusal is recorded for one turn.
const MOST_REFUSALS_RECORDED: usize = 100;

/// The gate for hosts, as one turn's proxy sees it.
#[derive(Clone)]
pub(super) struct TurnHosts(Arc<State>);

struct State {
    services: Arc<Services>,
    request: Request,
    worker: Arc<WorkerHandle>,
    gate: Weak<TurnGate>,
    /// What the audit last said of each host. A package manager asks thousands of times, and only a change is recorded.
    recorded: Mutex<BTreeMap<(HostName, Access), HostReason>>,
}

/// Where a request to a host stands.
enum Status {
    Decided(HostReason),
    NeedsCard(Box<Speaker>),
    /// Its card is open, and was raised at this time.
    OnCard(Timestamp),
}

impl TurnHosts {
    pub(super) fn new(gate: &Arc<TurnGate>) -> Self {
        let (services, request, worker) = (gate.turns.services.clone(), gate.request.clone(), gate.worker.clone());
        Self(Arc::new(State { services, request, worker, gate: Arc::downgrade(gate), recorded: Mutex::default() }))
    }
}

impl State {
    /// Decides a request, raising a card if need be. A read then waits for that card, for as long as it may be held.
    async fn decide(&self, host: &HostName, access: Access) -> Result<HostReason> {
        loop {
            let mut wakes = self.worker.subscribe();
            let status = self.status(&mut self.services.read().await, host, access).await?;
            if let (Access::Read, Some(gate)) = (access, self.gate.upgrade()) {
                match status {
                    Status::Decided(_) => gate.held_reads.lock().remove(host),
                    Status::NeedsCard(_) | Status::OnCard(_) => gate.held_reads.lock().insert(host.clone()),
                };
            }
            match status {
                Status::Decided(reason) => {
                    self.record(host, access, &reason).await?;
                    return Ok(reason);
                }
                Status::NeedsCard(_) => self.raise_card(host, access).await?,
                Status::OnCard(raised_at) => {
                    let deadline = after(raised_at, HOLD_TIME);
                    if access == Access::Send || self.services.clock.now() >= deadline {
                        return Ok(HostReason::Held);
                    }
                    self.worker.idle(&mut wakes, self.services.clock.sleep_until(deadline)).await;
                }
            }
        }
    }

    async fn status(&self, step: &mut Step<impl Readable>, host: &HostName, access: Access) -> Result<Status> {
        let origin = &self.request.input.origin;
        if step.tx.request_state(self.request.id).await? != RequestState::Queued {
            return Ok(Status::Decided(HostReason::RefusedByTurn(TurnRefusal::TurnOver)));
        }
        if access == Access::Send && matches!(origin, SessionOrigin::Subagent { reach: SubagentAccess::Reader, .. }) {
            return Ok(Status::Decided(HostReason::ReaderOnly));
        }
        let speaker = step.speaker(origin).await?;
        // These include the rules about hosts, and leave out those about tools, of which there may be thousands.
        let rules = &step.rules_for_request(&speaker, &self.request.digest).await?;
        let is_approved = hosts::is_open(step, origin, host, access).await?;
        let listed_hosts = step.settings.projects.get(&origin.project()).map_or(&[][..], |project| &project.hosts);
        let input = PolicyInput {
            speaker: &speaker,
            exit: Exit::Host(host, access),
            rules,
            listed_hosts,
            is_approved,
            now: step.now,
        };
        match exit::decide(input) {
            Verdict::Allow(reason) => Ok(Status::Decided(HostReason::Allowed(reason))),
            Verdict::Refuse(reason) => Ok(Status::Decided(HostReason::Refused(reason))),
            Verdict::Hold(()) | Verdict::Consult(_) => self.card_status(step, speaker, host, access).await,
        }
    }

    async fn card_status(
        &self,
        step: &mut Step<impl Readable>,
        speaker: Speaker,
        host: &HostName,
        access: Access,
    ) -> Result<Status> {
        let here = speaker.origin.conversation_id();
        let is_same = |card: &&Card| matches!(&card.kind, CardKind::Host { conversation, host: name, access: asked, .. } if (conversation, name, *asked) == (&here, host, access));
        if let Some(card) = step.tx.open_cards_of(&speaker.origin.account()).await?.iter().find(is_same) {
            return Ok(Status::OnCard(card.raised_at));
        }
        let mut cards = step.tx.cards_for(self.request.id).await?;
        cards.retain(|card| matches!(card.kind, CardKind::Host { .. }) && card.status != CardStatus::Approved);
        let refusal = match cards.iter().find(is_same).map(|card| card.status) {
            Some(CardStatus::Denied) => Some(TurnRefusal::CardDenied),
            Some(CardStatus::Expired) => Some(TurnRefusal::CardExpired),
            _ if cards.len() >= MOST_UNAPPROVED_CARDS => Some(TurnRefusal::TooManyDenials),
            _ => limits::exceeded_by_card(step, &speaker).await?.map(TurnRefusal::Limit),
        };
        Ok(refusal.map_or_else(
            || Status::NeedsCard(Box::new(speaker)),
            |why| Status::Decided(HostReason::RefusedByTurn(why)),
        ))
    }

    /// Raises the card, unless one of the many requests that come at once has done so first.
    async fn raise_card(&self, host: &HostName, access: Access) -> Result<()> {
        let mut step = self.services.write().await?;
        if let Status::NeedsCard(speaker) = self.status(&mut step, host, access).await? {
            step.record(self.entry(host, access, HostReason::Held)).await?;
            hosts::ask(&mut step, &speaker, &self.request, host, access).await?;
        }
        step.commit().await
    }

    fn is_news(&self, host: &HostName, access: Access, reason: &HostReason) -> bool {
        let recorded = self.recorded.lock();
        recorded.get(&(host.clone(), access)) != Some(reason)
            && (matches!(reason, HostReason::Allowed(_)) || recorded.len() < MOST_REFUSALS_RECORDED)
    }

    /// Commits a decision's audit row before the request goes out, unless this turn has recorded the same already.
    async fn record(&self, host: &HostName, access: Access, reason: &HostReason) -> Result<()> {
        if !self.is_news(host, access, reason) {
            return Ok(());
        }
        let mut step = self.services.write().await?;
        if !self.is_news(host, access, reason) {
            return Ok(());
        }
        let entry = self.entry(host, access, reason.clone());
        if let Some(rule) = &entry.rule {
            step.tx.record_rule_use(rule, step.now).await?;
        }
        if let (HostReason::Allowed(_), Some(gate)) = (reason, self.gate.upgrade()) {
            gate.exposure.record_host(&mut step, self.request.id).await?;
        }
        if let (HostReason::Allowed(_), Access::Send) = (reason, access) {
            step.tx.add_action(self.request.id, &sending_to(host), ActionState::Finished).await?;
        }
        step.record(entry).await?;
        step.commit().await?;
        self.recorded.lock().insert((host.clone(), access), reason.clone());
        Ok(())
    }

    fn entry(&self, host: &HostName, access: Access, reason: HostReason) -> AuditEntry {
        let (event, rule) = match &reason {
            HostReason::Allowed(AllowReason::Rule(id)) => (AuditEvent::ActionAllowed, Some(id.clone())),
            HostReason::Allowed(_) => (AuditEvent::ActionAllowed, None),
            HostReason::Held => (AuditEvent::ActionHeld, None),
            HostReason::Refused(DenyReason::Rule(id)) => (AuditEvent::ActionRefused, Some(id.clone())),
            _ => (AuditEvent::ActionRefused, None),
        };
        AuditEntry::new(event, AuditReason::Host { host: host.clone(), access, reason })
            .on(&self.request)
            .under(rule.as_ref())
    }
}

/// Describes sending to a host as a call that left the sandbox, so that a turn which did so is not run again after a crash.
fn sending_to(host: &HostName) -> Action {
    let kind = ActionKind::Fetch { url: format!("https://{host}/") };
    Action {
        tool: ToolName::built_in("send"),
        arguments: serde_json::json!({ "host": host }),
        folder: "/".into(),
        kind,
    }
}

#[async_trait]
impl HostGate for TurnHosts {
    async fn permit(&self, host: &HostName, access: Access) -> Result<(), Refusal> {
        match self.0.decide(host, access).await {
            Ok(HostReason::Allowed(_)) => Ok(()),
            Ok(reason) => Err(Refusal(wording::host::refusal(&reason))),
            Err(error) => {
                error!(request = self.0.request.id.0, "a host was refused, as the store failed: {error}");
                Err(Refusal(wording::agent::STORE_FAILED.to_owned()))
            }
        }
    }

    fn blocked(&self, host: &HostName, access: Access, _reason: &Refusal) {
        if self.0.is_news(host, access, &HostReason::Unreachable) {
            let (state, host) = (self.0.clone(), host.clone());
            tokio::spawn(async move {
                if let Err(error) = state.record(&host, access, &HostReason::Unreachable).await {
                    warn!("a blocked host could not be recorded: {error}");
                }
            });
        }
    }
}
