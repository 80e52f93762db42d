//! What a call would do that its words don't show, for its card.

use std::path::{Path, PathBuf};

use super::footprint::Footprint;
use super::git::{self, GitPush, RefUpdate};
use crate::action::{Action, ActionKind, Confinement};
use crate::floor::FsView;
use crate::shell::{Command, Script, listed};

/// The most details on one card.
const MAX_DETAILS: usize = 10;

/// One thing that an approver could not tell from the call itself. Paths in the workspace are relative to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Detail {
    /// A path leads through a link.
    Link {
        written: PathBuf,
        target: PathBuf,
    },
    /// All of an existing file would be replaced.
    Replaces(PathBuf),
    Push(GitPush),
    /// The commits that a push would send, as `<id> <subject>`, newest first. They come from inside the sandbox.
    Commits(Vec<String>),
}

/// The revision that a shell line pushes, and the remote that it goes to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PushedRevision {
    pub remote: String,
    pub revision: String,
}

impl PushedRevision {
    /// Returns what a sandboxed shell line pushes. It is `None` if the line pushes several refs, or may change the
    /// folder or the branch first, since a list of commits made beforehand would then mislead.
    pub fn of(action: &Action) -> Option<Self> {
        let ActionKind::Shell { line, confinement: Confinement::Sandboxed } = &action.kind else { return None };
        let script = Script::parse(line).ok().filter(Script::is_plain)?;
        let keeps_its_place = |command: &Command| {
            command.is("git")
                && command.assignments.is_empty()
                && command.words.get(1).is_some_and(|verb| listed("add commit status push", &verb.text))
        };
        let pushes: Vec<_> = script.outer().flat_map(git::pushes).collect();
        let [GitPush { remote, update, .. }] = pushes.as_slice() else { return None };
        let revision = match update {
            RefUpdate::Set { source, .. } => source.clone(),
            RefUpdate::Current => "HEAD".to_owned(),
            RefUpdate::Delete(_) | RefUpdate::Many => return None,
        };
        let is_name = |name: &str| !name.starts_with('-') && !name.contains(['*', '?', '[']);
        (script.outer().all(keeps_its_place) && is_name(remote) && is_name(&revision))
            .then(|| Self { remote: remote.clone(), revision })
    }
}

pub(super) fn of(action: &Action, footprint: &Footprint, fs: &FsView<'_>) -> Vec<Detail> {
    let short = |path: &Path| path.strip_prefix(fs.workspace).unwrap_or(path).to_owned();
    // Agents give a whole file's text as `content`, and an edit's under other names.
    let is_write = matches!(action.kind, ActionKind::Edit { .. }) && action.arguments.get("content").is_some();
    let mut details: Vec<_> = footprint.script.commands.iter().flat_map(git::pushes).map(Detail::Push).collect();
    for touch in &footprint.touches {
        let has_link = touch.written.ancestors().any(|part| {
            let direct = part.parent().zip(part.file_name()).map(|(parent, name)| (fs.resolve)(parent).join(name));
            direct.is_some_and(|direct| direct.starts_with(fs.workspace) && (fs.resolve)(part) != direct)
        });
        details
            .extend(has_link.then(|| Detail::Link { written: short(&touch.written), target: short(&touch.resolved) }));
        details.extend((is_write && (fs.exists)(&touch.resolved)).then(|| Detail::Replaces(short(&touch.resolved))));
        if details.len() >= MAX_DETAILS {
            break;
        }
    }
    details.dedup();
    details.truncate(MAX_DETAILS);
    details
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::action::ToolName;

    #[test]
    fn commits_are_looked_up_only_where_the_line_says_which() {
        for (line, expected) in [
            ("git push", Some("origin HEAD")),
            ("git commit -am Fix && git push backup +fix:main", Some("backup fix")),
            ("git checkout other && git push", None),
            ("cd other && git push", None),
            ("git -C other push", None),
            ("git push origin a b", None),
            ("git push origin :old", None),
        ] {
            let kind = ActionKind::Shell { line: line.into(), confinement: Confinement::Sandboxed };
            let action = Action { tool: ToolName::built_in("shell"), arguments: ().into(), folder: "/w".into(), kind };
            let pushed = PushedRevision::of(&action).map(|it| format!("{} {}", it.remote, it.revision));
            assert_eq!(pushed.as_deref(), expected, "{line}");
        }
    }
}
