//! Hearing the judge, which happens only once it has passed its exam.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason};
use sayso_core::judge::{Fitness, Judge, JudgeError, JudgeInput, JudgeStatus};
use sayso_core::policy::JudgeState;
use sayso_core::time::{Timestamp, after};
use sayso_store::{Readable, Result, StateKey};
use tokio::sync::OnceCell;

use super::Services;
use crate::step::Step;
use crate::wording;

/// How long an exam that could not be held stands as failed, so that a broken judge is not examined for every request.
const RESIT_AFTER: Duration = Duration::from_secs(30);

pub(crate) struct Judging {
    judge: Option<Arc<dyn Judge>>,
    fitness: OnceCell<Fitness>,
    last_failure: Mutex<Option<(Timestamp, JudgeError)>>,
}

impl Judging {
    pub(crate) fn new(judge: Option<Arc<dyn Judge>>) -> Self {
        Self { judge, fitness: OnceCell::new(), last_failure: Mutex::default() }
    }

    /// Where a case stands before the judge has been asked.
    pub(crate) fn initial_state(&self) -> JudgeState {
        match (&self.judge, self.fitness.get()) {
            (None, _) | (_, Some(Fitness::Unfit(_))) => JudgeState::NoJudge,
            _ => JudgeState::NotAsked,
        }
    }

    pub(crate) async fn status(&self, step: &mut Step<impl Readable>) -> Result<JudgeStatus> {
        let Some(judge) = &self.judge else { return Ok(JudgeStatus::Absent) };
        let noted = step.tx.get_state(StateKey::Exam { judge: judge.name() }).await?;
        Ok(noted
            .and_then(|json| serde_json::from_str(&json).ok())
            .map_or(JudgeStatus::Unexamined, JudgeStatus::Examined))
    }
}

impl Services {
    /// The configured judge, fit or not, for measuring it.
    pub fn judge(&self) -> Option<&dyn Judge> {
        self.judging.judge.as_deref()
    }

    /// Puts a case to the judge, after its exam if that is still to be sat. No step may be open meanwhile.
    pub(crate) async fn consult_judge(&self, case: &JudgeInput) -> JudgeState {
        match (&self.judging.judge, self.examine().await) {
            (Some(judge), Some(Ok(Fitness::Fit))) => JudgeState::Answered(judge.consider(case).await),
            (_, Some(Err(error))) => JudgeState::Answered(Err(error)),
            _ => JudgeState::NoJudge,
        }
    }

    /// The judge's result, from the store or else by examining it now. None if there is no judge.
    pub(crate) async fn examine(&self) -> Option<Result<Fitness, JudgeError>> {
        let judge = self.judging.judge.as_ref()?;
        let unstored = |error| JudgeError(format!("its exam could not be looked up or stored: {error}"));
        let exam = async {
            if let JudgeStatus::Examined(fitness) =
                self.judging.status(&mut self.read().await).await.map_err(unstored)?
            {
                return Ok(fitness);
            }
            if let Some((_, error)) =
                self.judging.last_failure.lock().clone().filter(|(until, _)| self.clock.now() < *until)
            {
                return Err(error);
            }
            let fitness = judge.take_exam().await.inspect_err(|error| {
                *self.judging.last_failure.lock() = Some((after(self.clock.now(), RESIT_AFTER), error.clone()));
            })?;
            self.record_exam(judge.name(), &fitness).await.map_err(unstored)?;
            Ok(fitness)
        };
        Some(self.judging.fitness.get_or_try_init(|| exam).await.cloned())
    }

    async fn record_exam(&self, judge: &str, fitness: &Fitness) -> Result<()> {
        let mut step = self.write().await?;
        step.tx.set_state(StateKey::Exam { judge }, &serde_json::json!(fitness).to_string()).await?;
        match fitness {
            Fitness::Fit => {
                step.record(AuditEntry::new(AuditEvent::JudgeExamined, AuditReason::JudgeFit(judge.to_owned()))).await?
            }
            Fitness::Unfit(why) => {
                step.record(AuditEntry::new(AuditEvent::JudgeExamined, AuditReason::JudgeUnfit(judge.to_owned())))
                    .await?;
                step.tell_owners(wording::owner::judge_unfit(judge, why)).await?;
            }
        }
        step.commit().await
    }
}
