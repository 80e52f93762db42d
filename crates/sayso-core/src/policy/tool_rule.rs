//! Checks the name in a `tool` rule against the agent's tools, so that no rule is made that binds nothing.

use crate::action::ToolName;
use crate::action::tool_name::{KINDS, key, kind_named, names_server};
use crate::agent::ToolCatalog;
use crate::rule::Effect;
use crate::spelling::nearest;

/// Why a name can't be used in a `tool` rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ToolNameError {
    /// No tool has the name. `nearest` is a name that it may be a slip for.
    Unknown { nearest: Option<String> },
    /// A grant names a whole server, or could mean any of these tools.
    Ambiguous(Vec<ToolName>),
}

/// Checks the name in a new rule, and returns the spelling to store.
///
/// A prohibition keeps its spelling, since it matches widely. A grant gets the exact name of the one tool that it means.
/// A name that may belong to a tool that can't be listed is taken on trust, unless it looks like a slip.
pub fn check_name(catalog: &ToolCatalog, effect: Effect, name: &str) -> Result<String, ToolNameError> {
    let meant: Vec<_> = catalog.tools.iter().filter(|tool| tool.is_forbidden_by(name)).cloned().collect();
    let exact = meant.iter().find(|tool| name.eq_ignore_ascii_case(&tool.to_string())).map(ToolName::to_string);
    let unlisted = kind_named(name).map(str::to_owned).or_else(|| on_unreachable_server(catalog, name));
    let is_unreachable = catalog.unreachable_servers.iter().any(|server| names_server(name, server));
    match (effect, exact, meant.as_slice()) {
        (Effect::Deny, ..) if !meant.is_empty() || unlisted.is_some() || is_unreachable => Ok(name.to_owned()),
        (_, Some(exact), _) => Ok(exact),
        (_, None, [tool]) if tool.is_spelt(name) => Ok(tool.to_string()),
        (_, None, [_, ..]) => Err(ToolNameError::Ambiguous(meant)),
        (_, None, []) => unlisted.map_or_else(|| check_unknown(catalog, name), Ok),
    }
}

/// Returns whether a stored rule's name can match any call.
pub fn binds_any_tool(catalog: &ToolCatalog, effect: Effect, name: &str) -> bool {
    let covers_listed = || catalog.tools.iter().any(|tool| tool.is_granted_by(name));
    match check_name(catalog, effect, name) {
        Ok(exact) if exact.eq_ignore_ascii_case(name) => true,
        _ => {
            effect == Effect::Allow
                && (covers_listed() || (catalog.has_unlisted_built_ins && kind_named(name).is_some()))
        }
    }
}

fn on_unreachable_server(catalog: &ToolCatalog, name: &str) -> Option<String> {
    let (server, tool) = name.split_once("__").or_else(|| name.split_once('.'))?;
    let server = catalog.unreachable_servers.iter().find(|known| key(known) == key(server))?;
    (!key(tool).is_empty()).then(|| format!("{server}.{tool}"))
}

fn check_unknown(catalog: &ToolCatalog, name: &str) -> Result<String, ToolNameError> {
    let bare = catalog.tools.iter().map(|tool| tool.name.clone());
    let servers = catalog.tools.iter().filter_map(|tool| tool.server.clone());
    let names: Vec<_> = catalog.tools.iter().map(ToolName::to_string).chain(bare).chain(servers).collect();
    let nearest = nearest(name, names.iter().map(String::as_str).chain(KINDS.map(|(kind, _)| kind)));
    let may_be_unlisted =
        !name.contains('.') && (catalog.has_unlisted_built_ins || !catalog.unreachable_servers.is_empty());
    match nearest {
        None if may_be_unlisted => Ok(name.to_owned()),
        nearest => Err(ToolNameError::Unknown { nearest: nearest.map(str::to_owned) }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn served(server: &str, name: &str) -> ToolName {
        ToolName { server: Some(server.into()), name: name.into() }
    }

    fn catalog() -> ToolCatalog {
        let tools = vec![
            served("notes", "add_note"),
            served("notes", "list"),
            served("mail", "list"),
            ToolName::built_in("Write"),
        ];
        ToolCatalog { tools, ..ToolCatalog::default() }
    }

    #[test]
    fn a_prohibition_takes_every_spelling_and_a_stored_grant_only_exact_ones() {
        let add_note = served("notes", "add_note");
        for name in ["notes__add_note", "Add-Note", "addNote", "notes", "notes/add_note", "mcp__sayso__notes__add_note"]
        {
            assert!(add_note.is_forbidden_by(name) && !add_note.is_granted_by(name), "{name}");
            assert!(binds_any_tool(&catalog(), Effect::Deny, name) && !binds_any_tool(&catalog(), Effect::Allow, name));
        }
        for name in ["mail.add_note", "note", "add", "-"] {
            assert!(!add_note.is_forbidden_by(name) && !binds_any_tool(&catalog(), Effect::Deny, name), "{name}");
        }
        assert!(ToolName::built_in("mcp__notes__add_note").is_forbidden_by("notes.add_note"));
    }

    #[test]
    fn a_new_grant_must_name_exactly_one_tool() {
        for (typed, stored) in
            [("Add-Note", "notes.add_note"), ("mail__list", "mail.list"), ("write", "Write"), ("Bash", "shell")]
        {
            assert_eq!(check_name(&catalog(), Effect::Allow, typed).as_deref(), Ok(stored));
            assert!(binds_any_tool(&catalog(), Effect::Allow, stored), "{typed}");
        }
        for wide in ["list", "notes", "mail"] {
            assert!(matches!(check_name(&catalog(), Effect::Allow, wide), Err(ToolNameError::Ambiguous(_))), "{wide}");
            assert_eq!(check_name(&catalog(), Effect::Deny, wide).as_deref(), Ok(wide));
        }
    }

    #[test]
    fn a_name_that_fits_no_tool_is_refused_unless_some_could_not_be_listed() {
        let partial = ToolCatalog { unreachable_servers: vec!["wiki".into()], ..catalog() };
        for effect in [Effect::Allow, Effect::Deny] {
            assert_eq!(check_name(&catalog(), effect, "calendar"), Err(ToolNameError::Unknown { nearest: None }));
            let slip = Err(ToolNameError::Unknown { nearest: Some("notes.add_note".into()) });
            assert_eq!(check_name(&partial, effect, "notes.ad_note"), slip);
            for name in ["wiki.find", "calendar"] {
                assert_eq!(check_name(&partial, effect, name).as_deref(), Ok(name));
            }
        }
    }
}
