//! Where Sayso's own files are, and what the action gate is told of them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sayso_agent::ServerAddress;
use sayso_core::workspace::{WorkspaceKind, WorkspaceLayout};

use super::{AgentChoice, Agents, Config, LOGINS_FOLDER, dotenv_beside};

/// The folder of checkouts, homes and attachments.
pub(crate) const SANDBOXES_FOLDER: &str = "sandboxes";
pub(crate) const MIRRORS_FOLDER: &str = "mirrors";
/// Where the first version kept coding agents' transcripts. They stay hidden until the operator deletes them.
const OLD_HOMES_FOLDER: &str = "agent-homes";

impl Config {
    /// Names the `sayso` program, for a gateway that runs within another. Each sandbox's first process is that program.
    pub fn with_program(self, program: PathBuf) -> Self {
        Self { program: Some(program), ..self }
    }

    pub(crate) fn program(&self) -> Result<PathBuf> {
        self.program.clone().map_or_else(std::env::current_exe, Ok).context("could not tell where the sayso program is")
    }

    pub(crate) fn own_files(&self) -> Vec<PathBuf> {
        let beside = |path: &Path| {
            ["", "-wal", "-shm", "-journal", "-lock"].map(|suffix| PathBuf::from(format!("{}{suffix}", path.display())))
        };
        let folders =
            [LOGINS_FOLDER, SANDBOXES_FOLDER, MIRRORS_FOLDER, OLD_HOMES_FOLDER].map(|name| self.folder().join(name));
        let store = self.store.file().into_iter().flat_map(beside);
        [self.path.clone(), dotenv_beside(&self.path)].into_iter().chain(folders).chain(store).collect()
    }

    /// Lists all that Sayso may write: its own files, and the folders that it makes for agents to work in.
    pub(crate) fn written_files(&self) -> Vec<PathBuf> {
        let workspaces = self.projects.iter().filter(|project| matches!(project.agents.agent, AgentChoice::Acp { .. }));
        self.own_files().into_iter().chain(workspaces.map(|project| project.agents.workspace.clone())).collect()
    }

    pub(crate) fn layout(&self, agents: &Agents, kind: WorkspaceKind) -> Result<WorkspaceLayout> {
        let arguments = agents.servers.iter().flat_map(|server| match &server.address {
            ServerAddress::Command(program) => program.argv.as_slice(),
            ServerAddress::Url(_) => &[],
        });
        Ok(WorkspaceLayout {
            workspace: match kind {
                WorkspaceKind::Checkout => sayso_sandbox::WORKSPACE.into(),
                _ => agents.workspace.clone(),
            },
            home: match (kind, self.inherited.text("HOME")) {
                (WorkspaceKind::None, home) => home.map_or_else(|| self.folder().to_owned(), PathBuf::from),
                _ => sayso_sandbox::HOME.into(),
            },
            own: self.own_files().into_iter().chain([self.program()?]).collect(),
            folder: self.folder().to_owned(),
            served: arguments.map(|argument| self.folder().join(argument)).collect(),
            addresses: agents.addresses.clone(),
        })
    }
}
