//! The names that a `tool` rule may use. A prohibition takes every spelling of a tool, and a grant only exact ones.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Action, ActionKind};
use crate::shell::listed;

/// The kinds of built-in tool: the name that rules use for each, then the names that agents give it, as [`key`]s.
pub(crate) const KINDS: [(&str, &str); 13] = [
    ("shell", "shell bash sh execute exec terminal"),
    ("read", "read readfile"),
    ("search", "search grep glob"),
    ("edit", "edit write multiedit notebookedit applypatch editfile writefile delete move"),
    ("web_fetch", "webfetch fetch"),
    ("schedule", "schedule"),
    ("subagent", "subagent"),
    ("send_file", "sendfile"),
    ("open_pull_request", "openpullrequest"),
    ("read_issue", "readissue"),
    ("read_pull_request", "readpullrequest"),
    ("remind", "remind"),
    ("remember", "remember"),
];

/// The name of a tool. It is written `server.tool`, or bare for a tool that is built in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolName {
    pub server: Option<String>,
    pub name: String,
}

impl ToolName {
    pub fn built_in(name: impl Into<String>) -> Self {
        Self { server: None, name: name.into() }
    }

    /// Returns whether a grant of `tool <name>` covers this tool.
    pub fn is_granted_by(&self, name: &str) -> bool {
        name.eq_ignore_ascii_case(&self.name) || name.eq_ignore_ascii_case(&self.to_string())
    }

    /// Returns whether a prohibition of `tool <name>` covers this tool: by any spelling of it, or by its server.
    pub fn is_forbidden_by(&self, name: &str) -> bool {
        self.is_spelt(name) || self.parts().0.is_some_and(|server| names_server(name, server))
    }

    /// Returns whether `name` is some spelling of this very tool.
    pub(crate) fn is_spelt(&self, name: &str) -> bool {
        let (server, tool) = self.parts();
        let (typed, tool) = (key(name), key(tool));
        let qualified = key(server.unwrap_or_default()) + &tool;
        !typed.is_empty() && (typed == tool || without_prefixes(&typed).any(|typed| typed == qualified))
    }

    /// Returns the server and the tool. An agent that runs a server of its own names its tools `mcp__server__tool`.
    fn parts(&self) -> (Option<&str>, &str) {
        match (&self.server, self.name.trim_start_matches("mcp__").rsplit_once("__")) {
            (None, Some((server, tool))) => (Some(server), tool),
            (server, _) => (server.as_deref(), &self.name),
        }
    }
}

impl Action {
    /// Returns whether a grant of `tool <name>` covers this call, by the tool's name or by its kind's.
    pub fn is_granted_by(&self, name: &str) -> bool {
        self.tool.is_granted_by(name) || self.kind_name().is_some_and(|kind| name.eq_ignore_ascii_case(kind))
    }

    /// Returns whether a prohibition of `tool <name>` covers this call. Any name of a kind forbids the whole kind.
    pub fn is_forbidden_by(&self, name: &str) -> bool {
        self.tool.is_forbidden_by(name) || self.kind_name().is_some_and(|kind| kind_named(name) == Some(kind))
    }

    fn kind_name(&self) -> Option<&'static str> {
        Some(match self.kind {
            ActionKind::Shell { .. } => "shell",
            ActionKind::Read { .. } => "read",
            ActionKind::Search { .. } => "search",
            ActionKind::Edit { .. } => "edit",
            ActionKind::Fetch { .. } => "web_fetch",
            ActionKind::Schedule(_) => "schedule",
            ActionKind::Subagent(_) => "subagent",
            _ => return None,
        })
    }
}

/// Reduces a name to its letters and digits in lower case, so that `Add-Note` and `add_note` are equal.
pub(crate) fn key(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Yields a key as it is, and without the prefixes that coding agents put before a server's tools.
fn without_prefixes(key: &str) -> impl Iterator<Item = &str> {
    ["", "mcp", "sayso", "mcpsayso"].into_iter().filter_map(move |prefix| key.strip_prefix(prefix))
}

pub(crate) fn names_server(name: &str, server: &str) -> bool {
    let server = key(server);
    without_prefixes(&key(name)).any(|typed| typed == server)
}

pub(crate) fn kind_named(name: &str) -> Option<&'static str> {
    let typed = key(name);
    KINDS.iter().find(|(_, names)| listed(names, &typed)).map(|(kind, _)| *kind)
}

impl fmt::Display for ToolName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.server.iter().try_for_each(|server| write!(f, "{server}."))?;
        f.write_str(&self.name)
    }
}
