//! The contract between the gateway and its projects: an agent each, and the place in which it works.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use crate::adapter::Fault;
use crate::address::AddressPolicy;
use crate::agent::{Agent, AgentError, Answer, Gate, Refusal, ToolCatalog, Turn};
use crate::forge::repository::{PublishedBranches, Push, Repository};
use crate::host::HostName;
use crate::id::{DiskId, ProjectName, SandboxId};
use crate::origin::Account;
use crate::proposal::BranchName;
use crate::proxy::HostGate;
use crate::role::Rights;
use crate::usage::ModelGate;

/// Where a conversation's attachments are, inside its sandbox.
pub const ATTACHMENTS: &str = "/attachments";

/// All projects of a gateway. A reload changes what it returns, and keeps the projects that did not change.
#[async_trait]
pub trait ProjectRegistry: Send + Sync {
    /// Returns a project, unless it has left the configuration.
    fn get(&self, name: &ProjectName) -> Option<Arc<dyn ProjectRuntime>>;

    fn all(&self) -> Vec<(ProjectName, Arc<dyn ProjectRuntime>)>;

    /// Lists the tools of one project, or with no name those of all. It starts each tool server.
    async fn tool_catalog(&self, only: Option<&ProjectName>) -> ToolCatalog {
        let mut all = ToolCatalog::default();
        for (_, project) in
            self.all().into_iter().filter(|(name, _)| only.is_none_or(|only| only == name)).collect::<Vec<_>>()
        {
            let ToolCatalog { tools, unreachable_servers, has_unlisted_built_ins } = project.agent().tool_names().await;
            let new: Vec<_> = tools.into_iter().filter(|tool| !all.tools.contains(tool)).collect();
            all.tools.extend(new);
            all.unreachable_servers.extend(unreachable_servers);
            all.has_unlisted_built_ins |= has_unlisted_built_ins;
        }
        all
    }

    /// Switches to the projects of the configuration that was last read, now that the gateway has accepted it.
    fn apply_reload(&self);

    /// Waits for the next thing that the owners should hear of.
    async fn next_event(&self) -> (ProjectName, ProjectEvent);

    /// Says who decides which hosts `setup` may read. Until then it may read any public one.
    fn set_setup_gate(&self, gate: Arc<dyn SetupGate>);

    /// Returns the name of this gateway's disk, if it has ever held a sandbox.
    async fn disk(&self) -> Option<DiskId>;

    /// Lists the conversations that have files on this gateway's disk.
    async fn on_disk(&self) -> Vec<SandboxId>;

    /// Ends a conversation's processes, and deletes its checkout, home and attachments from this gateway's disk.
    async fn remove(&self, id: &SandboxId) -> Result<(), WorkspaceError>;

    /// Fetches the repositories, prepares spares, stops idle sandboxes and deletes what is no longer needed.
    /// `retention` is how long attachments are kept. It returns at once, and the work goes on in the background.
    fn maintain(&self, retention: Duration);
}

/// Holds `setup` to the prohibitions of hosts.
#[async_trait]
pub trait SetupGate: Send + Sync {
    async fn permit(&self, project: &ProjectName, host: &HostName) -> Result<(), Refusal>;
}

/// Something that happened to a project outside any turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProjectEvent {
    /// No sandbox starts, or the repository can't be fetched.
    Broken(Fault),
    /// The output comes from the sandbox, so it is untrusted.
    SetupFailed { output: String },
    /// `setup` read these hosts. Some may be among the project's `hosts` already.
    SetupRead { hosts: Vec<HostName> },
}

/// An agent, with the place in which it works.
#[async_trait]
pub trait ProjectRuntime: Send + Sync {
    /// Returns the agent. Ask it directly only if the project has [no workspace](WorkspaceKind::None).
    fn agent(&self) -> &dyn Agent;

    fn kind(&self) -> WorkspaceKind;

    fn layout(&self) -> &WorkspaceLayout;

    fn repository(&self) -> Option<Arc<dyn Repository>>;

    /// Gets a conversation's workspace ready for one turn, and opens its ways out.
    /// It waits while another conversation has the folder, or while `setup` runs for the first time.
    async fn open(&self, request: OpenRequest) -> Result<Arc<dyn Workspace>, WorkspaceError>;

    /// Lists a checkout's changes so far, committed or not, even during a turn. It is empty if there are none.
    async fn diff(&self, id: &SandboxId, saved: Option<&[u8]>, format: DiffFormat) -> Result<Vec<u8>, WorkspaceError>;
}

/// Where a project's agent works, which decides how its calls are gated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkspaceKind {
    /// The agent has no shell and no file tools of its own, so it needs no sandbox.
    None,
    /// Each conversation has a sealed checkout, in which work is free.
    Checkout,
    /// A sandbox on the operator's own folder, for one conversation at a time.
    Folder,
    /// The operator's own folder, with `sandbox = "off"`.
    Unconfined,
}

/// What the action gate needs to know of this machine's files. All paths are absolute.
#[derive(Clone, Debug)]
pub struct WorkspaceLayout {
    pub workspace: PathBuf,
    pub home: PathBuf,
    /// Sayso's own files and folders.
    pub own: Vec<PathBuf>,
    /// The folder of the configuration. All that it holds is Sayso's own too, backups included, but for the workspace
    /// and `served`.
    pub folder: PathBuf,
    /// The paths that tool servers are started with. A folder among them is one that the operator means them to use.
    pub served: Vec<PathBuf>,
    pub addresses: AddressPolicy,
}

/// What one turn brings to its workspace.
pub struct OpenRequest {
    pub id: SandboxId,
    /// The speaker. The conversation's processes end when this or the rights change.
    pub account: Account,
    /// The speaker's display name, which is git's author.
    pub name: String,
    pub rights: Rights,
    /// Whether others have worked in this conversation. They could have planted a hook that runs in this turn.
    pub has_other_speakers: bool,
    /// What the conversation's last turn saved.
    pub saved: Option<Vec<u8>>,
    pub start: BranchStart,
    pub published: PublishedBranches,
    /// In a folder: the files that git or agents obey, and that an approved card named.
    pub writable: Vec<PathBuf>,
    pub hosts: Arc<dyn HostGate>,
    pub model: Arc<dyn ModelGate>,
}

/// Where a checkout's next turn starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchStart {
    /// Where the last turn ended, or at the newest commit if the checkout has no work of its own.
    Continue,
    /// On a new branch from the newest commit, as the conversation's pull request has ended.
    Afresh,
}

/// One turn's workspace. The ways out stay open until it is finished or dropped.
#[async_trait]
pub trait Workspace: Send + Sync {
    /// Says what happened to the checkout since the conversation's last turn.
    fn changes(&self) -> &[CheckoutChange];

    /// Puts the turn's files under `/attachments`, and runs the agent. Dropping the future stops it.
    async fn answer(&self, turn: Turn, gate: Arc<dyn Gate>) -> Result<Answer, AgentError>;

    /// Waits until the checkout is at the newest commit. Await it before each call.
    ///
    /// A new conversation does not wait for the fetch before it asks the model, so that the two overlap.
    async fn ready(&self);

    /// Reads a file as the agent's own commands would see it, so no link leads outside.
    async fn read_file(&self, path: &str, limit: usize) -> Result<Vec<u8>, WorkspaceError>;

    /// Lists the commits of `revision` that `remote` is not known to have, as `<id> <subject>`, newest first.
    /// Git runs inside the sandbox, in `folder`.
    async fn unpushed_commits(&self, folder: &str, remote: &str, revision: &str)
    -> Result<Vec<String>, WorkspaceError>;

    /// Lists the branches that this turn has pushed so far, with the one last pushed at the end.
    async fn pushed(&self) -> Result<Vec<BranchName>, WorkspaceError>;

    /// Waits until another conversation needs this one's folder or agent.
    async fn wanted(&self);

    /// Closes the ways out and saves the work. Call it once, however the turn ended.
    async fn finish(&self) -> Finished;
}

/// Something that the agent, and perhaps the requester, should know before a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckoutChange {
    /// It moved to the newest commit.
    Moved,
    /// It is on a new branch. The old one stays, and uncommitted changes are in git's stash.
    NewBranch,
    /// It was rebuilt from the saved work, so ignored files and the agent's transcript are gone.
    Rebuilt,
    /// The repository could not be fetched in time, so the newest commit may be missing.
    Stale,
    /// The variables of `env` are left out, because others have worked in it.
    SecretsWithheld,
}

/// What a turn left behind. One part failing does not lose the others.
#[derive(Debug, Default)]
pub struct Finished {
    pub work: SavedWork,
    /// Discard these if the turn was stopped or failed.
    pub pushes: Vec<Push>,
    /// Files that git or an agent would obey, which a guarded turn made in a folder. Each now ends in `.set-aside`.
    pub set_aside: Vec<PathBuf>,
    /// Whether a fetch failed after the turn had begun, so that the agent could not be told.
    pub missed_fetch: bool,
    pub errors: Vec<WorkspaceError>,
}

/// What became of a checkout's work.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum SavedWork {
    /// There is no checkout, or saving it failed.
    #[default]
    Nothing,
    /// Bytes for the store, to be given back with the next turn.
    Bytes(Vec<u8>),
    /// The work is too large for the store, and stays on this gateway's disk.
    OnDiskOnly(DiskId),
}

/// The form in which changes are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffFormat {
    /// For reading: binary files are only named.
    Text,
    /// For `git apply`: binary files are included. It is empty if all has been published.
    Patch,
}

/// A workspace failed. The summary is for anyone, and the detail for owners.
pub type WorkspaceError = AgentError;
