//! Work that runs under a stamp: scheduled jobs, and the requests that they and subagents become.

use sayso_core::agent::UserMessage;
use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason, JobRemoval, JobSkip};
use sayso_core::id::{JobId, PlatformGroupId, RequestId};
use sayso_core::inbound::Content;
use sayso_core::limit::ExceededLimit;
use sayso_core::origin::{Account, SessionOrigin};
use sayso_core::permission::Permission;
use sayso_core::policy::request::AllowReason;
use sayso_core::request::NewRequest;
use sayso_core::role::Speaker;
use sayso_core::time::after;
use sayso_store::{Job, Plan, Result};

use crate::policy::limits;
use crate::rejection::{AdminResult, Rejection};
use crate::settings::{DAY, MINUTE};
use crate::step::{Step, Wake};
use crate::wording;

const JOBS_PER_PERSON: usize = 50;

/// What came of starting a job's or a subagent's request.
pub(crate) enum Started {
    Queued(RequestId),
    OverLimit(ExceededLimit),
}

/// A job whose time has come.
pub(crate) struct Due {
    pub(crate) job: JobId,
    /// What its maker holds now. None if the platform could not say.
    pub(crate) platform_groups: Option<Vec<PlatformGroupId>>,
}

/// Adds a job for `maker`. A guarded person's job expires as their grants do.
pub(crate) async fn add(step: &mut Step, maker: &Speaker, plan: Plan) -> AdminResult<Job> {
    let account = maker.origin.account();
    if step.tx.jobs_of(&account).await?.len() >= JOBS_PER_PERSON {
        return Err(Rejection::TooManyJobs(JOBS_PER_PERSON).into());
    }
    let due_at = plan.schedule.next_after(step.now).map_err(Rejection::Schedule)?;
    let expires_at = maker.rights.is_guarded().then(|| after(step.now, step.settings.approvals.grant_ttl));
    let job = Job { id: JobId::random(), plan, due_at, expires_at };
    step.tx.add_job(&job).await?;
    step.record(AuditEntry::new(AuditEvent::JobMade, scheduled(&job)).about(&account)).await?;
    step.wake(Wake::Timers);
    Ok(job)
}

/// Stores a job's new plan, and counts its next run from now.
pub(crate) async fn change(step: &mut Step, mut job: Job, by: &Account) -> AdminResult<Job> {
    let was_due_at = job.due_at;
    job.due_at = job.plan.schedule.next_after(step.now).map_err(Rejection::Schedule)?;
    if !step.tx.update_job(&job, was_due_at).await? {
        return Err(Rejection::JobChanged.into());
    }
    step.record(AuditEntry::new(AuditEvent::JobChanged, scheduled(&job)).about(&job.plan.stamp.maker.account()).by(by))
        .await?;
    step.wake(Wake::Timers);
    Ok(job)
}

pub(crate) async fn remove(step: &mut Step, job: &Job, by: Option<&Account>, reason: JobRemoval) -> Result<()> {
    if step.tx.remove_job(&job.id).await? {
        let entry = AuditEntry::new(AuditEvent::JobRemoved, AuditReason::JobRemoved { job: job.id.clone(), reason })
            .about(&job.plan.stamp.maker.account());
        step.record(AuditEntry { actor: by.cloned(), ..entry }).await?;
    }
    Ok(())
}

/// Runs a job that is due. Its next run is counted from now, so only one is made up however many were missed.
pub(crate) async fn fire(step: &mut Step, due: Due) -> Result<()> {
    let Some(job) = step.tx.job(&due.job).await?.filter(|job| job.due_at <= step.now) else { return Ok(()) };
    let Some(platform_groups) = due.platform_groups else {
        return step.tx.update_job(&Job { due_at: after(step.now, MINUTE), ..job.clone() }, job.due_at).await.map(drop);
    };
    let Plan { mut stamp, maker_name, schedule, prompt, has_third_party_text } = job.plan.clone();
    if let SessionOrigin::Channel(maker) = &mut *stamp.maker {
        maker.platform_groups = platform_groups;
    }
    let origin = SessionOrigin::Cron { job: job.id.clone(), stamp };
    let is_live = job.expires_at.is_none_or(|end| step.now < end);
    let Some(due_at) = schedule.next_after(step.now).ok().filter(|_| is_live) else {
        step.tell(&origin.place().into(), wording::requester::job_expired(&job.id)).await?;
        return remove(step, &job, None, JobRemoval::Expired).await;
    };
    if !step.tx.update_job(&Job { due_at, ..job.clone() }, job.due_at).await? {
        return Ok(());
    }

    let speaker = step.speaker(&origin).await?;
    let open = step.tx.open_requests_of(&origin.account()).await?;
    let skipped = if !speaker.rights.has(&Permission::CRON_SCHEDULE) {
        JobSkip::MakerLacksPermission
    } else if speaker.is_paused() {
        JobSkip::Paused
    } else if open.iter().any(|request| request.input.origin.conversation() == origin.conversation()) {
        JobSkip::StillRunning
    } else {
        let user_message =
            UserMessage { speaker: maker_name, role: speaker.rights.role.clone(), content: Content::text(prompt) };
        match start(
            step,
            &speaker,
            NewRequest { origin: origin.clone(), user_message, message: None, chat_name: None, has_third_party_text },
        )
        .await?
        {
            Started::Queued(_) => return Ok(()),
            Started::OverLimit(limit) => JobSkip::Limit(limit),
        }
    };
    step.record(
        AuditEntry::new(AuditEvent::RequestRefused, AuditReason::JobSkipped { job: job.id, reason: skipped })
            .about(&origin.account()),
    )
    .await
}

/// Queues stamped work. Making it passed the action gate, which stands in for a grant; prohibitions still bind it.
pub(crate) async fn start(step: &mut Step, maker: &Speaker, input: NewRequest) -> Result<Started> {
    if let Some(limit) = limits::exceeded_by_request(step, maker, &input.user_message.content).await? {
        return Ok(Started::OverLimit(limit));
    }
    let digest = input.user_message.content.digest();
    let (admitted_by, reason) = match &input.origin {
        SessionOrigin::Cron { job, .. } => (AllowReason::Scheduled, AuditReason::JobDue(job.clone())),
        _ => (AllowReason::TurnGrant, AuditReason::SubagentSpawned),
    };
    let request = step.tx.add_request(input, &digest, Some(admitted_by), step.now).await?;
    // A subagent's task has just been held against the prohibitions in words. A job's may be older than they are.
    if let SessionOrigin::Subagent { .. } = request.input.origin {
        step.tx.grant_turn(request.id, after(step.now, DAY)).await?;
    }
    step.record(AuditEntry::new(AuditEvent::RequestAllowed, reason).on(&request).of(digest)).await?;
    step.wake_conversation(&request);
    Ok(Started::Queued(request.id))
}

fn scheduled(job: &Job) -> AuditReason {
    AuditReason::JobScheduled {
        job: job.id.clone(),
        schedule: job.plan.schedule.clone(),
        due_at: job.due_at,
        expires_at: job.expires_at,
    }
}
