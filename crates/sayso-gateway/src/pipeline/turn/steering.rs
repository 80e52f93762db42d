//! Lets a person's next message join their running turn, once it has passed triage like any other.
//!
//! A message that joins stays queued until the turn has answered. If the turn ends in any other way, or the gateway
//! crashes, it is therefore still there for a turn of its own.

use parking_lot::Mutex;
use sayso_core::agent::Steering;
use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason, CancelReason};
use sayso_core::id::RequestId;
use sayso_core::judge::Admission;
use sayso_core::origin::SessionOrigin;
use sayso_core::policy::request::AllowReason;
use sayso_core::request::{Request, RequestState};
use sayso_store::{NextTurn, Readable, Result};

use super::admission::{self, Checked, Files};
use crate::runtime::{WakeReceiver, WorkerHandle};
use crate::services::Services;
use crate::status::{self, Status};
use crate::step::Step;
use crate::{cancel, wording};

/// The messages that have been offered to one turn, and those that it has taken.
pub(super) struct SteeringQueue {
    /// Keeps two callers from judging one message twice.
    triage_lock: tokio::sync::Mutex<()>,
    offered: Mutex<Vec<Request>>,
    taken: Mutex<Vec<Request>>,
    wakes: tokio::sync::Mutex<WakeReceiver>,
}

impl SteeringQueue {
    pub(super) fn new(worker: &WorkerHandle) -> Self {
        Self {
            triage_lock: Default::default(),
            offered: Mutex::default(),
            taken: Mutex::default(),
            wakes: worker.subscribe().into(),
        }
    }

    /// Waits until the conversation has changed in a way that may have brought a message.
    pub(super) async fn changed(&self) {
        self.wakes.lock().await.woken().await;
    }

    pub(super) fn mark_taken(&self, id: RequestId) {
        self.taken.lock().extend(self.offered.lock().extract_if(.., |request| request.id == id));
    }

    /// Triages the speaker's queued messages, and returns those that are admitted and not yet taken.
    pub(super) async fn waiting(&self, services: &Services, running: &Request) -> Result<Vec<Steering>> {
        if !matches!(running.input.origin, SessionOrigin::Channel(_) | SessionOrigin::Tui) {
            return Ok(Vec::new());
        }
        let _triage = self.triage_lock.lock().await;
        let mut step = services.read().await;
        let mut waiting = Vec::new();
        // A message that can't join holds back the later ones, which keeps them in order.
        for next in
            step.tx.queued_after(running, step.now).await?.into_iter().take_while(|next| can_join(next, running))
        {
            let id = next.request.id;
            let steering =
                Steering { id, user_message: next.request.input.user_message.clone(), sent_at: next.request.made_at };
            let is_in = |requests: &Mutex<Vec<Request>>| requests.lock().iter().any(|request| request.id == id);
            if is_in(&self.offered) {
                waiting.push(steering);
            } else if !is_in(&self.taken)
                && let Some(request) = admit(services, next).await?
            {
                self.offered.lock().push(request);
                waiting.push(steering);
            }
        }
        Ok(waiting)
    }

    /// Returns the requests that the turn has taken, in their order.
    pub(super) fn taken(&self) -> Vec<Request> {
        self.taken.lock().clone()
    }
}

/// Returns the speaker's queued messages that must wait for turns of their own.
pub(super) async fn unable_to_join(step: &mut Step<impl Readable>, running: &Request) -> Result<Vec<Request>> {
    let queued = step.tx.queued_after(running, step.now).await?.into_iter();
    Ok(queued.skip_while(|next| can_join(next, running)).map(|next| next.request).collect())
}

/// Returns whether a message can join. One with files, or with other people's text where the turn has none, needs a
/// turn that was started for it.
fn can_join(next: &NextTurn, running: &Request) -> bool {
    let input = &next.request.input;
    let adds_third_party_text = input.has_third_party_text && !running.input.has_third_party_text;
    !next.has_acted && input.user_message.content.attachments.is_empty() && !adds_third_party_text
}

/// Returns the request if triage lets it through. Otherwise it is held or refused.
async fn admit(services: &Services, NextTurn { mut request, turn_grant, .. }: NextTurn) -> Result<Option<Request>> {
    // It may have been stopped while the judge read an earlier message.
    if !admission::is_queued(services, &request).await? {
        return Ok(None);
    }
    let checked = admission::check(services, &mut request, turn_grant, Files::Ready).await?;
    Ok(matches!(checked, Checked::Admitted(_)).then_some(request))
}

/// Adds the joined messages to a copy of the request, for the vet, and returns how the whole was admitted.
pub(super) fn add_joined(request: &mut Request, admitted_by: Admission, joined: &[Request]) -> Admission {
    let texts = joined.iter().map(|request| format!("\n\n{}", request.input.user_message.content.text));
    request.input.user_message.content.text.extend(texts);
    let were_all_read = joined.iter().all(|request| request.admitted_by == Some(AllowReason::TurnGrant));
    if were_all_read { admitted_by } else { Admission::Rule }
}

/// Ends the requests that joined a turn, just before that turn's own end is committed. They share its reply, and are
/// stopped if it was. After any other ending they stay queued.
pub(super) async fn finish(step: &mut Step, turn: &Request, joined: &[Request], has_reply: bool) -> Result<()> {
    if joined.is_empty() {
        return Ok(());
    }
    let state = step.tx.request_state(turn.id).await?;
    for request in joined {
        match state {
            RequestState::Stopped => {
                cancel::request(step, request, CancelReason::TurnEnded, None).await?;
            }
            RequestState::Queued if has_reply => {
                let was_open = step.tx.answer_request(request, wording::agent::JOINED_EARLIER_TURN, step.now).await?;
                if was_open {
                    let entry = AuditEntry::new(AuditEvent::RequestAnswered, AuditReason::JoinedTurn(turn.id));
                    step.record(entry.on(request)).await?;
                    status::update(step, request.id, Status::Answered).await?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}
