//! Turns. One worker for each conversation takes its queued requests in order.
//!
//! Beginning a turn writes nothing: a request stays queued until its end is committed, so after a crash it is simply
//! taken up again, unless it has acted.

mod attachments;
mod ending;
mod gate;
mod layout;
mod opening;
mod services;
mod vet;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
pub use layout::WorkspaceLayout;
use sayso_core::agent::{AgentError, Turn};
use sayso_core::id::ConversationId;
use sayso_core::origin::SessionOrigin;
use sayso_store::{Request, RequestState, Result};

use self::ending::Outcome;
use self::gate::TurnGate;
use self::opening::{Opened, Opening};
use crate::hub::Hub;
use crate::wording;
use crate::workers::{Bell, Shift};

/// A quick answer needs no typing sign.
const TYPING_DELAY: Duration = Duration::from_millis(400);
const TYPING_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) async fn take_turns(hub: Arc<Hub>, conversation: ConversationId, shift: Arc<Shift>) -> Result<()> {
    while let Ok(_slot) = hub.turn_slots.acquire().await {
        let bell = shift.bell();
        match opening::open(&hub, &conversation).await? {
            Opening::Nothing => break,
            Opening::DealtWith => {}
            Opening::Ready(opened) => take_turn(&hub, *opened, &shift, bell).await,
        }
        // Lets the outbox have the store first.
        tokio::task::yield_now().await;
    }
    Ok(())
}

/// An agent may keep its gate, so the gate is closed however the turn ends.
struct ClosesOnDrop(Arc<TurnGate>);

impl Drop for ClosesOnDrop {
    fn drop(&mut self) {
        self.0.close();
    }
}

async fn take_turn(hub: &Arc<Hub>, opened: Opened, shift: &Arc<Shift>, bell: Bell) {
    let started = Instant::now();
    let request = opened.request.clone();
    let gate = Arc::new(TurnGate::new(hub, &opened, shift));
    let open = ClosesOnDrop(gate.clone());
    // Or the request would stay queued, and be tried for ever.
    let answering = AssertUnwindSafe(answer(hub, opened, gate.clone())).catch_unwind();
    let outcome = tokio::select! {
        biased;
        outcome = answering => outcome.unwrap_or_else(|_panic| Err(wording::agent::panicked())).unwrap_or_else(Outcome::Failed),
        () = gate.parked.notified() => Outcome::TakenAway,
        () = taken_away(hub, &request, bell) => Outcome::TakenAway,
        () = hub.sleep(hub.services.settings().limits.turn_time) => Outcome::OutOfTime,
        never = keep_typing(hub, &request.input.origin, shift) => match never {},
    };
    let spent = open.0.close();
    hub.metrics.tokens.inc_by(spent.tokens);
    // Only the record is tried again, so that a busy store never makes the agent work twice.
    hub.persist("ending a turn", || ending::end(hub, &request, &outcome, spent)).await;
    hub.metrics.turn_seconds.observe(started.elapsed().as_secs_f64());
}

async fn answer(hub: &Arc<Hub>, opened: Opened, gate: Arc<TurnGate>) -> std::result::Result<Outcome, AgentError> {
    let Opened { request, speaker, rules, admitted_by, history, session, continuation } = opened;
    let Some(files) = attachments::fetch(hub, &request).await else { return Ok(Outcome::NothingToTake) };
    let mut user_message = request.input.user_message.clone();
    user_message.role = speaker.rights.role.clone();
    let guarded = speaker.rights.is_guarded();
    let turn = Turn { user_message, guarded, files, history, session, continuation };

    let reply = hub.services.settings().secrets.hide(hub.agent.answer(turn, gate).await?.text);
    if reply.trim().is_empty() {
        return Ok(Outcome::Speechless);
    }
    Ok(match vet::objection(hub, &request, &speaker, &rules, admitted_by, &reply).await {
        None => Outcome::Passed(reply),
        Some(objection) => Outcome::Objected(reply, objection),
    })
}

/// Returns once the request has been stopped or parked, by whichever process.
async fn taken_away(hub: &Hub, request: &Request, mut bell: Bell) {
    loop {
        bell.rung().await;
        let state = || async { hub.services.store.read().await.request_state(request.id).await };
        if hub.persist("watching a turn", state).await != RequestState::Queued {
            return;
        }
    }
}

async fn keep_typing(hub: &Hub, origin: &SessionOrigin, shift: &Shift) -> std::convert::Infallible {
    tokio::time::sleep(TYPING_DELAY).await;
    let place = origin.place();
    let adapter = hub.adapters.get(&place.chat.platform).filter(|_| place == origin.conversation());
    loop {
        if let Some(adapter) = adapter.filter(|_| !shift.is_resting()) {
            // The sign is a courtesy.
            let _ = adapter.typing(&place).await;
        }
        tokio::time::sleep(TYPING_INTERVAL).await;
    }
}
