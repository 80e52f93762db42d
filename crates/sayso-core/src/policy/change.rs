//! Decides whether a change to policy loosens it. An admin may tighten at once, and only an owner may loosen.

use std::time::Duration;

use crate::guardrails::{Change, NewRule};
use crate::rule::{Effect, Rule, Scope};
use crate::time::Timestamp;

/// The facts that a change is decided on.
#[derive(Clone, Copy, Debug)]
pub struct PolicyInput<'a> {
    pub change: &'a Change,
    /// Live rules. They must include the rule that the change revokes, and all those in its [`affected_scope`].
    pub rules: &'a [Rule],
    /// The changes that wait on cards.
    pub pending: &'a [Change],
    pub grant_ttl: Duration,
    pub now: Timestamp,
}

/// Returns the scope whose rules decide whether a change loosens policy, if any does.
pub fn affected_scope(change: &Change) -> Option<Scope> {
    match change {
        Change::Rule(rule) => Some(rule.scope.clone()),
        Change::Join { group, .. } | Change::Leave { group, .. } => Some(Scope::Group(group.clone())),
        _ => None,
    }
}

/// Returns whether anyone could do more after the change than before.
pub fn loosens(PolicyInput { change, rules, pending, grant_ttl, now }: PolicyInput<'_>) -> bool {
    let scope = affected_scope(change);
    let scope_has = |effect| rules.iter().any(|rule| rule.effect == effect && Some(&rule.scope) == scope.as_ref());
    match change {
        Change::Pause | Change::Block(_) => false,
        Change::Resume | Change::Admit { .. } | Change::AdmitChat { .. } | Change::Unblock(_) | Change::Link(..) => {
            true
        }
        // An account that is split off sheds the other accounts' prohibitions and blocks, and may approve their requests.
        Change::Unlink(_) => true,
        Change::Untaint(_) | Change::Rule(NewRule { effect: Effect::Allow, .. }) => true,
        // Making a prohibition again with an earlier end would shorten it.
        Change::Rule(new) => {
            new.expiry(now, grant_ttl).is_some_and(|end| rules.iter().any(|old| new.refreshes(old) && old.is_live(end)))
        }
        Change::Revoke(id) => rules.iter().any(|rule| rule.id == *id && rule.effect == Effect::Deny),
        // A group whose rule waits on a card must not grow before the owner taps.
        Change::Join { .. } => {
            let is_for_group =
                |other: &Change| matches!(other, Change::Rule(new) if Some(&new.scope) == scope.as_ref());
            scope_has(Effect::Allow) || pending.iter().any(is_for_group)
        }
        Change::Leave { .. } => scope_has(Effect::Deny),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::guardrails::{Context, GuardrailsCommand, parse};
    use crate::id::GroupName;
    use crate::rule::Subject;
    use crate::testing::{noon, rule};

    fn change(line: &str) -> Change {
        let context = Context { here: None, mentions: Vec::new(), replied_to: None, known: Vec::new(), now: noon() };
        match parse(line, context) {
            Ok(GuardrailsCommand::Change(change)) => change,
            other => panic!("{line}: {other:?}"),
        }
    }

    #[test]
    fn a_change_loosens_only_if_someone_could_do_more_after_it() {
        let for_group = |id, effect, name: &str| Rule {
            scope: Scope::Group(GroupName::new(name)),
            ..rule(id, effect, Subject::Anything)
        };
        let rules = &[for_group("0000000a", Effect::Allow, "devs"), for_group("0000000d", Effect::Deny, "kids")];
        let pending = &[change("allow group:interns anything")];
        for (line, expected) in [
            ("allow everyone anything", true),
            ("deny everyone anything for 1h", false),
            ("deny group:kids anything", false),
            ("deny group:kids anything for 1h", true),
            ("revoke 0000000a", false),
            ("revoke 0000000d", true),
            ("group devs add telegram:1", true),
            ("group interns add telegram:1", true),
            ("group kids add telegram:1", false),
            ("group devs remove telegram:1", false),
            ("group kids remove telegram:1", true),
            ("pause", false),
            ("resume", true),
            ("untaint origin", true),
            ("unlink telegram:1", true),
        ] {
            let input = PolicyInput { change: &change(line), rules, pending, grant_ttl: Duration::MAX, now: noon() };
            assert_eq!(loosens(input), expected, "{line}");
        }
    }
}
