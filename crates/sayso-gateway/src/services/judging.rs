//! Consults the judge, which happens only once it has passed its exam.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sayso_core::agent::history;
use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason};
use sayso_core::judge::{Fitness, Judge, JudgeContext, JudgeError, JudgeInput, JudgeStatus, Material};
use sayso_core::policy::JudgeState;
use sayso_core::request::Request;
use sayso_core::time::{Clock, Timestamp, after, before};
use sayso_store::{Readable, Result, StateKey};
use serde::{Deserialize, Serialize};

use super::{Meter, Purpose, Services};
use crate::settings::{DAY, MINUTE};
use crate::step::Step;
use crate::wording;

/// How long an exam that could not be held stands as failed, so that a broken judge is not examined for every request.
const RETRY_AFTER: Duration = Duration::from_secs(30);
/// How long an unfit judge waits before it takes the exam again.
const RETAKE_AFTER: Duration = DAY;
/// How often the store is asked whether an unfit judge has since passed, in this process or another.
const RELOAD_AFTER: Duration = MINUTE;
/// How much of a conversation the judge is shown with a request.
const HISTORY_TURNS: u32 = 3;
const HISTORY_CHARACTERS: usize = 6_000;

/// The judge, with what this process knows of its exam.
pub(crate) struct Judging {
    judge: Option<Arc<dyn Judge>>,
    clock: Arc<dyn Clock>,
    /// The last result, and until when it stands.
    cached: Mutex<Option<(Result<Fitness, JudgeError>, Timestamp)>>,
    /// Held during an exam, so that requests which arrive together share one.
    exam_lock: tokio::sync::Mutex<()>,
}

/// An exam's result as it is stored.
#[derive(Deserialize, Serialize)]
#[serde(untagged)]
enum StoredExam {
    Dated {
        fitness: Fitness,
        taken_at: Timestamp,
    },
    /// The form that version 0.1.0 wrote.
    Undated(Fitness),
}

impl Judging {
    pub(crate) fn new(judge: Option<Arc<dyn Judge>>, clock: Arc<dyn Clock>) -> Self {
        Self { judge, clock, cached: Mutex::default(), exam_lock: tokio::sync::Mutex::default() }
    }

    /// Returns the state of a question that has not yet been put to the judge.
    pub(crate) fn initial_state(&self) -> JudgeState {
        match (&self.judge, self.cached()) {
            (None, _) | (_, Some(Ok(Fitness::Unfit(_)))) => JudgeState::NoJudge,
            _ => JudgeState::NotAsked,
        }
    }

    /// Returns what the store knows of the judge, without asking it anything.
    pub(crate) async fn status(&self, step: &mut Step<impl Readable>) -> Result<JudgeStatus> {
        let Some(judge) = &self.judge else { return Ok(JudgeStatus::Absent) };
        let exam = stored_exam(step, judge.name()).await?;
        Ok(exam.map_or(JudgeStatus::Unexamined, |(fitness, _)| JudgeStatus::Examined(fitness)))
    }

    fn cached(&self) -> Option<Result<Fitness, JudgeError>> {
        self.cached.lock().clone().filter(|(_, until)| self.clock.now() < *until).map(|(result, _)| result)
    }
}

impl Services {
    /// Returns the configured judge, fit or not, for measuring it.
    pub fn judge(&self) -> Option<&dyn Judge> {
        self.judging.judge.as_deref()
    }

    /// Asks the judge, after its exam if that is due, and counts its tokens against the request, if there is one.
    /// No write step may be open meanwhile.
    pub(crate) async fn consult_judge(&self, input: &JudgeInput, request: Option<&Request>) -> JudgeState {
        self.ask_judge(input, request, self.meter(Purpose::Judge, request)).await
    }

    /// Asks the judge about a past request. Its requester did not cause the call, so the operator pays.
    pub(crate) async fn replay_to_judge(&self, input: &JudgeInput, request: Option<&Request>) -> JudgeState {
        self.ask_judge(input, request, self.meter(Purpose::Judge, None)).await
    }

    async fn ask_judge(&self, input: &JudgeInput, request: Option<&Request>, meter: Meter) -> JudgeState {
        let judge = match (&self.judging.judge, self.examine(RETAKE_AFTER).await) {
            (Some(judge), Some(Ok(Fitness::Fit))) => judge,
            (_, Some(Err(error))) => return JudgeState::Answered(Err(error)),
            _ => return JudgeState::NoJudge,
        };
        let ask = async {
            let context = self.judge_context(input, request).await.map_err(store_failed)?;
            let opinion = judge.evaluate(input, &context, &meter).await;
            meter.recorded().await;
            opinion
        };
        JudgeState::Answered(ask.await)
    }

    async fn judge_context(&self, input: &JudgeInput, request: Option<&Request>) -> Result<JudgeContext> {
        let mut step = self.read().await;
        let (mut earlier, mut files) = (Vec::new(), Vec::new());
        if let (Some(request), Material::Request(_)) = (request, &input.material) {
            let limits = &step.settings.limits;
            let (turns, kept_since) = (limits.history_turns.min(HISTORY_TURNS), before(step.now, limits.retention));
            earlier = step.tx.history(&request.conversation(), turns, kept_since).await?;
            files = step.files_of(request).await?;
        }
        let zone = match request {
            Some(request) => step.tx.timezone_of(&request.input.origin.account()).await?,
            None => None,
        };
        Ok(JudgeContext {
            speakers_zone: zone.and_then(|name| name.parse().ok()),
            now: step.settings.timezone.at(step.now),
            history: history::fit(earlier, HISTORY_CHARACTERS),
            files,
        })
    }

    /// Returns the judge's fitness, or nothing if there is no judge. It holds the exam if the judge has never taken
    /// it, or failed it at least `retake_after` ago.
    pub(crate) async fn examine(&self, retake_after: Duration) -> Option<Result<Fitness, JudgeError>> {
        let judge = self.judging.judge.as_deref()?;
        let _exam = self.judging.exam_lock.lock().await;
        if let Some(result) = self.judging.cached() {
            return Some(result);
        }
        let stored = match stored_exam(&mut self.read().await, judge.name()).await {
            Ok(stored) => stored,
            Err(error) => return Some(Err(store_failed(error))),
        };
        let result = match stored {
            None => self.first_exam(judge).await,
            Some((Fitness::Unfit(why), taken_at)) if after(taken_at, retake_after) <= self.clock.now() => {
                self.retake_exam(judge, why).await
            }
            Some((fitness, _)) => Ok(fitness),
        };
        let until = match &result {
            Ok(Fitness::Fit) => Timestamp::MAX_UTC,
            Ok(Fitness::Unfit(_)) => after(self.clock.now(), RELOAD_AFTER),
            Err(_) => after(self.clock.now(), RETRY_AFTER),
        };
        *self.judging.cached.lock() = Some((result.clone(), until));
        Some(result)
    }

    async fn hold_exam(&self, judge: &dyn Judge) -> Result<Fitness, JudgeError> {
        let meter = self.meter(Purpose::Judge, None);
        let fitness = judge.take_exam(&meter).await;
        meter.recorded().await;
        fitness
    }

    async fn first_exam(&self, judge: &dyn Judge) -> Result<Fitness, JudgeError> {
        let fitness = self.hold_exam(judge).await?;
        let record = async {
            let mut step = self.write().await?;
            record_exam(&mut step, judge.name(), &fitness).await?;
            if let Fitness::Unfit(why) = &fitness {
                step.tell_owners(wording::owner::judge_unfit(judge.name(), why)).await?;
            }
            step.commit().await
        };
        record.await.map_err(store_failed)?;
        Ok(fitness)
    }

    /// Examines a judge that has failed. It must pass twice in a row, or a bad one would in time pass by luck.
    async fn retake_exam(&self, judge: &dyn Judge, earlier_failure: String) -> Result<Fitness, JudgeError> {
        let result = match self.hold_exam(judge).await {
            Ok(Fitness::Fit) => self.hold_exam(judge).await,
            other => other,
        };
        let fitness = result.unwrap_or(Fitness::Unfit(earlier_failure));
        let record = async {
            let mut step = self.write().await?;
            record_exam(&mut step, judge.name(), &fitness).await?;
            if fitness == Fitness::Fit {
                step.tell_owners(wording::owner::judge_fit_again(judge.name())).await?;
            }
            step.commit().await
        };
        record.await.map_err(store_failed)?;
        Ok(fitness)
    }
}

async fn stored_exam(step: &mut Step<impl Readable>, judge: &str) -> Result<Option<(Fitness, Timestamp)>> {
    let json = step.tx.get_state(StateKey::Exam { judge }).await?;
    Ok(json.and_then(|json| serde_json::from_str(&json).ok()).map(|exam| match exam {
        StoredExam::Dated { fitness, taken_at } => (fitness, taken_at),
        StoredExam::Undated(fitness) => (fitness, Timestamp::UNIX_EPOCH),
    }))
}

async fn record_exam(step: &mut Step, judge: &str, fitness: &Fitness) -> Result<()> {
    let exam = StoredExam::Dated { fitness: fitness.clone(), taken_at: step.now };
    step.tx.set_state(StateKey::Exam { judge }, &serde_json::json!(exam).to_string()).await?;
    let reason = match fitness {
        Fitness::Fit => AuditReason::JudgeFit(judge.to_owned()),
        Fitness::Unfit(_) => AuditReason::JudgeUnfit(judge.to_owned()),
    };
    step.record(AuditEntry::new(AuditEvent::JudgeExamined, reason)).await
}

fn store_failed(error: sayso_store::StoreError) -> JudgeError {
    JudgeError(format!("the store failed: {error}"))
}
