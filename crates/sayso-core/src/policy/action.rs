//! The gate: decides whether a tool call runs. It checks the floor, then prohibitions, then guards, then grants.

mod details;
mod facts;
mod footprint;
mod git;
mod grants;
mod guards;
mod reason;
#[cfg(test)]
mod tests;

pub use self::details::{Detail, PushedRevision};
pub use self::facts::CallFacts;
use self::facts::Facts;
pub use self::git::{ANY_REMOTE, remotes_changed};
pub use self::git::{GitPush, RefUpdate};
use self::grants::Grants;
use self::guards::GuardInput;
pub use self::reason::{AllowReason, Cause, DenyReason, HoldReason, Mismatch, NearMiss};
use super::JudgeState;
use super::judged::{Finding, worded_rules};
use super::prohibition::{Match, Target, shut_out, strongest_match};
use crate::action::{Action, ActionKind, Confinement, Risk, ScheduleChange, SubagentAccess};
use crate::guard::{Guard, Tier};
use crate::host::HostName;
use crate::origin::Audience;
use crate::permission::Permission;
use crate::role::{OWNER, Roles, Speaker};
use crate::rule::{Effect, Rule, TaskWork};
use crate::time::Timestamp;

/// The outcome of the gate.
pub type Verdict = super::Verdict<AllowReason, DenyReason, HoldReason>;

/// The facts that the gate decides on.
#[derive(Clone, Copy)]
pub struct PolicyInput<'a> {
    pub speaker: &'a Speaker,
    pub action: &'a Action,
    /// Any rules at all: those that don't bind the speaker are passed over.
    pub rules: &'a [Rule],
    /// For the rights of owners, who make every grant, and of the role stamped on a job.
    pub roles: &'a Roles,
    pub judge_state: &'a JudgeState,
    pub trust: ContextTrust,
    /// If an approver's one-use grant for exactly this call is at hand, the guards that its card showed.
    pub approval: Option<&'a [Guard]>,
    /// All that [`remotes_changed`] has returned for calls that ran.
    pub tainted_remotes: &'a [String],
    /// The project's `hosts`, which may be fetched with no rule.
    pub listed_hosts: &'a [HostName],
    /// Whether this very call ran before its turn was parked.
    pub ran_before: bool,
    /// Set if the caller is a subagent.
    pub reach: Option<SubagentAccess>,
    /// What `action` would touch.
    pub facts: &'a CallFacts,
    pub now: Timestamp,
}

/// Whose words the conversation holds, quotes included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContextTrust {
    SpeakerOnly,
    ThirdParty,
}

struct Evaluation<'a> {
    input: PolicyInput<'a>,
    facts: &'a Facts,
}

/// Decides whether a tool call runs, is refused or is held on a card.
pub fn decide(input: PolicyInput<'_>) -> Verdict {
    let PolicyInput { speaker, action, rules, now, .. } = input;
    if let Some(reason) = shut_out(speaker) {
        return Verdict::Refuse(reason.into());
    }
    let CallFacts(Some(facts)) = input.facts else {
        return Verdict::Refuse(DenyReason::Oversized);
    };
    let evaluation = Evaluation { input, facts };
    if let Some(reason) = facts.floor.clone().map(DenyReason::Floor).or_else(|| evaluation.beyond_rights()) {
        return Verdict::Refuse(reason);
    }
    let possible_match = match strongest_match(Target::Action(action, &facts.footprint.script), speaker, rules, now) {
        Some(Match::Forbidden(id)) => return Verdict::Refuse(DenyReason::Rule(id)),
        Some(Match::Similar(id)) => Some(Cause::Resembles(id)),
        Some(Match::Unclear(id)) => Some(Cause::Unclear(id)),
        None => None,
    };
    if facts.in_checkout {
        return match possible_match {
            Some(Cause::Resembles(_)) if input.approval.is_some() => Verdict::Allow(AllowReason::Approved),
            Some(cause @ Cause::Resembles(_)) => evaluation.apply_grants(vec![cause]),
            _ => Verdict::Allow(AllowReason::InCheckout),
        };
    }
    if evaluation.is_approved() {
        return Verdict::Allow(AllowReason::Approved);
    }

    // The judge is shown prohibitions alone, so it can object to a call but never grant one.
    let mut worded = worded_rules(rules, speaker, now);
    worded.retain(|rule| rule.effect == Effect::Deny);
    let objection = match worded.first().map(|first| (first.id.clone(), input.judge_state.finding(&worded))) {
        None | Some((_, Finding::Allows(_))) => None,
        Some((_, Finding::NotAsked)) => return Verdict::Consult(worded),
        Some((_, Finding::Denies(Some(id)))) => return Verdict::Refuse(DenyReason::Judged(id)),
        Some((_, Finding::Denies(None))) => Some(Cause::BadCitation),
        Some((_, Finding::Unsure(reason))) => Some(Cause::JudgeUnsure { reason }),
        Some((_, Finding::Failed(error))) => Some(Cause::JudgeFailed(error)),
        Some((first, Finding::NoJudge)) => Some(Cause::Unjudged(first)),
    };
    evaluation.apply_grants(possible_match.into_iter().chain(objection).chain(evaluation.concerns()).collect())
}

impl Evaluation<'_> {
    /// Returns whether the call needs a rule or a card.
    /// Other people's words may be what steers an unguarded speaker's turn.
    fn is_checked(&self) -> bool {
        self.input.speaker.rights.is_guarded() || self.input.trust == ContextTrust::ThirdParty
    }

    /// Returns what the speaker lacks that no rule or approval can make up for.
    fn beyond_rights(&self) -> Option<DenyReason> {
        let PolicyInput { action, speaker, reach, .. } = &self.input;
        if matches!(&action.kind, ActionKind::Read { paths } | ActionKind::Edit { paths, .. } if paths.is_empty()) {
            return Some(DenyReason::UnknownPaths);
        }
        if let Some(lacking) = action.needs().into_iter().find(|permission| !speaker.rights.has(permission)) {
            return Some(DenyReason::Lacks(lacking));
        }
        if self.facts.touches_private && !speaker.rights.has(&Permission::SEE_PRIVATE) {
            return Some(DenyReason::Lacks(Permission::SEE_PRIVATE));
        }
        (*reach == Some(SubagentAccess::Reader) && !self.facts.changes_nothing).then_some(DenyReason::ReaderOnly)
    }

    /// Returns whether an approval covers the call. It does not if a guard applies that its card did not show.
    fn is_approved(&self) -> bool {
        self.input.approval.is_some_and(|shown| match self.apply_grants(self.concerns()) {
            Verdict::Hold(hold) => hold.guards().all(|guard| shown.contains(&guard)),
            _ => true,
        })
    }

    /// Returns the guards that the speaker does not bypass, and the other causes for a card that lie in the call.
    fn concerns(&self) -> Vec<Cause> {
        let PolicyInput { action, speaker, roles, tainted_remotes, trust, .. } = self.input;
        let rights = &speaker.rights;
        let has_third_party_text = !rights.is_guarded() && trust == ContextTrust::ThirdParty;
        let is_shared = speaker.origin.audience() == Audience::Shared;
        let call = GuardInput { action, footprint: &self.facts.footprint, rights, roles, tainted_remotes };
        let applies = |guard: &Guard| {
            !rights.bypasses(*guard) || has_third_party_text || (guard.tier() == Tier::High && is_shared)
        };
        let mut causes: Vec<_> = call.triggered().filter(applies).map(Cause::Guard).collect();

        causes.extend((self.input.ran_before && !self.facts.changes_nothing).then_some(Cause::RanBefore));
        if self.is_checked() {
            causes.extend(self.facts.protected_files.first().cloned().map(Cause::ProtectedFile));
            causes.extend(self.facts.may_reach_floor.then_some(Cause::MayReachFloor));
        }
        if self.facts.may_reach_private && !rights.has(&Permission::SEE_PRIVATE) {
            causes.push(Cause::MayReachPrivate);
        }
        causes
    }

    /// Allows the call if a grant covers it despite all of `causes`, and otherwise holds it.
    fn apply_grants(&self, mut causes: Vec<Cause>) -> Verdict {
        let PolicyInput { rules, speaker, action, now, .. } = self.input;
        let without_rule = self.reason_without_rule();
        if let (Some(reason), []) = (&without_rule, causes.as_slice()) {
            return Verdict::Allow(reason.clone());
        }

        let may_stand = self.exact_grant_passes(&causes);
        let run_passes = causes.iter().all(|cause| self.owners_bypass(cause));
        let work = self.task_work().filter(|_| causes.is_empty());
        let grants = Grants::new(rules, speaker, action, &self.facts.footprint.script, now);
        let (exact, run, tool) = (grants.exact(), grants.run(), grants.tool().or_else(|| grants.host()));
        let is_granted = exact.is_some() || run.is_some() || tool.is_some();
        let task = work.and_then(|work| grants.task(work));
        let single = [exact.filter(|_| may_stand), tool.filter(|_| causes.is_empty()), task];
        let single = single.into_iter().flatten().min().map(|id| vec![id]);
        if let Some(ids) = single.or(run.filter(|_| run_passes)) {
            return Verdict::Allow(AllowReason::Rules(ids));
        }

        let is_shell = matches!(action.kind, ActionKind::Shell { .. });
        let suggestion = if causes.is_empty() || (is_shell && run_passes) { grants.suggestion() } else { None };
        let mut near_miss = None;
        if causes.is_empty() || (without_rule.is_none() && !is_granted) {
            causes.push(if speaker.rights.is_guarded() { Cause::NoRule } else { Cause::OthersPresent });
            near_miss = grants.near_miss();
        }
        Verdict::Hold(HoldReason {
            causes,
            may_stand,
            fits_task: work.is_some(),
            near_miss,
            suggestion,
            details: self.facts.details.clone(),
        })
    }

    fn reason_without_rule(&self) -> Option<AllowReason> {
        if self.facts.in_checkout {
            return Some(AllowReason::InCheckout);
        }
        if self.input.action.fetched_host().is_some_and(|host| self.input.listed_hosts.contains(&host)) {
            return Some(AllowReason::ListedHost);
        }
        if !self.is_checked() {
            return Some(AllowReason::Unguarded);
        }
        let is_free = self.input.action.is_free_tool() || (self.facts.footprint.only_reads && self.facts.stays_inside);
        is_free.then_some(AllowReason::Free)
    }

    /// Owners make every grant, so an exact grant or a `run` rule passes the medium guards that they do.
    fn owners_bypass(&self, cause: &Cause) -> bool {
        let Cause::Guard(guard) = cause else { return false };
        guard.tier() == Tier::Medium && self.input.roles.rights_of(OWNER).bypasses(*guard)
    }

    /// Returns whether an exact grant would pass `causes`. Its owner has read that very call, and what it may reach.
    fn exact_grant_passes(&self, causes: &[Cause]) -> bool {
        let was_seen = |cause: &Cause| matches!(cause, Cause::MayReachFloor | Cause::MayReachPrivate);
        causes.iter().all(|cause| was_seen(cause) || self.owners_bypass(cause))
    }

    /// Returns the kind of work that a task grant must reach to cover the call, if any task grant can.
    fn task_work(&self) -> Option<TaskWork> {
        match &self.input.action.kind {
            ActionKind::Shell { confinement: Confinement::Sandboxed, .. } => Some(TaskWork::Shell),
            ActionKind::Edit { .. } if self.facts.stays_inside => Some(TaskWork::Edits),
            _ => None,
        }
    }
}

impl Action {
    fn is_free_tool(&self) -> bool {
        matches!(&self.kind, ActionKind::Server(tool) if tool.risk == Risk::Free)
    }

    fn needs(&self) -> Vec<Permission> {
        match &self.kind {
            ActionKind::Server(tool) => tool.needs.clone(),
            ActionKind::Schedule(ScheduleChange::Add | ScheduleChange::Change { own: true, .. }) => {
                vec![Permission::CRON_SCHEDULE]
            }
            ActionKind::Schedule(ScheduleChange::RemoveOther | ScheduleChange::Change { own: false, .. }) => {
                vec![Permission::CRON_MODIFY]
            }
            ActionKind::Subagent(SubagentAccess::Reader) => vec![Permission::SUBAGENT_SPAWN],
            ActionKind::Subagent(SubagentAccess::Operator) => {
                vec![Permission::SUBAGENT_SPAWN, Permission::SUBAGENT_OPERATOR]
            }
            _ => Vec::new(),
        }
    }
}
