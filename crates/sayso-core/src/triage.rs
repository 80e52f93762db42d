//! The rule engine for requests: grants add up, any prohibition wins, and nothing else is allowed.

#[cfg(test)]
mod tests;

use std::cell::LazyCell;

use crate::id::RuleId;
use crate::inbound::Content;
use crate::judge::{JudgeError, JudgeVerdict, Opinion, WordedRule};
use crate::origin::SessionOrigin;
use crate::role::Speaker;
use crate::rule::{Effect, Rule, Subject};
use crate::time::Timestamp;

#[derive(Clone, Copy, Debug)]
pub struct PolicyInput<'a> {
    pub speaker: &'a Speaker,
    pub content: &'a Content,
    /// Any rules at all: those that don't bind the speaker are passed over.
    pub rules: &'a [Rule],
    /// Whether an approver's turn grant for this very request is unused and unexpired.
    pub turn_grant: bool,
    pub judge_state: &'a JudgeState,
    pub now: Timestamp,
}

/// How far the judge has come with a case.
#[derive(Clone, Debug)]
pub enum JudgeState {
    /// There is no judge, or it is unfit.
    NoJudge,
    NotAsked,
    Answered(Result<Opinion, JudgeError>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Allow(AllowReason),
    Refuse(DenyReason),
    Hold(HoldReason),
    /// Put these rules to the judge, and ask again.
    Consult(Vec<WordedRule>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AllowReason {
    Unguarded,
    TurnGrant,
    /// Making the job passed the action gate, which stands in for a grant. It lifts no prohibition.
    Scheduled,
    Rule(RuleId),
    /// By the judge's reading of this rule.
    Judged(RuleId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DenyReason {
    NotAdmitted,
    Paused,
    Rule(RuleId),
    /// By the judge's reading of this rule.
    Judged(RuleId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HoldReason {
    NoRule,
    /// This prohibition is in words, and there is no fit judge to read it.
    Unjudged(RuleId),
    JudgeFailed(JudgeError),
    JudgeUnsure {
        reason: String,
    },
    /// The judge leaned on a rule that does not say so for this speaker here.
    BadCitation,
}

/// Where several rules would do, the verdict names the one with the lowest id, so that their order never matters.
pub fn decide(question: PolicyInput<'_>) -> Verdict {
    let PolicyInput { speaker, content, rules, now, .. } = question;
    if !speaker.rights.is_admitted() {
        return Verdict::Refuse(DenyReason::NotAdmitted);
    }
    if speaker.is_paused() {
        return Verdict::Refuse(DenyReason::Paused);
    }

    let digest = LazyCell::new(|| content.digest());
    let covers = |subject: &Subject| match subject {
        Subject::Anything => true,
        Subject::Request(exact) => content.attachments.is_empty() && exact.digest == *digest,
        Subject::Task(place) => *place == speaker.origin.conversation(),
        Subject::Action(_) | Subject::Tool(_) | Subject::Run(_) | Subject::Words(_) => false,
    };
    let covering = |effect| {
        let found =
            rules.iter().filter(|rule| rule.effect == effect && covers(&rule.subject) && rule.binds(speaker, now));
        found.map(|rule| &rule.id).min().cloned()
    };

    if let Some(prohibition) = covering(Effect::Deny) {
        return Verdict::Refuse(DenyReason::Rule(prohibition));
    }
    if question.turn_grant {
        return Verdict::Allow(AllowReason::TurnGrant);
    }
    let reason = match speaker.origin {
        SessionOrigin::Cron { .. } => Some(AllowReason::Scheduled),
        _ if speaker.rights.is_guarded() => covering(Effect::Allow).map(AllowReason::Rule),
        _ => Some(AllowReason::Unguarded),
    };
    weigh_words(question, reason)
}

/// `ground` is what would let the request in if there were no rules in words.
fn weigh_words(question: PolicyInput<'_>, reason: Option<AllowReason>) -> Verdict {
    let in_words = |effect| {
        let of_effect = move |rule: &&Rule| rule.effect == effect && matches!(rule.subject, Subject::Words(_));
        question.rules.iter().filter(of_effect).filter(|rule| rule.binds(question.speaker, question.now))
    };
    let prohibition = in_words(Effect::Deny).map(|rule| &rule.id).min();
    if let (Some(reason), None) = (&reason, prohibition) {
        return Verdict::Allow(reason.clone());
    }
    if prohibition.is_none() && in_words(Effect::Allow).next().is_none() {
        return Verdict::Hold(HoldReason::NoRule);
    }

    let opinion = match question.judge_state {
        JudgeState::NoJudge => {
            return Verdict::Hold(prohibition.cloned().map_or(HoldReason::NoRule, HoldReason::Unjudged));
        }
        JudgeState::NotAsked => {
            let worded = in_words(Effect::Deny).chain(in_words(Effect::Allow)).filter_map(Rule::in_words);
            let mut rules: Vec<_> = worded.chain(reason.as_ref().map(AllowReason::in_words)).collect();
            rules.sort_by(|a, b| a.id.cmp(&b.id));
            return Verdict::Consult(rules);
        }
        JudgeState::Answered(Err(error)) => return Verdict::Hold(HoldReason::JudgeFailed(error.clone())),
        JudgeState::Answered(Ok(opinion)) => opinion,
    };
    let cited = |effect| in_words(effect).map(|rule| &rule.id).find(|id| opinion.rule.as_ref() == Some(id)).cloned();
    let checked = match opinion.verdict {
        JudgeVerdict::Ask => return Verdict::Hold(HoldReason::JudgeUnsure { reason: opinion.reason.clone() }),
        JudgeVerdict::Deny => cited(Effect::Deny).map(DenyReason::Judged).map(Verdict::Refuse),
        JudgeVerdict::Allow => {
            let profile = reason.filter(|reason| opinion.rule == Some(reason.in_words().id));
            cited(Effect::Allow).map(AllowReason::Judged).or(profile).map(Verdict::Allow)
        }
    };
    checked.unwrap_or(Verdict::Hold(HoldReason::BadCitation))
}

impl AllowReason {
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

impl DenyReason {
    pub fn rule(&self) -> Option<&RuleId> {
        match self {
            Self::Rule(id) | Self::Judged(id) => Some(id),
            Self::NotAdmitted | Self::Paused => None,
        }
    }
}
