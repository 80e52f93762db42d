//! Answers every question about the file system before the gate decides, so that deciding never touches a disk.

use std::path::PathBuf;

use url::Url;

use super::details::{self, Detail};
use super::footprint::Footprint;
use super::git;
use crate::action::{Action, ActionKind, Confinement};
use crate::floor::{Floor, FsView, PathAccess, is_own_program};
use crate::shell::Script;
use crate::shell::read_only::Depth;
use crate::workspace::ATTACHMENTS;

/// What one call would touch. Gathering it may walk a disk, so do that off the runtime's thread and outside a transaction.
pub struct CallFacts(pub(super) Option<Facts>);

/// The facts of a call that is small enough to check.
pub(super) struct Facts {
    pub footprint: Footprint,
    pub floor: Option<Floor>,
    /// The files that git or an agent obeys, and that the call may change.
    pub protected_files: Vec<PathBuf>,
    pub may_reach_floor: bool,
    pub details: Vec<Detail>,
    pub touches_private: bool,
    pub may_reach_private: bool,
    pub stays_inside: bool,
    pub changes_nothing: bool,
    /// The call stays in a sealed checkout, so its paths were not looked at.
    pub in_checkout: bool,
}

impl CallFacts {
    /// Works out what a call would touch, following links as they are now.
    pub fn gather(action: &Action, fs: &FsView<'_>) -> Self {
        Self(Footprint::of(action, fs).ok().map(|footprint| Facts::gather(action, footprint, fs, false)))
    }

    /// Returns the files that git or an agent obeys, and that the call may change.
    pub fn protected_files(&self) -> &[PathBuf] {
        self.0.as_ref().map_or(&[], |facts| &facts.protected_files)
    }

    /// Works out what a call would touch in a sandbox on a folder, where what the speaker may not see is masked.
    /// A search may then pass over anything. A tool server runs outside the sandbox, so masks don't count for its calls.
    pub fn behind_masks(action: &Action, fs: &FsView<'_>) -> Self {
        let is_masked = matches!(
            action.kind,
            ActionKind::Read { .. }
                | ActionKind::Search { .. }
                | ActionKind::Edit { .. }
                | ActionKind::Shell { confinement: Confinement::Sandboxed, .. }
        );
        Self(Footprint::of(action, fs).ok().map(|footprint| Facts::gather(action, footprint, fs, is_masked)))
    }

    /// Adds something for the call's card to say. It has no bearing on the decision.
    pub fn add_detail(&mut self, detail: Detail) {
        if let Some(facts) = &mut self.0 {
            facts.details.push(detail);
        }
    }

    /// Returns whether the call only reads.
    pub fn changes_nothing(&self) -> bool {
        self.0.as_ref().is_some_and(|facts| facts.changes_nothing)
    }

    /// Returns the facts of a call in a sealed checkout, or `None` if it is made outside the sandbox, as a tool server's is.
    /// The sandbox keeps such a call in, so no path is looked at and no disk is touched.
    pub fn in_checkout(action: &Action) -> Option<Self> {
        let (script, changes_nothing) = match &action.kind {
            ActionKind::Read { .. } | ActionKind::Search { .. } => (Script::default(), true),
            ActionKind::Edit { .. } | ActionKind::Other => (Script::default(), false),
            ActionKind::Shell { line, .. } => {
                let Ok(mut script) = Script::parse(line) else { return Some(Self(None)) };
                let only_reads = script.is_plain()
                    && script.commands.iter().all(|command| command.outputs.is_empty() && command.is_read_only());
                // A line that can't be read plainly raises no card here, so prohibitions look at every command in it.
                script.commands.iter_mut().for_each(|command| command.inner = false);
                (script, only_reads)
            }
            _ => return None,
        };
        Some(Self(Some(Facts {
            stays_inside: true,
            in_checkout: true,
            ..Facts::touching_nothing(script, changes_nothing)
        })))
    }

    /// Returns the facts of a call that needs a grant and has nothing else about it, for replaying one without its arguments.
    pub(crate) fn unremarkable() -> Self {
        Self(Some(Facts::touching_nothing(Script::default(), false)))
    }

    /// Returns whether the call stays in a sealed checkout.
    pub fn is_in_checkout(&self) -> bool {
        self.0.as_ref().is_some_and(|facts| facts.in_checkout)
    }
}

impl Facts {
    fn touching_nothing(script: Script, changes_nothing: bool) -> Self {
        Self {
            footprint: Footprint { touches: Vec::new(), script, texts: Vec::new(), only_reads: changes_nothing },
            floor: None,
            protected_files: Vec::new(),
            may_reach_floor: false,
            details: Vec::new(),
            touches_private: false,
            may_reach_private: false,
            stays_inside: false,
            changes_nothing,
            in_checkout: false,
        }
    }

    fn gather(action: &Action, footprint: Footprint, fs: &FsView<'_>, is_masked: bool) -> Self {
        let Footprint { touches, script, only_reads, .. } = &footprint;
        let floor = floor(action, &footprint, fs, is_masked);
        let protected = touches.iter().filter(|touch| touch.is_protected(fs.workspace));
        let by_git = || script.commands.iter().any(git::changes_configuration).then(|| ".git/config".into());
        let private = fs.workspace.join("private");
        let private = [(fs.resolve)(&private), private];
        let is_exposed = fs.has_private_folder && !is_masked;
        Self {
            protected_files: protected.map(|touch| touch.resolved.clone()).chain(by_git()).collect(),
            may_reach_floor: !is_masked
                && floor.is_none()
                && !matches!(action.kind, ActionKind::Edit { .. })
                && touches.iter().any(|touch| touch.may_reach_floor(fs)),
            touches_private: touches.iter().any(|touch| {
                private.iter().any(|place| {
                    if is_exposed { touch.meets(place, Depth::Names) } else { touch.resolved.starts_with(place) }
                })
            }),
            may_reach_private: is_exposed && !script.is_plain(),
            stays_inside: touches
                .iter()
                .all(|touch| touch.is_inside(fs.workspace) || (is_masked && touch.resolved.starts_with(ATTACHMENTS))),
            changes_nothing: *only_reads || action.is_free_tool() || matches!(action.kind, ActionKind::Fetch { .. }),
            in_checkout: false,
            details: details::of(action, &footprint, fs),
            floor,
            footprint,
        }
    }
}

fn floor(action: &Action, footprint: &Footprint, fs: &FsView<'_>, is_masked: bool) -> Option<Floor> {
    if let ActionKind::Fetch { url } = &action.kind {
        let Ok(url) = Url::parse(url) else { return Some(Floor::NoAddress) };
        return fs.addresses.check_url(&url).err().map(Floor::Address);
    }
    if footprint.script.commands.iter().any(|command| is_own_program(command.program())) {
        return Some(Floor::CommandLine);
    }
    // Masks hide the workspace's real credential stores. What is left of such a name is a file that git tracks.
    let is_left_to_masks = |floor: &Floor| is_masked && matches!(floor, Floor::CredentialStore(_));
    let floor = |touch: &PathAccess| {
        touch.floor(fs).filter(|floor| !(is_left_to_masks(floor) && touch.is_inside(fs.workspace)))
    };
    footprint.touches.iter().find_map(floor)
}
