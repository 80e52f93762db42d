//! Shows a running turn's progress in its status message.

use std::convert::Infallible;
use std::time::Duration;

use parking_lot::Mutex;
use sayso_core::agent::progress::Progress;
use sayso_core::approval::CardKind;
use sayso_core::id::RequestId;
use sayso_core::origin::{Audience, SessionOrigin};
use sayso_core::outbound::Text;
use sayso_core::policy::JudgeState;
use sayso_core::policy::reply::{PolicyInput, may_show_progress};
use sayso_core::request::{Request, RequestState};
use sayso_core::time::{Timestamp, between};
use sayso_store::{Lift, Readable, Result};
use tracing::warn;

use super::steering;
use crate::services::Services;
use crate::status::{self, Status};
use crate::step::Step;
use crate::wording;

/// How often progress is looked at. The outbox paces the edits themselves.
const INTERVAL: Duration = Duration::from_secs(1);

/// Gives a request a status if its files or the judge keep its turn from starting. It runs until it is dropped.
pub(super) async fn report_slow_start(services: &Services, id: RequestId) -> Infallible {
    let report = async |slow_after| {
        services.sleep(slow_after).await;
        let mut step = services.write().await?;
        let is_due = |request: &Request| request.state == RequestState::Queued && is_awaited(request);
        if let Some(request) = step.tx.request(id).await?.filter(is_due) {
            status::show(&mut step, &request, Status::Waiting(wording::status::reading())).await?;
        }
        step.commit().await
    };
    if let Some(slow_after) = services.settings().limits.status_after
        && let Err(error) = report(slow_after).await
    {
        warn!("a status could not be shown: {error}");
    }
    std::future::pending().await
}

/// Returns whether someone waits in the chat for this request. Nobody does for a job or a subagent.
fn is_awaited(request: &Request) -> bool {
    matches!(request.input.origin, SessionOrigin::Channel(_) | SessionOrigin::Tui)
}

/// Turns one turn's progress events into changes of its status.
pub(super) struct Reporter<'a> {
    services: &'a Services,
    request: &'a Request,
    /// The agent's system prompt, which its progress must not repeat.
    instructions: &'a str,
    progress: &'a Mutex<Progress>,
    started: Timestamp,
    /// What was last shown, so that a look that finds nothing new writes nothing.
    shown: Option<String>,
    told_of_waiting: Vec<RequestId>,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(
        services: &'a Services,
        request: &'a Request,
        instructions: &'a str,
        progress: &'a Mutex<Progress>,
    ) -> Self {
        let started = services.clock.now();
        Self { services, request, instructions, progress, started, shown: None, told_of_waiting: Vec::new() }
    }

    /// Reports until it is dropped.
    pub(super) async fn run(mut self) -> Infallible {
        let Some(slow_after) = self.services.settings().limits.status_after.filter(|_| is_awaited(self.request)) else {
            return std::future::pending().await;
        };
        loop {
            self.services.sleep(INTERVAL).await;
            if let Err(error) = self.report(slow_after).await {
                warn!("progress could not be shown: {error}");
            }
        }
    }

    async fn report(&mut self, slow_after: Duration) -> Result<()> {
        let mut step = self.services.read().await;
        let elapsed = between(self.started, step.now);
        let is_slow = elapsed >= slow_after;
        if is_slow {
            self.tell_those_waiting(&mut step).await?;
        }
        if !self.is_at_work(&mut step).await? {
            self.shown = None;
            return Ok(());
        }
        let (status, summary) = self.status(&mut step, elapsed).await?;
        let is_due =
            is_slow || matches!(status, Status::Streaming(_)) || step.tx.status(self.request.id).await?.is_some();
        if !is_due || summary.is_empty() || self.shown.as_ref() == Some(&summary) {
            return Ok(());
        }
        let mut step = self.services.write().await?;
        if self.is_at_work(&mut step).await? {
            status::show(&mut step, self.request, status).await?;
        }
        step.commit().await.map(|()| self.shown = Some(summary))
    }

    /// Says whether the turn is running and waits on no card for a call or a limit, whose own words the status then has.
    async fn is_at_work(&self, step: &mut Step<impl Readable>) -> Result<bool> {
        Ok(step.tx.request_state(self.request.id).await? == RequestState::Queued
            && step.tx.lift_of(self.request.id).await? != Some(Lift::Awaited)
            && step
                .tx
                .open_cards_for(self.request.id)
                .await?
                .iter()
                .all(|card| !matches!(card.kind, CardKind::Action { .. })))
    }

    /// Returns the status as it now stands, with its words.
    async fn status(&self, step: &mut Step<impl Readable>, elapsed: Duration) -> Result<(Status, String)> {
        let speaker = &step.speaker(&self.request.input.origin).await?;
        let rules = &step.rules_for_request(speaker, &self.request.digest).await?;
        let (instructions, judge_state, now) = (self.instructions, &JudgeState::NoJudge, step.now);
        let may_show =
            |reply: &str| may_show_progress(PolicyInput { speaker, reply, instructions, rules, judge_state, now });
        let edits_in_place = step.capabilities(&speaker.origin).edits_in_place;
        // Secrets are hidden before anything is shortened, because a part of one would not be recognised.
        let mut progress = self.progress.lock().clone();
        progress.texts_mut().for_each(|text| *text = step.settings.secrets.hide(std::mem::take(text)));

        let streams = edits_in_place && speaker.rights.is_owner() && speaker.origin.audience() == Audience::Direct;
        // The last word may be the start of a secret.
        let draft = std::mem::take(&mut progress.draft);
        let draft = draft.trim_end_matches(|c: char| c.is_ascii_graphic()).trim();
        if streams && !draft.is_empty() && may_show(draft) {
            return Ok((Status::Streaming(draft.to_owned()), draft.to_owned()));
        }
        let whole = progress.texts_mut().map(|text| text.as_str()).collect::<Vec<_>>().join("\n");
        let details = if may_show(&whole) { wording::status::progress(&progress) } else { Text::default() };
        // Where each change is a new message, the passing of time is no news.
        let words = match (edits_in_place, details.is_empty()) {
            (false, _) => details,
            (true, true) => wording::status::working(elapsed),
            (true, false) => wording::status::working(elapsed).line().then(details),
        };
        let summary = words.to_string();
        Ok((Status::Working(words), summary))
    }

    /// Says of each request that is queued in this conversation, and can't join the turn, that it waits.
    async fn tell_those_waiting(&mut self, step: &mut Step<impl Readable>) -> Result<()> {
        let origin = &self.request.input.origin;
        let mut others = step.tx.open_requests_in(&origin.chat()).await?;
        others.retain(|other| {
            other.state == RequestState::Queued
                && other.input.origin.conversation_id() == origin.conversation_id()
                && other.input.origin.account() != origin.account()
        });
        for waiting in others.into_iter().chain(steering::unable_to_join(step, self.request).await?) {
            if !self.told_of_waiting.contains(&waiting.id) {
                let mut step = self.services.write().await?;
                if step.tx.request_state(waiting.id).await? == RequestState::Queued {
                    status::show(&mut step, &waiting, Status::Waiting(wording::status::queued())).await?;
                }
                step.commit().await?;
                self.told_of_waiting.push(waiting.id);
            }
        }
        Ok(())
    }
}
