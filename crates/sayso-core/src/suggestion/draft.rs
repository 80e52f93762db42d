//! Rules in words for the requests in a chat. The judge drafts the words, and reads past requests against them.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::scope::narrowest_scope;
use super::{APPROVALS_NEEDED, Case, Entry, History, Suggestion};
use crate::guard::mask_credentials;
use crate::id::RequestId;
use crate::literal;
use crate::origin::Chat;
use crate::rule::{Scope, Subject};
use crate::time::{Timestamp, after};

/// The most approvals from which words are drafted. They cost one call in all, and more of them show the rarer topics.
const MOST_EXAMPLES: usize = 100;
/// The most approvals, and the most denials, that the judge then reads against those words, in a call each.
const MOST_READ: usize = 20;
/// The longest words that are taken from the judge. An owner must be able to read them at a glance.
const MOST_CHARACTERS: usize = 200;
/// How long a draft may take before it counts as lost, as in a crash.
const DRAFTING_TIME: Duration = Duration::from_mins(15);
/// How long a draft stands, unless the approvals double before that. It bounds what drafting costs.
const REDRAFT_AFTER: Duration = Duration::from_hours(24);

/// The latest attempt to word a rule for the requests in one chat.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draft {
    pub chat: Chat,
    pub state: DraftState,
    pub started_at: Timestamp,
}

/// How far a draft has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DraftState {
    Pending,
    /// The judge gave no words, or they missed too many approvals or covered a denial.
    Unusable,
    Ready(Box<Suggestion>),
}

/// The requests from which a rule is to be drafted, and against which it is then replayed.
#[derive(Clone, Debug)]
pub struct DraftInput {
    pub scope: Scope,
    /// The approved requests that the judge drafts from. It is shown no denied one then.
    pub examples: Vec<RequestId>,
    /// The latest of those, which are replayed.
    pub approved: Vec<RequestId>,
    pub denied: Vec<RequestId>,
}

/// What the judge made of past requests under drafted words. A request that it could not read is in neither set.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub covered: BTreeSet<RequestId>,
    pub not_covered: BTreeSet<RequestId>,
}

impl History {
    /// Returns what to draft a rule from, if the requests in a chat have earned one and `latest` will not do.
    pub fn to_draft(&self, chat: &Chat, latest: Option<&Draft>) -> Option<DraftInput> {
        let approvals = self.approved_requests(chat);
        let stands = |draft: &Draft| {
            let newer = approvals.iter().filter(|entry| entry.decision.decided_at > draft.started_at).count();
            let has_doubled = draft.state != DraftState::Pending && 2 * newer >= approvals.len();
            self.is_current(draft) && !has_doubled && self.now < after(draft.started_at, REDRAFT_AFTER)
        };
        if !self.has_judge || approvals.len() < APPROVALS_NEEDED || latest.is_some_and(stands) {
            return None;
        }
        let scope = Some(narrowest_scope(&approvals)).filter(|scope| *scope != Scope::Everyone)?;
        let widest = self.grant(scope.clone(), Subject::Anything);
        let denied: Vec<_> = self.denials_under(&widest).map(|entry| entry.decision.request).collect();
        let latest = |count| approvals.iter().take(count).map(|entry| entry.decision.request).collect();
        let (examples, approved) = (latest(MOST_EXAMPLES), latest(MOST_READ));
        (denied.len() <= MOST_READ).then_some(DraftInput { scope, examples, approved, denied })
    }

    /// Replays drafted words. They are offered if they cover no denial, and at least four in five of the approvals.
    pub fn finish_draft(&self, input: &DraftInput, words: String, reading: &Reading) -> DraftState {
        let rule = self.grant(input.scope.clone(), Subject::Words(words));
        let cleared = input.denied.iter().copied().filter(|id| reading.not_covered.contains(id)).collect();
        let mut approvals = self.recurring_approvals();
        approvals.retain(|it| it.decision.case == Case::Request && reading.covered.contains(&it.decision.request));
        let suggestion = self.replayed(rule, &approvals, cleared);
        if 5 * suggestion.spared < 4 * input.approved.len() || self.is_outdated(&suggestion) {
            DraftState::Unusable
        } else {
            DraftState::Ready(Box::new(suggestion))
        }
    }

    /// Returns whether a draft still counts. A later denial outdates its words, and so does their becoming a rule.
    pub(super) fn is_current(&self, draft: &Draft) -> bool {
        self.has_judge
            && match &draft.state {
                DraftState::Pending => self.now < after(draft.started_at, DRAFTING_TIME),
                DraftState::Unusable => true,
                DraftState::Ready(suggestion) => !self.is_outdated(suggestion),
            }
    }

    fn is_outdated(&self, Suggestion { rule, cleared, .. }: &Suggestion) -> bool {
        self.covers_denial(rule, cleared) || self.rules.iter().any(|live| rule.refreshes(live))
    }

    fn approved_requests(&self, chat: &Chat) -> Vec<&Entry> {
        let mut approvals = self.recurring_approvals();
        approvals.retain(|entry| entry.decision.case == Case::Request && entry.decision.origin.chat() == *chat);
        approvals
    }
}

/// Returns the judge's words as a rule may hold them, or None if they are not a short, plain phrase.
///
/// The judge has read other people's text, so nothing is taken that an owner could not see whole and type again.
pub fn drafted_words(answer: &str) -> Option<String> {
    let words = answer.split_whitespace().collect::<Vec<_>>().join(" ");
    let words = words.trim_end_matches('.');
    let is_plain = words.contains(char::is_alphabetic)
        && words.chars().count() <= MOST_CHARACTERS
        && !words.contains(['"', '“', '”', '`'])
        && literal::reveal(&mask_credentials(words)) == words;
    is_plain.then(|| words.to_owned())
}
