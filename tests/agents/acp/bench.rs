//! A coding agent in real sandboxes, with no gateway around it.

use std::path::PathBuf;
use std::{env, fs};

use sayso_agent::{AcpAgent, AcpLimits, AcpSettings, Profile, Workspace, WorkspaceKind};
use sayso_core::adapter::Finding;
use sayso_core::agent::Answer;
use sayso_core::secret::Secrets;
use sayso_core::usage::{CallPermit, CallRefused, CallUsage, ModelGate};
use sayso_sandbox::proxy::{ModelProxy, Network};
use sayso_sandbox::{FolderRights, Host, Isolation, Launcher, Lease, Project, Sandboxes, Settings, Speaker};
use tempfile::TempDir;

use crate::agents::*;

/// A gateway's folder, with the settings for an agent that works unconfined in its `workspace`.
pub(in crate::agents) struct Bench {
    pub(in crate::agents) folder: TempDir,
    pub(in crate::agents) settings: AcpSettings,
    pub(in crate::agents) sandbox: Settings,
    pub(in crate::agents) hidden: Vec<PathBuf>,
}

/// Takes each turn as the gateway does: it opens the conversation's sandbox and its model proxy.
pub(in crate::agents) struct SandboxedAgent {
    pub(in crate::agents) agent: AcpAgent,
    pub(in crate::agents) usage: Arc<Watched<Vec<CallUsage>>>,
    sandboxes: Sandboxes,
    settings: Settings,
    project: tokio::sync::OnceCell<Project>,
}

impl Bench {
    pub(in crate::agents) fn new(profile: Profile) -> Self {
        let folder = TempDir::new().unwrap();
        let root = fs::canonicalize(folder.path()).unwrap();
        fs::create_dir(root.join("workspace")).unwrap();
        let provider = profile.provider().unwrap_or(Provider::OpenAi);
        let settings = AcpSettings {
            command: script("acp.sh", &root.join("turn.sh")).argv,
            profile,
            model: ModelSettings { provider, ..Default::default() },
            web_search: false,
            instructions: None,
            servers: Vec::new(),
            addresses: AddressPolicy::default(),
            secrets: Secrets::default(),
            limits: AcpLimits::default(),
        };
        let workspace = sayso_sandbox::Workspace::Folder(root.join("workspace"));
        let sandbox = Settings { workspace, isolation: Isolation::Off, ..Settings::default() };
        Self { folder, settings, sandbox, hidden: Vec::new() }
    }

    /// Builds the agent, as a gateway does when it starts.
    pub(in crate::agents) fn agent(&self) -> SandboxedAgent {
        let launcher = Launcher { program: env!("CARGO_BIN_EXE_sayso").into(), ..Launcher::current().unwrap() };
        let (state, path) = (self.folder.path().join("sandboxes"), env::var_os("PATH").unwrap());
        let host =
            Host { state, launcher, ca_pem: crate::standins::certificate_pem(), hidden: self.hidden.clone(), path };
        SandboxedAgent {
            agent: AcpAgent::new(self.settings.clone(), client_tls()),
            usage: Arc::default(),
            sandboxes: Sandboxes::new(host).unwrap(),
            settings: Settings { program: self.settings.command.clone(), ..self.sandbox.clone() },
            project: Default::default(),
        }
    }

    pub(in crate::agents) fn file(&self, name: &str) -> PathBuf {
        fs::canonicalize(self.folder.path()).unwrap().join("workspace").join(name)
    }
}

impl SandboxedAgent {
    async fn project(&self) -> &Project {
        self.project.get_or_init(async || self.sandboxes.project(self.settings.clone()).await.unwrap()).await
    }

    pub(in crate::agents) async fn open(&self, conversation: &str) -> (Lease, Workspace) {
        let folder = FolderRights { write_protected: true, ..FolderRights::default() };
        let speaker = Speaker { name: "Alice".into(), folder, ..Speaker::default() };
        let lease = self.project().await.open(&ConversationId::new(conversation), &speaker, None).await.unwrap();
        let kind = match (&self.settings.workspace, self.settings.isolation) {
            (sayso_sandbox::Workspace::Folder(_), Isolation::On) => WorkspaceKind::Folder,
            (sayso_sandbox::Workspace::Folder(_), Isolation::Off) => WorkspaceKind::Unconfined,
            _ => WorkspaceKind::Private,
        };
        let workspace = Workspace {
            sandbox: lease.sandbox().clone(),
            kind,
            attachments: Vec::new(),
            earlier_attachments: Vec::new(),
        };
        (lease, workspace)
    }

    pub(in crate::agents) async fn diagnose(&self) -> Vec<Finding> {
        let (_lease, workspace) = self.open("doctor").await;
        self.agent.diagnose_in(&workspace).await
    }
}

#[async_trait]
impl Agent for SandboxedAgent {
    fn instructions(&self) -> &str {
        self.agent.instructions()
    }

    fn room_for(&self, _: &Attachment) -> Option<u64> {
        Some(u64::MAX)
    }

    async fn answer(&self, turn: Turn, gate: Arc<dyn Gate>) -> Result<Answer, AgentError> {
        let conversation = gate.caller().conversation.id;
        let (_lease, mut workspace) = self.open(conversation.as_str()).await;
        for file in &turn.files {
            let name = file.attachment.name.as_deref().unwrap();
            workspace
                .attachments
                .push(self.project().await.attach(&conversation, name, file.bytes.clone()).await.unwrap());
        }
        let listeners = workspace.sandbox.listeners().unwrap();
        let proxy = ModelProxy::serve(listeners.model, &Network::new(client_tls(), Default::default()).unwrap());
        let _open = proxy.open(self.agent.model_route(), Arc::new(Counting(self.usage.clone())));
        self.agent.answer_in(turn, gate, workspace, listeners.tools, None).await
    }
}

/// Permits every call to the model, and lists what each used.
struct Counting(Arc<Watched<Vec<CallUsage>>>);

#[async_trait]
impl ModelGate for Counting {
    async fn permit_call(&self, _: u64) -> Result<CallPermit, CallRefused> {
        let calls = self.0.clone();
        Ok(CallPermit::new(move |usage| calls.change(|calls| calls.push(usage))))
    }
}
