//! The names that a `tool` rule may use. A prohibition takes every spelling of a tool, and a grant only exact ones.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Action, ActionKind};
use crate::shell::listed;
use crate::spelling::nearest;

/// The kinds of built-in tool: the name that rules use for each, then the names that agents give it, as [`key`]s.
const KINDS: [(&str, &str); 7] = [
    ("shell", "shell bash sh execute exec terminal"),
    ("read", "read readfile"),
    ("search", "search grep glob"),
    ("edit", "edit write multiedit notebookedit applypatch editfile writefile delete move"),
    ("web_fetch", "webfetch fetch"),
    ("schedule", "schedule"),
    ("subagent", "subagent"),
];

/// The name of a tool. It is written `server.tool`, or bare for a tool that is built in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolName {
    pub server: Option<String>,
    pub name: String,
}

/// Why a name can't be used in a `tool` rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ToolNameError {
    /// No tool has the name. `nearest` is a name that it may be a slip for.
    Unknown { nearest: Option<String> },
    /// A grant names a whole server, or could mean any of these tools.
    Ambiguous(Vec<ToolName>),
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

    fn is_spelt(&self, name: &str) -> bool {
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

/// The tools that a `tool` rule can name, beside the built-in kinds.
#[derive(Clone, Copy, Debug)]
pub struct KnownTools<'a> {
    pub tools: &'a [ToolName],
    /// Servers that could not be asked for their tools. Any `server.tool` of theirs is taken on trust.
    pub unlisted_servers: &'a [String],
}

impl KnownTools<'_> {
    /// Checks the name in a new prohibition, and returns the spelling to store.
    pub fn check_prohibition(&self, name: &str) -> Result<String, ToolNameError> {
        let is_known = kind_named(name).is_some()
            || self.tools.iter().any(|tool| tool.is_forbidden_by(name))
            || self.unlisted_servers.iter().any(|server| names_server(name, server))
            || self.on_unlisted_server(name).is_some();
        if is_known { Ok(name.to_owned()) } else { Err(self.unknown(name)) }
    }

    /// Checks the name in a new grant, and returns the exact name of the one tool that it means.
    pub fn check_grant(&self, name: &str) -> Result<String, ToolNameError> {
        if let Some(tool) = self.tools.iter().find(|tool| name.eq_ignore_ascii_case(&tool.to_string())) {
            return Ok(tool.to_string());
        }
        let meant: Vec<_> = self.tools.iter().filter(|tool| tool.is_forbidden_by(name)).cloned().collect();
        match meant.as_slice() {
            [tool] if tool.is_spelt(name) => Ok(tool.to_string()),
            [_, ..] => Err(ToolNameError::Ambiguous(meant)),
            [] => {
                let kind = kind_named(name).map(str::to_owned);
                kind.or_else(|| self.on_unlisted_server(name)).ok_or_else(|| self.unknown(name))
            }
        }
    }

    /// Returns whether a stored grant can cover any call.
    pub fn is_grantable(&self, name: &str) -> bool {
        KINDS.iter().any(|(kind, _)| name.eq_ignore_ascii_case(kind))
            || self.tools.iter().any(|tool| tool.is_granted_by(name))
            || self.on_unlisted_server(name).is_some_and(|exact| name.eq_ignore_ascii_case(&exact))
    }

    fn on_unlisted_server(&self, name: &str) -> Option<String> {
        let (server, tool) = name.split_once("__").or_else(|| name.split_once('.'))?;
        let server = self.unlisted_servers.iter().find(|known| key(known) == key(server))?;
        (!key(tool).is_empty()).then(|| format!("{server}.{tool}"))
    }

    fn unknown(&self, name: &str) -> ToolNameError {
        let bare = self.tools.iter().map(|tool| tool.name.clone());
        let servers = self.tools.iter().filter_map(|tool| tool.server.clone());
        let names: Vec<_> = self.tools.iter().map(ToolName::to_string).chain(bare).chain(servers).collect();
        let candidates = names.iter().map(String::as_str).chain(KINDS.map(|(kind, _)| kind));
        ToolNameError::Unknown { nearest: nearest(name, candidates).map(str::to_owned) }
    }
}

/// Reduces a name to its letters and digits in lower case, so that `Add-Note` and `add_note` are equal.
fn key(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Yields a key as it is, and without the prefixes that coding agents put before a server's tools.
fn without_prefixes(key: &str) -> impl Iterator<Item = &str> {
    ["", "mcp", "sayso", "mcpsayso"].into_iter().filter_map(move |prefix| key.strip_prefix(prefix))
}

fn names_server(name: &str, server: &str) -> bool {
    let server = key(server);
    without_prefixes(&key(name)).any(|typed| typed == server)
}

fn kind_named(name: &str) -> Option<&'static str> {
    let typed = key(name);
    KINDS.iter().find(|(_, names)| listed(names, &typed)).map(|(kind, _)| *kind)
}

impl fmt::Display for ToolName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.server.iter().try_for_each(|server| write!(f, "{server}."))?;
        f.write_str(&self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tools() -> [ToolName; 4] {
        let served = |server: &str, name: &str| ToolName { server: Some(server.into()), name: name.into() };
        [served("notes", "add_note"), served("notes", "list"), served("mail", "list"), ToolName::built_in("Write")]
    }

    #[test]
    fn a_prohibition_takes_every_spelling_and_a_stored_grant_only_exact_ones() {
        let [add_note, ..] = tools();
        for name in ["notes__add_note", "Add-Note", "addNote", "notes", "notes/add_note", "mcp__sayso__notes__add_note"]
        {
            assert!(add_note.is_forbidden_by(name) && !add_note.is_granted_by(name), "{name}");
        }
        for name in ["mail.add_note", "note", "add", "-"] {
            assert!(!add_note.is_forbidden_by(name), "{name}");
        }
        assert!(ToolName::built_in("mcp__notes__add_note").is_forbidden_by("notes.add_note"));
    }

    #[test]
    fn a_new_rule_must_name_a_tool_and_a_grant_exactly_one() {
        let known = KnownTools { tools: &tools(), unlisted_servers: &["wiki".to_owned()] };
        for (typed, stored) in [
            ("Add-Note", "notes.add_note"),
            ("mail__list", "mail.list"),
            ("write", "Write"),
            ("Bash", "shell"),
            ("wiki__find", "wiki.find"),
        ] {
            assert_eq!(known.check_grant(typed).as_deref(), Ok(stored));
            assert!(known.check_prohibition(typed).is_ok() && known.is_grantable(stored), "{typed}");
        }
        for wide in ["list", "notes", "mail"] {
            assert!(matches!(known.check_grant(wide), Err(ToolNameError::Ambiguous(_))), "{wide}");
            assert_eq!(known.check_prohibition(wide).as_deref(), Ok(wide));
        }
        let slip = Err(ToolNameError::Unknown { nearest: Some("notes.add_note".into()) });
        assert_eq!(known.check_prohibition("notes.ad_note"), slip);
        assert_eq!(known.check_grant("calendar"), Err(ToolNameError::Unknown { nearest: None }));
        assert!(!known.is_grantable("notes__add_note"));
    }
}
