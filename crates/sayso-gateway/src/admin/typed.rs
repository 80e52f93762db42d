//! Takes people and changes as an admin types them, and lists the names that they can choose from.

use sayso_core::guardrails::{Context, GuardrailsCommand, KnownPerson, parse};
use sayso_core::id::{GroupName, RoleName};
use sayso_core::origin::{Account, SessionOrigin};
use sayso_core::outbound::Text;
use sayso_store::{Person, Readable, Result};

use super::{Admin, changes, commit};
use crate::rejection::{AdminResult, Rejection};
use crate::step::Step;
use crate::views::{ChangeOutcome, DryRun};

/// A person is named within this many words of the start of any line.
const NAMING_WORDS: usize = 4;
const MOST_GROUP_MEMBERS: u32 = 2_000;

impl Admin<'_> {
    /// Makes a change that is given in the words of `/guardrails`, and returns the answer that chat would give.
    pub async fn change_in_words(&self, line: &str) -> AdminResult<Text> {
        let mut step = self.services.read().await;
        self.actor.require_admin(&mut step).await?;
        let line = line.trim();
        let line = line.strip_prefix("/guardrails ").unwrap_or(line);
        let context = Context {
            here: self.actor.origin().map(SessionOrigin::chat),
            mentions: Vec::new(),
            replied_to: None,
            known: people_named_in(&mut step, line).await?,
            now: step.now,
        };
        match parse(line, context).map_err(Rejection::Syntax)? {
            GuardrailsCommand::Change(change) => Ok(self.change(change).await?.describe()),
            _ => Err(Rejection::NotAChange.into()),
        }
    }

    /// Admits a guest as a member. It rejects anyone who has a role, so that an old page can't take that role away.
    pub async fn admit_guest(&self, account: Account) -> AdminResult<ChangeOutcome> {
        let mut step = self.services.write().await?;
        let outcome = changes::admit_guest(self.services, &mut step, &self.actor, account).await;
        commit(step, outcome).await
    }

    /// Returns what triage would do with a request from someone who is named as for [`Self::find_person`].
    pub async fn try_request(&self, person: &str, text: &str) -> AdminResult<DryRun> {
        let account = self.find_person(person).await?;
        if text.trim().is_empty() {
            return Err(Rejection::NoWords.into());
        }
        self.dry_run(&account, text.trim()).await
    }

    /// Finds the one person whom an account, a name or a handle stands for. Anyone can take a name, so this is for
    /// looking people up and never for granting.
    pub async fn find_person(&self, typed: &str) -> AdminResult<Account> {
        let mut step = self.services.read().await;
        self.actor.require_admin(&mut step).await?;
        let typed = typed.trim();
        if let Ok(account) = typed.parse() {
            return Ok(account);
        }
        let known = step.tx.known_as(typed.trim_start_matches('@')).await?;
        let mut candidates: Vec<_> = known.into_iter().map(|known| known.account).collect();
        candidates.dedup();
        match candidates.as_slice() {
            [account] => Ok(account.clone()),
            _ => Err(Rejection::NoSuchPerson { typed: typed.to_owned(), candidates }.into()),
        }
    }

    /// Lists the groups with their members, by name.
    pub async fn groups(&self) -> AdminResult<Vec<(GroupName, Vec<Person>)>> {
        let mut step = self.services.read().await;
        self.actor.require_admin(&mut step).await?;
        let mut groups: Vec<(GroupName, Vec<Person>)> = Vec::new();
        for (group, member) in step.tx.group_members(MOST_GROUP_MEMBERS).await? {
            match groups.last_mut().filter(|(last, _)| *last == group) {
                Some((_, members)) => members.push(member),
                None => groups.push((group, vec![member])),
            }
        }
        Ok(groups)
    }

    /// Lists the roles that someone can be admitted as, highest first.
    pub async fn roles(&self) -> AdminResult<Vec<RoleName>> {
        let mut step = self.services.read().await;
        self.actor.require_admin(&mut step).await?;
        Ok(step.settings.roles.iter().map(|role| role.name.clone()).collect())
    }
}

/// Looks up anyone whom a `/guardrails` line might name.
pub(crate) async fn people_named_in(step: &mut Step<impl Readable>, line: &str) -> Result<Vec<KnownPerson>> {
    let mut known: Vec<KnownPerson> = Vec::new();
    for word in line.split_whitespace().take(NAMING_WORDS).skip(1) {
        for found in step.tx.known_as(word.trim_matches(|c: char| !c.is_alphanumeric() && c != '_')).await? {
            if !known.iter().any(|other| other.account == found.account) {
                known.push(found);
            }
        }
    }
    Ok(known)
}
