//! Building the parts that a configuration describes.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use sayso_agent::ModelJudge;
use sayso_chat::Endpoint;
use sayso_chat::discord::Discord;
use sayso_chat::slack::Slack;
use sayso_chat::telegram::Telegram;
use sayso_chat::terminal::Terminal;
use sayso_core::adapter::Adapter;
use sayso_core::agent::ToolCatalog;
use sayso_core::judge::Judge;
use sayso_core::origin::{Platform, SessionOrigin};
use sayso_core::time::Clock;
use sayso_core::workspace::ProjectRegistry;
use sayso_gateway::{Gateway, Parts, Reload, Services};
use sayso_store::{GatewayLock, Store};
use tracing::warn;

use crate::config::{AgentChoice, Config, Connection};
use crate::programs::Programs;
use crate::projects::Registry;
pub(crate) use crate::tls::{install_crypto, tls};

/// Says whether the gateway runs with the terminal chat.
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
            adapters.push(Arc::new(Terminal::new().with_tip(self.terminal_tip())));
        }
        let platforms: Vec<_> = adapters.iter().map(|adapter| adapter.platform()).collect();
        let projects = Arc::new(Registry::new(self)?);
        let parts = Parts {
            services: self.services_for(store, clock, &platforms),
            adapters,
            programs: Arc::new(Programs),
            extractor: Arc::new(sayso_agent::Extractor::new(self.transcription.clone(), tls())),
            reload: self.reloader(projects.clone()),
            projects,
        };
        Ok(Running { gateway: Gateway::new(parts), _lock: lock })
    }

    /// Suggests what to try in the terminal chat, given the project that it starts in.
    fn terminal_tip(&self) -> Option<String> {
        let project = self.projects.iter().find(|project| project.policy.matches(&SessionOrigin::Tui))?;
        let name = &project.policy.name;
        Some(match (&project.agents.agent, &project.repository) {
            (AgentChoice::Echo, None) => "With no model, the agent repeats each request. `sayso demo` shows a\n\
                checkout, a push and its card, and `sayso init` sets up a model."
                .into(),
            (AgentChoice::Echo, Some(_)) => format!(
                "There is no model, but each conversation has a real checkout of {name}.\n\
                `propose Sell coffee.` commits and pushes a line, and `$ git log` runs a command."
            ),
            (_, Some(_)) => format!(
                "Each conversation has its own checkout of {name}. Ask for a change and tell\n\
                the agent to push it, and you get a card with the diff."
            ),
            (_, None) => return None,
        })
    }

    /// Builds the services for a command that runs no turn. It starts no agent, sandbox or tool server.
    pub async fn services(&self, clock: Arc<dyn Clock>) -> Result<Services> {
        let services = self.services_for(self.open_store().await?, clock, &self.platforms());
        services.set_projects(Arc::new(Registry::new(self)?));
        Ok(services)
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

    /// Lists every project's tools for a command that runs without a gateway. It starts each tool server.
    pub async fn tool_catalog(&self) -> Result<ToolCatalog> {
        Ok(Registry::new(self)?.tool_catalog(None).await)
    }

    fn reloader(&self, projects: Arc<Registry>) -> Reload {
        let (path, inherited, in_use) = (self.path.clone(), self.inherited.clone(), self.settings.secrets.clone());
        let (had_file, is_listening) = (path.exists(), self.listen.is_some());
        Arc::new(move || {
            if had_file && !path.exists() {
                return Err(format!("{} is gone", path.display()));
            }
            let mut config = Self::load(&path, inherited.clone()).map_err(|error| format!("{error:#}"))?;
            config.warnings.iter().for_each(|warning| warn!("{warning}"));
            projects.stage(&config).map_err(|error| format!("{error:#}"))?;
            // The adapters and running turns go on with the tokens that they started with.
            config.settings.secrets.include(&in_use);
            // Only a start begins to listen, and until then a link to the console would lead nowhere.
            config.settings.console.take_if(|_| !is_listening);
            Ok(config.settings)
        })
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
