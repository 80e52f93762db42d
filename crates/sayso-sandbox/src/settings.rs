//! What the gateway says about the machine, each project and each turn.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt, io};

use async_trait::async_trait;
use sayso_core::secret::Secret;

use crate::launcher::SUBCOMMAND;
use crate::limits::Limits;
use crate::listeners::Listeners;
use crate::output::Output;

/// What all sandboxes of one gateway have in common.
#[derive(Clone, Debug)]
pub struct Host {
    /// The folder that holds checkouts, homes and attachments. It is made when first needed.
    pub state: PathBuf,
    pub launcher: Launcher,
    /// The certificate of the HTTP proxy's authority, which is the only one that clients inside trust.
    pub ca_pem: String,
    /// Sayso's own files and folders, which are masked wherever a mount would show them.
    pub hidden: Vec<PathBuf>,
    /// The `PATH` on which bubblewrap, git and the toolchains are found.
    pub path: OsString,
}

/// A command line that reaches [`launcher::main`](crate::launcher::main).
#[derive(Clone, Debug)]
pub struct Launcher {
    pub program: PathBuf,
    pub arguments: Vec<String>,
}

impl Launcher {
    /// Returns this executable with [`SUBCOMMAND`].
    pub fn current() -> io::Result<Self> {
        Ok(Self { program: env::current_exe()?, arguments: vec![SUBCOMMAND.into()] })
    }
}

/// One project's configuration.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub name: String,
    pub workspace: Workspace,
    pub isolation: Isolation,
    /// More files and folders to show, read-only, at their own paths.
    pub read_only: Vec<PathBuf>,
    /// Plain variables, which override the built-in ones.
    pub vars: Vec<(String, String)>,
    /// The coding agent's command line, if there is one. Its installation is shown, read-only.
    pub program: Vec<String>,
    pub limits: Limits,
}

/// Where a project's work is done.
#[derive(Clone, Debug, Default)]
pub enum Workspace {
    /// Each conversation has a folder of its own at `/workspace`, which starts empty.
    #[default]
    Empty,
    /// The operator's own folder, at its own path, for one conversation at a time.
    Folder(PathBuf),
    /// Each conversation has a checkout of its own at `/workspace`.
    Repository(Repository),
}

/// Whether programs are confined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Isolation {
    #[default]
    On,
    /// Programs see the whole machine and its network, and have no caps. They can still all be ended.
    Off,
}

/// The source of a project's checkouts.
#[derive(Clone, Debug, Default)]
pub struct Repository {
    /// A bare mirror. Checkouts borrow its objects, so it must never be pruned.
    pub mirror: PathBuf,
    pub branch: String,
    pub setup: Option<Setup>,
    /// The submodules to check out, each by its name and with its own bare mirror.
    pub submodules: Vec<(String, PathBuf)>,
}

/// The command that prepares a checkout, such as `npm ci`.
#[derive(Clone, Debug)]
pub struct Setup {
    pub command: String,
    pub timeout: Duration,
    pub observer: Arc<dyn SetupObserver>,
}

/// The gateway's part in a run of `setup`, which may happen in the background.
#[async_trait]
pub trait SetupObserver: fmt::Debug + Send + Sync {
    /// Serves the ways out while `setup` runs. The future is dropped when the command ends.
    async fn serve(&self, listeners: Listeners);
    /// Receives the command's output, whether or not it succeeded.
    async fn finished(&self, output: &Output);
}

/// The person for whom a turn runs. Any change in these ends the conversation's processes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Speaker {
    /// Tells two people of the same name apart.
    pub account: String,
    /// Git's author and committer.
    pub name: String,
    pub email: String,
    /// The project's `env`, if this person may see secrets.
    pub env: Vec<(String, Secret)>,
    pub folder: FolderRights,
}

/// What a turn may do in a [`Workspace::Folder`]. The default is the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FolderRights {
    pub see_private: bool,
    /// Shows files that only look secret, such as `.env.production`. Credential stores stay masked.
    pub see_secrets: bool,
    /// Leaves what git and agents obey writable, as befits a turn that is not guarded.
    pub write_protected: bool,
}
