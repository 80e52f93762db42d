//! Checks the judge's answer against the rules in words. Its word counts only as far as its citation holds.

use crate::id::RuleId;
use crate::judge::{JudgeError, JudgeVerdict, Opinion, WordedRule};
use crate::role::Speaker;
use crate::rule::{Effect, Rule, Subject};
use crate::time::Timestamp;

/// Whether the judge has been asked about a case, and what it answered.
#[derive(Clone, Debug)]
pub enum JudgeState {
    /// There is no judge, or it is unfit.
    NoJudge,
    NotAsked,
    Answered(Result<Opinion, JudgeError>),
}

/// The judge's answer, after its citation has been checked.
pub(super) enum Finding {
    NoJudge,
    NotAsked,
    Failed(JudgeError),
    Unsure(String),
    /// It has no objection. The id is that of the grant that it cited, if the citation holds.
    Allows(Option<RuleId>),
    /// It objects. The id is that of the prohibition that it cited, if the citation holds.
    Denies(Option<RuleId>),
}

impl JudgeState {
    /// Checks the answer. A citation holds if it names one of `rules`, and that rule has the effect that is claimed.
    pub(super) fn finding(&self, rules: &[WordedRule]) -> Finding {
        let opinion = match self {
            Self::NoJudge => return Finding::NoJudge,
            Self::NotAsked => return Finding::NotAsked,
            Self::Answered(Err(error)) => return Finding::Failed(error.clone()),
            Self::Answered(Ok(opinion)) => opinion,
        };
        let cited =
            |effect| opinion.rule.clone().filter(|id| rules.iter().any(|rule| rule.id == *id && rule.effect == effect));
        match opinion.verdict {
            JudgeVerdict::Allow => Finding::Allows(cited(Effect::Allow)),
            JudgeVerdict::Deny => Finding::Denies(cited(Effect::Deny)),
            JudgeVerdict::Ask => Finding::Unsure(opinion.reason.clone()),
        }
    }
}

impl Rule {
    /// Returns the rule as the judge is shown it, if it is a rule in words.
    pub fn in_words(&self) -> Option<WordedRule> {
        let Subject::Words(words) = &self.subject else { return None };
        Some(WordedRule { id: self.id.clone(), effect: self.effect, words: words.clone() })
    }
}

/// Returns the rules in words that bind a speaker, in order of id.
pub(super) fn worded_rules(rules: &[Rule], speaker: &Speaker, now: Timestamp) -> Vec<WordedRule> {
    let binding = rules.iter().filter(|rule| matches!(rule.subject, Subject::Words(_)) && rule.binds(speaker, now));
    let mut worded: Vec<_> = binding.filter_map(Rule::in_words).collect();
    worded.sort_by(|one, other| one.id.cmp(&other.id));
    worded
}

/// Stands in for the judge's error in a reason that is read back, since the error's text is never stored.
pub(super) fn unrecorded_error() -> JudgeError {
    JudgeError(String::new())
}
