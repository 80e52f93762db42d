//! Where a turn's commands run.

mod instructions;
mod tools;

use std::path::PathBuf;

use sayso_core::action::Confinement;
use sayso_core::id::RequestId;
use sayso_sandbox::Sandbox;
pub(crate) use tools::{WorkspaceTool, quote};

/// The sandbox of one turn, with what an agent needs to know of it.
#[derive(Clone, Debug)]
pub struct Workspace {
    pub sandbox: Sandbox,
    pub kind: WorkspaceKind,
    /// The path inside of each of the turn's files, in their order.
    pub attachments: Vec<PathBuf>,
    /// The path inside of each file of the history, with the request that brought it.
    pub earlier_attachments: Vec<(RequestId, PathBuf)>,
}

/// Whose files an agent works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkspaceKind {
    /// The conversation's own checkout or empty folder, in which work is free.
    Private,
    /// The operator's folder, in which each call is gated.
    Folder,
    /// The operator's folder, with the sandbox off.
    Unconfined,
}

impl WorkspaceKind {
    /// Returns how a command here is described to the gate.
    pub fn confinement(self) -> Confinement {
        if self == Self::Unconfined { Confinement::Unconfined } else { Confinement::Sandboxed }
    }
}
