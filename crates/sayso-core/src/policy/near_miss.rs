//! Finds the grant that an approver might expect to have spared a card, and says why it did not.
//!
//! How a shell line falls outside a `run` pattern is the gate's to say, in [`super::action::NearMiss`].

use crate::action::{Action, ActionKind};
use crate::approval::CardKind;
use crate::host::HostName;
use crate::id::{Digest, ProjectName, RuleId};
use crate::proxy::Access;
use crate::role::Speaker;
use crate::rule::{Effect, Rule, Subject, TaskWork};
use crate::shell::{Pattern, Script};
use crate::time::Timestamp;

/// How a grant misses what a card asks for. The closest miss comes first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Miss {
    /// It covers such work, but does not pass what the card warns of.
    Warning,
    /// It allows reading from the host, and the card is for sending.
    OnlyReading,
    OtherProject(ProjectName),
    /// It names a parent or a subdomain of the host.
    OtherHost(HostName),
    /// It is a task grant for another conversation.
    OtherConversation,
}

/// Returns the speaker's grant that came closest to covering a card. `request` is the digest of the card's request.
pub fn find(
    kind: &CardKind,
    request: &Digest,
    rules: &[Rule],
    speaker: &Speaker,
    now: Timestamp,
) -> Option<(Miss, RuleId)> {
    let script = match kind {
        CardKind::Action { action, .. } => plain_script(action),
        _ => None,
    };
    let miss = |rule: &Rule| {
        let other_project = rule.project.clone().filter(|project| *project != speaker.origin.project());
        if !(Rule { project: None, ..rule.clone() }).binds(speaker, now) {
            return None;
        }
        match (covers(&rule.subject, kind, request, script.as_ref()), other_project) {
            (true, Some(project)) => Some(Miss::OtherProject(project)),
            (true, None) => {
                matches!(kind, CardKind::Action { .. } | CardKind::Proposal { .. }).then_some(Miss::Warning)
            }
            (false, None) => resembles(&rule.subject, kind, speaker),
            (false, Some(_)) => None,
        }
    };
    rules
        .iter()
        .filter(|rule| rule.effect == Effect::Allow)
        .filter_map(|rule| Some((miss(rule)?, rule.id.clone())))
        .min()
}

/// Parses a shell line, if it is one that a `run` grant could cover.
fn plain_script(action: &Action) -> Option<Script> {
    let ActionKind::Shell { line, .. } = &action.kind else { return None };
    Script::parse(line).ok().filter(|script| !script.intricate && !script.redirects && !script.commands.is_empty())
}

fn covers(subject: &Subject, kind: &CardKind, request: &Digest, script: Option<&Script>) -> bool {
    match (subject, kind) {
        (Subject::Anything, CardKind::Request { .. }) | (Subject::Push, CardKind::Proposal { .. }) => true,
        (Subject::Request(exact), CardKind::Request { .. }) => exact.digest == *request,
        (Subject::Tool(name), CardKind::Action { action, .. }) => action.is_granted_by(name),
        (Subject::Run(pattern), _) => script
            .zip(Pattern::parse(pattern).ok())
            .is_some_and(|(script, pattern)| script.outer().all(|command| pattern.grants(command))),
        (Subject::Host(name), _) => host_of(kind) == Some((name.clone(), Access::Read)),
        (Subject::Send(name), _) => host_of(kind) == Some((name.clone(), Access::Send)),
        _ => false,
    }
}

fn resembles(subject: &Subject, kind: &CardKind, speaker: &Speaker) -> Option<Miss> {
    let is_under = |name: &HostName, parent: &HostName| {
        name.as_str().strip_suffix(parent.as_str()).is_some_and(|start| start.ends_with('.'))
    };
    match (subject, host_of(kind)) {
        (Subject::Host(name), Some((host, Access::Send))) => (*name == host).then_some(Miss::OnlyReading),
        (Subject::Host(name), Some((host, Access::Read))) | (Subject::Send(name), Some((host, Access::Send))) => {
            (is_under(name, &host) || is_under(&host, name)).then(|| Miss::OtherHost(name.clone()))
        }
        (Subject::FollowUps(_) | Subject::Task(_), _) => {
            let wanted = kind.task_on_offer()?;
            let would_reach = wanted.task_reach().iter().all(|work| subject.task_reach().contains(work));
            (would_reach && !subject.covers_task_work(TaskWork::FollowUps, &speaker.origin))
                .then_some(Miss::OtherConversation)
        }
        _ => None,
    }
}

fn host_of(kind: &CardKind) -> Option<(HostName, Access)> {
    match kind {
        CardKind::Host { host, access, .. } => Some((host.clone(), *access)),
        CardKind::Action { action, .. } => Some((action.fetched_host()?, Access::Read)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::approval::Offer;
    use crate::id::RequestId;
    use crate::testing::{noon, rule, speaker};

    #[test]
    fn a_host_rule_misses_by_its_project_its_access_or_its_name() {
        let (speaker, host) = (speaker("member"), |name: &str| name.parse::<HostName>().unwrap());
        let blog = ProjectName::new("blog");
        for (granted, project, access, expected) in [
            ("docs.example.com", Some(&blog), Access::Read, Some(Miss::OtherProject(blog.clone()))),
            ("docs.example.com", None, Access::Send, Some(Miss::OnlyReading)),
            ("example.com", None, Access::Read, Some(Miss::OtherHost(host("example.com")))),
            ("example.com", Some(&blog), Access::Read, None),
            ("ample.com", None, Access::Read, None),
            ("api.example.com", None, Access::Read, None),
        ] {
            let kind = CardKind::Host {
                request: RequestId(1),
                conversation: speaker.origin.conversation_id(),
                host: host("docs.example.com"),
                access,
                offer: Offer::default(),
            };
            let grant = Rule { project: project.cloned(), ..rule("a", Effect::Allow, Subject::Host(host(granted))) };
            let prohibition = Rule { effect: Effect::Deny, ..grant.clone() };
            let miss = |rule| find(&kind, &Digest::of(["hello"]), &[rule], &speaker, noon()).map(|(miss, _)| miss);
            assert_eq!((miss(grant), miss(prohibition)), (expected, None), "{granted}");
        }
    }
}
