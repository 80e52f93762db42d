//! Signs people in to the console and out of it.
//!
//! A login stands for someone in their direct chat with the bot, and holds no rights: those are read at each use.

use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason};
use sayso_core::console::{ConsoleSecret, ConsoleUrl, LINK_LIFETIME, LOGIN_LIFETIME};
use sayso_core::id::ChatId;
use sayso_core::origin::{Account, Audience, ChannelOrigin, SessionOrigin};
use sayso_core::secret::Secret;
use sayso_core::time::{Timestamp, after};
use sayso_store::{LoginKind, Person, Readable, Result};

use super::identity::Standing;
use super::{Actor, Admin, commit};
use crate::rejection::{AdminResult, Rejection};
use crate::services::Services;
use crate::settings::BuiltIn;
use crate::step::Step;

/// What the console may do for a browser before it knows whose that is.
#[derive(Clone, Copy)]
pub struct Logins<'a>(pub &'a Services);

impl Logins<'_> {
    /// Returns the console's address, or None while it is off.
    pub fn url(self) -> Option<ConsoleUrl> {
        self.0.settings().console.clone()
    }

    /// Returns the time by which logins expire.
    pub fn now(self) -> Timestamp {
        self.0.clock.now()
    }

    /// Returns a value that differs after anything has happened that a page may show. It tells nothing else.
    pub async fn revision(self) -> Result<String> {
        let (decided, sent) = self.0.read().await.tx.revision().await?;
        Ok(format!("{decided}-{sent}"))
    }

    /// Returns whom a link would sign in, without using it up.
    pub async fn preview(self, link: &ConsoleSecret) -> Result<Option<Person>> {
        let mut step = self.0.read().await;
        match holder(&mut step, LoginKind::Link, link).await? {
            Some(origin) => person(&mut step, &origin).await.map(Some),
            None => Ok(None),
        }
    }

    /// Uses a link up, and returns the secret of a new login. Returns None if the link is not, or no longer, good.
    pub async fn sign_in(self, link: &ConsoleSecret) -> Result<Option<ConsoleSecret>> {
        // Reading first keeps a wrong link from taking the write lock.
        if self.preview(link).await?.is_none() {
            return Ok(None);
        }
        let mut step = self.0.write().await?;
        let Some(origin) = holder(&mut step, LoginKind::Link, link).await? else { return Ok(None) };
        let login = ConsoleSecret::for_login();
        step.tx.end_login(&link.digest()).await?;
        step.tx.add_login(LoginKind::Browser, &login.digest(), &origin, after(step.now, LOGIN_LIFETIME)).await?;
        step.record(AuditEntry::bare(AuditEvent::SignedIn).about(&origin.account())).await?;
        step.commit().await.map(|()| Some(login))
    }

    /// Returns who is signed in by a login, or None if it has ended or they may no longer use the console.
    pub async fn actor(self, login: &ConsoleSecret) -> Result<Option<Actor>> {
        let mut step = self.0.read().await;
        let Some(origin) = holder(&mut step, LoginKind::Browser, login).await? else { return Ok(None) };
        let Person { account, name } = person(&mut step, &origin).await?;
        Ok(Some(actor_at(origin, name.unwrap_or_else(|| account.to_string()))))
    }

    /// Ends one login.
    pub async fn sign_out(self, login: &ConsoleSecret) -> Result<()> {
        let Some(origin) = self.0.read().await.tx.login(LoginKind::Browser, &login.digest(), self.now()).await? else {
            return Ok(());
        };
        let mut step = self.0.write().await?;
        if step.tx.end_login(&login.digest()).await? {
            step.record(AuditEntry::bare(AuditEvent::SignedOut).about(&origin.account())).await?;
        }
        step.commit().await
    }
}

impl Admin<'_> {
    /// Makes a single-use link that signs the actor in to the console.
    pub async fn console_link(&self) -> AdminResult<Secret> {
        let mut step = self.services.write().await?;
        let outcome = new_link(&mut step, &self.actor).await;
        commit(step, outcome).await
    }

    /// Ends all of the actor's links and logins.
    pub async fn sign_out_everywhere(&self) -> AdminResult<()> {
        let mut step = self.services.write().await?;
        end_all(&mut step, &self.actor.account()).await?;
        Ok(step.commit().await?)
    }
}

/// Makes a link for the operator, or for someone in their direct chat.
pub(crate) async fn new_link(step: &mut Step, actor: &Actor) -> AdminResult<Secret> {
    let url = step.settings.console.clone().ok_or(Rejection::ConsoleOff)?;
    let origin = match actor.origin().and_then(SessionOrigin::channel) {
        _ if actor.account() == SessionOrigin::Tui.account() => SessionOrigin::Tui,
        // Only a message says which platform groups someone is in, so a login would keep a group that they have left.
        Some(chat) => SessionOrigin::Channel(ChannelOrigin {
            chat: if chat.audience == Audience::Direct { chat.chat.clone() } else { ChatId::new(chat.author.as_str()) },
            audience: Audience::Direct,
            thread: None,
            platform_groups: Vec::new(),
            placement: None,
            ..chat.clone()
        }),
        None => return Err(Rejection::DirectChatOnly.into()),
    };
    // This comes first, so that nobody is sent to a direct chat in which they would be ignored.
    if !may_visit(step, &origin).await? {
        return Err(Rejection::NotAdmittedByName.into());
    }
    if actor.origin().is_some_and(|asked_in| asked_in.audience() == Audience::Shared) {
        return Err(Rejection::DirectChatOnly.into());
    }
    let link = ConsoleSecret::for_link();
    step.tx.add_login(LoginKind::Link, &link.digest(), &origin, after(step.now, LINK_LIFETIME)).await?;
    let entry = AuditEntry::new(AuditEvent::CommandRun, AuditReason::Command(BuiltIn::Console.to_string()));
    step.record(entry.about(&origin.account())).await?;
    Ok(Secret::new(url.of_link(&link)))
}

/// Ends all of a person's links and logins.
pub(crate) async fn end_all(step: &mut Step, account: &Account) -> Result<()> {
    if step.tx.end_logins_of(account).await? {
        step.record(AuditEntry::bare(AuditEvent::SignedOut).about(account)).await?;
    }
    Ok(())
}

/// Returns whom a secret stands for, if it is live and they could run `/console` now.
async fn holder(
    step: &mut Step<impl Readable>,
    kind: LoginKind,
    secret: &ConsoleSecret,
) -> Result<Option<SessionOrigin>> {
    let Some(origin) = step.tx.login(kind, &secret.digest(), step.now).await? else { return Ok(None) };
    Ok(may_visit(step, &origin).await?.then_some(origin))
}

async fn may_visit(step: &mut Step<impl Readable>, origin: &SessionOrigin) -> Result<bool> {
    match Standing::of(step, &actor_at(origin.clone(), String::new())).await {
        Ok(_) => Ok(true),
        Err(error) => error.into_rejection().map(|_| false),
    }
}

fn actor_at(origin: SessionOrigin, name: String) -> Actor {
    match origin {
        SessionOrigin::Tui => Actor::Operator,
        origin => Actor::InChat { origin: Box::new(origin), name },
    }
}

async fn person(step: &mut Step<impl Readable>, origin: &SessionOrigin) -> Result<Person> {
    match origin {
        SessionOrigin::Tui => Ok(Person { account: origin.account(), name: Some(Actor::Operator.name(step).await?) }),
        _ => step.tx.person(&origin.account()).await,
    }
}
