//! One turn's workspace: a lease on the conversation's sandbox, with its ways out opened.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use sayso_agent::SpareAgent;
use sayso_core::agent::{AgentError, Answer, File, Gate, Turn};
use sayso_core::id::{ConversationId, ProjectName};
use sayso_core::permission::Permission;
use sayso_core::proposal::BranchName;
use sayso_core::secret::{Secret, Secrets};
use sayso_core::workspace::{
    BranchStart, CheckoutChange, Finished, OpenRequest, SavedWork, Workspace, WorkspaceError, WorkspaceKind,
};
use sayso_forge::{Head, OpenOrigin, Origin, QuarantineSettings};
use sayso_sandbox::proxy::{HostRules, HttpProxy, ModelProxy, OpenProxy};
use sayso_sandbox::{Error, FolderRights, Lease, Listeners, Opened, Project, Sandbox, Saved, Speaker};
use tokio::net::TcpListener;
use tokio::sync::{Mutex, OnceCell};
use tokio::task::JoinHandle;
use tracing::warn;

use super::agent::AnyAgent;
use super::checkouts::{self, Checkouts, Freshness};
use super::machine::{Machine, failure};

/// The sandbox starts first. No model answers sooner than this, so no call is delayed.
const LATE_FETCH_DELAY: Duration = Duration::from_millis(100);

/// What all turns of a project use.
pub(super) struct ProjectParts {
    pub(super) name: ProjectName,
    pub(super) kind: WorkspaceKind,
    pub(super) agent: AnyAgent,
    pub(super) machine: Arc<Machine>,
    pub(super) checkouts: Option<Checkouts>,
    pub(super) rules: HostRules,
    /// The variables for speakers who may see secrets.
    pub(super) env: Vec<(String, Secret)>,
    /// Sayso's own secrets, which no push may hold unnoticed.
    pub(super) secrets: Secrets,
}

impl ProjectParts {
    pub(super) fn agent_workspace(&self, sandbox: Sandbox) -> sayso_agent::Workspace {
        let kind = match self.kind {
            WorkspaceKind::Checkout => sayso_agent::WorkspaceKind::Private,
            WorkspaceKind::Folder => sayso_agent::WorkspaceKind::Folder,
            WorkspaceKind::Unconfined | WorkspaceKind::None => sayso_agent::WorkspaceKind::Unconfined,
        };
        sayso_agent::Workspace { sandbox, kind, attachments: Vec::new(), earlier_attachments: Vec::new() }
    }
}

/// How the fetch before a turn stands.
pub(super) enum Fetch {
    Done(Freshness),
    /// It overlaps the first call to the model.
    Running(JoinHandle<Option<Head>>),
}

/// Returns the commit to start from, if the project has a repository.
pub(super) async fn fetch(
    parts: &ProjectParts,
    request: &OpenRequest,
) -> Result<(Option<Head>, Fetch), WorkspaceError> {
    let Some(checkouts) = &parts.checkouts else { return Ok((None, Fetch::Done(Freshness::Fresh))) };
    // Only the built-in agent is sure to ask the gate before it touches the checkout.
    if request.saved.is_none()
        && matches!(parts.agent, AnyAgent::ModelWithShell(_))
        && let Some(head) = checkouts.mirror().head().await
    {
        let mirror = checkouts.mirror().clone();
        let fetching = tokio::spawn(async move {
            tokio::time::sleep(LATE_FETCH_DELAY).await;
            checkouts::try_refresh(&mirror).await
        });
        return Ok((Some(head), Fetch::Running(fetching)));
    }
    checkouts.fetch().await.map(|(head, freshness)| (Some(head), Fetch::Done(freshness)))
}

/// The proxies of one turn. Dropping them cuts whatever is in flight.
#[derive(Default)]
struct Exits {
    http: Option<(OpenProxy, HttpProxy)>,
    model: Option<(OpenProxy, ModelProxy)>,
    tools: Option<TcpListener>,
}

/// A workspace whose turn is running.
pub(super) struct OpenWorkspace {
    parts: Arc<ProjectParts>,
    sandboxes: Project,
    /// The name of the sandbox.
    id: ConversationId,
    /// The conversation as the agent knows it, once that has been asked.
    conversation: OnceLock<ConversationId>,
    sandbox: Sandbox,
    changes: Vec<CheckoutChange>,
    lease: Mutex<Option<Lease>>,
    exits: parking_lot::Mutex<Exits>,
    origin: Mutex<Option<(OpenOrigin, Origin)>>,
    late_fetch: parking_lot::Mutex<Option<JoinHandle<Option<Head>>>>,
    /// What came of the late fetch, once a call has waited for it.
    ready: OnceCell<Freshness>,
    /// The agent that was started in this sandbox ahead of the turn.
    spare: parking_lot::Mutex<Option<SpareAgent>>,
}

pub(super) async fn open(
    parts: &Arc<ProjectParts>,
    sandboxes: Project,
    request: OpenRequest,
    fetch: Fetch,
    spare: Option<SpareAgent>,
) -> Result<OpenWorkspace, Error> {
    let id = ConversationId::new(request.id.as_str());
    let mut lease = sandboxes.open(&id, &speaker(parts, &request), request.saved.as_deref()).await?;
    lease.allow(&request.writable).await?;
    let mut changes = Vec::from_iter(match lease.opened() {
        Opened::Moved => Some(CheckoutChange::Moved),
        Opened::Rebuilt => Some(CheckoutChange::Rebuilt),
        Opened::New | Opened::Kept => None,
    });
    if request.start == BranchStart::Afresh && lease.opened() != Opened::New {
        match lease.restart_branch().await {
            Ok(()) => changes.push(CheckoutChange::NewBranch),
            Err(error) => warn!(%error, "a checkout stays on the branch whose pull request has ended"),
        }
    }
    changes.extend(matches!(fetch, Fetch::Done(Freshness::Stale)).then_some(CheckoutChange::Stale));
    changes.extend(withholds_env(parts, &request).then_some(CheckoutChange::SecretsWithheld));

    let sandbox = lease.sandbox().clone();
    let Listeners { http, model, tools, git } = sandbox.listeners()?;
    let mut exits = Exits { tools: Some(tools), ..Exits::default() };
    if parts.kind != WorkspaceKind::Unconfined {
        let proxy = HttpProxy::serve(http, &parts.machine.start()?.1).map_err(std::io::Error::other)?;
        exits.http = Some((proxy.open(parts.rules.clone(), request.hosts), proxy));
    }
    if let Some(route) = parts.agent.model_route() {
        let proxy = ModelProxy::serve(model, &parts.machine.start()?.1);
        exits.model = Some((proxy.open(route, request.model), proxy));
    }
    let origin = parts.checkouts.as_ref().map(|checkouts| {
        let (origin, secrets) = (Origin::serve(git), parts.secrets.clone());
        let settings = QuarantineSettings { published: request.published, secrets, ..QuarantineSettings::default() };
        (origin.open(checkouts.mirror(), settings), origin)
    });
    let late_fetch = if let Fetch::Running(fetching) = fetch { Some(fetching) } else { None };
    Ok(OpenWorkspace {
        parts: parts.clone(),
        sandboxes,
        id,
        conversation: OnceLock::new(),
        sandbox,
        changes,
        lease: Mutex::new(Some(lease)),
        exits: exits.into(),
        origin: origin.into(),
        late_fetch: late_fetch.into(),
        ready: OnceCell::new(),
        spare: spare.into(),
    })
}

/// Returns whether a speaker who may see `env` goes without it, since what others left in the checkout could copy it.
fn withholds_env(parts: &ProjectParts, request: &OpenRequest) -> bool {
    let would_have_it = !parts.env.is_empty() && request.rights.has(&Permission::SEE_SECRETS);
    would_have_it && parts.kind == WorkspaceKind::Checkout && request.has_other_speakers
}

/// Describes the speaker of a turn to the sandbox.
pub(super) fn speaker(parts: &ProjectParts, request: &OpenRequest) -> Speaker {
    let OpenRequest { account, name, rights, .. } = request;
    let see_secrets = rights.has(&Permission::SEE_SECRETS);
    Speaker {
        account: account.to_string(),
        name: name.clone(),
        // Chat platforms give no address, and this domain can never be anyone's.
        email: format!("{}@{}.invalid", account.user, account.platform),
        env: if see_secrets && !withholds_env(parts, request) { parts.env.clone() } else { Vec::new() },
        folder: FolderRights {
            see_private: rights.has(&Permission::SEE_PRIVATE),
            see_secrets,
            write_protected: !rights.is_guarded(),
        },
    }
}

impl OpenWorkspace {
    /// Puts a file among the conversation's attachments, and returns its path inside.
    async fn attach(&self, file: &File) -> Result<PathBuf, AgentError> {
        self.sandboxes.attach(&self.id, &file.attachment.file_name(), file.bytes.clone()).await.map_err(failure)
    }
}

#[async_trait]
impl Workspace for OpenWorkspace {
    fn changes(&self) -> &[CheckoutChange] {
        &self.changes
    }

    async fn answer(&self, turn: Turn, gate: Arc<dyn Gate>) -> Result<Answer, AgentError> {
        let mut workspace = self.parts.agent_workspace(self.sandbox.clone());
        for file in &turn.files {
            workspace.attachments.push(self.attach(file).await?);
        }
        // They are written again because the turns that brought them may have run on another gateway's disk.
        for past in &turn.history {
            for file in &past.files {
                workspace.earlier_attachments.push((past.request, self.attach(file).await?));
            }
        }
        self.conversation.get_or_init(|| gate.caller().conversation.id);
        let tools = self.exits.lock().tools.take().ok_or_else(|| failure(Error::Stopped))?;
        let spare = self.spare.lock().take();
        self.parts.agent.answer_in(turn, gate, workspace, tools, spare).await
    }

    async fn ready(&self) {
        let update = async || {
            let Some(fetching) = self.late_fetch.lock().take() else { return Freshness::Fresh };
            let Ok(Some(_)) = fetching.await else { return Freshness::Stale };
            if let Some(lease) = self.lease.lock().await.as_mut()
                && let Err(error) = lease.update().await
            {
                warn!(%error, "could not move a new checkout to the newest commit");
                return Freshness::Stale;
            }
            Freshness::Fresh
        };
        self.ready.get_or_init(update).await;
    }

    async fn read_file(&self, path: &str, limit: usize) -> Result<Vec<u8>, WorkspaceError> {
        self.sandbox.read_file(path, limit).await.map_err(failure)
    }

    async fn unpushed_commits(
        &self,
        folder: &str,
        remote: &str,
        revision: &str,
    ) -> Result<Vec<String>, WorkspaceError> {
        self.sandbox.unpushed_commits(folder, remote, revision).await.map_err(failure)
    }

    async fn pushed(&self) -> Result<Vec<BranchName>, WorkspaceError> {
        match self.origin.lock().await.as_ref() {
            Some((origin, _)) => origin.pushed().await.map_err(checkouts::failure),
            None => Ok(Vec::new()),
        }
    }

    async fn wanted(&self) {
        let Some(folder) = self.lease.lock().await.as_ref().map(Lease::wanted) else { return };
        tokio::select! {
            () = folder => {}
            () = self.parts.agent.wanted() => {}
        }
    }

    async fn finish(&self) -> Finished {
        *self.exits.lock() = Exits::default();
        if let Some(conversation) = self.conversation.get() {
            self.parts.agent.stopped(conversation).await;
        }
        let (origin, lease) = (self.origin.lock().await.take(), self.lease.lock().await.take());
        let propose = async {
            let Some((open, _server)) = origin else { return Ok(Vec::new()) };
            open.finish().await
        };
        let save = async {
            let Some(lease) = lease else { return Ok(Default::default()) };
            lease.finish().await
        };
        let (mut finished, (pushes, saved)) = (Finished::default(), tokio::join!(propose, save));
        finished.missed_fetch = self.ready.get() == Some(&Freshness::Stale);
        match pushes {
            Ok(pushes) => finished.pushes = pushes,
            Err(error) => finished.errors.push(WorkspaceError {
                summary: "what was pushed could not be proposed".into(),
                detail: error.to_string(),
            }),
        }
        match saved {
            Ok(left) => {
                finished.set_aside = left.set_aside.into_iter().map(|file| file.path).collect();
                finished.work = match left.saved {
                    Some(Saved::Work(bytes)) => SavedWork::Bytes(bytes),
                    Some(Saved::OnDiskOnly) => match self.parts.machine.disk().await {
                        Ok(disk) => SavedWork::OnDiskOnly(disk),
                        Err(error) => {
                            finished.errors.push(failure(error.into()));
                            SavedWork::Nothing
                        }
                    },
                    None => SavedWork::Nothing,
                };
            }
            Err(error) => finished.errors.push(failure(error)),
        }
        finished
    }
}
