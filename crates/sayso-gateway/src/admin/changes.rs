//! Takes a change to policy from an actor. Anyone but an owner may only tighten, and their loosening becomes a card.

use sayso_core::approval::CardKind;
use sayso_core::guardrails::{Change, Lifetime, NewRule};
use sayso_core::id::RoleName;
use sayso_core::origin::{Account, Audience};
use sayso_core::role::{Basis, MEMBER, OWNER, Speaker};
use sayso_core::rule::{Effect, Scope, Subject};
use sayso_store::Result;

use super::{Actor, explain};
use crate::cancel::enforce;
use crate::cards::{self, CardDelivery};
use crate::policy::{changes, limits, review};
use crate::rejection::{AdminResult, Rejection};
use crate::services::Services;
use crate::step::Step;
use crate::views::{ChangeNote, ChangeOutcome};
use crate::wording;

/// Makes a change and cancels the work that it no longer allows, or else puts the change to the owners.
pub(crate) async fn submit(
    services: &Services,
    step: &mut Step,
    actor: &Actor,
    change: Change,
) -> AdminResult<ChangeOutcome> {
    let (speaker, author) = (actor.require_admin(step).await?, actor.account());
    if let Some(mistake) = likely_mistake(&speaker, &change) {
        return Err(mistake.into());
    }
    if !speaker.rights.is_owner() && review::loosens(step, &change).await? {
        return ask_owners(step, actor, &speaker, change).await;
    }
    let mut applied = changes::apply(step, &change, &author).await?;
    Box::pin(enforce::after_change(step, &change, &author)).await?;
    if let Change::Rule(rule) = &change {
        applied.notes.extend(rule_notes(services, step, rule).await?);
    }
    Ok(ChangeOutcome::Applied(Box::new(applied)))
}

/// Admits a guest as a member. It rejects anyone who has a role, so that an old button can't take that role away.
pub(crate) async fn admit_guest(
    services: &Services,
    step: &mut Step,
    actor: &Actor,
    account: Account,
) -> AdminResult<ChangeOutcome> {
    actor.require_admin(step).await?;
    match step.tx.account_record(&account, None).await?.profile.account_role {
        Some(role) => Err(Rejection::AlreadyAdmitted { account, role }.into()),
        None => submit(services, step, actor, Change::Admit { account, role: RoleName::new(MEMBER) }).await,
    }
}

async fn ask_owners(
    step: &mut Step,
    actor: &Actor,
    speaker: &Speaker,
    mut change: Change,
) -> AdminResult<ChangeOutcome> {
    let (account, summary) = (actor.account(), review::check(step, &change).await?);
    let is_same = |kind: &CardKind| matches!(kind, CardKind::Change { change: asked, .. } if asked.repeats(&change));
    if step.tx.open_cards_of(&account).await?.iter().any(|card| is_same(&card.kind)) {
        return Err(Rejection::AlreadyAsked.into());
    }
    if let Some(limit) = limits::exceeded_by_card(step, speaker).await? {
        return Err(Rejection::Limit(limit).into());
    }
    // The rule must end when the card says that it does, however late the tap comes.
    if let Change::Rule(rule) = &mut change {
        let expiry = rule.expiry(step.now, step.settings.approvals.grant_ttl);
        rule.lifetime = expiry.map_or(Lifetime::Forever, Lifetime::Until);
    }
    let body = wording::card::change(&actor.name(step).await?, &account, wording::policy::change(&summary, step.now));
    let kind = CardKind::Change { change, asked_in: speaker.origin.place() };
    Ok(match cards::raise(step, &account, kind, body).await? {
        CardDelivery::Sent => ChangeOutcome::SentToOwners,
        CardDelivery::Unsent => ChangeOutcome::NoOwnerReachable,
    })
}

/// Returns why a change that could be made is surely not what its author meant.
fn likely_mistake(author: &Speaker, change: &Change) -> Option<Rejection> {
    let origin = &author.origin;
    match change {
        Change::AdmitChat { chat, .. } | Change::Rule(NewRule { scope: Scope::Chat(chat), .. }) => {
            (origin.audience() == Audience::Direct && *chat == origin.chat()).then_some(Rejection::OwnDirectChat)
        }
        Change::Admit { account, role } if *account == origin.account() && role.as_str() != OWNER => {
            (author.rights.is_owner() && author.rights.basis == Basis::Admitted).then_some(Rejection::DemotingSelf)
        }
        _ => None,
    }
}

/// Finds the ways in which a new rule will not do what it says.
async fn rule_notes(services: &Services, step: &mut Step, rule: &NewRule) -> Result<Vec<ChangeNote>> {
    let mut notes = Vec::new();
    if let Subject::Words(_) = rule.subject {
        notes.push(ChangeNote::NeedsJudge(services.judging.status(step).await?));
    }
    let projects = &step.settings.projects;
    notes.extend((rule.project.is_none() && projects.are_configured()).then_some(ChangeNote::EveryProject));
    let in_checkout = projects
        .iter()
        .any(|project| project.has_repository && rule.project.as_ref().is_none_or(|name| *name == project.name));
    let is_call = matches!(rule.subject, Subject::Run(_) | Subject::Tool(_));
    notes.extend((rule.effect == Effect::Deny && is_call && in_checkout).then_some(ChangeNote::ScriptsGetRound));
    if let Scope::Person(account) = &rule.scope {
        let rights = explain::person_view(step, account, None).await?.speaker.rights;
        match rule.effect {
            Effect::Deny if rights.is_owner() => notes.push(ChangeNote::OwnerUnbound),
            Effect::Allow if !rights.is_admitted() && step.tx.ignored(account).await?.is_some() => {
                notes.push(ChangeNote::NotAdmitted(account.clone()));
            }
            _ => {}
        }
    }
    Ok(notes)
}
