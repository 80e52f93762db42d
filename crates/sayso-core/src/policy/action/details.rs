//! What a call would do that its words don't show, for its card.

use std::path::{Path, PathBuf};

use super::footprint::Footprint;
use super::git::{self, GitPush};
use crate::action::{Action, ActionKind};
use crate::floor::FsView;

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
