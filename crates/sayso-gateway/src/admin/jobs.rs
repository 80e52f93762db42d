//! Lists, adds and removes scheduled jobs.

use sayso_core::audit::JobRemoval;
use sayso_core::id::JobId;
use sayso_core::origin::{Audience, Chat, SessionOrigin, Stamp};
use sayso_core::schedule::Schedule;
use sayso_store::{Job, Plan, Readable};

use super::actor::{Actor, assumed_origin};
use crate::policy::{jobs, projects};
use crate::rejection::{AdminResult, Rejection};
use crate::step::Step;
use crate::views::{PageRequest, Paged};

/// A job that the operator asks for.
#[derive(Clone, Debug)]
pub struct NewJob {
    pub schedule: Schedule,
    pub prompt: String,
    /// The chat in which it answers. With none, it answers in the terminal.
    pub chat: Option<Chat>,
}

pub(super) async fn list(step: &mut Step<impl Readable>, actor: &Actor, page: PageRequest) -> AdminResult<Paged<Job>> {
    actor.require_owner(step).await?;
    let (jobs, rows) = (step.tx.jobs().await?, page.rows());
    Ok(page.fill(jobs.into_iter().skip(rows.skip as usize).take(rows.take as usize).collect()))
}

/// Adds a job that runs as the first owner named on its chat's platform, and so stops if they cease to be one.
pub(super) async fn add(step: &mut Step, actor: &Actor, job: NewJob) -> AdminResult<Job> {
    actor.require_operator()?;
    let origin = match job.chat {
        None => SessionOrigin::Tui,
        Some(chat) => {
            let owner = step.owners().await?.into_iter().find(|owner| owner.platform == chat.platform);
            let owner = owner.ok_or(Rejection::NoOwnerOn(chat.platform))?;
            // The chat is taken to be shared, because that is the safe guess.
            SessionOrigin::Channel(assumed_origin(&owner, chat.id, Audience::Shared))
        }
    };
    let maker = step.speaker(&origin).await?;
    if !maker.rights.is_owner() {
        return Err(Rejection::NoOwnerOn(origin.chat().platform).into());
    }
    let maker = projects::place(step, maker).await?;
    let plan = Plan {
        stamp: Stamp { maker: Box::new(maker.origin.clone()), role: maker.rights.role.clone() },
        maker_name: actor.name(step).await?,
        schedule: job.schedule,
        prompt: job.prompt,
        has_third_party_text: false,
    };
    jobs::add(step, &maker, plan).await
}

pub(super) async fn remove(step: &mut Step, actor: &Actor, id: &JobId) -> AdminResult<()> {
    actor.require_owner(step).await?;
    let job = step.tx.job(id).await?.ok_or_else(|| Rejection::NoSuchJob(id.clone()))?;
    Ok(jobs::remove(step, &job, Some(&actor.account()), JobRemoval::OnRequest).await?)
}
