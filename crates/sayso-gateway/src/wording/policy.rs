//! Rules and changes to policy, with their meaning spelt out.

use sayso_core::guardrails::Change;
use sayso_core::id::{GroupName, RoleName, RuleId};
use sayso_core::judge::{Fitness, JudgeStatus};
use sayso_core::literal;
use sayso_core::origin::Account;
use sayso_core::outbound::Text;
use sayso_core::role::{Basis, GUEST, Rights, Roles};
use sayso_core::rule::{CHARACTER_LIMIT, Effect, Rule, Scope, Subject, TaskWork};
use sayso_core::time::{Timestamp, between, spell};
use sayso_store::Person;

use super::{masked, minute, prose, who};

/// A scope, with its person's name looked up.
pub(crate) enum Named {
    Person(Person),
    Other(Scope),
}

fn scope(named: &Named) -> Text {
    match named {
        Named::Person(person) => who(person),
        Named::Other(Scope::Everyone) => prose("everyone who is admitted"),
        Named::Other(Scope::Chat(chat)) => prose("everyone in the chat ").code(chat),
        Named::Other(other) => Text::default().code(other),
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

/// For a card's footer, where room is short.
pub(super) fn subject_in_brief(what: &Subject) -> Text {
    match what {
        Subject::Anything => prose("any request"),
        _ => subject(Effect::Allow, what, 120),
    }
}

pub(crate) fn rule(effect: Effect, named: &Named, what: &Subject) -> Text {
    let lead = match (effect, named) {
        (Effect::Allow, _) => prose("Allow for ").then(scope(named)),
        (Effect::Deny, Named::Other(Scope::Everyone)) => prose("Deny for everyone but owners"),
        (Effect::Deny, _) => prose("Deny for ").then(scope(named)),
    };
    lead.plain(": ").then(subject(effect, what, usize::MAX))
}

pub(crate) fn term(expiry: Option<Timestamp>, now: Timestamp) -> Text {
    Text::default().plain(expiry.map_or(", with no expiry".to_owned(), |end| {
        format!(", for {} (until {})", spell(between(now, end)), minute(end))
    }))
}

/// The id and the way to revoke come first, as a card's footer may be cut short.
pub(crate) fn rule_made(rule: &Rule, meaning: Text, now: Timestamp) -> Text {
    let verb = if rule.made_at.timestamp_millis() == now.timestamp_millis() { "made" } else { "refreshed" };
    prose(&format!("Rule `{0}` is {verb}; `/guardrails revoke {0}` ends it.\n", rule.id)).then(meaning).plain(".")
}

pub(crate) fn revoke(id: &RuleId, meaning: Text) -> Text {
    prose(&format!("revoke rule `{id}`.\n")).then(meaning)
}

pub(crate) fn pause() -> Text {
    prose("pause all work for guarded people, until `/guardrails resume`")
}

pub(crate) fn resume() -> Text {
    prose("resume work for guarded people")
}

/// `held` is the role from an earlier claim or admission, which this one replaces.
pub(crate) fn admit(named: &Named, role: &RoleName, held: Option<&RoleName>) -> Text {
    let whom = match named {
        Named::Other(Scope::Chat(chat)) => prose("everyone who writes in ").code(chat),
        _ => scope(named),
    };
    match (role.as_str(), held.filter(|held| *held != role)) {
        (GUEST, None) => prose("take back the admission of ").then(whom),
        (GUEST, Some(held)) => prose(&format!("take the role {held} away from ")).then(whom),
        (_, Some(held)) => prose("admit ").then(whom).plain(format!(" as {role}, which takes away their role {held}")),
        _ => prose("admit ").then(whom).plain(format!(" as {role}")),
    }
}

pub(crate) fn about(verb: &str, person: &Person) -> Text {
    Text::default().plain(format!("{verb} ")).then(who(person))
}

pub(crate) fn link(first: &Person, second: &Person) -> Text {
    about("link", first).plain(" and ").then(who(second)).plain(" as one person, who has the rules and groups of both")
}

pub(crate) fn done(meaning: Text) -> Text {
    prose("Done: ").then(meaning).plain(".")
}

pub(crate) fn no_change(change: &Change) -> Text {
    prose(&match change {
        Change::Pause => "Work is paused already. `/guardrails resume` ends the pause.".to_owned(),
        Change::Resume => "Work is not paused.".to_owned(),
        Change::Block(account) => format!("`{account}` is blocked already."),
        Change::Unblock(account) => format!("`{account}` is not blocked."),
        Change::Join { group, account } => format!("`{account}` is in `group:{group}` already."),
        Change::Leave { group, account } => format!("`{account}` is not in `group:{group}`."),
        Change::Link(first, second) => format!("`{first}` and `{second}` are one person already."),
        Change::Unlink(account) => format!("`{account}` is linked to no other account."),
        Change::Rule(_) | Change::Revoke(_) | Change::Admit { .. } | Change::AdmitChat { .. } => {
            "Nothing changed.".to_owned()
        }
    })
}

/// What to add when the role that was given is not the one that counts.
pub(crate) fn admitted(account: &Account, rights: &Rights, given: &RoleName) -> Text {
    match rights.basis {
        _ if rights.role == *given => Text::default(),
        Basis::Blocked => prose(&format!("\nThey stay blocked until `/guardrails unblock {account}`.")),
        _ => Text::default().plain(format!("\nThey keep the role {}, {}.", rights.role, rights.basis)),
    }
}

pub(crate) fn admitted_already(account: &Account, role: &RoleName) -> Text {
    prose(&format!("`{account}` has the role {role} already."))
}

pub(crate) fn grant_admits_nobody(account: &Account) -> Text {
    prose(&format!("They are being ignored, and a rule lets nobody in. `/guardrails why {account}` says what would."))
}

pub(crate) fn owners_are_unbound() -> Text {
    prose("They are an owner, and no prohibition binds an owner.")
}

pub(crate) fn chat_admitted(rights: &Rights) -> Text {
    match rights.is_admitted() && rights.is_guarded() {
        true => prose("\nMention me to ask something. Each request waits for a go-ahead, unless a rule allows it."),
        false => Text::default(),
    }
}

pub(crate) fn judge_caveat(status: &JudgeStatus) -> Text {
    const MEANWHILE: &str =
        "so a grant in words covers nothing, and each request under a prohibition in words is a card.";
    match status {
        JudgeStatus::Absent => prose(&format!("There is no judge, {MEANWHILE}")),
        JudgeStatus::Examined(Fitness::Unfit(_)) => prose(&format!("The judge failed its exam, {MEANWHILE}")),
        JudgeStatus::Unexamined | JudgeStatus::Examined(Fitness::Fit) => Text::default(),
    }
}

pub(crate) fn no_such_rule(id: &RuleId) -> Text {
    prose(&format!("There is no live rule `{id}`. `/guardrails list` shows them all."))
}

pub(crate) fn no_such_group(group: &GroupName, near: Option<&str>) -> Text {
    let hint = near.map_or_else(
        || format!("`/guardrails group {group} add <person>` makes it."),
        |near| format!("Did you mean `{near}`?"),
    );
    prose(&format!("There is no group `{group}`. {hint}"))
}

pub(crate) fn no_such_role(role: &RoleName, roles: &Roles) -> Text {
    let names: Vec<_> = roles.iter().map(|role| role.name.as_str()).collect();
    prose("There is no role ")
        .code(literal::name(role.as_str()))
        .plain(format!(". The roles are {} and {GUEST}.", names.join(", ")))
}

pub(crate) fn no_owning_chats() -> Text {
    prose("A whole chat can't be owner. Admit each owner by name.")
}

pub(crate) fn no_demoting_oneself() -> Text {
    prose("That would take away your own role as owner. If you mean it, ask another owner or use `sayso guardrails`.")
}

pub(crate) fn nobody_else_here() -> Text {
    prose(
        "`here` is this direct chat, where nobody else writes. Send that in the shared chat, or name it as `chat:<platform>:<id>`.",
    )
}

pub(crate) fn no_blocking_owners() -> Text {
    prose("An owner can't be blocked. Take their role away first.")
}

pub(crate) fn already_over() -> Text {
    prose("That rule would already have expired, so it was not made.")
}

pub(crate) fn too_many_characters(characters: usize) -> Text {
    prose(&format!(
        "One person's rules hold at most {CHARACTER_LIMIT} characters, and that would make {characters}. Revoke some first."
    ))
}
