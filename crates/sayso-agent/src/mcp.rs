//! The client for MCP tool servers.
//!
//! A server is started on first use, and again after it dies. No call is ever sent twice.

mod connection;
mod diagnose;
mod http;
mod oauth;
mod output;
mod pool;
mod schema;
mod settings;
mod tool;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::JsonObject;
use rustls::ClientConfig;
use sayso_core::agent::AgentError;
use sayso_core::request::Conversation;
use tokio::time::Instant;

use self::connection::{CallError, ConnectError, Connection};
pub use self::oauth::{Login, LoginError, log_out};
use self::pool::{Pool, Slot};
pub use self::settings::{Header, HeaderValue, OAuthSettings, RemoteServer, ServerAddress, ServerSettings, Sharing};
pub(crate) use self::tool::{McpTool, ToolList};
use crate::text::failure;
use crate::tool_output::ToolOutput;

/// How long a server that failed to start is left alone, so that each turn does not wait for it again.
const RETRY_DELAY: Duration = Duration::from_secs(60);

/// One configured tool server, with its connections.
#[derive(Debug)]
pub(crate) struct Server {
    settings: Arc<ServerSettings>,
    tls: Arc<ClientConfig>,
    pool: Arc<Pool<Connection>>,
    last_failure: Mutex<Option<(Instant, ConnectError)>>,
}

impl Server {
    /// Creates the client without starting the server.
    pub(crate) fn new(settings: ServerSettings, tls: Arc<ClientConfig>) -> Self {
        Self { settings: Arc::new(settings), tls, pool: Arc::default(), last_failure: Mutex::default() }
    }

    pub(crate) fn name(&self) -> &str {
        &self.settings.name
    }

    /// Returns the folder in which a local server runs.
    ///
    /// It is not the workspace, where an agent could plant code for the server to load.
    pub(crate) fn folder(&self) -> Option<PathBuf> {
        matches!(self.settings.address, ServerAddress::Command(_))
            .then(|| std::env::current_dir().unwrap_or_else(|_| "/".into()))
    }

    /// Lists the tools as the given conversation sees them, or as a new one would.
    pub(crate) async fn tools(&self, conversation: Option<&Conversation>) -> Result<Arc<ToolList>, ConnectError> {
        let slot = self.pool.for_listing(conversation);
        let connection = self.connect(&slot).await?;
        let tools = connection.tools().await;
        if tools.is_err() {
            connection.discard();
        }
        tools
    }

    /// Calls a tool and returns what the model is to be told.
    ///
    /// An error means that nobody knows whether the call took effect.
    pub(crate) async fn call(
        &self,
        conversation: &Conversation,
        tool: &McpTool,
        arguments: JsonObject,
    ) -> Result<ToolOutput, AgentError> {
        let name = self.name();
        let slot = match self.settings.sharing {
            Sharing::Shared => self.pool.for_listing(None),
            Sharing::PerConversation => self.pool.for_call(conversation),
        };
        let outcome = match self.connect(&slot).await {
            Ok(connection) => connection.call(tool, arguments).await,
            Err(error) => Err(CallError::NotRun(error)),
        };
        match outcome {
            Ok(output) => Ok(output),
            Err(CallError::NotRun(cause)) => {
                tracing::warn!(server = name, %cause, "a tool server did not take a call");
                Ok(format!("Nothing ran. {}", self.outage(&cause)).into())
            }
            Err(CallError::Unknown { symptom, detail }) => {
                let summary =
                    format!("the tool server `{name}` {symptom}, so its call may or may not have taken effect");
                Err(failure(summary, detail))
            }
        }
    }

    /// Tells the model why the server can't be used, without the server's own words.
    pub(crate) fn outage(&self, cause: &ConnectError) -> String {
        match cause {
            ConnectError::Unauthorized => {
                format!("The tool server `{}` refused Sayso's token. The owner must renew it or log in.", self.name())
            }
            ConnectError::Failed(_) => format!("The tool server `{}` is down just now.", self.name()),
        }
    }

    /// Returns the slot's connection, opening one if it has none that works.
    async fn connect(&self, slot: &Slot<Connection>) -> Result<Arc<Connection>, ConnectError> {
        let mut slot = slot.lock().await;
        if let Some(connection) = slot.take().filter(|connection| connection.is_usable()) {
            return Ok(slot.insert(connection).clone());
        }
        if let Some((_, cause)) = self.last_failure.lock().clone().filter(|(at, _)| at.elapsed() < RETRY_DELAY) {
            return Err(cause);
        }
        match Connection::open(self.settings.clone(), &self.tls).await {
            Ok(connection) => Ok(slot.insert(Arc::new(connection)).clone()),
            Err(cause) => {
                tracing::warn!(server = self.name(), %cause, "a tool server did not start");
                // A refusal is quick, and a login should take effect in the very next turn.
                if cause != ConnectError::Unauthorized {
                    *self.last_failure.lock() = Some((Instant::now(), cause.clone()));
                }
                Err(cause)
            }
        }
    }
}
