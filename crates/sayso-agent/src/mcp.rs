//! MCP tool servers: started on first use, and again after they die. No call is ever sent twice.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use rmcp::model::{CallToolRequestParams, CallToolResult, JsonObject, Tool};
use rmcp::service::{RoleClient, RunningService, ServiceError, ServiceExt};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rustls::ClientConfig;
use sayso_core::action::{ActionKind, Risk, ServerTool};
use sayso_core::adapter::{Fault, Finding};
use sayso_core::agent::{AgentError, ToolSpec};
use sayso_core::permission::Permission;
use sayso_core::secret::{Secret, Secrets};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};
use url::Url;

use crate::model::http_client;
use crate::process::{ProcessTree, Program};
use crate::text::{describe, failure, scrub};

const START_DEADLINE: Duration = Duration::from_secs(20);
const CALL_DEADLINE: Duration = Duration::from_secs(120);
/// How long turns go without a server that failed to start, so that each doesn't wait for it anew.
const REST: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct ServerSettings {
    pub name: String,
    pub address: ServerAddress,
    /// The tools that need no rule or card.
    pub free: Vec<String>,
    /// What a speaker must hold to use any of its tools.
    pub permission: Option<Permission>,
}

#[derive(Clone, Debug)]
pub enum ServerAddress {
    /// Started in the gateway's own folder.
    Command(Program),
    Url {
        url: Url,
        /// Sent as a bearer token.
        token: Option<Secret>,
    },
}

#[derive(Debug)]
pub(crate) struct Servers(Vec<Server>);

#[derive(Debug)]
pub(crate) struct Server {
    settings: ServerSettings,
    tls: Arc<ClientConfig>,
    state: Mutex<State>,
}

#[derive(Debug)]
enum State {
    Stopped,
    Running(Arc<Link>),
    Failed { at: Instant, cause: String },
}

#[derive(Debug)]
struct Link {
    client: RunningService<RoleClient, ()>,
    tools: Vec<Arc<Listed>>,
    _process: Option<ProcessTree>,
}

/// A tool as its server describes it.
#[derive(Debug)]
pub(crate) struct Listed {
    pub(crate) spec: ToolSpec,
    destructive: bool,
}

impl Servers {
    pub(crate) fn new(servers: Vec<ServerSettings>, tls: &Arc<ClientConfig>) -> Self {
        let server = |settings| Server { settings, tls: tls.clone(), state: Mutex::new(State::Stopped) };
        Self(servers.into_iter().map(server).collect())
    }

    /// Each server with its tools, or with why it is down.
    pub(crate) async fn listings(&self) -> Vec<(&Server, Result<Vec<Arc<Listed>>, String>)> {
        join_all(self.0.iter().map(async |server| (server, server.link().await.map(|link| link.tools.clone())))).await
    }

    pub(crate) async fn diagnose(&self) -> Vec<Finding> {
        self.listings().await.into_iter().map(|(server, tools)| server.finding(tools)).collect()
    }
}

impl Server {
    pub(crate) fn name(&self) -> &str {
        &self.settings.name
    }

    pub(crate) fn kind_of(&self, tool: &Listed) -> ActionKind {
        let risk = match tool.destructive {
            _ if self.settings.free.contains(&tool.spec.name) => Risk::Free,
            true => Risk::Destructive,
            false => Risk::Mild,
        };
        let holds_secrets = match &self.settings.address {
            ServerAddress::Command(program) => !program.env.is_empty(),
            ServerAddress::Url { token, .. } => token.is_some(),
        };
        let needs = self.settings.permission.iter().cloned().chain(holds_secrets.then_some(Permission::SEE_SECRETS));
        ActionKind::Server(ServerTool { risk, needs: needs.collect() })
    }

    /// The call's output or its complaint. An error means that nobody knows whether it took effect.
    pub(crate) async fn call(&self, tool: &str, arguments: JsonObject) -> Result<String, AgentError> {
        let Ok(link) = self.link().await else { return Ok("The tool's server is down. Nothing ran.".into()) };
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let (mishap, detail) = match timeout(CALL_DEADLINE, link.client.peer().call_tool(request)).await {
            Ok(Ok(result)) => return Ok(self.secrets().hide(output(&result))),
            Ok(Err(ServiceError::McpError(error))) => {
                return Ok(self.secrets().hide(format!("The tool failed: {}", error.message)));
            }
            Ok(Err(error)) => ("broke off", describe(&error)),
            Err(_) => ("did not answer in time", format!("waited {} s", CALL_DEADLINE.as_secs())),
        };
        let mut state = self.state.lock().await;
        if matches!(&*state, State::Running(current) if Arc::ptr_eq(current, &link)) {
            *state = State::Stopped;
        }
        let summary =
            format!("the tool server `{}` {mishap}, so its call may or may not have taken effect", self.name());
        Err(failure(summary, scrub(detail, &self.secrets())))
    }

    async fn link(&self) -> Result<Arc<Link>, String> {
        let mut state = self.state.lock().await;
        match &*state {
            State::Running(link) if !link.client.is_transport_closed() => return Ok(link.clone()),
            State::Failed { at, cause } if at.elapsed() < REST => return Err(cause.clone()),
            _ => {}
        }
        let late = |_| Err(format!("it did not answer within {} s", START_DEADLINE.as_secs()));
        let started = timeout(START_DEADLINE, self.start()).await.unwrap_or_else(late);
        let started = started.map(Arc::new).map_err(|cause| scrub(cause, &self.secrets()));
        *state = match started.clone() {
            Ok(link) => State::Running(link),
            Err(cause) => {
                tracing::warn!(server = self.name(), cause, "a tool server did not start");
                State::Failed { at: Instant::now(), cause }
            }
        };
        started
    }

    async fn start(&self) -> Result<Link, String> {
        let (client, process) = match &self.settings.address {
            ServerAddress::Command(program) => {
                let spawned = program.command().and_then(|mut command| ProcessTree::spawn(&mut command));
                let (process, stdout, stdin) = spawned.map_err(|error| format!("its command can't be run: {error}"))?;
                match ().serve((stdout, stdin)).await {
                    Ok(client) => (client, Some(process)),
                    Err(error) => return Err(format!("{error}: {}", process.last_words().await)),
                }
            }
            ServerAddress::Url { url, token } => {
                let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                config.auth_header = token.as_ref().map(|token| token.expose().into());
                let http = http_client(&self.tls).build().map_err(|error| describe(&error))?;
                let client = ().serve(StreamableHttpClientTransport::with_client(http, config)).await;
                (client.map_err(|error| error.to_string())?, None)
            }
        };
        let tools = client.list_all_tools().await.map_err(|error| describe(&error))?;
        Ok(Link { client, tools: tools.into_iter().map(Listed::from).map(Arc::new).collect(), _process: process })
    }

    /// Where it runs, if on this machine. Not the workspace, where an agent could plant code for it to load.
    pub(crate) fn folder(&self) -> Option<PathBuf> {
        matches!(self.settings.address, ServerAddress::Command(_))
            .then(|| std::env::current_dir().unwrap_or_else(|_| "/".into()))
    }

    fn secrets(&self) -> Secrets {
        match &self.settings.address {
            ServerAddress::Command(program) => program.secrets(),
            // Some services put the key in the address.
            ServerAddress::Url { url, token } => Secrets::new(token.iter().cloned().chain([Secret::new(url.as_str())])),
        }
    }

    fn finding(&self, tools: Result<Vec<Arc<Listed>>, String>) -> Finding {
        let name = self.name();
        let tools = match tools {
            Ok(tools) => tools,
            Err(cause) => {
                return Finding::Error(Fault {
                    cause: format!("The tool server `{name}` did not start: {cause}"),
                    fix: format!("Check the command or url under [agent.mcp.{name}], and name its variables in env."),
                });
            }
        };
        let names: Vec<_> = tools.iter().map(|tool| tool.spec.name.as_str()).collect();
        match self.settings.free.iter().find(|free| !names.contains(&free.as_str())) {
            Some(free) => Finding::Warning(Fault {
                cause: format!("The tool server `{name}` has no tool `{free}`, which its free list names."),
                fix: format!("Choose among: {}.", names.join(", ")),
            }),
            None => Finding::Ok { detail: format!("The tool server `{name}` offers: {}.", names.join(", ")) },
        }
    }
}

impl From<Tool> for Listed {
    fn from(tool: Tool) -> Self {
        let hints = tool.annotations.unwrap_or_default();
        let only_reads = hints.read_only_hint == Some(true);
        let spec = ToolSpec {
            name: tool.name.into(),
            description: tool.description.unwrap_or_default().into(),
            parameters: Arc::unwrap_or_clone(tool.input_schema).into(),
        };
        Self { spec, destructive: !only_reads && hints.destructive_hint != Some(false) }
    }
}

fn output(result: &CallToolResult) -> String {
    let parts = result.content.iter().map(|part| match (part.as_text(), part.as_resource()) {
        (Some(part), _) => part.text.clone(),
        (_, Some(resource)) => resource.get_text(),
        _ => "[content that is not text]".into(),
    });
    let mut text = parts.collect::<Vec<_>>().join("\n");
    if text.is_empty() {
        text = result.structured_content.as_ref().map_or_else(|| "(no output)".into(), ToString::to_string);
    }
    if result.is_error == Some(true) { format!("The tool failed: {text}") } else { text }
}
