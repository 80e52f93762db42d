//! Triage: decides whether a request reaches the agent.

mod context;
#[cfg(test)]
mod tests;
mod thanks;

use std::cell::LazyCell;

use serde::{Deserialize, Serialize};

pub use self::context::is_self_contained;
pub use self::thanks::is_bare_thanks;
use super::JudgeState;
use super::judged::{Finding, unrecorded_error, worded_rules};
pub use super::prohibition::DenyReason;
use super::prohibition::{Target, forbidding, shut_out};
use crate::id::RuleId;
use crate::inbound::Content;
use crate::judge::{JudgeError, WordedRule};
use crate::origin::SessionOrigin;
use crate::role::Speaker;
use crate::rule::{Effect, Rule, Subject, TaskWork};
use crate::time::Timestamp;

/// The facts that triage decides on.
#[derive(Clone, Copy, Debug)]
pub struct PolicyInput<'a> {
    pub speaker: &'a Speaker,
    pub content: &'a Content,
    /// Any rules at all. Those that don't bind the speaker are ignored.
    pub rules: &'a [Rule],
    /// Whether an approver's turn grant for this very request is unused and unexpired.
    pub turn_grant: bool,
    pub judge_state: &'a JudgeState,
    pub now: Timestamp,
}

/// The outcome of triage.
pub type Verdict = super::Verdict<AllowReason, DenyReason, HoldReason>;

/// Why a request is let through.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AllowReason {
    Unguarded,
    TurnGrant,
    /// Making the job passed the action gate, which stands in for a grant. It lifts no prohibition.
    Scheduled,
    Rule(RuleId),
    /// The judge found that this rule covers it.
    Judged(RuleId),
}

/// Why a request waits on a card.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HoldReason {
    NoRule,
    /// This prohibition is in words, and there is no fit judge to read it.
    Unjudged(RuleId),
    JudgeFailed(#[serde(skip, default = "unrecorded_error")] JudgeError),
    JudgeUnsure {
        #[serde(skip)]
        reason: String,
    },
    /// The judge cited a rule that does not say so for this speaker here.
    BadCitation,
}

/// Decides whether a request is let through, refused or held on a card.
pub fn decide(input: PolicyInput<'_>) -> Verdict {
    let PolicyInput { speaker, content, rules, now, .. } = input;
    let prohibition = || forbidding(Target::Request(content), speaker, rules, now).map(DenyReason::Rule);
    if let Some(reason) = shut_out(speaker).or_else(prohibition) {
        return Verdict::Refuse(reason);
    }
    if input.turn_grant {
        return Verdict::Allow(AllowReason::TurnGrant);
    }
    let allowed = match speaker.origin {
        SessionOrigin::Cron { .. } => Some(AllowReason::Scheduled),
        _ if speaker.rights.is_guarded() => covering_grant(input).map(AllowReason::Rule),
        _ => Some(AllowReason::Unguarded),
    };
    apply_worded_rules(input, allowed)
}

fn covering_grant(PolicyInput { speaker, content, rules, now, .. }: PolicyInput<'_>) -> Option<RuleId> {
    let digest = LazyCell::new(|| content.digest());
    let covers = |subject: &Subject| match subject {
        Subject::Anything => true,
        Subject::Request(exact) => content.attachments.is_empty() && exact.digest == *digest,
        _ => subject.covers_task_work(TaskWork::FollowUps, &speaker.origin),
    };
    let grants = rules.iter().filter(|rule| rule.effect == Effect::Allow && covers(&rule.subject));
    grants.filter(|rule| rule.binds(speaker, now)).map(|rule| &rule.id).min().cloned()
}

/// Applies the rules in words. `allowed` is what would let the request through if there were none.
fn apply_worded_rules(input: PolicyInput<'_>, allowed: Option<AllowReason>) -> Verdict {
    let mut worded = worded_rules(input.rules, input.speaker, input.now);
    let prohibition = worded.iter().find(|rule| rule.effect == Effect::Deny).map(|rule| rule.id.clone());
    match (&allowed, &prohibition) {
        (Some(reason), None) => return Verdict::Allow(reason.clone()),
        (None, None) if worded.is_empty() => return Verdict::Hold(HoldReason::NoRule),
        _ => {}
    }
    worded.extend(allowed.as_ref().map(AllowReason::in_words));
    worded.sort_by(|one, other| one.id.cmp(&other.id));
    match input.judge_state.finding(&worded) {
        Finding::NotAsked => Verdict::Consult(worded),
        Finding::NoJudge => Verdict::Hold(prohibition.map_or(HoldReason::NoRule, HoldReason::Unjudged)),
        Finding::Failed(error) => Verdict::Hold(HoldReason::JudgeFailed(error)),
        Finding::Unsure(reason) => Verdict::Hold(HoldReason::JudgeUnsure { reason }),
        Finding::Denies(Some(id)) => Verdict::Refuse(DenyReason::Judged(id)),
        Finding::Allows(Some(id)) => {
            Verdict::Allow(allowed.filter(|reason| reason.in_words().id == id).unwrap_or(AllowReason::Judged(id)))
        }
        Finding::Denies(None) | Finding::Allows(None) => Verdict::Hold(HoldReason::BadCitation),
    }
}

impl AllowReason {
    /// Returns the grant that lets the request through, if there is one.
    pub fn rule(&self) -> Option<&RuleId> {
        match self {
            Self::Rule(id) | Self::Judged(id) => Some(id),
            Self::Unguarded | Self::TurnGrant | Self::Scheduled => None,
        }
    }

    /// Gives the judge something to cite for a request that code has already found covered.
    fn in_words(&self) -> WordedRule {
        let id = self.rule().cloned().unwrap_or_else(|| RuleId::new("00000000"));
        WordedRule { id, effect: Effect::Allow, words: "any request that no prohibition covers".to_owned() }
    }
}
