//! The `schedule` tool.

use sayso_core::action::{ActionKind, ScheduleChange};
use sayso_core::agent::ToolSpec;
use sayso_core::audit::JobRemoval;
use sayso_core::id::JobId;
use sayso_core::origin::Audience;
use sayso_core::permission::Permission;
use sayso_core::policy::action::ContextTrust;
use sayso_core::schedule::Schedule;
use sayso_core::zone::Zone;
use sayso_store::{Job, Plan};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Call, ToolError, ToolResult, required, stamp};
use crate::policy::jobs;
use crate::rejection::Rejection;
use crate::wording;

pub(super) const NAME: &str = "schedule";

/// Adds, changes, lists or removes recurring jobs. A job runs its prompt and answers in this chat. Read the result back
/// to the speaker, with the next run.
#[derive(Deserialize, JsonSchema)]
struct Arguments {
    action: Verb,
    /// The job to change or remove.
    #[schemars(with = "Option<String>")]
    id: Option<JobId>,
    #[serde(flatten)]
    job: JobArguments,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verb {
    Add,
    Change,
    List,
    Remove,
}

#[derive(Deserialize, JsonSchema)]
struct JobArguments {
    /// Minute, hour, day, month, weekday.
    cron: Option<String>,
    /// An IANA name; the speaker's by default.
    timezone: Option<String>,
    prompt: Option<String>,
}

pub(super) fn spec() -> ToolSpec {
    ToolSpec::of::<Arguments>(NAME)
}

pub(super) async fn serve(call: Call<'_>) -> ToolResult {
    let Arguments { action, id, job } = call.read()?;
    match action {
        Verb::List => list(&call).await,
        Verb::Add => add(&call, job).await,
        Verb::Change => change(&call, &required(id, "id")?, job).await,
        Verb::Remove => {
            let id = required(id, "id")?;
            let (job, own) = find(&call, &id).await?;
            let kind = if own { ScheduleChange::RemoveOwn } else { ScheduleChange::RemoveOther };
            let (mut step, speaker) = call.begin(ActionKind::Schedule(kind)).await?;
            jobs::remove(&mut step, &job, Some(&speaker.origin.account()), JobRemoval::OnRequest).await?;
            call.finish(step, Ok(format!("Job {id} is removed."))).await
        }
    }
}

/// Lists jobs. A prompt is shown only to its maker, in its own chat or a direct one, and only if nobody else had a
/// hand in it: their words would enter this conversation unmarked.
async fn list(call: &Call<'_>) -> ToolResult {
    let (mut step, speaker) = call.read_step().await?;
    call.check_prohibitions(&mut step, &speaker).await?;
    let jobs = match speaker.rights.has(&Permission::CRON_MODIFY) {
        true => step.tx.jobs().await?,
        false => step.tx.jobs_of(&speaker.origin.account()).await?,
    };
    let is_private = speaker.origin.audience() == Audience::Direct;
    let lines = jobs.iter().map(|job| {
        let (Plan { stamp, prompt, has_third_party_text, .. }, summary) = (&job.plan, wording::answer::job(job));
        match stamp.maker.account() {
            maker if !speaker.is(&maker) => format!("{summary}, by {maker}"),
            _ if !has_third_party_text && (is_private || stamp.maker.chat() == speaker.origin.chat()) => {
                format!("{summary}: {prompt}")
            }
            _ => summary,
        }
    });
    Ok(lines.reduce(|all, line| all + "\n" + &line).unwrap_or_else(|| "There are no jobs.".to_owned()))
}

async fn add(call: &Call<'_>, arguments: JobArguments) -> ToolResult {
    let (schedule, prompt) = arguments.parse(call, &call.gate.zone)?;
    let (mut step, speaker) = call.begin(ActionKind::Schedule(ScheduleChange::Add)).await?;
    let has_third_party_text = call.gate.trust(&mut step, &speaker).await? == ContextTrust::ThirdParty;
    let maker_name = call.gate.request.input.user_message.speaker.clone();
    let plan = Plan { stamp: stamp(&speaker), maker_name, schedule, prompt, has_third_party_text };
    let added = jobs::add(&mut step, &speaker, plan).await.map_err(ToolError::from);
    call.finish(step, added.map(|job| wording::answer::job(&job))).await
}

async fn change(call: &Call<'_>, id: &JobId, arguments: JobArguments) -> ToolResult {
    let (job, own) = find(call, id).await?;
    let (schedule, prompt) = arguments.parse(call, &job.plan.schedule.zone())?;
    let kind = ScheduleChange::Change { job: job.id.clone(), stamped: job.plan.stamp.role.clone(), own };
    let (mut step, speaker) = call.begin(ActionKind::Schedule(kind)).await?;
    // It may have run, or been removed, while the card waited.
    let Some(mut job) = step.tx.job(id).await? else { return call.finish(step, Err(no_such_job(id))).await };
    // Roles stay with the account, so even a linked account only borrows the role on the stamp.
    let is_maker = job.plan.stamp.maker.account() == speaker.origin.account();
    job.plan.has_third_party_text =
        !is_maker || call.gate.trust(&mut step, &speaker).await? == ContextTrust::ThirdParty;
    (job.plan.schedule, job.plan.prompt) = (schedule, prompt);
    let changed = jobs::change(&mut step, job, &speaker.origin.account()).await.map_err(ToolError::from);
    call.finish(step, changed.map(|job| wording::answer::job(&job))).await
}

/// Returns the job, and whether it is the speaker's own.
async fn find(call: &Call<'_>, id: &JobId) -> Result<(Job, bool), ToolError> {
    let (mut step, speaker) = call.read_step().await?;
    let job = step.tx.job(id).await?.ok_or_else(|| no_such_job(id))?;
    let own = speaker.is(&job.plan.stamp.maker.account());
    Ok((job, own))
}

fn no_such_job(id: &JobId) -> ToolError {
    ToolError(Rejection::NoSuchJob(id.clone()).to_string())
}

impl JobArguments {
    /// Returns the schedule and the prompt. They are checked before the gate, so that nobody is asked to approve what
    /// can't be done.
    fn parse(self, call: &Call<'_>, default_zone: &Zone) -> Result<(Schedule, String), ToolError> {
        let zone = self.timezone.as_deref().filter(|name| !name.trim().is_empty()).unwrap_or(default_zone.name());
        let schedule = Schedule::new(&required(self.cron, "cron")?, zone, call.gate.turns.services.clock.now());
        Ok((schedule.map_err(|error| ToolError(error.to_string()))?, required(self.prompt, "prompt")?))
    }
}
