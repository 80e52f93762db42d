//! Answers every question about the file system before the gate decides, so that deciding never touches a disk.

use std::path::PathBuf;

use url::Url;

use super::footprint::Footprint;
use super::git;
use crate::action::{Action, ActionKind};
use crate::floor::{Floor, FsView, is_own_program};
use crate::shell::read_only::Depth;

/// What one call would touch. Gathering it may walk a disk, so do that off the runtime's thread and outside a transaction.
pub struct CallFacts(pub(super) Option<Facts>);

/// The facts of a call that is small enough to check.
pub(super) struct Facts {
    pub footprint: Footprint,
    pub floor: Option<Floor>,
    /// The files that git or an agent obeys, and that the call may change.
    pub protected_files: Vec<PathBuf>,
    pub may_reach_floor: bool,
    pub touches_private: bool,
    pub stays_inside: bool,
    pub changes_nothing: bool,
}

impl CallFacts {
    /// Works out what a call would touch, following links as they are now.
    pub fn gather(action: &Action, fs: &FsView<'_>) -> Self {
        Self(Footprint::of(action, fs).ok().map(|footprint| Facts::gather(action, footprint, fs)))
    }

    /// Returns the files that git or an agent obeys, and that the call may change.
    pub fn protected_files(&self) -> &[PathBuf] {
        self.0.as_ref().map_or(&[], |facts| &facts.protected_files)
    }

    /// Returns whether making the call a second time could do no harm.
    pub fn is_repeatable(&self) -> bool {
        self.0.as_ref().is_some_and(|facts| facts.changes_nothing)
    }
}

impl Facts {
    fn gather(action: &Action, footprint: Footprint, fs: &FsView<'_>) -> Self {
        let Footprint { touches, script, only_reads, .. } = &footprint;
        let floor = floor(action, &footprint, fs);
        let protected = touches.iter().filter(|touch| touch.is_protected(fs.workspace));
        let by_git = || script.commands.iter().any(git::changes_configuration).then(|| ".git/config".into());
        let private = fs.workspace.join("private");
        let private = [(fs.resolve)(&private), private];
        Self {
            protected_files: protected.map(|touch| touch.resolved.clone()).chain(by_git()).collect(),
            may_reach_floor: floor.is_none()
                && !matches!(action.kind, ActionKind::Edit { .. })
                && touches.iter().any(|touch| touch.may_reach_floor(fs)),
            touches_private: touches.iter().any(|touch| private.iter().any(|place| touch.meets(place, Depth::Names))),
            stays_inside: touches.iter().all(|touch| touch.is_inside(fs.workspace)),
            changes_nothing: *only_reads || action.is_free_tool() || matches!(action.kind, ActionKind::Fetch { .. }),
            floor,
            footprint,
        }
    }
}

fn floor(action: &Action, footprint: &Footprint, fs: &FsView<'_>) -> Option<Floor> {
    if let ActionKind::Fetch { url } = &action.kind {
        let Ok(url) = Url::parse(url) else { return Some(Floor::NoAddress) };
        return fs.addresses.check_url(&url).err().map(Floor::Address);
    }
    if footprint.script.commands.iter().any(|command| is_own_program(command.program())) {
        return Some(Floor::CommandLine);
    }
    footprint.touches.iter().find_map(|touch| touch.floor(fs))
}
