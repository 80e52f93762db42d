//! Building the parts that a configuration describes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use sayso_agent::{AcpAgent, AcpSettings, Echo, ModelAgent, ModelAgentSettings, ModelJudge, ServerAddress};
use sayso_chat::Endpoint;
use sayso_chat::discord::Discord;
use sayso_chat::slack::Slack;
use sayso_chat::telegram::Telegram;
use sayso_chat::terminal::Terminal;
use sayso_core::adapter::{Adapter, Finding};
use sayso_core::agent::{Agent, ToolCatalog};
use sayso_core::judge::Judge;
use sayso_core::origin::Platform;
use sayso_core::time::Clock;
use sayso_gateway::{Gateway, Parts, Reload, Services, WorkspaceLayout};
use sayso_store::{GatewayLock, Store};
use tracing::warn;

use crate::config::{AgentChoice, Agents, Config, Connection, LOGINS_FOLDER, dotenv_beside};
use crate::programs::Programs;
pub(crate) use crate::tls::{install_crypto, tls};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Console {
    /// The terminal chat is on.
    Attached,
    Detached,
}

/// A gateway that is ready to run, and holds its store.
pub struct Running {
    pub gateway: Gateway,
    _lock: GatewayLock,
}

impl Config {
    pub async fn gateway(&self, clock: Arc<dyn Clock>, console: Console) -> Result<Running> {
        let store = self.open_store().await?;
        let lock = store.lock_for_gateway()?;
        let mut adapters: Vec<_> = self.connections.iter().map(Connection::adapter).collect();
        if console == Console::Attached {
            adapters.push(Arc::new(Terminal::new()));
        }
        let platforms: Vec<_> = adapters.iter().map(|adapter| adapter.platform()).collect();
        let layout = WorkspaceLayout {
            workspace: self.agents.workspace.clone(),
            home: self.home_of_tools(),
            own: self.own_files().into_iter().chain([self.homes(), program()?]).collect(),
            folder: self.folder().to_owned(),
            served: self.tool_server_arguments(),
            addresses: self.agents.addresses.clone(),
        };
        let parts = Parts {
            services: self.services_for(store, clock, &platforms),
            adapters,
            agent: self.agent(&self.agents.workspace)?,
            layout,
            programs: Arc::new(Programs),
            reload: self.reloader(),
        };
        Ok(Running { gateway: Gateway::new(parts), _lock: lock })
    }

    /// For a command that only reads and writes rows.
    pub async fn services(&self, clock: Arc<dyn Clock>) -> Result<Services> {
        Ok(self.services_for(self.open_store().await?, clock, &self.platforms()))
    }

    pub async fn open_store(&self) -> Result<Store> {
        Store::open(&self.store).await.with_context(|| format!("could not open the store {}", self.store))
    }

    /// False if opening the store would create it.
    pub(crate) fn has_store(&self) -> bool {
        self.store.file().is_none_or(Path::exists)
    }

    fn services_for(&self, store: Store, clock: Arc<dyn Clock>, platforms: &[Platform]) -> Services {
        let judge = self.agents.judge.clone().map(|model| Arc::new(ModelJudge::new(model, tls())) as Arc<dyn Judge>);
        Services::new(store, self.settings.clone(), clock, judge, platforms)
    }

    pub(crate) fn agent(&self, workspace: &Path) -> Result<Arc<dyn CheckedAgent>> {
        let Agents { agent, instructions, servers, addresses, .. } = &self.agents;
        let (instructions, servers, addresses) = (instructions.clone(), servers.clone(), addresses.clone());
        Ok(match agent {
            AgentChoice::Echo => Arc::new(Echo),
            AgentChoice::Model(model) => {
                let settings = ModelAgentSettings {
                    model: model.clone(),
                    instructions,
                    workspace: workspace.to_owned(),
                    servers,
                    addresses,
                };
                Arc::new(ModelAgent::new(settings, tls()))
            }
            AgentChoice::Acp { program, profile, model, limits, .. } => {
                let settings = AcpSettings {
                    command: program.argv.clone(),
                    profile: *profile,
                    model: model.clone(),
                    web_search: false,
                    secrets: self.settings.secrets.clone(),
                    limits: *limits,
                    instructions,
                    servers,
                    addresses,
                };
                Arc::new(AcpAgent::new(settings, tls()))
            }
        })
    }

    /// Lists the agent's tools for a command that runs without a gateway. It starts each tool server.
    pub async fn tool_catalog(&self) -> Result<ToolCatalog> {
        // No tool is called, so any folder will do, and the real workspace is not created.
        Ok(self.agent(&std::env::temp_dir())?.tool_names().await)
    }

    /// Returns each argument of each tool server's command, read as a path.
    fn tool_server_arguments(&self) -> Vec<PathBuf> {
        let arguments = self.agents.servers.iter().flat_map(|server| match &server.address {
            ServerAddress::Command(program) => program.argv.as_slice(),
            ServerAddress::Url(_) => &[],
        });
        arguments.map(|argument| self.folder().join(argument)).collect()
    }

    fn own_files(&self) -> Vec<PathBuf> {
        let beside = |path: &Path| {
            ["", "-wal", "-shm", "-journal", "-lock"].map(|suffix| PathBuf::from(format!("{}{suffix}", path.display())))
        };
        let store = self.store.file().into_iter().flat_map(beside);
        [self.path.clone(), dotenv_beside(&self.path), self.folder().join(LOGINS_FOLDER)]
            .into_iter()
            .chain(store)
            .collect()
    }

    /// What `~` means to the agent's tools. Each coding agent has a folder of its own, and all are alike to the gate.
    fn home_of_tools(&self) -> PathBuf {
        match (&self.agents.agent, self.inherited.text("HOME")) {
            (AgentChoice::Acp { .. }, _) => self.homes().join("any"),
            (_, home) => home.map_or_else(|| self.folder().to_owned(), PathBuf::from),
        }
    }

    /// Where coding agents keep their own files.
    fn homes(&self) -> PathBuf {
        self.folder().join("agent-homes")
    }

    fn reloader(&self) -> Reload {
        let (path, inherited, in_use) = (self.path.clone(), self.inherited.clone(), self.settings.secrets.clone());
        let had_file = path.exists();
        Arc::new(move || {
            if had_file && !path.exists() {
                return Err(format!("{} is gone", path.display()));
            }
            let mut config = Self::load(&path, inherited.clone()).map_err(|error| format!("{error:#}"))?;
            config.warnings.iter().for_each(|warning| warn!("{warning}"));
            // The adapters and the agent go on with the tokens that they started with.
            config.settings.secrets.include(&in_use);
            Ok(config.settings)
        })
    }
}

/// An agent that can try itself out.
#[async_trait]
pub(crate) trait CheckedAgent: Agent {
    async fn findings(&self) -> Vec<Finding>;
}

#[async_trait]
impl CheckedAgent for Echo {
    async fn findings(&self) -> Vec<Finding> {
        let detail = "The agent only repeats each request. OPENAI_API_KEY or ANTHROPIC_API_KEY gives it a model.";
        vec![Finding::Ok { detail: detail.into() }]
    }
}

#[async_trait]
impl CheckedAgent for ModelAgent {
    async fn findings(&self) -> Vec<Finding> {
        self.diagnose().await
    }
}

#[async_trait]
impl CheckedAgent for AcpAgent {
    async fn findings(&self) -> Vec<Finding> {
        Vec::new()
    }
}

impl Connection {
    pub(crate) fn adapter(&self) -> Arc<dyn Adapter> {
        let endpoint = |api_url| Endpoint { api_url, tls: tls() };
        match self.clone() {
            Self::Telegram { api_url, token } => Arc::new(Telegram::new(endpoint(api_url), token)),
            Self::Discord { api_url, token } => Arc::new(Discord::new(endpoint(api_url), token)),
            Self::Slack { api_url, bot_token, app_token } => {
                Arc::new(Slack::new(endpoint(api_url), bot_token, app_token))
            }
        }
    }
}

fn program() -> Result<PathBuf> {
    std::env::current_exe().context("could not tell where the sayso program is")
}
