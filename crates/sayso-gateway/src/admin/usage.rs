//! Lists what people have used, and what their requests are doing. Admins see everyone's, and others only their own.

use sayso_core::agent::progress::PlanItem;
use sayso_core::id::RequestId;
use sayso_core::origin::Account;
use sayso_core::request::{Request, RequestState};
use sayso_core::role::Speaker;
use sayso_core::time::Timestamp;
use sayso_core::usage::Usage;
use sayso_store::{ActionState, DailyUsage, Lift, Readable, Result, UsageFilter, UsageRow};

use super::explain::{readable_words, steps};
use super::{Actor, Admin};
use crate::rejection::{AdminResult, Rejection};
use crate::services::Services;
use crate::step::Step;
use crate::views::TaskView;
use crate::wording::masked_prose;

/// The most open requests that are listed.
pub(crate) const MOST_TASKS: u32 = 100;

/// An actor with their rights, and the one account that they are limited to unless they are an admin.
pub(crate) struct Reader {
    speaker: Speaker,
    pub(crate) only: Option<Account>,
}

impl Admin<'_> {
    /// Lists the usage since a time by account and project. A time over a week ago counts from the start of its day.
    pub async fn usage(&self, since: Option<Timestamp>) -> AdminResult<Vec<UsageRow>> {
        let mut step = self.services.read().await;
        Ok(Reader::of(&mut step, &self.actor).await?.usage(&mut step, since).await?)
    }

    /// Lists the usage since a time by day, account and project, oldest first. Days are those of the configured zone.
    pub async fn daily_usage(&self, since: Option<Timestamp>) -> AdminResult<Vec<DailyUsage>> {
        let mut step = self.services.read().await;
        let (only, zone) = (Reader::of(&mut step, &self.actor).await?.only, &step.settings.timezone);
        Ok(step.tx.usage_by_day(UsageFilter { person: only.as_ref(), since, now: step.now, zone }).await?)
    }

    /// Returns what one request has used so far.
    pub async fn request_usage(&self, id: RequestId) -> AdminResult<Usage> {
        let mut step = self.services.read().await;
        Reader::of(&mut step, &self.actor).await?.request(&mut step, id).await?;
        Ok(step.tx.usage_of(id).await?)
    }

    /// Lists up to a hundred requests that have not ended. For an admin, those that are running or queued come first.
    pub async fn open_tasks(&self) -> AdminResult<Vec<TaskView>> {
        let mut step = self.services.read().await;
        Ok(Reader::of(&mut step, &self.actor).await?.open_tasks(self.services, &mut step).await?)
    }

    /// Returns one request with its plan, its calls and its usage.
    pub async fn task(&self, id: RequestId) -> AdminResult<TaskView> {
        let mut step = self.services.read().await;
        let reader = Reader::of(&mut step, &self.actor).await?;
        let request = reader.request(&mut step, id).await?;
        Ok(task(self.services, &mut step, request, &reader.speaker).await?)
    }
}

impl Reader {
    pub(crate) async fn of(step: &mut Step<impl Readable>, actor: &Actor) -> Result<Self> {
        match actor.require_admin(step).await {
            Ok(speaker) => Ok(Self { speaker, only: None }),
            Err(error) => {
                error.into_rejection()?;
                Ok(Self { speaker: actor.speaker(step).await?, only: Some(actor.account()) })
            }
        }
    }

    pub(crate) async fn usage(
        &self,
        step: &mut Step<impl Readable>,
        since: Option<Timestamp>,
    ) -> Result<Vec<UsageRow>> {
        let filter = UsageFilter { person: self.only.as_ref(), since, now: step.now, zone: &step.settings.timezone };
        step.tx.usage_by_person(filter).await
    }

    pub(crate) async fn open_tasks(
        &self,
        services: &Services,
        step: &mut Step<impl Readable>,
    ) -> Result<Vec<TaskView>> {
        let requests = match &self.only {
            Some(account) => step.tx.open_requests_of(account).await?,
            None => step.tx.unfinished_requests(MOST_TASKS).await?,
        };
        let mut tasks = Vec::new();
        for request in requests.into_iter().take(MOST_TASKS as usize) {
            tasks.push(task(services, step, request, &self.speaker).await?);
        }
        Ok(tasks)
    }

    /// Finds a request. Someone else's is, to all but admins, as if it did not exist.
    async fn request(&self, step: &mut Step<impl Readable>, id: RequestId) -> AdminResult<Request> {
        let may_see = |request: &Request| self.only.is_none() || self.speaker.is(&request.input.origin.account());
        Ok(step.tx.request(id).await?.filter(may_see).ok_or(Rejection::NoSuchRequest(id))?)
    }
}

async fn task(
    services: &Services,
    step: &mut Step<impl Readable>,
    request: Request,
    viewer: &Speaker,
) -> Result<TaskView> {
    let (id, state) = (request.id, request.state);
    let steps = steps(step, id, viewer).await?;
    let is_waiting = match state {
        RequestState::Queued => {
            steps.iter().any(|call| call.state == ActionState::Asked)
                || step.tx.lift_of(id).await? == Some(Lift::Awaited)
        }
        state => state.is_open(),
    };
    let usage = step.tx.usage_of(id).await?;
    let (started_at, progress) = services.running.get(id).unzip();
    let progress = progress.filter(|_| viewer.rights.is_owner()).unwrap_or_default();
    let shown = |text: String| masked_prose(&step.settings.secrets.hide(text));
    Ok(TaskView {
        words: readable_words(&request, viewer).map(shown),
        plan: progress.plan.into_iter().map(|item| PlanItem { text: shown(item.text), ..item }).collect(),
        current_step: progress.step.map(shown),
        project: request.input.origin.project(),
        origin: request.input.origin,
        name: request.input.user_message.speaker,
        made_at: request.made_at,
        id,
        state,
        is_waiting,
        started_at,
        steps,
        usage,
    })
}
