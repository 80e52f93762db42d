//! Why an administrative operation did nothing.

use std::fmt;

use sayso_core::guardrails::Change;
use sayso_core::id::RoleName;
use sayso_core::literal;
use sayso_core::outbound::Text;
use sayso_core::role::GUEST;
use sayso_core::rule::CHARACTER_LIMIT;

use super::{answer, card, prose, requester, tap};
use crate::rejection::Rejection;

impl Rejection {
    /// Renders the rejection for whoever asked.
    pub fn describe(&self) -> Text {
        match self {
            Self::NotAllowed(reason) => answer::command_refused("guardrails", reason),
            Self::OwnersOnly => prose("Only an owner can do that."),
            Self::OperatorOnly => prose("That can be done only on the command line."),
            Self::Syntax(error) => prose(&error.to_string()),
            Self::NoSuchRule(id) => prose(&format!("There is no live rule `{id}`. `/guardrails list` shows them all.")),
            Self::NoSuchRequest(id) => prose(&format!("There is no request {id}.")),
            Self::NoSuchGroup { group, nearest: Some(nearest) } => {
                prose(&format!("There is no group `{group}`. Did you mean `{nearest}`?"))
            }
            Self::NoSuchGroup { group, nearest: None } => {
                prose(&format!("There is no group `{group}`. `/guardrails group {group} add <person>` makes it."))
            }
            Self::NoSuchRole { role, known } => no_such_role(role, known),
            Self::NoChange(change) => no_change(change),
            Self::AlreadyAdmitted { account, role } => prose(&format!("`{account}` has the role {role} already.")),
            Self::NoSuchProject { project, known } => super::project::no_such_project(project, known),
            Self::ToolName { name, error, tools } => super::tool_rules::wrong_name(name, error, tools),
            Self::NoSuchSuggestion => super::suggestion::no_longer_offered(),
            Self::NotRenewable(id) => super::suggestion::not_renewable(id),
            Self::RuleAlreadyExpired => prose("That rule would already have expired, so it was not made."),
            Self::RulesTooLong(characters) => prose(&format!(
                "One person's rules hold at most {CHARACTER_LIMIT} characters, and that would make {characters}. \
                 Revoke some first."
            )),
            Self::ChatAsOwner => prose("A whole chat can't be owner. Admit each owner by name."),
            Self::BlockingOwner => prose("An owner can't be blocked. Take their role away first."),
            Self::DeputyNotOnePerson => prose("A deputy is one person. `/guardrails deputy <person>` makes one."),
            Self::DeputyIsOwner => prose("They are an owner, and decide every card already."),
            Self::DeputyIsBlocked(account) => prose(&format!(
                "They are blocked, so they could decide nothing. Run `/guardrails unblock {account}` first."
            )),
            Self::DemotingSelf => prose(
                "That would take away your own role as owner. If you mean it, ask another owner or use \
                 `sayso guardrails`.",
            ),
            Self::OwnDirectChat => prose(
                "`here` is this direct chat, where nobody else writes. Send that in the shared chat, or name it as \
                 `chat:<platform>:<id>`.",
            ),
            Self::AlreadyAsked => prose("You've asked for that already, and it still waits for an owner."),
            Self::Limit(limit) => requester::over_limit(*limit),
            Self::NoSuchCard => tap::gone(),
            Self::Ineligible(why) => tap::ineligible(why),
            Self::CardClosed(footer) => tap::already(footer),
            Self::CardExpired => card::expired(),
            Self::ChoiceNotOffered => tap::unknown_button(),
            Self::Paused => tap::paused(),
            Self::QuestionClosed => tap::answered(),
            Self::NoWords => prose("Write a few words first."),
            Self::AlreadyEnded => super::status::already_ended(),
            Self::NotTheirsToStop => super::status::not_yours_to_stop(),
            Self::NoSuchPerson { typed, candidates } => super::console::no_such_person(typed, candidates),
            Self::NotAChange => {
                prose("That changes nothing. Write a change, such as `allow everyone anything for 7d`.")
            }
            Self::ConsoleOff => prose(
                "The console is off. To turn it on, add `[console]` with `url = \"http://localhost:9464\"` to sayso.toml, \
                 and restart Sayso.",
            ),
            Self::DirectChatOnly => prose(
                "A link signs in whoever opens it, so send `/console` in our direct chat. If nothing comes there, \
                 ask an owner to admit you by name.",
            ),
            Self::NotAdmittedByName => prose(
                "Your role comes from a shared chat or a group on this platform, which the console can't check. Ask an \
                 owner to admit you by name.",
            ),
            // These are clauses, because they follow the name of a tool or of the program.
            Self::NoSuchJob(id) => Text::default().plain(format!("there is no job {id}")),
            Self::TooManyJobs(limit) => prose(&format!("one person may have {limit} jobs at most")),
            Self::Schedule(error) => Text::default().plain(error),
            Self::JobChanged => prose("the job ran or was removed meanwhile"),
            Self::NoOwnerOn(platform) => prose(&format!(
                "A job runs as an owner, and none is named for all of {platform}. Set its token, and claim the bot \
                 there with `sayso role claim`."
            )),
        }
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe().fmt(f)
    }
}

fn no_such_role(role: &RoleName, known: &[RoleName]) -> Text {
    let names: Vec<_> = known.iter().map(RoleName::as_str).collect();
    prose("There is no role ")
        .code(literal::name(role.as_str()))
        .plain(format!(". The roles are {} and {GUEST}.", names.join(", ")))
}

fn no_change(change: &Change) -> Text {
    prose(&match change {
        Change::Pause => "Work is paused already. `/guardrails resume` ends the pause.".to_owned(),
        Change::Resume => "Work is not paused.".to_owned(),
        Change::Block(account) => format!("`{account}` is blocked already."),
        Change::Unblock(account) => format!("`{account}` is not blocked."),
        Change::Join { group, account } => format!("`{account}` is in `group:{group}` already."),
        Change::Leave { group, account } => format!("`{account}` is not in `group:{group}`."),
        Change::Link(first, second) => format!("`{first}` and `{second}` are one person already."),
        Change::Unlink(account) => format!("`{account}` is linked to no other account."),
        Change::Untaint(_) => "There is no such taint to clear. `/guardrails taint` lists what there is.".to_owned(),
        Change::Rule(_) | Change::Revoke(_) | Change::Admit { .. } | Change::AdmitChat { .. } => {
            "Nothing changed.".to_owned()
        }
    })
}
