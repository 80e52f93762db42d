//! Making a change to policy. Whoever calls this has checked that the author may.

use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason};
use sayso_core::guardrails::{Change, NewRule};
use sayso_core::id::{ChatId, RoleName};
use sayso_core::origin::{Account, Chat};
use sayso_core::outbound::Text;
use sayso_core::role::GUEST;
use sayso_core::rule::{Rule, Scope};
use sayso_store::{Result, StateKey};

use super::review;
use crate::step::Step;
use crate::wording::{self, policy};

/// Says what was done, or in the inner error why nothing was.
pub(crate) async fn apply(step: &mut Step, change: &Change, author: &Account) -> Result<Result<Text, Text>> {
    let meaning = match review::meaning(step, change).await? {
        Ok(meaning) => meaning,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let (changed, entry) = match change {
        Change::Rule(new) => {
            let rule = make_rule(step, new, author).await?;
            return Ok(Ok(policy::rule_made(&rule, meaning, step.now)));
        }
        Change::Revoke(id) => match step.tx.rule(id, step.now).await? {
            Some(rule) => (step.tx.revoke(id).await?, rule_entry(AuditEvent::RuleRevoked, &rule)),
            None => return Ok(Err(policy::no_such_rule(id))),
        },
        Change::Pause => (step.tx.set_state(StateKey::Paused, "").await?, AuditEntry::bare(AuditEvent::Paused)),
        Change::Resume => (step.tx.clear_state(StateKey::Paused).await?, AuditEntry::bare(AuditEvent::Resumed)),
        Change::Admit { account, role } => {
            step.tx.set_role(account, unless_guest(role)).await?;
            (true, AuditEntry::new(AuditEvent::RoleGiven, AuditReason::Role(role.clone())).about(account))
        }
        Change::AdmitChat { chat, role } => {
            step.tx.set_chat_role(chat, unless_guest(role)).await?;
            (
                true,
                AuditEntry {
                    chat: Some(chat.clone()),
                    ..AuditEntry::new(AuditEvent::RoleGiven, AuditReason::Role(role.clone()))
                },
            )
        }
        Change::Block(account) => (step.tx.block(account).await?, AuditEntry::bare(AuditEvent::Blocked).about(account)),
        Change::Unblock(account) => {
            (step.tx.unblock(account).await?, AuditEntry::bare(AuditEvent::Unblocked).about(account))
        }
        Change::Join { group, account } => (
            step.tx.join(group, account).await?,
            AuditEntry::new(AuditEvent::GroupJoined, AuditReason::Group(group.clone())).about(account),
        ),
        Change::Leave { group, account } => (
            step.tx.leave(group, account).await?,
            AuditEntry::new(AuditEvent::GroupLeft, AuditReason::Group(group.clone())).about(account),
        ),
        Change::Link(first, second) => (
            step.tx.link(first, second).await?,
            AuditEntry::new(AuditEvent::Linked, AuditReason::LinkedWith(first.clone())).about(second),
        ),
        Change::Unlink(account) => {
            (step.tx.unlink(account).await?, AuditEntry::bare(AuditEvent::Unlinked).about(account))
        }
    };
    if !changed {
        return Ok(Err(policy::no_change(change)));
    }
    step.record(entry.by(author)).await?;
    Ok(Ok(policy::done(meaning).then(afterword(step, change).await?)))
}

/// Admitting as guest takes an admission back.
fn unless_guest(role: &RoleName) -> Option<&RoleName> {
    (role.as_str() != GUEST).then_some(role)
}

async fn make_rule(step: &mut Step, new: &NewRule, author: &Account) -> Result<Rule> {
    if let Scope::Person(account) = &new.scope {
        step.tx.ensure_person(account).await?;
    }
    let expiry = new.expiry(step.now, step.settings.approvals.grant_ttl);
    let rule = step.tx.put_rule(new, author, step.now, expiry).await?;
    step.record(rule_entry(AuditEvent::RuleMade, &rule).by(author)).await.map(|()| rule)
}

async fn afterword(step: &mut Step, change: &Change) -> Result<Text> {
    Ok(match change {
        Change::Admit { account, role } => {
            policy::admitted(account, &step.approver(account.clone()).await?.rights, role)
        }
        Change::AdmitChat { role, .. } => policy::chat_admitted(&step.settings.roles.rights_of(role.as_str())),
        _ => Text::default(),
    })
}

pub(crate) fn rule_entry(event: AuditEvent, rule: &Rule) -> AuditEntry {
    let entry = AuditEntry::new(event, rule).under(Some(&rule.id)).of(rule.subject.identity());
    match &rule.scope {
        Scope::Person(account) => entry.about(account),
        Scope::Chat(chat) => AuditEntry { chat: Some(chat.clone()), ..entry },
        Scope::Everyone | Scope::Group(_) => entry,
    }
}

/// From now on either id of the chat stands for both, in roles and in rules.
pub(crate) async fn move_chat(step: &mut Step, from: &Chat, to: &ChatId) -> Result<()> {
    if step.tx.move_chat(from, to).await? {
        step.record(AuditEntry {
            chat: Some(from.clone()),
            ..AuditEntry::new(AuditEvent::ChatMoved, AuditReason::ChatMovedTo(to.clone()))
        })
        .await?;
        // Anyone can add the bot to a chat of their own, and that is no news.
        let is_named = step.settings.roles.iter().flat_map(|role| &role.matches).any(|rule| rule.chat() == Some(from));
        if is_named || step.tx.admitted_chats().await?.iter().any(|(chat, _)| chat == from) {
            step.tell_owners(wording::owner::chat_moved(from, to)).await?;
        }
    }
    Ok(())
}
