//! Makes claim codes, and reports who owns the bot and how its store is doing.

use std::collections::BTreeSet;

use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason};
use sayso_core::claim::{self, ClaimCode};
use sayso_core::id::RoleName;
use sayso_core::match_rule::MatchRule;
use sayso_core::origin::{Account, Platform};
use sayso_core::role::OWNER;
use sayso_core::time::{after, before};
use sayso_store::{ClaimSlot, Readable, Result, StateKey};

use super::Actor;
use super::listings::WEEK;
use crate::policy::review;
use crate::rejection::AdminResult;
use crate::step::Step;
use crate::views::Diagnostics;

const MAX_FAILED_SENDS: u32 = 200;

pub(super) async fn new_claim(step: &mut Step, actor: &Actor, role: &str) -> AdminResult<ClaimCode> {
    actor.require_operator()?;
    let roles = &step.settings.roles;
    let role = roles.named(role).ok_or_else(|| review::no_such_role(&RoleName::new(role), roles))?.name.clone();
    Ok(add_claim(step, actor, ClaimSlot::Own, role).await?)
}

/// Makes the owner's code that start-up prints. It replaces the code of any earlier start-up.
pub(super) async fn start_up_claim(step: &mut Step, actor: &Actor) -> AdminResult<ClaimCode> {
    actor.require_operator()?;
    Ok(add_claim(step, actor, ClaimSlot::StartUp, RoleName::new(OWNER)).await?)
}

async fn add_claim(step: &mut Step, actor: &Actor, slot: ClaimSlot, role: RoleName) -> Result<ClaimCode> {
    let code = ClaimCode::random();
    step.tx.add_claim(slot, &code, &role, after(step.now, claim::LIFETIME)).await?;
    step.record(AuditEntry::new(AuditEvent::ClaimMade, AuditReason::ClaimFor(role)).by(&actor.account())).await?;
    Ok(code)
}

/// Lists the owners who are named on a chat platform that is on.
pub(super) async fn chat_owners(step: &mut Step<impl Readable>) -> Result<Vec<Account>> {
    Ok(step.owners().await?.into_iter().filter(|owner| owner.platform != Platform::Terminal).collect())
}

/// Returns whether the step's settings let anyone speak as an owner on a chat platform that is on.
pub(crate) async fn has_chat_owner(step: &mut Step<impl Readable>) -> Result<bool> {
    let is_heard = step.settings.roles.rights_of(OWNER).is_admitted();
    Ok(is_heard && (has_owner_match_rule(step) || !chat_owners(step).await?.is_empty()))
}

/// Returns whether a match rule makes owners in a chat. It may do so without naming them, as by their platform group.
fn has_owner_match_rule(step: &Step<impl Readable>) -> bool {
    let is_on = |platform| platform != Platform::Terminal && step.can_send_to(platform);
    let mut rules = step.settings.roles.named(OWNER).into_iter().flat_map(|role| &role.matches);
    rules.any(|rule| *rule != MatchRule::TERMINAL && rule.inert().is_none() && rule.platform().is_none_or(is_on))
}

pub(super) async fn diagnostics(step: &mut Step<impl Readable>, actor: &Actor) -> AdminResult<Diagnostics> {
    actor.require_owner(step).await?;
    let approvers = step.approvers().await?.into_iter().map(|approver| approver.account);
    let mut given_roles: BTreeSet<_> = step.tx.admitted_chats().await?.into_iter().map(|(_, role)| role).collect();
    for role in step.settings.roles.iter() {
        if !step.tx.holders_of(&role.name).await?.is_empty() {
            given_roles.insert(role.name.clone());
        }
    }
    Ok(Diagnostics {
        owners: chat_owners(step).await?,
        approvers: approvers.filter(|approver| approver.platform != Platform::Terminal).collect(),
        given_roles,
        backlog: step.tx.backlog().await?,
        is_paused: step.tx.get_state(StateKey::Paused).await?.is_some(),
        failed_sends: step.tx.failed_sends(before(step.now, WEEK), MAX_FAILED_SENDS).await?,
    })
}
