//! Runs turns. One worker for each conversation takes its queued requests in order.
//!
//! Beginning a turn writes nothing: a request stays queued until its end is committed, so after a crash it is simply
//! taken up again, unless it has acted.

mod admission;
mod attachments;
mod capacity;
mod context;
mod exposure;
mod extraction;
mod finish;
mod gate;
mod hosts;
mod layout;
mod output;
mod progress;
mod requested;
mod retirement;
mod start;
mod steering;
mod upkeep;
mod workspace;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
pub use layout::inspect_files;
use sayso_core::agent::{AgentError, Turn};
use sayso_core::id::ConversationId;
use sayso_core::media::extract::TextExtractor;
use sayso_core::origin::SessionOrigin;
use sayso_core::request::{Request, RequestState};
use sayso_core::workspace::ProjectRegistry;
use sayso_store::{Record, Result};
use tracing::{Instrument, info_span};

use self::capacity::Capacity;
use self::context::Context;
use self::finish::Outcome;
use self::gate::TurnGate;
use self::progress::Reporter;
use self::start::{Start, StartedTurn};
use crate::runtime::{MAX_TURNS, Platforms, WakeReceiver, WorkerHandle};
use crate::services::{Services, working_on};
use crate::{vet, wording};

/// How long a turn runs before the typing indicator shows. A quick answer needs none.
const TYPING_DELAY: Duration = Duration::from_millis(400);
const TYPING_INTERVAL: Duration = Duration::from_secs(5);

/// The most bytes of attachments in memory at once. A file takes several times its size while a request to the model is
/// built.
const FILE_MEMORY: u32 = 64_000_000;

/// The stage that runs the agent.
pub(crate) struct Turns {
    services: Arc<Services>,
    platforms: Arc<Platforms>,
    projects: Arc<dyn ProjectRegistry>,
    extractor: Arc<dyn TextExtractor>,
    slots: Capacity,
    /// The bytes of attachments that all turns together may hold in memory.
    file_memory: Capacity,
}

impl Turns {
    pub(crate) fn new(
        services: &Arc<Services>,
        platforms: &Arc<Platforms>,
        projects: Arc<dyn ProjectRegistry>,
        extractor: Arc<dyn TextExtractor>,
    ) -> Arc<Self> {
        let (services, platforms) = (services.clone(), platforms.clone());
        Arc::new(Self {
            services,
            platforms,
            projects,
            extractor,
            slots: Capacity::new(MAX_TURNS as u32),
            file_memory: Capacity::new(FILE_MEMORY),
        })
    }

    /// Lets no new turn begin, as the gateway is shutting down.
    pub(crate) fn stop_starting(&self) {
        self.slots.close();
    }

    /// Runs a conversation's queued requests in order, until none is left.
    pub(crate) async fn run_queued(self: &Arc<Self>, id: &ConversationId, worker: &Arc<WorkerHandle>) -> Result<()> {
        while let Some(_slot) = self.slots.acquire(1).await {
            let wakes = worker.subscribe();
            match start::next(self, id).await? {
                Start::Nothing => break,
                Start::Skipped => {}
                Start::Ready(turn) => {
                    let span = info_span!("request", id = turn.request.id.0);
                    run_turn(self, *turn, worker, wakes).instrument(span).await;
                }
            }
            // Yield, so that the outbox gets the store before the next turn does.
            tokio::task::yield_now().await;
        }
        Ok(())
    }
}

/// Closes a gate however its turn ends, because an agent may keep a reference to it.
struct ClosesOnDrop(Arc<TurnGate>);

impl Drop for ClosesOnDrop {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// Runs a turn until it answers, fails, times out, is stopped or is parked, and commits the outcome.
async fn run_turn(turns: &Arc<Turns>, started_turn: StartedTurn, worker: &Arc<WorkerHandle>, wakes: WakeReceiver) {
    let started = Instant::now();
    let request = started_turn.request.clone();
    let last_notice = started_turn.notices.last().map(|notice| notice.id);
    let gate = Arc::new(TurnGate::new(turns, &started_turn, worker));
    let _open = ClosesOnDrop(gate.clone());
    let _listed = turns.services.running.list(request.id, turns.services.clock.now(), gate.progress.clone());
    // Catch panics: otherwise the request would stay queued and be retried for ever.
    let answering = AssertUnwindSafe(answer(turns, started_turn, gate.clone())).catch_unwind();
    let outcome = tokio::select! {
        biased;
        outcome = answering => outcome.unwrap_or_else(|_panic| Err(wording::agent::panicked())).unwrap_or_else(Outcome::Failed),
        () = gate.parked.notified() => Outcome::Parked,
        outcome = left_queue(turns, &request, wakes) => outcome,
        () = turns.services.sleep(turns.services.settings().limits.turn_time) => Outcome::OutOfTime,
        never = keep_typing(turns, &request.input.origin, worker) => match never {},
        never = Reporter::new(&turns.services, &request, gate.project.agent().instructions(), &gate.progress).run() => match never {},
    };
    gate.close();
    let workspace_result = workspace::finish(&gate, outcome.keeps_output()).await;
    let joined = gate.steering_queue.taken();
    // Only the record is tried again, so that a busy store never makes the agent work twice.
    let end = || {
        working_on(
            Record::Request(request.id),
            finish::commit(&gate, &outcome, last_notice, workspace_result.as_ref(), &joined),
        )
    };
    turns.services.retry("ending a turn", end).await;
    // The last call is waited for only now, so that it can share the reply's commit.
    gate.meter.recorded().await;
    turns.services.metrics().turn_seconds.observe(started.elapsed().as_secs_f64());
}

/// Asks the agent for its reply, and vets it.
async fn answer(
    turns: &Arc<Turns>,
    started_turn: StartedTurn,
    gate: Arc<TurnGate>,
) -> std::result::Result<Outcome, AgentError> {
    let StartedTurn {
        request,
        project,
        speaker,
        rules,
        admitted_by,
        context: Context { zone, history, summary, notes },
        files,
        file_memory: _held,
        notices,
        session,
        continuation,
        done_before_lift: _,
    } = started_turn;
    let notices = notices.into_iter().map(|notice| notice.words).chain(notes).collect();

    let mut user_message = request.input.user_message.clone();
    user_message.role = speaker.rights.role.clone();
    let guarded = speaker.rights.is_guarded();
    let (sent_at, now) = (request.made_at, zone.at(turns.services.clock.now()));
    let turn = Turn { user_message, sent_at, now, notices, guarded, files, history, summary, session, continuation };

    let reply = turns.services.settings().secrets.hide(workspace::answer(&gate, turn).await?.text);
    if reply.trim().is_empty() {
        return Ok(Outcome::EmptyReply);
    }
    let (mut asked, joined) = (request, gate.steering_queue.taken());
    let admitted_by = steering::add_joined(&mut asked, admitted_by, &joined);
    Ok(match vet::objection(&turns.services, project.agent(), &asked, &speaker, &rules, admitted_by, &reply).await {
        None => Outcome::Passed(reply),
        Some(objection) => Outcome::Objected(reply, objection),
    })
}

/// Returns once the request has been stopped or parked, by whichever process.
async fn left_queue(turns: &Turns, request: &Request, mut wakes: WakeReceiver) -> Outcome {
    loop {
        wakes.woken().await;
        let state = || async { turns.services.store.read().await.request_state(request.id).await };
        match turns.services.retry("watching a turn", || working_on(Record::Request(request.id), state())).await {
            Some(RequestState::Queued) => {}
            Some(RequestState::Parked) => return Outcome::Parked,
            _ => return Outcome::Cancelled,
        }
    }
}

async fn keep_typing(turns: &Turns, origin: &SessionOrigin, worker: &WorkerHandle) -> std::convert::Infallible {
    tokio::time::sleep(TYPING_DELAY).await;
    let place = origin.place();
    let adapter = turns.platforms.adapter(place.chat.platform).filter(|_| origin.person() == origin);
    loop {
        if let Some(adapter) = adapter.filter(|_| !worker.is_idle()) {
            // The sign is a courtesy.
            let _ = adapter.typing(&place).await;
        }
        tokio::time::sleep(TYPING_INTERVAL).await;
    }
}
