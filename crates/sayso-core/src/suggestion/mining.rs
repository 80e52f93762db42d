//! Proposes, for each kind of approval that recurs, the narrowest rule that covers no denial.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::decision::requests_in;
use super::scope::{narrowest_scope, person};
use super::{APPROVALS_NEEDED, Draft, DraftState, Entry, History, Suggestion};
use crate::guardrails::{Lifetime, NewRule};
use crate::rule::{Effect, Scope, Subject};

impl History {
    /// Returns the rules to offer, those that would have spared the most cards first.
    ///
    /// For the requests in a chat, words that the judge has drafted take the place of `anything`, as they are narrower.
    /// Once an owner has chosen words, `anything` is not offered there, since it would undo all that they keep out.
    pub fn suggestions(&self, drafts: &[Draft]) -> Vec<Suggestion> {
        let approvals = self.recurring_approvals();
        let (mut found, mut rules) = (Vec::new(), Vec::new());
        for (kind, group) in earning(&approvals, |entry| entry.decision.kind()) {
            let draft = drafts.iter().find(|draft| requests_in(&draft.chat) == kind && self.is_current(draft));
            match draft.map(|draft| &draft.state) {
                Some(DraftState::Pending) => {}
                Some(DraftState::Ready(suggestion)) => found.push(Suggestion::clone(suggestion)),
                _ if group.iter().any(|entry| self.worded_grants(entry).next().is_some()) => {}
                Some(DraftState::Unusable) | None => self.narrowest_rules(&group, &mut rules),
            }
        }
        for rule in rules {
            // A person's rule also covers what they asked in other chats.
            let alike: Vec<_> =
                approvals.iter().copied().filter(|it| it.decision.case.subject() == rule.subject).collect();
            found.push(self.replayed(rule, &alike, BTreeSet::new()));
        }
        found.retain(|suggestion| suggestion.spared > 0);
        found.sort_by_cached_key(|suggestion| (Reverse(suggestion.spared), suggestion.id()));
        found
    }

    /// Adds the narrowest rule that covers all of `approvals`. If that covers a denial, it adds those for each chat, or
    /// each person, with enough approvals of their own.
    fn narrowest_rules(&self, approvals: &[&Entry], rules: &mut Vec<NewRule>) {
        let Some(first) = approvals.first() else { return };
        let rule = self.grant(narrowest_scope(approvals), first.decision.case.subject());
        // No number of approvals in one chat earns a rule for requests from everyone everywhere.
        let is_too_wide = rule.scope == Scope::Everyone && rule.subject == Subject::Anything;
        if !is_too_wide && !self.covers_denial(&rule, &BTreeSet::new()) {
            if !rules.contains(&rule) {
                rules.push(rule);
            }
            return;
        }
        let parts: Vec<_> = match rule.scope {
            Scope::Everyone => earning(approvals, |entry| entry.decision.origin.chat()).into_values().collect(),
            Scope::Chat(_) => Vec::new(),
            Scope::Person(_) | Scope::Group(_) => return,
        };
        let before = rules.len();
        for part in parts.iter().filter(|part| part.len() < approvals.len()) {
            self.narrowest_rules(part, rules);
        }
        let is_covered = |entry: &Entry| {
            let scopes = Scope::all_over(&entry.speaker.origin, &entry.speaker.profile);
            rules.iter().skip(before).any(|rule| scopes.contains(&rule.scope))
        };
        let rest: Vec<_> = approvals.iter().copied().filter(|entry| !is_covered(entry)).collect();
        for part in earning(&rest, person).into_values() {
            self.narrowest_rules(&part, rules);
        }
    }

    pub(super) fn grant(&self, scope: Scope, subject: Subject) -> NewRule {
        let project = Some(self.project.clone());
        NewRule { effect: Effect::Allow, scope, subject, project, lifetime: Lifetime::Unstated }
    }
}

/// Groups approvals by a key, and keeps the groups that are large enough to earn a suggestion.
fn earning<'a, K: Ord>(approvals: &[&'a Entry], key: impl Fn(&Entry) -> K) -> BTreeMap<K, Vec<&'a Entry>> {
    let mut groups: BTreeMap<K, Vec<&Entry>> = BTreeMap::new();
    for &entry in approvals {
        groups.entry(key(entry)).or_default().push(entry);
    }
    groups.retain(|_, group| group.len() >= APPROVALS_NEEDED);
    groups
}
