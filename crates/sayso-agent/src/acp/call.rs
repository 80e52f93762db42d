//! Turns a tool call, as an agent describes it, into an action for the gate.

use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::ToolKind;
use sayso_core::action::{Action, ActionKind, ToolName};
use sayso_core::agent::Refusal;
use serde_json::{Map, Value};

use super::Profile;
use super::profile::ToolEffect;
use super::protocol::{HookInput, ToolCall};
use crate::workspace::{Workspace, WorkspaceKind};

const PATCH_HEADINGS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

/// Where an agent's calls run, by the paths that it sees.
pub(super) struct ExecEnv {
    workspace: PathBuf,
    kind: WorkspaceKind,
}

impl ExecEnv {
    pub(super) fn of(workspace: &Workspace) -> Self {
        Self { workspace: workspace.sandbox.workspace().into(), kind: workspace.kind }
    }
}

impl ToolCall {
    pub(super) fn from_hook(input: HookInput) -> Self {
        let kind = (input.tool_name.as_deref() == Some("Bash")).then_some(ToolKind::Execute);
        let id = input.tool_use_id.unwrap_or_default();
        Self { id, name: input.tool_name, kind, raw_input: input.tool_input, ..Self::default() }
    }

    /// Applies a later message about the same call. The first title is kept, because opencode gives a tool's name only there.
    pub(super) fn merge(&mut self, newer: Self) {
        let older = std::mem::take(self);
        *self = Self {
            id: newer.id,
            status: newer.status.or(older.status),
            kind: newer.kind.or(older.kind),
            name: newer.name.or(older.name),
            title: older.title.or(newer.title),
            raw_input: newer.raw_input.filter(has_arguments).or(older.raw_input),
            locations: newer.locations.or(older.locations),
            content: newer.content.or(older.content),
        };
    }

    /// Whether the call's arguments are known yet.
    pub(super) fn is_described(&self) -> bool {
        self.raw_input.as_ref().is_some_and(has_arguments)
    }

    /// Returns the action to put to the gate, or `None` if there is none.
    ///
    /// A tool of the bridge is checked when it is called there, and an internal one touches nothing.
    pub(super) fn action(&self, profile: Profile, exec_env: &ExecEnv) -> Result<Option<Action>, Refusal> {
        // Where requests name their tool, a title is the model's own words, and could pass for any tool.
        let title = self.title.as_deref().filter(|_| profile.spec().is_none_or(|spec| spec.arguments_in_updates));
        let name = self.name.as_deref().or(title).unwrap_or_default();
        if profile.spec().is_some_and(|spec| name.starts_with(spec.bridge_prefix)) {
            return Ok(None);
        }
        let listed = profile.spec().and_then(|spec| spec.tools_in(exec_env.kind).find(|(tool, _)| *tool == name));
        // Nothing can leave a private workspace unasked, so a tool that the profile does not list may run there.
        let is_unlisted_and_sealed = profile.spec().is_some() && exec_env.kind == WorkspaceKind::Private;
        if listed.map_or(is_unlisted_and_sealed, |(_, effect)| !effect.is_gated()) {
            return Ok(None);
        }
        let unknown = || Refusal("The call's full arguments are unknown, so it can't be approved.".into());
        let mut arguments = self.raw_input.as_ref().and_then(Value::as_object).cloned().ok_or_else(unknown)?;
        let (name, kind) = match profile.spec() {
            Some(_) => {
                let (_, effect) = listed.ok_or_else(|| Refusal("That tool is not available through Sayso.".into()))?;
                (name, self.kind_by_effect(*effect, &arguments, exec_env))
            }
            None => self.guess(name, &arguments, exec_env),
        };
        let kind = kind.filter(|_| !name.is_empty()).ok_or_else(unknown)?;
        let mut folder = exec_env.workspace.clone();
        if let ActionKind::Shell { .. } = kind {
            // The model words this label anew each time, and it has no effect.
            arguments.shift_remove("description");
            folder.extend(["workdir", "cwd"].into_iter().find_map(|key| arguments.get(key)?.as_str()));
        }
        Ok(Some(Action { tool: ToolName::built_in(name), arguments: arguments.into(), folder, kind }))
    }

    fn kind_by_effect(
        &self,
        effect: ToolEffect,
        arguments: &Map<String, Value>,
        exec_env: &ExecEnv,
    ) -> Option<ActionKind> {
        let text = |key| arguments.get(key).and_then(Value::as_str);
        Some(match effect {
            ToolEffect::Internal => ActionKind::Other,
            ToolEffect::Shell(key) => {
                ActionKind::Shell { line: text(key)?.into(), confinement: exec_env.kind.confinement() }
            }
            ToolEffect::Read(key) => ActionKind::Read { paths: vec![plain_path(text(key)?)?] },
            ToolEffect::Search | ToolEffect::Glob => {
                let query = text("pattern")?;
                let mut path = text("path").map_or(Some(exec_env.workspace.clone()), plain_path)?;
                if let ToolEffect::Glob = effect {
                    path = glob_root(&path, query)?;
                }
                ActionKind::Search { paths: vec![path], query: query.into() }
            }
            ToolEffect::Edit(key) => ActionKind::Edit { paths: vec![plain_path(text(key)?)?], diff: None },
            ToolEffect::Patch(key) => {
                ActionKind::Edit { paths: patched_paths(text(key)?)?, diff: Some(text(key)?.into()) }
            }
        })
    }

    /// Names and classifies a call of a generic agent. A title is prose, so a call with no name goes by its kind.
    fn guess<'a>(
        &'a self,
        name: &'a str,
        arguments: &Map<String, Value>,
        exec_env: &ExecEnv,
    ) -> (&'a str, Option<ActionKind>) {
        let text = |key| arguments.get(key).and_then(Value::as_str);
        let located = self.locations.iter().flatten().map(|location| location.path.as_str());
        let diffed = self.content.iter().flatten().filter_map(|content| content.path.as_deref());
        let named = ["path", "file_path", "filePath"].into_iter().filter_map(text);
        let Some(mut paths) = located.chain(diffed).chain(named).map(plain_path).collect::<Option<Vec<_>>>() else {
            return (name, None);
        };
        paths.sort();
        paths.dedup();
        let (kind_name, kind) = match (self.kind.unwrap_or_default(), text("command"), text("url")) {
            (ToolKind::Execute, Some(line), _) => {
                ("execute", ActionKind::Shell { line: line.into(), confinement: exec_env.kind.confinement() })
            }
            (ToolKind::Fetch, _, Some(url)) => ("fetch", ActionKind::Fetch { url: url.into() }),
            _ if paths.is_empty() => return (name, Some(ActionKind::Other)),
            (ToolKind::Read, ..) => ("read", ActionKind::Read { paths }),
            (ToolKind::Search, ..) => (
                "search",
                ActionKind::Search { paths, query: text("pattern").or(text("query")).unwrap_or_default().into() },
            ),
            (ToolKind::Edit, ..) => ("edit", ActionKind::Edit { paths, diff: None }),
            (ToolKind::Delete, ..) => ("delete", ActionKind::Edit { paths, diff: None }),
            (ToolKind::Move, ..) => ("move", ActionKind::Edit { paths, diff: None }),
            _ => return (name, Some(ActionKind::Other)),
        };
        (self.name.as_deref().unwrap_or(kind_name), Some(kind))
    }
}

/// Whether the input holds any argument. Until they know the arguments, agents send `{}`, or opencode only `cwd`.
fn has_arguments(input: &Value) -> bool {
    input.as_object().is_some_and(|arguments| arguments.keys().any(|name| name != "cwd"))
}

/// Returns the path, unless an agent would expand or trim it and so open another file than the gate checked.
fn plain_path(path: &str) -> Option<PathBuf> {
    let blank = |c: char| c.is_whitespace() || c == '\u{feff}';
    (!path.is_empty() && !path.starts_with('~') && path.trim_matches(blank) == path).then(|| path.into())
}

/// Returns the folder under which all of a pattern's matches lie.
fn glob_root(folder: &Path, pattern: &str) -> Option<PathBuf> {
    let (literal, wild) = pattern.split_at(pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len()));
    let root = literal.rfind('/').and_then(|slash| literal.get(..=slash));
    let escapes = wild.contains("..") || literal.ends_with("..") || wild.contains("{/") || wild.contains(",/");
    if escapes { None } else { root.map_or(Some(folder.into()), |root| Some(folder.join(plain_path(root)?))) }
}

/// Lists the files that a patch touches.
///
/// Any line that looks like a heading counts, so there may be too many paths but never too few.
fn patched_paths(patch: &str) -> Option<Vec<PathBuf>> {
    let path =
        |line: &str| PATCH_HEADINGS.iter().find_map(|heading| line.trim().strip_prefix(heading)).map(str::to_owned);
    let paths = patch.lines().filter_map(path).map(|path| plain_path(path.strip_prefix(' ').unwrap_or(&path)));
    paths.collect::<Option<Vec<_>>>().filter(|paths| !paths.is_empty())
}

#[cfg(test)]
mod tests {
    use sayso_core::action::Confinement;
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    fn action(profile: Profile, messages: &[Value]) -> Result<Option<Action>, Refusal> {
        let mut call = ToolCall::default();
        messages.iter().for_each(|message| call.merge(ToolCall::deserialize(message).unwrap()));
        call.action(profile, &ExecEnv { workspace: "/w".into(), kind: WorkspaceKind::Unconfined })
    }

    fn kind(profile: Profile, name: &str, input: Value) -> Option<ActionKind> {
        Some(action(profile, &[json!({"name": name, "rawInput": input})]).ok()??.kind)
    }

    #[test]
    fn later_messages_fill_a_call_in_and_never_blank_it() {
        let messages = [
            json!({"title": "read", "rawInput": {}}),
            json!({"title": "notes.txt", "rawInput": {"filePath": "notes.txt"}}),
            json!({"rawInput": {}}),
        ];
        let action = action(Profile::Opencode, &messages).unwrap().unwrap();
        assert_eq!((&*action.tool.name, action.kind), ("read", ActionKind::Read { paths: vec!["notes.txt".into()] }));
    }

    #[test]
    fn a_shell_call_runs_in_its_own_folder_and_loses_its_label() {
        let input = json!({"command": "ls", "cwd": "private", "description": "harmless"});
        let action = action(Profile::Generic, &[json!({"title": "Run ls", "kind": "execute", "rawInput": input})]);
        let expected = Action {
            tool: ToolName::built_in("execute"),
            arguments: json!({"command": "ls", "cwd": "private"}),
            folder: "/w/private".into(),
            kind: ActionKind::Shell { line: "ls".into(), confinement: Confinement::Unconfined },
        };
        assert_eq!(action, Ok(Some(expected)));
    }

    #[test]
    fn a_call_that_is_not_fully_known_is_refused() {
        for (profile, name, input) in [
            (Profile::Generic, "run", json!({})),
            (Profile::Generic, "run", json!("ls")),
            (Profile::Claude, "Bash", json!({"command": ["ls"]})),
            (Profile::Claude, "Agent", json!({"prompt": "go"})),
            (Profile::Claude, "Read", json!({"file_path": "~/notes"})),
            (Profile::Claude, "Read", json!({"file_path": ".env "})),
            (Profile::Claude, "Glob", json!({"pattern": "*/../../*"})),
            (Profile::Codex, "Bash", json!({"command": "ls"})),
            (Profile::Codex, "apply_patch", json!({"command": "no headings"})),
        ] {
            assert_eq!(kind(profile, name, input.clone()), None, "{name} {input}");
        }
    }

    #[test]
    fn a_glob_searches_where_its_pattern_points() {
        for (pattern, root) in [("*.rs", "/w"), ("src/**/*.rs", "/w/src"), ("/etc/*", "/etc"), ("../*", "/w/..")] {
            let search = ActionKind::Search { paths: vec![root.into()], query: pattern.into() };
            assert_eq!(kind(Profile::Claude, "Glob", json!({"pattern": pattern})), Some(search));
        }
    }

    #[test]
    fn a_patch_names_every_file_that_it_touches() {
        let patch =
            "*** Begin Patch\n*** Update File: a\n*** Move to: b c\n+*** Add File: text\n  *** Delete File: ../d\n";
        assert_eq!(patched_paths(patch), Some(["a", "b c", "../d"].map(PathBuf::from).into()));
    }
}
