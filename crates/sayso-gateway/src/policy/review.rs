//! Examines a change to policy before it is made: whether it can be, what it refers to, and whether it loosens.

use sayso_core::approval::CardKind;
use sayso_core::guardrails::{Change, NewRule};
use sayso_core::id::{GroupName, RoleName};
use sayso_core::origin::Account;
use sayso_core::policy::change::{self, PolicyInput, affected_scope};
use sayso_core::role::{Basis, GUEST, OWNER, Roles, StoredProfile};
use sayso_core::rule::{CHARACTER_LIMIT, Effect, Rule, Scope, Subject};
use sayso_core::spelling::nearest;
use sayso_store::{Page, Readable, Result, StateKey};

use super::taint;
use crate::rejection::{AdminResult, Rejection};
use crate::step::Step;
use crate::views::{ChangeSummary, NamedScope, RuleView};

/// Checks that a change can be made, and looks up what it refers to.
pub(crate) async fn check(step: &mut Step<impl Readable>, change: &Change) -> AdminResult<ChangeSummary> {
    if let Some(rejection) = validate(step, change).await? {
        return Err(rejection.into());
    }
    Ok(match change {
        Change::Rule(rule) => ChangeSummary::Rule {
            effect: rule.effect,
            scope: named_scope(step, &rule.scope).await?,
            subject: rule.subject.clone(),
            project: step.settings.projects.to_name(rule.project.as_ref()),
            expires_at: rule.expiry(step.now, step.settings.approvals.grant_ttl),
        },
        Change::Revoke(id) => {
            let rule = step.tx.rule(id, step.now).await?.ok_or_else(|| Rejection::NoSuchRule(id.clone()))?;
            ChangeSummary::Revoke(Box::new(rule_view(step, rule).await?))
        }
        Change::Pause => ChangeSummary::Pause,
        Change::Resume => ChangeSummary::Resume,
        Change::Admit { account, role } => ChangeSummary::Admit {
            person: step.tx.person(account).await?,
            role: role.clone(),
            previous_role: profile(step, account).await?.account_role,
        },
        Change::AdmitChat { chat, role } => ChangeSummary::AdmitChat { chat: chat.clone(), role: role.clone() },
        Change::Block(account) => ChangeSummary::Block(step.tx.person(account).await?),
        Change::Unblock(account) => ChangeSummary::Unblock(step.tx.person(account).await?),
        Change::Join { group, account } => {
            ChangeSummary::Join { group: group.clone(), person: step.tx.person(account).await? }
        }
        Change::Leave { group, account } => {
            ChangeSummary::Leave { group: group.clone(), person: step.tx.person(account).await? }
        }
        Change::Link(first, second) => ChangeSummary::Link(step.tx.person(first).await?, step.tx.person(second).await?),
        Change::Untaint(remote) => ChangeSummary::Untaint(remote.clone()),
        Change::Unlink(account) => ChangeSummary::Unlink(step.tx.person(account).await?),
    })
}

async fn rule_view(step: &mut Step<impl Readable>, rule: Rule) -> Result<RuleView> {
    let project = step.settings.projects.to_name(rule.project.as_ref());
    Ok(RuleView { scope: named_scope(step, &rule.scope).await?, project, rule })
}

/// Looks up the name of each rule's person.
pub(crate) async fn rule_views(step: &mut Step<impl Readable>, rules: Vec<Rule>) -> Result<Vec<RuleView>> {
    let mut views = Vec::new();
    for rule in rules {
        views.push(rule_view(step, rule).await?);
    }
    Ok(views)
}

/// Looks up the name of a scope's person.
pub(crate) async fn named_scope(step: &mut Step<impl Readable>, scope: &Scope) -> Result<NamedScope> {
    Ok(match scope {
        Scope::Person(account) => NamedScope::Person(step.tx.person(account).await?),
        other => NamedScope::Other(other.clone()),
    })
}

async fn profile(step: &mut Step<impl Readable>, account: &Account) -> Result<StoredProfile> {
    Ok(step.tx.account_record(account, None).await?.profile)
}

/// Returns whether a loosening would change nothing. No owner is asked to approve one that would.
async fn is_no_op(step: &mut Step<impl Readable>, change: &Change) -> Result<bool> {
    Ok(match change {
        Change::Resume => step.tx.get_state(StateKey::Paused).await?.is_none(),
        Change::Untaint(remote) => {
            !taint::remotes(step).await?.iter().any(|name| remote.as_ref().is_none_or(|remote| remote == name))
        }
        Change::Unblock(account) => !profile(step, account).await?.blocked,
        Change::Link(first, second) => first == second || profile(step, first).await?.accounts.contains(second),
        Change::Unlink(account) => profile(step, account).await?.accounts.len() < 2,
        Change::Leave { group, account } => {
            step.tx.groups().await?.contains(group) && !profile(step, account).await?.groups.contains(group)
        }
        _ => false,
    })
}

/// Returns why a change can't be made, if it can't.
async fn validate(step: &mut Step<impl Readable>, change: &Change) -> Result<Option<Rejection>> {
    if is_no_op(step, change).await? {
        return Ok(Some(Rejection::NoChange(change.clone())));
    }
    Ok(match change {
        Change::Rule(rule)
            if rule.expiry(step.now, step.settings.approvals.grant_ttl).is_some_and(|end| end <= step.now) =>
        {
            Some(Rejection::RuleAlreadyExpired)
        }
        Change::Rule(NewRule { project: Some(project), .. }) if step.settings.projects.get(project).is_none() => {
            let known = step.settings.projects.iter().map(|project| project.name.clone()).collect();
            Some(Rejection::NoSuchProject { project: project.clone(), known })
        }
        Change::Rule(new @ NewRule { subject: Subject::Deputy, .. }) => unfit_deputy(step, new).await?,
        Change::Rule(NewRule { scope: Scope::Group(group), .. }) | Change::Leave { group, .. } => {
            unknown_group(step, group).await?
        }
        Change::Rule(new @ NewRule { scope: Scope::Person(account), .. }) => {
            let others = personal_rules(step, &[account]).await?.into_iter().filter(|rule| !new.refreshes(rule));
            too_long(others.map(|rule| rule.subject.characters()).sum::<usize>() + new.subject.characters())
        }
        Change::Link(first, second) => {
            too_long(personal_rules(step, &[first, second]).await?.iter().map(|rule| rule.subject.characters()).sum())
        }
        Change::AdmitChat { role, .. } if role.as_str() == OWNER => Some(Rejection::ChatAsOwner),
        Change::Admit { role, .. } | Change::AdmitChat { role, .. } => {
            let roles = &step.settings.roles;
            (role.as_str() != GUEST && roles.named(role.as_str()).is_none()).then(|| no_such_role(role, roles))
        }
        Change::Block(account) => {
            step.approver(account.clone()).await?.rights.is_owner().then_some(Rejection::BlockingOwner)
        }
        _ => None,
    })
}

/// Returns why a rule can't make a deputy, if it can't.
async fn unfit_deputy(step: &mut Step<impl Readable>, rule: &NewRule) -> Result<Option<Rejection>> {
    let (Effect::Allow, Scope::Person(account)) = (rule.effect, &rule.scope) else {
        return Ok(Some(Rejection::DeputyNotOnePerson));
    };
    let rights = step.approver(account.clone()).await?.rights;
    Ok(if rights.is_owner() {
        Some(Rejection::DeputyIsOwner)
    } else {
        (rights.basis == Basis::Blocked).then(|| Rejection::DeputyIsBlocked(account.clone()))
    })
}

fn too_long(characters: usize) -> Option<Rejection> {
    (characters > CHARACTER_LIMIT).then_some(Rejection::RulesTooLong(characters))
}

async fn unknown_group(step: &mut Step<impl Readable>, group: &GroupName) -> Result<Option<Rejection>> {
    let groups = step.tx.groups().await?;
    Ok((!groups.contains(group)).then(|| Rejection::NoSuchGroup {
        group: group.clone(),
        nearest: nearest(group.as_str(), groups.iter().map(GroupName::as_str)).map(GroupName::new),
    }))
}

/// Makes the rejection of a role that is not configured.
pub(crate) fn no_such_role(role: &RoleName, roles: &Roles) -> Rejection {
    Rejection::NoSuchRole { role: role.clone(), known: roles.iter().map(|role| role.name.clone()).collect() }
}

/// Returns the rules that name these people, by any of their accounts.
async fn personal_rules(step: &mut Step<impl Readable>, people: &[&Account]) -> Result<Vec<Rule>> {
    let mut scopes = Vec::new();
    for account in people {
        let linked = profile(step, account).await?.accounts;
        scopes.extend(linked.into_iter().chain([(*account).clone()]).map(Scope::Person));
    }
    step.tx.rules_in(&scopes, step.now).await
}

/// Returns whether anyone could do more after the change than before.
pub(crate) async fn loosens(step: &mut Step<impl Readable>, change: &Change) -> Result<bool> {
    let rules = match (change, affected_scope(change)) {
        (Change::Revoke(id), _) => step.tx.rule(id, step.now).await?.into_iter().collect(),
        (_, Some(scope)) => step.tx.rules_in(&[scope], step.now).await?,
        (_, None) => Vec::new(),
    };
    let cards = if let Change::Join { .. } = change { step.tx.open_cards(Page::ALL).await? } else { Vec::new() };
    let asked_for = |kind| if let CardKind::Change { change, .. } = kind { Some(change) } else { None };
    let pending: Vec<_> = cards.into_iter().filter_map(|card| asked_for(card.kind)).collect();
    let grant_ttl = step.settings.approvals.grant_ttl;
    Ok(change::loosens(PolicyInput { change, rules: &rules, pending: &pending, grant_ttl, now: step.now }))
}
