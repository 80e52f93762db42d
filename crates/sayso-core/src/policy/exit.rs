//! Decides whether something may leave the sandbox: a request to a host, or a push. Owners follow the same table.

use serde::{Deserialize, Serialize};

pub use super::prohibition::DenyReason;
use super::prohibition::{Target, forbidding, shut_out};
use crate::host::HostName;
use crate::id::{ProjectName, RuleId};
use crate::proxy::Access;
use crate::role::Speaker;
use crate::rule::{Effect, Rule, Scope, Subject};
use crate::time::Timestamp;

/// A way out of the sandbox.
#[derive(Clone, Copy, Debug)]
pub enum Exit<'a> {
    Host(&'a HostName, Access),
    /// A push. Only one that is [routine](crate::proposal::Proposal::is_routine) may go by a grant.
    Push,
}

/// The facts that an exit is decided on.
#[derive(Clone, Copy, Debug)]
pub struct PolicyInput<'a> {
    pub speaker: &'a Speaker,
    pub exit: Exit<'a>,
    /// Any rules at all. Those that don't bind the speaker are ignored.
    pub rules: &'a [Rule],
    /// The project's `hosts`.
    pub listed_hosts: &'a [HostName],
    /// Whether an approver has opened this exit to the speaker in this conversation.
    pub is_approved: bool,
    pub now: Timestamp,
}

/// The outcome for an exit. The judge is never consulted.
pub type Verdict = super::Verdict<AllowReason, DenyReason, ()>;

/// Why an exit is open.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AllowReason {
    /// It is a read, and the host is among the project's `hosts`.
    Listed,
    Rule(RuleId),
    Approved,
}

/// Decides whether an exit is open, is refused or needs a card.
pub fn decide(PolicyInput { speaker, exit, rules, listed_hosts, is_approved, now }: PolicyInput<'_>) -> Verdict {
    let target = match exit {
        Exit::Host(host, access) => Target::Host(host, access),
        Exit::Push => Target::Push,
    };
    if let Some(reason) = shut_out(speaker).or_else(|| forbidding(target, speaker, rules, now).map(DenyReason::Rule)) {
        return Verdict::Refuse(reason);
    }
    if matches!(exit, Exit::Host(host, Access::Read) if listed_hosts.contains(host)) {
        return Verdict::Allow(AllowReason::Listed);
    }
    let subject = exit.subject();
    let grants =
        rules.iter().filter(|rule| rule.effect == Effect::Allow && rule.subject == subject && rule.binds(speaker, now));
    let granted = grants.map(|rule| &rule.id).min().cloned().map(AllowReason::Rule);
    granted.or(is_approved.then_some(AllowReason::Approved)).map_or(Verdict::Hold(()), Verdict::Allow)
}

/// Returns the prohibition that keeps a project's `setup` from a host. It runs for nobody, so only rules for everyone count.
pub fn forbids_setup(project: &ProjectName, host: &HostName, rules: &[Rule], now: Timestamp) -> Option<RuleId> {
    let forbids = |rule: &&Rule| {
        (rule.effect, &rule.scope) == (Effect::Deny, &Scope::Everyone)
            && matches!(&rule.subject, Subject::Host(name) if name == host)
            && rule.project.as_ref().is_none_or(|name| name == project)
            && rule.is_live(now)
    };
    rules.iter().filter(forbids).map(|rule| &rule.id).min().cloned()
}

impl Exit<'_> {
    /// Returns the subject of the grant that covers this exit.
    pub fn subject(self) -> Subject {
        match self {
            Self::Host(host, Access::Read) => Subject::Host(host.clone()),
            Self::Host(host, Access::Send) => Subject::Send(host.clone()),
            Self::Push => Subject::Push,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::guardrails::parse_subject;
    use crate::testing::{noon, rule, speaker};

    fn verdict(speaker: &Speaker, exit: Exit<'_>, rules: &[Rule]) -> Verdict {
        let listed_hosts = &["listed.example".parse().unwrap()];
        decide(PolicyInput { speaker, exit, rules, listed_hosts, is_approved: false, now: noon() })
    }

    #[test]
    fn reading_and_sending_need_their_own_grants_and_a_prohibition_of_a_host_stops_both() {
        let (listed, other) = (&"listed.example".parse().unwrap(), &"other.example".parse().unwrap());
        let by_rule = Verdict::Allow(AllowReason::Rule(RuleId::new("a")));
        let forbidden = Verdict::Refuse(DenyReason::Rule(RuleId::new("a")));
        for (effect, subject, exit, expected) in [
            (Effect::Allow, "anything", Exit::Host(listed, Access::Read), Verdict::Allow(AllowReason::Listed)),
            (Effect::Allow, "anything", Exit::Host(listed, Access::Send), Verdict::Hold(())),
            (Effect::Allow, "anything", Exit::Push, Verdict::Hold(())),
            (Effect::Allow, "host other.example", Exit::Host(other, Access::Read), by_rule.clone()),
            (Effect::Allow, "host other.example", Exit::Host(other, Access::Send), Verdict::Hold(())),
            (Effect::Allow, "send other.example", Exit::Host(other, Access::Send), by_rule.clone()),
            (Effect::Allow, "push", Exit::Push, by_rule),
            (Effect::Deny, "host listed.example", Exit::Host(listed, Access::Read), forbidden.clone()),
            (Effect::Deny, "host listed.example", Exit::Host(listed, Access::Send), forbidden.clone()),
            (
                Effect::Deny,
                "send listed.example",
                Exit::Host(listed, Access::Read),
                Verdict::Allow(AllowReason::Listed),
            ),
            (Effect::Deny, "push", Exit::Push, forbidden),
        ] {
            let rules = [rule("a", effect, parse_subject(subject).unwrap())];
            assert_eq!(verdict(&speaker("member"), exit, &rules), expected, "{effect} {subject}: {exit:?}");
        }
        assert_eq!(verdict(&speaker("owner"), Exit::Host(other, Access::Read), &[]), Verdict::Hold(()));
    }

    #[test]
    fn a_rule_in_a_project_holds_only_there() {
        let shop = ProjectName::new("shop");
        let rules = [Rule { project: Some(shop.clone()), ..rule("a", Effect::Allow, Subject::Push) }];
        let mut member = speaker("member");
        assert_eq!(verdict(&member, Exit::Push, &rules), Verdict::Hold(()));
        member.origin = member.origin.placed_in(&shop, true);
        assert!(matches!(verdict(&member, Exit::Push, &rules), Verdict::Allow(_)));
        member.is_outside_project = true;
        assert_eq!(verdict(&member, Exit::Push, &rules), Verdict::Refuse(DenyReason::OutsideProject));
    }
}
