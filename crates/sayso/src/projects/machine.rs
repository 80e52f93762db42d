//! What all projects share: the sandboxes' folder and the proxy's authority.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use sayso_core::address::AddressPolicy;
use sayso_core::id::{DiskId, ProjectName, random_hex};
use sayso_core::workspace::{ProjectEvent, SetupGate, WorkspaceError};
use sayso_sandbox::proxy::Network;
use sayso_sandbox::{Error, Host, Launcher, Sandboxes};
use tokio::sync::OnceCell;
use tokio::sync::mpsc::UnboundedSender;

use crate::config::{Config, MIRRORS_FOLDER, SANDBOXES_FOLDER};
use crate::tls::tls;

/// The shared parts, which are made only when the first sandbox is needed.
pub(super) struct Machine {
    pub(super) mirrors: PathBuf,
    pub(super) setup_gate: OnceLock<Arc<dyn SetupGate>>,
    disk: OnceCell<DiskId>,
    host: Host,
    addresses: AddressPolicy,
    started: OnceLock<(Sandboxes, Network)>,
    events: UnboundedSender<(ProjectName, ProjectEvent)>,
}

impl Machine {
    pub(super) fn new(
        config: &Config,
        folder: &Path,
        events: UnboundedSender<(ProjectName, ProjectEvent)>,
    ) -> Result<Self> {
        let host = Host {
            state: folder.join(SANDBOXES_FOLDER),
            launcher: Launcher { program: config.program()?, ..Launcher::current()? },
            ca_pem: String::new(),
            hidden: config.own_files(),
            path: config.inherited.text("PATH").map(Into::into).or(std::env::var_os("PATH")).unwrap_or_default(),
        };
        Ok(Self {
            mirrors: folder.join(MIRRORS_FOLDER),
            setup_gate: OnceLock::new(),
            disk: OnceCell::new(),
            host,
            addresses: config.agents.addresses.clone(),
            started: OnceLock::new(),
            events,
        })
    }

    pub(super) fn start(&self) -> Result<&(Sandboxes, Network), Error> {
        if let Some(started) = self.started.get() {
            return Ok(started);
        }
        let network = Network::new(tls(), self.addresses.clone()).map_err(std::io::Error::other)?;
        let sandboxes = Sandboxes::new(Host { ca_pem: network.certificate_pem(), ..self.host.clone() })?;
        Ok(self.started.get_or_init(|| (sandboxes, network)))
    }

    /// Returns the sandboxes, unless none has ever been made in this folder.
    pub(super) async fn sandboxes_if_used(&self) -> Option<&Sandboxes> {
        let is_used = self.started.get().is_some() || tokio::fs::try_exists(&self.host.state).await.unwrap_or(false);
        is_used.then(|| self.start().ok()).flatten().map(|(sandboxes, _)| sandboxes)
    }

    /// Returns the name of the sandboxes' folder, and makes one up the first time.
    pub(super) async fn disk(&self) -> std::io::Result<DiskId> {
        let file = self.host.state.join("disk-id");
        let read_or_make = async || match tokio::fs::read_to_string(&file).await {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                let id = random_hex(20);
                tokio::fs::write(&file, &id).await.map(|()| DiskId::new(id))
            }
            read => read.map(DiskId::new),
        };
        self.disk.get_or_try_init(read_or_make).await.cloned()
    }

    pub(super) fn report(&self, project: &ProjectName, event: ProjectEvent) {
        let _shutting_down = self.events.send((project.clone(), event));
    }
}

/// Words a sandbox's error for the requester, who must see no path of the host, and for the owners.
pub(super) fn failure(error: Error) -> WorkspaceError {
    let summary = match &error {
        Error::Unavailable { .. } => "the sandbox does not start on this machine".into(),
        Error::Settings(_) => "the project is not set up correctly".into(),
        Error::Step { step, .. } => format!("Sayso could not {step}"),
        Error::Io(cause) => format!("the workspace could not be used ({})", cause.kind()),
        Error::Spawn { .. } => "a program could not be started in the sandbox".into(),
        Error::Stopped
        | Error::File(_)
        | Error::TooLarge { .. }
        | Error::DiskFull
        | Error::NoBranch(_)
        | Error::NoRepository => error.to_string(),
    };
    WorkspaceError { summary, detail: error.to_string() }
}
