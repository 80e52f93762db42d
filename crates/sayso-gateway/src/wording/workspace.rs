//! What is said about sandboxes, checkouts and the workspace folder.

use std::path::PathBuf;

use sayso_core::adapter::Fault;
use sayso_core::agent::AgentError;
use sayso_core::host::HostName;
use sayso_core::id::{ProjectName, RuleId};
use sayso_core::literal;
use sayso_core::outbound::Text;
use sayso_core::request::Request;
use sayso_core::workspace::CheckoutChange;

use super::{masked, named, prose};

const PATHS_NAMED: usize = 10;
const OUTPUT_CHARACTERS: usize = 2_500;

pub(crate) const PATCH_NAME: &str = "changes.patch";
/// For the agent.
pub(crate) const CARRYING_ON: &str = "The gateway restarted while you were working on this request. The checkout is as you \
    left it, but your processes have ended and any push was discarded. Look at what is already done, and carry on.";

/// For the agent.
pub(crate) fn change(change: CheckoutChange) -> &'static str {
    match change {
        CheckoutChange::Moved => {
            "The checkout had no work of its own, so it has moved to the newest commit. Files and dependencies may have changed."
        }
        CheckoutChange::NewBranch => {
            "This conversation's pull request has ended, so the checkout is on a new branch from the newest commit. The old \
            branch is still there, and any uncommitted changes are in `git stash`."
        }
        CheckoutChange::Rebuilt => {
            "The checkout was rebuilt from its saved commits and changes. Ignored files, your home folder and any running \
            processes are gone. Say so if that affects the request."
        }
        CheckoutChange::SecretsWithheld => {
            "Secret variables are not set, because other people have worked in this checkout. If the request needs them, say that it takes a new conversation."
        }
        CheckoutChange::Stale => {
            "The repository could not be fetched just now, so the checkout may lack the newest commits. Say so in your answer."
        }
    }
}

/// For the agent.
pub(crate) fn already_handed_on(names: &[&str]) -> String {
    format!("Before this turn waited, you had sent or pushed these, and need not do so again: {}.", names.join(", "))
}

pub(crate) const PROJECT_IS_GONE: &str = "its project is no longer configured";

pub(crate) fn refused(why: &str) -> Text {
    Text::default().plain(format!("I can't take that request, as {why}."))
}

pub(crate) fn not_recorded() -> AgentError {
    AgentError {
        summary: "its workspace could not be recorded".into(),
        detail: "the store failed; the log says why".into(),
    }
}

pub(crate) fn work_is_elsewhere() -> AgentError {
    AgentError {
        summary: "this conversation's work was too large to save, and is on another gateway's disk; ask again, or start afresh with /new".into(),
        detail: "work over 20 MB is kept only by the gateway that ran its last turn".into(),
    }
}

pub(crate) fn project_is_gone() -> AgentError {
    AgentError { summary: PROJECT_IS_GONE.into(), detail: String::new() }
}

/// For the output of `setup`.
pub(crate) fn setup_forbidden(host: &HostName, rule: &RuleId) -> String {
    format!("rule {rule} forbids {host} to everyone, so `setup` may not read from it")
}

pub(crate) fn on_disk_only() -> Text {
    prose(
        "This conversation's work is over 20 MB or holds another repository, so it is kept only on this gateway's disk. Push it, or have large files ignored.",
    )
}

pub(crate) fn missed_fetch() -> Text {
    prose("The repository could not be fetched just now, so this turn may have lacked its newest commits.")
}

pub(crate) fn not_finished(error: &AgentError) -> Text {
    Text::default().plain(format!("After this turn, {}. The checkout is still on this gateway's disk.", error.summary))
}

pub(crate) fn set_aside(paths: &[PathBuf]) -> Text {
    let mut text = prose("No card named these files, which git or an agent would obey. Each now ends in `.set-aside`:");
    for path in paths.iter().take(PATHS_NAMED) {
        text = text.line().code(literal::shorten(&path.to_string_lossy(), 200));
    }
    match paths.len().saturating_sub(PATHS_NAMED) {
        0 => text,
        more => text.line().plain(format!("and {more} more")),
    }
}

/// For the owners.
pub(crate) fn set_aside_for(request: &Request, paths: &[PathBuf]) -> Text {
    about(request).plain(" made files in the workspace. ").then(set_aside(paths))
}

fn about(request: &Request) -> Text {
    let who = named(&request.input.user_message.speaker, &request.input.origin.account());
    Text::default().plain(format!("Request {} from ", request.id)).then(who)
}

pub(crate) fn patch() -> Text {
    prose(
        "The last conversation here has ended. These were its changes, in case they aren't published. `git apply` restores them.",
    )
}

pub(crate) fn patch_is_older() -> Text {
    prose(
        "The last conversation here has ended. Its newest work is on the disk of a gateway that has not been running, so a patch can hold only what was saved before that.",
    )
}

pub(crate) fn patch_held() -> Text {
    prose(
        "The last conversation here has ended. Its changes may not be posted here, so the owners have them as a patch.",
    )
}

/// For the owners.
pub(crate) fn patch_for_owners(request: &Request) -> Text {
    about(request).plain(
        " was the last of a conversation that has ended. The reply vet held back its changes, which are in this patch.",
    )
}

pub(crate) fn no_patch(error: &AgentError) -> Text {
    Text::default().plain(format!(
        "The last conversation here has ended, and any changes in it could not be made into a patch: {}. They are kept, and I'll try again each hour until retention ends.",
        error.summary
    ))
}

/// For the owners.
pub(crate) fn broken(project: &ProjectName, fault: &Fault) -> Text {
    prose("In the project ").code(project).plain(format!(": {} ", masked(&fault.cause))).then(prose(&fault.fix))
}

/// For the owners. The end of the output is shown, as that is where a failure is explained.
pub(crate) fn setup_failed(project: &ProjectName, output: &str) -> Text {
    let output = masked(output);
    let tail: String = output.chars().skip(output.chars().count().saturating_sub(OUTPUT_CHARACTERS)).collect();
    let text = prose("`setup` failed in the project ").code(project).plain(", and turns go on without it.").block(tail);
    text.then(prose("It runs again when the branch moves or the gateway restarts. `sayso doctor` runs it now."))
}
