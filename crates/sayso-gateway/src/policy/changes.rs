//! Stores a change to policy, with its audit row. The caller has checked that its author may make it.

use sayso_core::approval::Approver;
use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason};
use sayso_core::guardrails::{Change, NewRule};
use sayso_core::id::{ChatId, ProjectName, RoleName};
use sayso_core::origin::{Account, Chat};
use sayso_core::outbound::{Destination, Text};
use sayso_core::role::GUEST;
use sayso_core::rule::{Rule, Scope};
use sayso_store::{Result, StateKey};

use super::{review, taint};
use crate::rejection::{AdminResult, Rejection};
use crate::settings::Guests;
use crate::step::{Step, Wake};
use crate::views::{AppliedChange, ChangeNote};
use crate::wording;

/// Makes a change, if it is valid and would alter anything.
pub(crate) async fn apply(step: &mut Step, change: &Change, author: &Account) -> AdminResult<AppliedChange> {
    use AuditEvent as Event;

    let summary = review::check(step, change).await?;
    let role_given = |role: &RoleName| AuditEntry::new(Event::RoleGiven, AuditReason::Role(role.clone()));
    let (changed, entry) = match change {
        Change::Rule(new) => {
            return Ok(AppliedChange {
                summary,
                made_at: step.now,
                rule: Some(make_rule(step, new, author).await?),
                notes: Vec::new(),
            });
        }
        Change::Revoke(id) => {
            let rule = step.tx.rule(id, step.now).await?.ok_or_else(|| Rejection::NoSuchRule(id.clone()))?;
            tell_deputy(step, &rule, wording::deputy::revoked).await?;
            (step.tx.revoke(id).await?, rule_entry(Event::RuleRevoked, &rule))
        }
        Change::Pause => (step.tx.set_state(StateKey::Paused, "").await?, AuditEntry::bare(Event::Paused)),
        Change::Resume => (step.tx.clear_state(StateKey::Paused).await?, AuditEntry::bare(Event::Resumed)),
        Change::Admit { account, role } => {
            step.tx.set_role(account, stored_role(role)).await?;
            (true, role_given(role).about(account))
        }
        Change::AdmitChat { chat, role } => {
            step.tx.set_chat_role(chat, stored_role(role)).await?;
            (true, AuditEntry { chat: Some(chat.clone()), ..role_given(role) })
        }
        Change::Block(account) => (step.tx.block(account).await?, AuditEntry::bare(Event::Blocked).about(account)),
        Change::Unblock(account) => {
            (step.tx.unblock(account).await?, AuditEntry::bare(Event::Unblocked).about(account))
        }
        Change::Join { group, account } => (
            step.tx.join(group, account).await?,
            AuditEntry::new(Event::GroupJoined, AuditReason::Group(group.clone())).about(account),
        ),
        Change::Leave { group, account } => (
            step.tx.leave(group, account).await?,
            AuditEntry::new(Event::GroupLeft, AuditReason::Group(group.clone())).about(account),
        ),
        Change::Link(first, second) => (
            step.tx.link(first, second).await?,
            AuditEntry::new(Event::Linked, AuditReason::LinkedWith(first.clone())).about(second),
        ),
        Change::Untaint(remote) => {
            taint::clear(step, remote.as_deref()).await?;
            (true, AuditEntry::bare(Event::TaintCleared))
        }
        Change::Unlink(account) => (step.tx.unlink(account).await?, AuditEntry::bare(Event::Unlinked).about(account)),
    };
    if !changed {
        return Err(Rejection::NoChange(change.clone()).into());
    }
    step.record(entry.by(author)).await?;
    Ok(AppliedChange { summary, made_at: step.now, rule: None, notes: notes_on(step, change).await? })
}

/// Returns the role to store. Admitting as guest stores none, and so takes an admission back.
fn stored_role(role: &RoleName) -> Option<&RoleName> {
    (role.as_str() != GUEST).then_some(role)
}

async fn make_rule(step: &mut Step, new: &NewRule, author: &Account) -> Result<Rule> {
    if let Scope::Person(account) = &new.scope {
        step.tx.ensure_person(account).await?;
    }
    let expiry = new.expiry(step.now, step.settings.approvals.grant_ttl);
    let rule = step.tx.put_rule(new, author, step.now, expiry).await?;
    step.record(rule_entry(AuditEvent::RuleMade, &rule).by(author)).await?;
    if rule.deputy().is_some() {
        let (by, now) = (step.tx.person(author).await?, step.now);
        tell_deputy(step, &rule, |project| wording::deputy::started(&by, project, expiry, now)).await?;
        // The timers close the deputy's copies when the rule lapses.
        step.wake(Wake::Timers);
    }
    Ok(rule)
}

/// Sends a notice to the person whom a rule makes a deputy, unless they are blocked. Any other rule sends nothing.
pub(crate) async fn tell_deputy(
    step: &mut Step,
    rule: &Rule,
    notice: impl FnOnce(Option<&ProjectName>) -> Text,
) -> Result<()> {
    let Some(deputy) = rule.deputy().filter(|deputy| step.can_send_to(deputy.platform)) else { return Ok(()) };
    if step.tx.account_record(deputy, None).await?.profile.blocked {
        return Ok(());
    }
    let project = step.settings.projects.to_name(rule.project.as_ref());
    step.tell(&Destination::Direct(deputy.clone()), notice(project.as_ref())).await
}

/// Finds what a change leaves as it was.
async fn notes_on(step: &mut Step, change: &Change) -> Result<Vec<ChangeNote>> {
    let mut notes = Vec::new();
    match change {
        Change::Admit { account, role } => {
            let Approver { rights, deputy_rules, .. } = step.approver(account.clone()).await?;
            if rights.role != *role {
                notes.push(ChangeNote::RoleOverridden { account: account.clone(), rights });
            }
            if role.as_str() == GUEST {
                notes.extend(deputy_rules.into_iter().map(|rule| ChangeNote::StillDeputy(rule.id)));
            }
        }
        Change::AdmitChat { role, .. } => {
            let rights = step.settings.roles.rights_of(role.as_str());
            if rights.is_admitted() {
                notes.extend(rights.is_guarded().then_some(ChangeNote::RequestsStillWait));
                notes.push(match step.settings.guests {
                    Guests::Drop => ChangeNote::DirectMessagesIgnored,
                    Guests::Ask => ChangeNote::DirectMessagesAsk,
                });
            }
        }
        Change::Untaint(_) => notes.push(ChangeNote::Tainted(taint::remotes(step).await?)),
        _ => {}
    }
    Ok(notes)
}

/// Makes the audit entry for an event in a rule's life.
pub(crate) fn rule_entry(event: AuditEvent, rule: &Rule) -> AuditEntry {
    let entry = AuditEntry::new(event, rule).under(Some(&rule.id)).of(rule.subject.identity());
    match &rule.scope {
        Scope::Person(account) => entry.about(account),
        Scope::Chat(chat) => AuditEntry { chat: Some(chat.clone()), ..entry },
        Scope::Everyone | Scope::Group(_) => entry,
    }
}

/// Records that a chat has a new id. From then on either id stands for both, in roles and in rules.
pub(crate) async fn move_chat(step: &mut Step, from: &Chat, to: &ChatId) -> Result<()> {
    if step.tx.move_chat(from, to).await? {
        let entry = AuditEntry::new(AuditEvent::ChatMoved, AuditReason::ChatMovedTo(to.clone()));
        step.record(AuditEntry { chat: Some(from.clone()), ..entry }).await?;
        // Anyone can add the bot to a chat of their own, so the owners hear only of chats that hold a role.
        let is_named = step.settings.roles.iter().flat_map(|role| &role.matches).any(|rule| rule.chat() == Some(from));
        if is_named || step.tx.admitted_chats().await?.iter().any(|(chat, _)| chat == from) {
            step.tell_owners(wording::owner::chat_moved(from, to)).await?;
        }
    }
    Ok(())
}
