//! One project: its agent, and the sandboxes in which that works.

mod diagnose;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use sayso_core::adapter::Fault;
use sayso_core::agent::Agent;
use sayso_core::forge::repository::Repository;
use sayso_core::host::HostName;
use sayso_core::id::{ConversationId, ProjectName, SandboxId};
use sayso_core::workspace::{
    DiffFormat, OpenRequest, ProjectEvent, ProjectRuntime, Workspace, WorkspaceError, WorkspaceKind, WorkspaceLayout,
};
use sayso_forge::Head;
use sayso_sandbox::proxy::HostRules;
use sayso_sandbox::{Error, Isolation, Project, Settings, Setup};
use tokio::sync::Mutex;
use tracing::warn;

use super::agent::AnyAgent;
use super::checkouts::{self, Checkouts};
use super::machine::{Machine, failure};
use super::setup::SetupRuns;
use super::spare::SpareSlot;
use super::workspace::{self, ProjectParts};
use crate::config::{AgentChoice, Config, ProjectConfig};

const SETUP_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// A project, ready to run turns.
pub(super) struct Runtime {
    parts: Arc<ProjectParts>,
    layout: WorkspaceLayout,
    /// All of the sandboxes' settings but the repository, whose branch is known only after a fetch.
    settings: Settings,
    /// The sandboxes, with the repository as it was when they were set up.
    sandboxes: Mutex<Option<(Option<sayso_sandbox::Repository>, Project)>>,
    spare: Arc<SpareSlot>,
    /// Held during upkeep.
    health: Mutex<Health>,
}

/// What upkeep has found so far.
#[derive(Default)]
struct Health {
    has_started_a_sandbox: bool,
    /// The fault that the owners were last told of, while it lasts.
    reported: Option<Fault>,
}

impl Runtime {
    pub(super) fn new(config: &Config, project: &ProjectConfig, machine: &Arc<Machine>) -> Result<Self> {
        let (name, agents) = (project.policy.name.clone(), &project.agents);
        let rules = host_rules(project);
        let mut checkouts = project
            .repository
            .as_ref()
            .map(|source| Checkouts::new(&machine.mirrors, name.as_str(), source))
            .transpose()?;
        if let (Some(checkouts), Some(command)) =
            (&mut checkouts, project.repository.as_ref().and_then(|source| source.setup.clone()))
        {
            let (machine, mirror) = (machine.clone(), checkouts.mirror().clone());
            let runs =
                SetupRuns { project: name.clone(), machine, mirror, rules: rules.clone(), reads: Arc::default() };
            checkouts.setup = Some(Setup { command, timeout: SETUP_TIMEOUT, observer: Arc::new(runs) });
        }
        let kind = match (&agents.agent, project.sandbox.settings.isolation) {
            _ if checkouts.is_some() => WorkspaceKind::Checkout,
            (AgentChoice::Echo | AgentChoice::Model(_), _) => WorkspaceKind::None,
            (AgentChoice::Acp { .. }, Isolation::On) => WorkspaceKind::Folder,
            (AgentChoice::Acp { .. }, Isolation::Off) => WorkspaceKind::Unconfined,
        };
        let settings = Settings {
            name: name.to_string(),
            workspace: sayso_sandbox::Workspace::Folder(agents.workspace.clone()),
            ..project.sandbox.settings.clone()
        };
        let (agent, machine) = (AnyAgent::new(project, &config.settings.secrets), machine.clone());
        let (env, secrets) = (project.sandbox.env.clone(), config.settings.secrets.clone());
        let parts = Arc::new(ProjectParts { name, kind, agent, machine, checkouts, rules, env, secrets });
        Ok(Self {
            layout: config.layout(agents, kind)?,
            spare: SpareSlot::new(parts.clone()),
            parts,
            settings,
            sandboxes: Mutex::default(),
            health: Mutex::default(),
        })
    }

    pub(super) fn name(&self) -> &ProjectName {
        &self.parts.name
    }

    /// Returns the project's sandboxes. They are set up anew if the branch's name or its submodules have changed.
    async fn sandboxes(&self, head: Option<&Head>) -> Result<Project, Error> {
        let repository = self.parts.checkouts.as_ref().zip(head).map(|(checkouts, head)| sayso_sandbox::Repository {
            mirror: checkouts.mirror().path().into(),
            branch: head.branch.to_string(),
            setup: checkouts.setup.clone(),
            submodules: head.submodules.iter().map(|module| (module.name.clone(), module.mirror.clone())).collect(),
        });
        let identity = |source: &Option<sayso_sandbox::Repository>| {
            source.as_ref().map(|source| (source.branch.clone(), source.submodules.clone()))
        };
        let mut known = self.sandboxes.lock().await;
        if let Some((_, project)) = known.as_ref().filter(|(last, _)| identity(last) == identity(&repository)) {
            return Ok(project.clone());
        }
        let mut settings = self.settings.clone();
        match (&repository, &settings.workspace) {
            (Some(repository), _) => settings.workspace = sayso_sandbox::Workspace::Repository(repository.clone()),
            (None, sayso_sandbox::Workspace::Folder(folder)) => tokio::fs::create_dir_all(folder).await?,
            (None, _) => {}
        }
        let project = self.parts.machine.start()?.0.project(settings).await?;
        Ok(known.insert((repository, project)).1.clone())
    }

    /// Returns sandboxes with the project's toolchains, but with neither its folder nor its repository.
    async fn trial_sandboxes(&self) -> Result<Project, Error> {
        let settings = Settings { workspace: sayso_sandbox::Workspace::Empty, ..self.settings.clone() };
        self.parts.machine.start()?.0.project(settings).await
    }

    /// Checks the sandbox until it has worked once, fetches the repository and prepares the spares.
    pub(super) async fn maintain(&self) {
        let Ok(mut health) = self.health.try_lock() else { return };
        let fault = self.upkeep(&mut health).await.err();
        if let Some(fault) = fault.as_ref().filter(|fault| health.reported.as_ref() != Some(fault)) {
            warn!(project = %self.name(), "{fault}");
            self.parts.machine.report(self.name(), ProjectEvent::Broken(fault.clone()));
        }
        health.reported = fault;
    }

    async fn upkeep(&self, health: &mut Health) -> Result<(), Fault> {
        if matches!(self.parts.kind, WorkspaceKind::None | WorkspaceKind::Unconfined) {
            return Ok(());
        }
        if !health.has_started_a_sandbox {
            self.trial_sandboxes()
                .await
                .map_err(diagnose::sandbox_fault)?
                .check(&[])
                .await
                .map_err(diagnose::sandbox_fault)?;
            health.has_started_a_sandbox = true;
        }
        let Some(checkouts) = &self.parts.checkouts else { return Ok(()) };
        let head = match (checkouts.mirror().refresh().await, checkouts.mirror().head().await) {
            (Ok(head), _) => head,
            // A passing outage is no news while turns can go on.
            (Err(error), Some(head)) if error.is_transient() => head,
            (Err(error), _) => return Err(diagnose::repository_fault(&error)),
        };
        let sandboxes = self.sandboxes(Some(&head)).await.map_err(diagnose::sandbox_fault)?;
        sandboxes.refresh().await.map_err(diagnose::sandbox_fault)?;
        self.spare.fill(&sandboxes, &head.commit);
        Ok(())
    }
}

#[async_trait]
impl ProjectRuntime for Runtime {
    fn agent(&self) -> &dyn Agent {
        &self.parts.agent
    }

    fn kind(&self) -> WorkspaceKind {
        self.parts.kind
    }

    fn layout(&self) -> &WorkspaceLayout {
        &self.layout
    }

    fn repository(&self) -> Option<Arc<dyn Repository>> {
        Some(self.parts.checkouts.as_ref()?.repository.clone())
    }

    async fn open(&self, request: OpenRequest) -> Result<Arc<dyn Workspace>, WorkspaceError> {
        let (head, fetch) = workspace::fetch(&self.parts, &request).await?;
        let sandboxes = self.sandboxes(head.as_ref()).await.map_err(failure)?;
        let spare = match &head {
            Some(head) => self.spare.take(&sandboxes, &head.commit, &request).await,
            None => None,
        };
        Ok(Arc::new(workspace::open(&self.parts, sandboxes, request, fetch, spare).await.map_err(failure)?))
    }

    async fn diff(&self, id: &SandboxId, saved: Option<&[u8]>, format: DiffFormat) -> Result<Vec<u8>, WorkspaceError> {
        let mirror = self.parts.checkouts.as_ref().ok_or_else(|| failure(Error::NoRepository))?.mirror();
        let head = match mirror.head().await {
            Some(head) => head,
            None => mirror.refresh().await.map_err(checkouts::failure)?,
        };
        let format = match format {
            DiffFormat::Text => sayso_sandbox::DiffFormat::Text,
            DiffFormat::Patch => sayso_sandbox::DiffFormat::Patch,
        };
        let sandboxes = self.sandboxes(Some(&head)).await.map_err(failure)?;
        sandboxes.diff(&ConversationId::new(id.as_str()), saved, format).await.map_err(failure)
    }
}

fn host_rules(project: &ProjectConfig) -> HostRules {
    let host = |address: &str| url::Url::parse(address).ok()?.host_str()?.parse::<HostName>().ok();
    let provider = match &project.agents.agent {
        AgentChoice::Echo => None,
        AgentChoice::Model(model) | AgentChoice::Acp { model, .. } => host(&model.api_root()),
    };
    let forges = project.repository.iter().flat_map(|source| {
        let api = source.api_url.clone().or_else(|| source.remote.api_url(source.forge?));
        source.remote.host().into_iter().chain(api.and_then(|api| host(api.as_str())))
    });
    HostRules {
        providers: provider.into_iter().collect(),
        forges: forges.collect(),
        tokens: project.host_tokens.clone(),
    }
}
