//! Answers about the names in `tool` rules, and about tainted git remotes.

use sayso_core::action::ToolName;
use sayso_core::literal;
use sayso_core::outbound::Text;
use sayso_core::policy::action::ANY_REMOTE;
use sayso_core::policy::tool_rule::ToolNameError;

use super::{masked, prose};

/// The most names in one answer.
const MOST_NAMES: usize = 20;

/// Says why a `tool` rule was not made. `tools` are those that the agent has.
pub(crate) fn wrong_name(name: &str, error: &ToolNameError, tools: &[ToolName]) -> Text {
    let name = literal::name(name);
    match error {
        ToolNameError::Unknown { nearest } => {
            let text = prose("The agent has no tool ").code(name).plain(", so no rule was made.");
            match nearest {
                Some(nearest) => text.plain(" Did you mean ").code(literal::name(nearest)).plain("?"),
                None if tools.is_empty() => text,
                None => text.plain(" It has ").then(names(tools)).plain("."),
            }
        }
        ToolNameError::Ambiguous(meant) => prose("A grant covers one tool, so no rule was made. In place of ")
            .code(name)
            .plain(", name one of ")
            .then(names(meant))
            .plain("."),
    }
}

/// Lists the tainted remotes, and says how to trust them again.
pub(crate) fn tainted(remotes: &[String]) -> Text {
    if remotes.is_empty() {
        return prose("No git remote is tainted.");
    }
    let text = if remotes.iter().any(|remote| remote == ANY_REMOTE) {
        prose("Every git remote is tainted, because an agent changed git's configuration.")
    } else {
        prose("An agent changed these git remotes: ").then(names(remotes)).plain(".")
    };
    text.then(prose(
        " A push to one is always a card. Check where they point with `git remote -v`, and then trust them with \
         `/guardrails untaint <remote>|all`.",
    ))
}

pub(crate) fn untaint(remote: Option<&str>) -> Text {
    match remote {
        Some(remote) => prose("trust the git remote ").code(literal::name(&masked(remote))).plain(" again"),
        None => prose("trust every git remote again"),
    }
}

fn names(all: &[impl ToString]) -> Text {
    let add = |text: Text, (at, name): (usize, String)| {
        if at == 0 { text } else { text.plain(", ") }.code(literal::name(&masked(&name)))
    };
    let text = all.iter().map(ToString::to_string).take(MOST_NAMES).enumerate().fold(Text::default(), add);
    if all.len() > MOST_NAMES { text.plain(format!(" and {} more", all.len() - MOST_NAMES)) } else { text }
}
