//! Records decided cards, and loads them again for core to suggest rules from.

use std::collections::BTreeMap;

use sayso_core::approval::Choice;
use sayso_core::card::Card;
use sayso_core::id::ProjectName;
use sayso_core::judge::{Fitness, JudgeStatus};
use sayso_core::role::Speaker;
use sayso_core::suggestion::{Case, Entry, History, PastDecision, Ruling, Suggestion, WINDOW};
use sayso_core::time::{Timestamp, before};
use sayso_store::{Readable, Result, StateKey, StoreError};

use crate::services::Services;
use crate::step::Step;

/// The most approvals of one project that are replayed. Denials have no such limit.
const MOST_APPROVALS: u32 = 2_000;

/// Records a decision, and leaves whatever it earns to the timers, so that a tap never waits for the history.
pub(crate) async fn record(step: &mut Step, card: &Card, choice: Choice) -> Result<()> {
    let ruling = if choice.approves() { Ruling::Approved } else { Ruling::Denied };
    add(step, card, ruling, step.now).await?;
    // Denials from before an upgrade must count too. When they were made is not known, so the latest time is taken.
    if step.tx.set_state(StateKey::OldDenialsRecorded, "").await? {
        for old in step.tx.denied_cards_without_decision().await? {
            add(step, &old, Ruling::Denied, old.expires_at.min(step.now)).await?;
        }
    }
    // An owner who is making a rule of their own needs no suggestion.
    if !matches!(choice, Choice::Always | Choice::MakeRule) {
        step.tx.schedule_follow_up(&card.id, step.now).await?;
    }
    Ok(())
}

async fn add(step: &mut Step, card: &Card, ruling: Ruling, decided_at: Timestamp) -> Result<()> {
    let (Some(case), Some(id)) = (Case::of(&card.kind, ruling), card.kind.request()) else { return Ok(()) };
    let Some(origin) = step.tx.request(id).await?.map(|request| request.input.origin) else { return Ok(()) };
    step.tx.add_decision(&card.id, &PastDecision { request: id, origin, case, ruling, decided_at }).await
}

/// Returns the suggestions of every project, those that would have spared the most cards first.
pub(crate) async fn suggestions(services: &Services, step: &mut Step<impl Readable>) -> Result<Vec<Suggestion>> {
    let (settings, mut all) = (step.settings.clone(), Vec::new());
    for project in settings.projects.iter() {
        let drafts = step.tx.drafts(&project.name).await?;
        let history = load(services, step, &project.name).await?;
        // Replaying thousands of cards would hold up the gateway's one thread.
        let mined = tokio::task::spawn_blocking(move || history.suggestions(&drafts)).await;
        all.extend(mined.map_err(|error| if error.is_panic() { StoreError::Panicked } else { StoreError::Aborted })?);
    }
    all.sort_by_key(|suggestion| std::cmp::Reverse(suggestion.spared));
    Ok(all)
}

/// Loads a project's recent decisions.
pub(crate) async fn load(
    services: &Services,
    step: &mut Step<impl Readable>,
    project: &ProjectName,
) -> Result<History> {
    let since = before(step.now, WINDOW);
    let mut decisions = step.tx.approvals(project, since, MOST_APPROVALS).await?;
    decisions.extend(step.tx.denials(project, since).await?);
    let status = services.judging.status(step).await?;
    let has_judge = matches!(status, JudgeStatus::Unexamined | JudgeStatus::Examined(Fitness::Fit));
    Ok(History { has_judge, ..with_speakers(step, project, decisions).await? })
}

/// Returns whether a suggested rule would let through anything that has been denied by now. It reads no approvals.
pub(crate) async fn covers_denial(step: &mut Step<impl Readable>, suggestion: &Suggestion) -> Result<bool> {
    let project = suggestion.rule.project.clone().unwrap_or_default();
    let denials = step.tx.denials(&project, before(step.now, WINDOW)).await?;
    Ok(with_speakers(step, &project, denials).await?.covers_denial(&suggestion.rule, &suggestion.cleared))
}

/// Looks up each decision's requester and their rules, once for each person in each chat.
async fn with_speakers(
    step: &mut Step<impl Readable>,
    project: &ProjectName,
    decisions: Vec<PastDecision>,
) -> Result<History> {
    let (mut profiles, mut rules, mut entries) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for decision in decisions {
        let key = (decision.origin.account(), decision.origin.chat());
        let profile = match profiles.get(&key) {
            Some(profile) => profile,
            None => {
                let speaker = step.speaker(&decision.origin).await?;
                rules.extend(step.rules_for(&speaker).await?.into_iter().map(|rule| (rule.id.clone(), rule)));
                profiles.entry(key).or_insert(speaker.profile)
            }
        };
        let speaker = step.settings.roles.speaker(decision.origin.clone(), profile.clone());
        let speaker = Speaker { is_outside_project: !step.settings.projects.admits(&speaker), ..speaker };
        entries.push(Entry { decision, speaker });
    }
    Ok(History {
        project: project.clone(),
        entries,
        rules: rules.into_values().collect(),
        listed_hosts: step.settings.projects.get(project).map(|project| project.hosts.clone()).unwrap_or_default(),
        has_judge: false,
        now: step.now,
    })
}
