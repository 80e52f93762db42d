//! What the command line does. It acts as owner, and only reads and writes rows: a running gateway notices them.

use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason, CancelReason, JobRemoval};
use sayso_core::card::Card;
use sayso_core::claim::{self, ClaimCode};
use sayso_core::guardrails::GuardrailsCommand;
use sayso_core::id::{JobId, RoleName};
use sayso_core::judge::{Fitness, JudgeError};
use sayso_core::origin::{Account, Audience, ChannelOrigin, Chat, Platform, SessionOrigin, Stamp};
use sayso_core::outbound::{Outbound, Text};
use sayso_core::role::OWNER;
use sayso_core::schedule::Schedule;
use sayso_core::time::after;
use sayso_store::{ClaimSlot, Job, Plan, Result};

use crate::commands::guardrails;
use crate::policy::jobs;
use crate::services::Services;
use crate::step::Step;
use crate::wording::{self, policy};
use crate::{admin, cancel, cards};

/// What was done or found, or else why nothing was.
pub type Answer<T = Text> = std::result::Result<T, Text>;

#[derive(Clone, Debug)]
pub struct NewJob {
    pub schedule: Schedule,
    pub prompt: String,
    /// Where it answers; the terminal if none.
    pub chat: Option<Chat>,
}

impl Services {
    pub async fn guardrails(&self, line: &str) -> Result<Answer> {
        let mut step = self.read().await;
        let order = match guardrails::read(&mut step, line, None, Vec::new(), None).await? {
            Ok(order) => order,
            Err(error) => return Ok(Err(error)),
        };
        match order {
            GuardrailsCommand::Help => Ok(Ok(wording::answer::guardrails_help())),
            GuardrailsCommand::Query(query) => {
                Ok(Ok(match guardrails::listing(self, &mut step, &query, None).await? {
                    Outbound::Card(card) => card.body.line().then(card.footer),
                    Outbound::Notice(text) => text,
                    Outbound::Reply(text) => Text::default().plain(text),
                }))
            }
            GuardrailsCommand::Test { person, text } => {
                drop(step);
                guardrails::trial(self, &person, &text, None).await.map(Ok)
            }
            GuardrailsCommand::Change(change) => {
                drop(step);
                let mut step = self.write().await?;
                let answer = admin::apply(&mut step, &change, &SessionOrigin::Tui.account()).await?;
                let caveat = guardrails::caveat(self, &mut step, &change).await?;
                finish(step, answer.map(|done| done.then(caveat))).await
            }
        }
    }

    pub async fn new_claim(&self, role: &str) -> Result<Answer<ClaimCode>> {
        let settings = self.settings();
        let Some(known) = settings.roles.named(role) else {
            return Ok(Err(policy::no_such_role(&RoleName::new(role), &settings.roles)));
        };
        let mut step = self.write().await?;
        let code = add_claim(&mut step, ClaimSlot::Own, &known.name).await?;
        finish(step, Ok(code)).await
    }

    /// A code for the first owner, unless a chat has one already.
    pub async fn first_claim(&self) -> Result<Option<ClaimCode>> {
        if self.chat_owners().await?.next().is_some() {
            return Ok(None);
        }
        let mut step = self.write().await?;
        let code = add_claim(&mut step, ClaimSlot::StartUp, &RoleName::new(OWNER)).await?;
        finish(step, Some(code)).await
    }

    /// The owners who are named on a platform that is on, the terminal aside.
    pub async fn chat_owners(&self) -> Result<impl Iterator<Item = Account> + use<>> {
        Ok(self.read().await.owners().await?.into_iter().filter(|owner| owner.platform != Platform::Terminal))
    }

    pub async fn approvers(&self) -> Result<Vec<Account>> {
        Ok(self.read().await.approvers().await?.into_iter().map(|approver| approver.account).collect())
    }

    /// Returns the judge's fitness, examining it first unless it has passed. Returns nothing if there is no judge.
    pub async fn judge_fitness(&self) -> Option<std::result::Result<Fitness, JudgeError>> {
        self.examine(std::time::Duration::ZERO).await
    }

    /// The job runs as the first owner named on its chat's platform, and so stops if they cease to be one.
    pub async fn add_job(&self, job: NewJob) -> Result<Answer<Job>> {
        let mut step = self.write().await?;
        let origin = match job.chat {
            None => SessionOrigin::Tui,
            Some(chat) => match step.owners().await?.into_iter().find(|owner| owner.platform == chat.platform) {
                Some(owner) => speaking_in(chat, owner),
                None => return Ok(Err(wording::answer::no_owner_on(chat.platform))),
            },
        };
        let maker = step.speaker(&origin).await?;
        if !maker.rights.is_owner() {
            return Ok(Err(wording::answer::no_owner_on(origin.chat().platform)));
        }
        let stamp = Stamp { maker: Box::new(origin), role: maker.rights.role.clone() };
        let plan = Plan {
            stamp,
            maker_name: "Owner".to_owned(),
            schedule: job.schedule,
            prompt: job.prompt,
            has_third_party_text: false,
        };
        let added = jobs::add(&mut step, &maker, plan).await?;
        finish(step, added.map_err(|why| Text::default().plain(why))).await
    }

    /// False if there is no such job.
    pub async fn remove_job(&self, id: &JobId) -> Result<bool> {
        let mut step = self.write().await?;
        let Some(job) = step.tx.job(id).await? else { return Ok(false) };
        jobs::remove(&mut step, &job, Some(&SessionOrigin::Tui.account()), JobRemoval::OnRequest).await?;
        finish(step, true).await
    }

    /// Ends a person's open requests and jobs, erases all that they wrote, and returns how many requests that was.
    pub async fn erase(&self, account: &Account) -> Result<u64> {
        let (mut step, operator) = (self.write().await?, SessionOrigin::Tui.account());
        let mut posted = Vec::new();
        for card in step.tx.open_cards_of(account).await? {
            posted.extend(step.tx.copies(&card.id).await?.into_iter().filter_map(|copy| copy.posted));
            cards::withdraw(&mut step, &Card { body: Text::default(), ..card }, &CancelReason::Erased).await?;
        }
        for request in step.tx.open_requests_of(account).await? {
            cancel::request(&mut step, &request, CancelReason::Erased, Some(&operator)).await?;
        }
        for job in step.tx.jobs_of(account).await? {
            jobs::remove(&mut step, &job, Some(&operator), JobRemoval::MakerErased).await?;
        }
        let erased = step.tx.erase_person(account).await?;
        for (chat, message) in posted {
            cards::messages::blank(&mut step, chat.into(), message, wording::card::withdrawn(&CancelReason::Erased))
                .await?;
        }
        step.record(
            AuditEntry::new(AuditEvent::Erased, AuditReason::Erased { requests: erased }).about(account).by(&operator),
        )
        .await?;
        finish(step, ()).await?;
        self.store.flush_log().await.map(|()| erased)
    }
}

async fn finish<T>(step: Step, answer: T) -> Result<T> {
    step.commit().await.map(|()| answer)
}

async fn add_claim(step: &mut Step, slot: ClaimSlot, role: &RoleName) -> Result<ClaimCode> {
    let code = ClaimCode::random();
    step.tx.add_claim(slot, &code, role, after(step.now, claim::LIFETIME)).await?;
    step.record(
        AuditEntry::new(AuditEvent::ClaimMade, AuditReason::ClaimFor(role.clone())).by(&SessionOrigin::Tui.account()),
    )
    .await?;
    Ok(code)
}

/// The chat is taken to be shared, which is the careful guess.
fn speaking_in(chat: Chat, owner: Account) -> SessionOrigin {
    SessionOrigin::Channel(ChannelOrigin {
        platform: chat.platform,
        workspace: None,
        chat: chat.id,
        thread: None,
        audience: Audience::Shared,
        author: owner.user,
        author_workspace: None,
        platform_groups: Vec::new(),
        placement: None,
    })
}
