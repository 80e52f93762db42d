//! Looking a change over before it is made: whether it can be, what it means, and which way it cuts.

use sayso_core::approval::CardKind;
use sayso_core::guardrails::{Change, NewRule};
use sayso_core::id::{GroupName, RoleName};
use sayso_core::origin::Account;
use sayso_core::outbound::Text;
use sayso_core::policy::change::{self, PolicyInput, affected_scope};
use sayso_core::role::{GUEST, OWNER, StoredProfile};
use sayso_core::rule::{CHARACTER_LIMIT, Rule, Scope};
use sayso_core::spelling::nearest;
use sayso_store::{Page, Readable, Result, StateKey};

use crate::step::Step;
use crate::wording::policy::{self, Named};

/// What a change would do, as an order: "allow everyone anything". The inner error says why it can't be made.
pub(crate) async fn meaning(step: &mut Step<impl Readable>, change: &Change) -> Result<Result<Text, Text>> {
    if let Some(refusal) = obstacle(step, change).await? {
        return Ok(Err(refusal));
    }
    Ok(Ok(match change {
        Change::Rule(rule) => {
            let expiry = rule.expiry(step.now, step.settings.approvals.grant_ttl);
            policy::rule(rule.effect, &named(step, &rule.scope).await?, &rule.subject)
                .then(policy::term(expiry, step.now))
        }
        Change::Revoke(id) => match step.tx.rule(id, step.now).await? {
            Some(rule) => {
                policy::revoke(id, policy::rule(rule.effect, &named(step, &rule.scope).await?, &rule.subject))
            }
            None => return Ok(Err(policy::no_such_rule(id))),
        },
        Change::Pause => policy::pause(),
        Change::Resume => policy::resume(),
        Change::Admit { account, role } => {
            let held = profile(step, account).await?.account_role;
            policy::admit(&Named::Person(step.tx.person(account).await?), role, held.as_ref())
        }
        Change::AdmitChat { chat, role } => policy::admit(&Named::Other(Scope::Chat(chat.clone())), role, None),
        Change::Block(account) => policy::about("block", &step.tx.person(account).await?),
        Change::Unblock(account) => policy::about("unblock", &step.tx.person(account).await?),
        Change::Join { group, account } => {
            policy::about("add", &step.tx.person(account).await?).plain(" to ").code(Scope::Group(group.clone()))
        }
        Change::Leave { group, account } => {
            policy::about("remove", &step.tx.person(account).await?).plain(" from ").code(Scope::Group(group.clone()))
        }
        Change::Link(first, second) => policy::link(&step.tx.person(first).await?, &step.tx.person(second).await?),
        Change::Unlink(account) => policy::about("unlink", &step.tx.person(account).await?),
    }))
}

pub(crate) async fn named(step: &mut Step<impl Readable>, scope: &Scope) -> Result<Named> {
    Ok(match scope {
        Scope::Person(account) => Named::Person(step.tx.person(account).await?),
        other => Named::Other(other.clone()),
    })
}

async fn profile(step: &mut Step<impl Readable>, account: &Account) -> Result<StoredProfile> {
    Ok(step.tx.account_record(account, None).await?.profile)
}

/// So that no owner is asked to approve what would change nothing.
async fn is_so_already(step: &mut Step<impl Readable>, change: &Change) -> Result<bool> {
    Ok(match change {
        Change::Resume => step.tx.get_state(StateKey::Paused).await?.is_none(),
        Change::Unblock(account) => !profile(step, account).await?.blocked,
        Change::Link(first, second) => first == second || profile(step, first).await?.accounts.contains(second),
        Change::Unlink(account) => profile(step, account).await?.accounts.len() < 2,
        Change::Leave { group, account } => {
            step.tx.groups().await?.contains(group) && !profile(step, account).await?.groups.contains(group)
        }
        _ => false,
    })
}

async fn obstacle(step: &mut Step<impl Readable>, change: &Change) -> Result<Option<Text>> {
    if is_so_already(step, change).await? {
        return Ok(Some(policy::no_change(change)));
    }
    Ok(match change {
        Change::Rule(rule)
            if rule.expiry(step.now, step.settings.approvals.grant_ttl).is_some_and(|end| end <= step.now) =>
        {
            Some(policy::already_over())
        }
        Change::Rule(NewRule { scope: Scope::Group(group), .. }) | Change::Leave { group, .. } => {
            unknown_group(step, group).await?
        }
        Change::Rule(new @ NewRule { scope: Scope::Person(account), .. }) => {
            let others = own_rules(step, &[account]).await?.into_iter().filter(|rule| !new.refreshes(rule));
            overfull(others.map(|rule| rule.subject.characters()).sum::<usize>() + new.subject.characters())
        }
        Change::Link(first, second) => {
            overfull(own_rules(step, &[first, second]).await?.iter().map(|rule| rule.subject.characters()).sum())
        }
        Change::AdmitChat { role, .. } if role.as_str() == OWNER => Some(policy::no_owning_chats()),
        Change::Admit { role, .. } | Change::AdmitChat { role, .. } => unknown_role(step, role),
        Change::Block(account) => {
            step.approver(account.clone()).await?.rights.is_owner().then(policy::no_blocking_owners)
        }
        _ => None,
    })
}

fn overfull(characters: usize) -> Option<Text> {
    (characters > CHARACTER_LIMIT).then(|| policy::too_many_characters(characters))
}

async fn unknown_group(step: &mut Step<impl Readable>, group: &GroupName) -> Result<Option<Text>> {
    let groups = step.tx.groups().await?;
    Ok((!groups.contains(group))
        .then(|| policy::no_such_group(group, nearest(group.as_str(), groups.iter().map(GroupName::as_str)))))
}

fn unknown_role(step: &Step<impl Readable>, role: &RoleName) -> Option<Text> {
    let roles = &step.settings.roles;
    (role.as_str() != GUEST && roles.named(role.as_str()).is_none()).then(|| policy::no_such_role(role, roles))
}

/// The rules made for these people by name, on any of their accounts.
async fn own_rules(step: &mut Step<impl Readable>, people: &[&Account]) -> Result<Vec<Rule>> {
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
