//! One connection to a tool server: the handshake, the list of tools, and calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::ClientHandler;
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ClientConfig, ClientRequest, Implementation, JsonObject,
    ListToolsRequest, PaginatedRequestParams, ProtocolVersion,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext, RoleClient, RunningService,
    ServiceError,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::auth::AuthClient;
use sayso_core::error::describe;
use sayso_core::secret::Secrets;
use sayso_sandbox::process::{ProcessTree, Program};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::http::{self, Endpoint, Rejection};
use super::oauth::{self, TokenFile};
use super::output;
use super::settings::{RemoteServer, ServerAddress, ServerSettings};
use super::tool::{Access, McpTool, ToolList};
use crate::text::scrub;
use crate::tool_output::ToolOutput;

const START_TIMEOUT: Duration = Duration::from_secs(20);
const CALL_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_LIST_PAGES: usize = 100;

/// Why a server can't be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ConnectError {
    #[error("it refused the token, or wants a login")]
    Unauthorized,
    #[error("{0}")]
    Failed(String),
}

/// Why a call has no result.
pub(super) enum CallError {
    /// The server certainly did not run it.
    NotRun(ConnectError),
    /// The server may have run it.
    Unknown { symptom: &'static str, detail: String },
}

type Client = RunningService<RoleClient, Notifications>;

#[derive(Debug)]
pub(super) struct Connection {
    settings: Arc<ServerSettings>,
    client: Client,
    /// The login that this connection uses.
    login: Option<TokenFile>,
    tools: Mutex<Option<Arc<ToolList>>>,
    is_discarded: AtomicBool,
    _process: Option<ProcessTree>,
}

/// Receives the server's notifications.
#[derive(Debug, Default)]
struct Notifications {
    tools_changed: AtomicBool,
}

impl ClientHandler for Notifications {
    fn get_info(&self) -> ClientConfig {
        let sayso = Implementation::new("sayso", env!("CARGO_PKG_VERSION"));
        let mut config = ClientConfig::new(ClientCapabilities::default(), sayso);
        config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        config
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.store(true, Ordering::SeqCst);
    }
}

impl Connection {
    /// Starts or reaches the server, and reads its list of tools.
    pub(super) async fn open(settings: Arc<ServerSettings>, tls: &rustls::ClientConfig) -> Result<Self, ConnectError> {
        let opening = async {
            let (client, process, login) = match &settings.address {
                ServerAddress::Command(program) => {
                    let (client, process) = start(program).await?;
                    (client, Some(process), None)
                }
                ServerAddress::Url(remote) => {
                    let login = oauth::saved_login(remote).await.map_err(failed)?;
                    (dial(remote, login.as_ref(), tls).await?, None, login)
                }
            };
            let (tools, is_discarded) = Default::default();
            let connection = Self { settings: settings.clone(), client, login, tools, is_discarded, _process: process };
            connection.tools().await?;
            Ok(connection)
        };
        timeout(START_TIMEOUT, opening).await.unwrap_or_else(|_| Err(too_slow())).map_err(|error| match error {
            ConnectError::Failed(cause) => ConnectError::Failed(scrub(cause, &settings.secrets())),
            other => other,
        })
    }

    pub(super) fn is_usable(&self) -> bool {
        !self.is_discarded.load(Ordering::SeqCst) && !self.client.is_transport_closed()
    }

    /// Marks the connection so that its next user opens a new one.
    pub(super) fn discard(&self) {
        self.is_discarded.store(true, Ordering::SeqCst);
    }

    /// Returns the server's tools, asking it again if they may have changed.
    pub(super) async fn tools(&self) -> Result<Arc<ToolList>, ConnectError> {
        let mut cached = self.tools.lock().await;
        // From protocol version 2026-07-28 on, a server no longer announces changes unasked.
        let announces = self.client.peer_info().is_none_or(|server| server.protocol_version.has_initialize());
        let has_changed = self.client.service().tools_changed.swap(false, Ordering::SeqCst);
        let previous = cached.take();
        if let Some(tools) = previous.clone().filter(|_| announces && !has_changed) {
            return Ok(cached.insert(tools).clone());
        }
        let listed = timeout(START_TIMEOUT, self.list_all()).await.map_err(|_| too_slow())??;
        let tools = ToolList::new(listed, &self.settings, self.access());
        for unusable in &tools.unusable {
            if previous.as_ref().is_none_or(|previous| !previous.unusable.contains(unusable)) {
                let (server, tool, reason) = (&self.settings.name, &unusable.name, &unusable.reason);
                tracing::warn!(server, ?tool, ?reason, "a tool is left out");
            }
        }
        Ok(cached.insert(Arc::new(tools)).clone())
    }

    /// Reads every page of the list as plain JSON, because the typed request fails whole on one malformed tool.
    async fn list_all(&self) -> Result<Vec<Value>, ConnectError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Page {
            tools: Vec<Value>,
            next_cursor: Option<String>,
        }

        let (mut tools, mut cursor) = (Vec::new(), None);
        for _ in 0..MAX_LIST_PAGES {
            let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
            let result = self.client.send_request(ClientRequest::ListToolsRequest(request)).await;
            let result = result.map_err(|error| self.connect_error(&error))?;
            let page: Page = serde_json::to_value(result)
                .and_then(serde_json::from_value)
                .map_err(|error| failed(format!("its list of tools can't be read: {error}")))?;
            tools.extend(page.tools);
            cursor = page.next_cursor.filter(|cursor| !cursor.is_empty());
            if cursor.is_none() {
                return Ok(tools);
            }
        }
        Err(failed(format!("its list of tools has more than {MAX_LIST_PAGES} pages")))
    }

    pub(super) async fn call(&self, tool: &McpTool, arguments: JsonObject) -> Result<ToolOutput, CallError> {
        // The gate decided for the connection that listed the tool, and a login may have been made since.
        if tool.access != self.access() {
            return Err(CallError::NotRun(failed("its login changed during the turn")));
        }
        let request = CallToolRequestParams::new(tool.spec.name.clone()).with_arguments(arguments);
        let error = match timeout(CALL_TIMEOUT, self.client.call_tool(request)).await {
            Ok(Ok(result)) => return Ok(output::convert(&result, &self.secrets())),
            Ok(Err(ServiceError::McpError(error))) => {
                return Ok(self.secrets().hide(format!("The tool failed: {}", error.message)).into());
            }
            Ok(Err(error @ (ServiceError::ResponseDecode { .. } | ServiceError::ResponseTooLarge { .. }))) => {
                let cause = scrub(error.to_string(), &self.secrets());
                return Ok(format!("The tool ran, but its result can't be read: {cause}").into());
            }
            Ok(Err(ServiceError::TransportSend(error))) if Rejection::of(&error).is_some() => {
                CallError::NotRun(self.connect_error(&ServiceError::TransportSend(error)))
            }
            Ok(Err(error)) => {
                CallError::Unknown { symptom: "broke off", detail: scrub(describe(&error), &self.secrets()) }
            }
            Err(_) => {
                let detail = format!("waited {} s", CALL_TIMEOUT.as_secs());
                CallError::Unknown { symptom: "did not answer in time", detail }
            }
        };
        self.discard();
        Err(error)
    }

    fn access(&self) -> Access {
        if self.login.is_some() || !self.settings.credentials().is_empty() {
            Access::WithSecrets
        } else {
            Access::Anonymous
        }
    }

    fn secrets(&self) -> Secrets {
        let mut secrets = self.settings.secrets();
        self.login.iter().for_each(|login| secrets.include(&login.secrets()));
        secrets
    }

    fn connect_error(&self, error: &ServiceError) -> ConnectError {
        match error {
            ServiceError::TransportSend(error) if Rejection::of(error) == Some(Rejection::Unauthorized) => {
                ConnectError::Unauthorized
            }
            _ => ConnectError::Failed(scrub(describe(error), &self.secrets())),
        }
    }
}

/// The handshake of protocol version 2026-07-28, which is tried if a server rejects `initialize`.
///
/// It comes second because some older servers ignore an unknown request or die of it, whereas a newer one must answer.
fn discovery() -> ClientLifecycleMode {
    ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] }
}

async fn start(program: &Program) -> Result<(Client, ProcessTree), ConnectError> {
    let mut lifecycle = ClientLifecycleMode::Initialize;
    let mut causes = Vec::new();
    loop {
        let spawned = program.command().and_then(|mut command| ProcessTree::spawn(&mut command));
        let (process, stdout, stdin) = spawned.map_err(|error| failed(format!("its command can't be run: {error}")))?;
        let error = match Notifications::default().serve_with_lifecycle((stdout, stdin), lifecycle.clone()).await {
            Ok(client) => return Ok((client, process)),
            Err(error) => error,
        };
        causes.push(error.to_string());
        if lifecycle == discovery() || !matches!(error, ClientInitializeError::JsonRpcError(_)) {
            return Err(failed(format!("{}: {}", causes.join("; "), process.stderr_tail().await)));
        }
        lifecycle = discovery();
    }
}

async fn dial(
    remote: &RemoteServer,
    login: Option<&TokenFile>,
    tls: &rustls::ClientConfig,
) -> Result<Client, ConnectError> {
    let endpoint = Endpoint::new(remote, tls).map_err(failed)?;
    let authorized = match login {
        Some(login) => {
            Some(AuthClient::new(endpoint.client(), oauth::manager(remote, login, tls).await.map_err(failed)?))
        }
        None => None,
    };
    let handshake = |lifecycle| {
        let (config, authorized, plain) = (endpoint.config(), authorized.clone(), endpoint.client());
        async move {
            let handler = Notifications::default();
            let client = match authorized {
                Some(http) => {
                    handler
                        .serve_with_lifecycle(StreamableHttpClientTransport::with_client(http, config), lifecycle)
                        .await
                }
                None => {
                    handler
                        .serve_with_lifecycle(StreamableHttpClientTransport::with_client(plain, config), lifecycle)
                        .await
                }
            };
            client.map_err(Box::new)
        }
    };
    let mut outcome = handshake(ClientLifecycleMode::Initialize).await;
    if outcome.is_err() && endpoint.has_moved() {
        outcome = handshake(ClientLifecycleMode::Initialize).await;
    }
    let error = match outcome {
        Ok(client) => return Ok(client),
        Err(error) => error,
    };
    let rejection = match &*error {
        ClientInitializeError::TransportError { error, .. } => Rejection::of(error),
        _ => None,
    };
    let cause = http::describe_handshake(&error);
    let cause = failed(login.map_or_else(|| cause.clone(), |login| login.secrets().hide(cause.clone())));
    match rejection {
        Some(Rejection::Unauthorized) => Err(ConnectError::Unauthorized),
        Some(Rejection::Unavailable) => Err(cause),
        None => handshake(discovery()).await.map_err(|_| cause),
    }
}

fn failed(cause: impl ToString) -> ConnectError {
    ConnectError::Failed(cause.to_string())
}

fn too_slow() -> ConnectError {
    failed(format!("it did not answer within {} s", START_TIMEOUT.as_secs()))
}
