//! Rules and changes to policy, with their meaning spelt out.

use sayso_core::id::{ProjectName, RoleName};
use sayso_core::judge::{Fitness, JudgeStatus};
use sayso_core::literal;
use sayso_core::outbound::Text;
use sayso_core::role::{Basis, GUEST};
use sayso_core::rule::{Effect, Scope, Subject, TaskWork};
use sayso_core::time::{Timestamp, between, spell};
use sayso_store::Person;

use super::{masked, minute, prose, tool_rules, who};
use crate::views::{AppliedChange, ChangeNote, ChangeSummary, NamedScope};

fn scope(named: &NamedScope) -> Text {
    match named {
        NamedScope::Person(person) => who(person),
        NamedScope::Other(Scope::Everyone) => prose("everyone who is admitted"),
        NamedScope::Other(Scope::Chat(chat)) => prose("everyone in the chat ").code(chat),
        NamedScope::Other(other) => Text::default().code(other),
    }
}

fn subject(effect: Effect, subject: &Subject, length: usize) -> Text {
    let shown = |text: &str| literal::shorten(&masked(text), length);
    match (subject, effect) {
        (Subject::Anything, Effect::Allow) => prose("asking anything (an action still needs its own rule or card)"),
        (Subject::Anything, Effect::Deny) => prose("anything at all"),
        (Subject::Request(exact), _) => prose("exactly the request ").code(&exact.preview),
        (Subject::Action(exact), _) => prose("exactly the action ").code(&exact.preview),
        (Subject::Tool(name), _) => prose("every call of the tool ").code(shown(name)),
        (Subject::Run(pattern), _) => prose("shell commands that match the pattern ").code(shown(pattern)),
        (Subject::FollowUps(place) | Subject::Task(place), _) => {
            prose(&format!("{} in ", task_reach(subject))).code(place)
        }
        (Subject::Host(host), Effect::Allow) => prose("reading from ").code(host),
        (Subject::Host(host), Effect::Deny) => prose("reading from and sending to exactly ").code(host),
        (Subject::Send(host), _) => prose("sending data to ").code(host),
        (Subject::Push, Effect::Allow) => prose(
            "publishing their own branches and pull requests (a change to CI or to an agent's instructions is still a card)",
        ),
        (Subject::Push, Effect::Deny) => prose("publishing any branch"),
        (Subject::Deputy, _) => prose("deciding other people's cards, as a deputy"),
        (Subject::Words(words), Effect::Allow) => {
            Text::default().plain(format!("requests that the judge reads as “{}”", shown(words)))
        }
        (Subject::Words(words), Effect::Deny) => {
            Text::default().plain(format!("requests, actions and replies that the judge reads as “{}”", shown(words)))
        }
    }
}

/// Lists what a task grant covers, from the table that the gate reads.
pub(super) fn task_reach(subject: &Subject) -> String {
    let name = |work: &TaskWork| match work {
        TaskWork::FollowUps => "follow-ups",
        TaskWork::Edits => "workspace edits",
        TaskWork::Shell => "any sandboxed shell command",
    };
    match subject.task_reach().iter().map(name).collect::<Vec<_>>().as_slice() {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        only => only.concat(),
    }
}

/// Renders a grant's subject briefly, for a card's footer.
pub(super) fn subject_in_brief(what: &Subject) -> Text {
    match what {
        Subject::Anything => prose("any request"),
        _ => subject(Effect::Allow, what, 120),
    }
}

/// Renders what a rule allows or denies, and for whom.
pub(crate) fn rule(effect: Effect, named: &NamedScope, what: &Subject, project: Option<&ProjectName>) -> Text {
    let lead = match (effect, named) {
        (Effect::Allow, _) => prose("Allow for ").then(scope(named)),
        (Effect::Deny, NamedScope::Other(Scope::Everyone)) => prose("Deny for everyone but owners"),
        (Effect::Deny, _) => prose("Deny for ").then(scope(named)),
    };
    lead.then(in_project(project)).plain(": ").then(subject(effect, what, usize::MAX))
}

/// Renders the project that a rule is kept to, as a clause. It is empty if there is none.
pub(super) fn in_project(project: Option<&ProjectName>) -> Text {
    project.map_or_else(Text::default, |project| prose(" in ").code(format!("project:{project}")))
}

/// Renders how long a rule lasts, as a clause that follows the rule.
pub(crate) fn term(expiry: Option<Timestamp>, now: Timestamp) -> Text {
    Text::default().plain(expiry.map_or(", with no expiry".to_owned(), |end| {
        format!(", for {} (until {})", spell(between(now, end)), minute(end))
    }))
}

/// Says how rules in words behave while the judge can't be used. It is empty if the judge can.
pub(crate) fn judge_caveat(status: &JudgeStatus) -> Text {
    const MEANWHILE: &str =
        "so a grant in words covers nothing, and each request under a prohibition in words is a card.";
    match status {
        JudgeStatus::Absent => prose(&format!("There is no judge, {MEANWHILE}")),
        JudgeStatus::Examined(Fitness::Unfit(_)) => prose(&format!("The judge failed its exam, {MEANWHILE}")),
        JudgeStatus::Unexamined | JudgeStatus::Examined(Fitness::Fit) => Text::default(),
    }
}

/// Renders what a change does, as an imperative: "pause all work for guarded people".
pub(crate) fn change(summary: &ChangeSummary, now: Timestamp) -> Text {
    let about = |verb: &str, person: &Person| Text::default().plain(format!("{verb} ")).then(who(person));
    match summary {
        ChangeSummary::Rule { effect, scope, subject, project, expires_at } => {
            rule(*effect, scope, subject, project.as_ref()).then(term(*expires_at, now))
        }
        ChangeSummary::Revoke(view) => prose(&format!("revoke rule `{}`.\n", view.rule.id)).then(rule(
            view.rule.effect,
            &view.scope,
            &view.rule.subject,
            view.project.as_ref(),
        )),
        ChangeSummary::Pause => prose("pause all work for guarded people, until `/guardrails resume`"),
        ChangeSummary::Resume => prose("resume work for guarded people"),
        ChangeSummary::Admit { person, role, previous_role } => admit(who(person), role, previous_role.as_ref()),
        ChangeSummary::AdmitChat { chat, role } => admit(prose("everyone who writes in ").code(chat), role, None),
        ChangeSummary::Block(person) => about("block", person),
        ChangeSummary::Unblock(person) => about("unblock", person),
        ChangeSummary::Join { group, person } => about("add", person).plain(" to ").code(Scope::Group(group.clone())),
        ChangeSummary::Leave { group, person } => {
            about("remove", person).plain(" from ").code(Scope::Group(group.clone()))
        }
        ChangeSummary::Link(first, second) => about("link", first)
            .plain(" and ")
            .then(who(second))
            .plain(" as one person, who has the rules and groups of both"),
        ChangeSummary::Untaint(remote) => tool_rules::untaint(remote.as_deref()),
        ChangeSummary::Unlink(person) => about("unlink", person),
    }
}

fn admit(whom: Text, role: &RoleName, previous: Option<&RoleName>) -> Text {
    match (role.as_str(), previous.filter(|previous| *previous != role)) {
        (GUEST, None) => prose("take back the admission of ").then(whom),
        (GUEST, Some(previous)) => prose(&format!("take the role {previous} away from ")).then(whom),
        (_, Some(previous)) => {
            prose("admit ").then(whom).plain(format!(" as {role}, which takes away their role {previous}"))
        }
        _ => prose("admit ").then(whom).plain(format!(" as {role}")),
    }
}

/// Confirms a change. A rule's id and the way to revoke it come first, because a card's footer may be cut short.
pub(crate) fn applied(applied: &AppliedChange) -> Text {
    let opening = match &applied.rule {
        Some(rule) => {
            let is_new = rule.made_at.timestamp_millis() == applied.made_at.timestamp_millis();
            let verb = if is_new { "made" } else { "refreshed" };
            prose(&format!("Rule `{0}` is {verb}; `/guardrails revoke {0}` ends it.\n", rule.id))
        }
        None => prose("Done: "),
    };
    let text = opening.then(change(&applied.summary, applied.made_at)).plain(".");
    applied.notes.iter().map(note).filter(|note| !note.is_empty()).fold(text, |text, note| text.line().then(note))
}

fn note(note: &ChangeNote) -> Text {
    const ONLY_THERE: &str = "This holds only in that chat.";
    const BY_NAME: &str = "`/guardrails admit <person>` lets someone in everywhere.";
    match note {
        ChangeNote::RoleOverridden { account, rights } if rights.basis == Basis::Blocked => {
            prose(&format!("They stay blocked until `/guardrails unblock {account}`."))
        }
        ChangeNote::RoleOverridden { rights, .. } => {
            Text::default().plain(format!("They keep the role {}, {}.", rights.role, rights.basis))
        }
        ChangeNote::RequestsStillWait => {
            prose("Mention me to ask something. Each request waits for a go-ahead, unless a rule allows it.")
        }
        ChangeNote::DirectMessagesIgnored => prose(&format!(
            "{ONLY_THERE} A direct message from someone with no other role is ignored, and gets no answer. {BY_NAME}"
        )),
        ChangeNote::DirectMessagesAsk => prose(&format!(
            "{ONLY_THERE} A direct message from someone with no other role only asks the owners to let them in. {BY_NAME}"
        )),
        ChangeNote::NeedsJudge(status) => judge_caveat(status),
        ChangeNote::EveryProject => {
            prose("It holds in every project. End a rule with `in project:<name>` to keep it to one.")
        }
        ChangeNote::ScriptsGetRound => {
            prose("In a checkout, commands are checked as they are written, so a script can get round this.")
        }
        ChangeNote::Tainted(remotes) => tool_rules::tainted(remotes),
        ChangeNote::StillDeputy(rule) => prose(&format!("They stay a deputy until `/guardrails revoke {rule}`.")),
        ChangeNote::OwnerUnbound => prose("They are an owner, and no prohibition binds an owner."),
        ChangeNote::NotAdmitted(account) => prose(&format!(
            "They are being ignored, and a rule lets nobody in. `/guardrails why {account}` says what would."
        )),
    }
}
