//! One agent process, and the one conversation that it holds.

use std::path::Path;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    CancelNotification, ClientCapabilities, ClientSessionCapabilities, HttpHeader, Implementation, InitializeRequest,
    LoadSessionRequest, McpServer, McpServerHttp, NewSessionRequest, NewSessionResponse, NoticeCapabilities,
    PromptRequest,
};
use sayso_core::agent::{AgentError, Refusal};
use sayso_core::id::Digest;
use sayso_sandbox::process::Program;
use sayso_sandbox::{Process, Sandbox, Service};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::channel::{SessionToken, TurnChannel};
use super::connection::Connection;
use super::profile::{BridgeAddress, LaunchConfig, LaunchContext};
use super::protocol::{InitializeResponse, PromptResponse, SteeringResponse};
use super::transcript::{self, Transcript};
use super::{AcpSettings, bridge, hook};
use crate::text::failure;
use crate::workspace::Workspace;

/// How long a cancelled agent is given to finish what it is writing.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(3);

/// How an agent is given a message in the middle of a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SteeringMethod {
    /// The `_session/steering` request.
    Extension,
    SecondPrompt,
}

/// A running agent. Dropping it kills the agent and all that it started.
pub(super) struct Session {
    /// Why calls were refused in the last turn. A refusal carries no reason in ACP, so the next prompt gives it.
    pub(super) refusals: Vec<Refusal>,
    sandbox: Sandbox,
    /// The digest of the tools that the agent was offered over the bridge.
    offered_tools: Digest,
    process: Process,
    connection: Connection,
    channel: TurnChannel,
    token: SessionToken,
    bridge: BridgeAddress,
    launch_config: LaunchConfig,
    stage: Stage,
    /// What the agent said of itself in the handshake.
    agent: InitializeResponse,
    /// Has one receiver for each prompt that the agent has yet to answer.
    prompts: watch::Sender<()>,
}

/// Prints only the stage, because the other fields hold the session's token.
impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Session").field("stage", &self.stage).finish_non_exhaustive()
    }
}

/// How far the session has been set up, with the agent's own name for it.
#[derive(Debug)]
enum Stage {
    Started {
        earlier: Option<String>,
    },
    /// A spare's session, which is ready for its first prompt.
    Unused(String),
    /// A spare's session that must be closed, and a new one opened in the same process.
    Outdated(String),
    Open(String),
}

/// What the agent knows of the conversation when a turn begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PriorContext {
    Empty,
    /// It has loaded the conversation, whose instructions may be out of date.
    Loaded,
    Current,
}

impl Session {
    /// Starts the agent's process. With no `earlier` transcript to carry on, whatever the home holds of one is deleted.
    pub(super) async fn start(
        settings: &AcpSettings,
        workspace: &Workspace,
        earlier: Option<Transcript>,
        offered_tools: Digest,
    ) -> Result<Self, AgentError> {
        let sandbox = &workspace.sandbox;
        if earlier.is_none() {
            transcript::delete(settings.profile, sandbox).await?;
        }
        let unstarted = |error: sayso_sandbox::Error| failure("the agent could not be started", error.to_string());
        let (channel, token) = (TurnChannel::default(), SessionToken::random());
        let tools = sandbox.address(Service::Tools).map_err(unstarted)?;
        let authorization = format!("Bearer {}", token.expose());
        let bridge = BridgeAddress { url: format!("http://{tools}{}", bridge::PATH), authorization };
        let launch_config = settings.profile.launch_config(&LaunchContext {
            settings,
            kind: workspace.kind,
            workspace: sandbox.workspace(),
            sayso: sandbox.launcher(),
            model_origin: format!("http://{}", sandbox.address(Service::Model).map_err(unstarted)?),
            bridge: &bridge,
            hook_token: hook::token(&token, tools),
        })?;
        for (path, content) in launch_config.files {
            sandbox.write_file(path, content.as_bytes()).await.map_err(unstarted)?;
        }
        let vars = launch_config.env.iter().map(|(name, value)| ((*name).into(), value.clone())).collect();
        let program = Program { argv: settings.command.clone(), vars, env: Vec::new() };
        let (process, stdout, stdin) = sandbox.spawn(&program).await.map_err(unstarted)?;
        Ok(Self {
            refusals: Vec::new(),
            sandbox: sandbox.clone(),
            offered_tools,
            process,
            connection: Connection::open(stdout, stdin, channel.clone()).await?,
            channel,
            token,
            bridge,
            launch_config,
            stage: Stage::Started { earlier: earlier.map(|transcript| transcript.name) },
            agent: InitializeResponse::default(),
            prompts: watch::Sender::new(()),
        })
    }

    pub(super) fn channel(&self) -> &TurnChannel {
        &self.channel
    }

    pub(super) fn token(&self) -> &SessionToken {
        &self.token
    }

    /// Whether this process can take the next turn. An agent lists the bridge's tools only once, so they must be the same.
    pub(super) fn continues(&self, earlier: Option<&Transcript>, sandbox: &Sandbox, tools: &Digest) -> bool {
        let is_same = earlier.is_some_and(|earlier| self.name() == Some(&earlier.name));
        is_same && self.offered_tools == *tools && self.runs_in(sandbox)
    }

    pub(super) fn runs_in(&self, sandbox: &Sandbox) -> bool {
        self.sandbox == *sandbox && !self.connection.is_closed()
    }

    /// Opens a spare's session, and does all else that need not wait for a conversation.
    pub(super) async fn prepare(&mut self) -> Result<(), AgentError> {
        let (mut name, _) = self.open().await?;
        if self.launch_config.loads_at_first_prompt {
            let _refused_by_the_proxy = self.prompt("Hello".into()).await;
            self.stage = Stage::Outdated(name);
            (name, _) = self.open().await?;
        }
        self.stage = Stage::Unused(name);
        Ok(())
    }

    /// Gives a spare the tools of its first turn. If it has listed others, it will open a new session.
    pub(super) fn offering(mut self, tools: Digest) -> Self {
        if let Stage::Unused(name) = &self.stage
            && self.offered_tools != tools
        {
            (self.stage, self.offered_tools) = (Stage::Outdated(name.clone()), tools);
        }
        self
    }

    /// Makes the session ready for a prompt, with the profile in force. Returns the agent's name for it.
    pub(super) async fn open(&mut self) -> Result<(String, PriorContext), AgentError> {
        let (name, prior) = match &self.stage {
            Stage::Open(name) => (name.clone(), PriorContext::Current),
            Stage::Unused(name) => {
                let name = name.clone();
                self.stage = Stage::Open(name.clone());
                return Ok((name, PriorContext::Empty));
            }
            Stage::Outdated(name) => {
                let closing = self.connection.request::<IgnoredAny>("session/close", json!({"sessionId": name}));
                let _not_every_agent_can = closing.await;
                self.load_or_create(None).await?
            }
            Stage::Started { earlier } => {
                self.agent = self.initialize().await?;
                if let Some(command) = &self.launch_config.hook_to_trust {
                    self.trust_hook(command, self.sandbox.workspace()).await?;
                }
                self.load_or_create(earlier.as_deref()).await?
            }
        };
        for (method, parameter, value) in self.launch_config.before_turn {
            self.connection.request::<IgnoredAny>(method, json!({"sessionId": name, *parameter: value})).await?;
        }
        self.stage = Stage::Open(name.clone());
        Ok((name, prior))
    }

    fn name(&self) -> Option<&String> {
        if let Stage::Open(name) = &self.stage { Some(name) } else { None }
    }

    /// Makes the protocol's handshake, and returns what the agent says of itself.
    pub(super) async fn initialize(&self) -> Result<InitializeResponse, AgentError> {
        let sayso = Implementation::new("sayso", env!("CARGO_PKG_VERSION"));
        // Without this an agent puts its own warnings among the words of its answer.
        let capabilities =
            ClientCapabilities::new().session(ClientSessionCapabilities::new().notices(NoticeCapabilities::new()));
        let request = InitializeRequest::new(ProtocolVersion::V1).client_info(sayso).client_capabilities(capabilities);
        self.connection.request("initialize", request).await
    }

    async fn load_or_create(&self, earlier: Option<&str>) -> Result<(String, PriorContext), AgentError> {
        let (capabilities, workspace) = (&self.agent.agent_capabilities, self.sandbox.workspace());
        let headers = vec![HttpHeader::new("Authorization", &self.bridge.authorization)];
        let bridge = McpServer::Http(McpServerHttp::new(bridge::NAME, &self.bridge.url).headers(headers));
        let is_wanted = !self.launch_config.configures_bridge && capabilities.mcp_capabilities.http;
        let servers = Vec::from_iter(is_wanted.then_some(bridge));
        let meta = self.launch_config.session_meta.as_object().cloned();

        if let Some(name) = earlier.filter(|_| capabilities.load_session) {
            let load =
                LoadSessionRequest::new(name.to_owned(), workspace).mcp_servers(servers.clone()).meta(meta.clone());
            match self.connection.request::<IgnoredAny>("session/load", load).await {
                Ok(_) => return Ok((name.into(), PriorContext::Loaded)),
                Err(error) => tracing::info!(cause = error.summary, "a session could not be loaded, and starts anew"),
            }
        }
        let new = NewSessionRequest::new(workspace).mcp_servers(servers).meta(meta);
        let created: NewSessionResponse = self.connection.request("session/new", new).await?;
        Ok((created.session_id.to_string(), PriorContext::Empty))
    }

    /// Has Codex trust Sayso's hook, and checks that it does. Codex silently skips a hook that is not trusted.
    async fn trust_hook(&self, command: &str, workspace: &Path) -> Result<(), AgentError> {
        let untrusted =
            |detail| failure("the agent did not take Sayso's hook, so it can't be held to the gate", detail);
        let ours = async || {
            let listing: Value = self.connection.request("_codex/hooks/list", json!({"cwd": workspace})).await?;
            let mut hooks = listing.get("hooks").and_then(Value::as_array).into_iter().flatten();
            let hook = hooks.find(|hook| hook["command"] == command && hook["enabled"] == true);
            hook.cloned().ok_or_else(|| untrusted("the hook is not listed as enabled"))
        };
        let hook = ours().await?;
        let hooks = json!([{"key": hook.get("key"), "currentHash": hook.get("currentHash")}]);
        self.connection.request::<IgnoredAny>("_codex/hooks/trust", json!({"cwd": workspace, "hooks": hooks})).await?;
        let trusted = ours().await?.get("trustStatus").is_some_and(|status| status == "trusted");
        if trusted { Ok(()) } else { Err(untrusted("the hook is not listed as trusted")) }
    }

    /// Sends a prompt and waits for the end of the agent's turn.
    ///
    /// The request runs in a task of its own, so that [`Self::cancel`] can still wait for its answer.
    pub(super) async fn prompt(&self, text: String) -> Result<PromptResponse, AgentError> {
        let name = self.name().ok_or_else(|| failure("the agent opened no session", "at the prompt"))?;
        let answer = self.connection.request("session/prompt", PromptRequest::new(name.clone(), vec![text.into()]));
        let unanswered = self.prompts.subscribe();
        let task = tokio::spawn(async move {
            let _unanswered = unanswered;
            answer.await
        });
        task.await.map_err(|error| failure("the agent stopped unexpectedly", error.to_string()))?
    }

    pub(super) fn steering_method(&self) -> Option<SteeringMethod> {
        self.agent
            .supports_steering()
            .then_some(SteeringMethod::Extension)
            .or(self.launch_config.joins_prompts.then_some(SteeringMethod::SecondPrompt))
    }

    /// Offers the running turn more text, and returns whether the agent took it.
    pub(super) async fn inject(&self, text: String) -> bool {
        // Without `idleBehavior`, a message that comes too late starts a turn that nobody waits for.
        let meta = json!({"steering": {"idleBehavior": "promptRequired"}});
        let params = json!({"sessionId": self.name(), "prompt": [{"type": "text", "text": text}], "_meta": meta});
        self.connection.request("_session/steering", params).await == Ok(SteeringResponse::Injected)
    }

    /// Tells the agent to stop, gives it a moment to finish what it is writing, and then kills it.
    pub(super) async fn cancel(self) {
        if let Some(name) = self.name().filter(|_| !self.prompts.is_closed()) {
            self.connection.notify("session/cancel", CancelNotification::new(name.clone()));
            let _killed_either_way = tokio::time::timeout(CANCEL_TIMEOUT, self.prompts.closed()).await;
        }
        self.kill().await;
    }

    /// Kills the agent, and returns the last lines of its standard error once that has closed.
    pub(super) async fn kill(self) -> String {
        self.process.stderr_tail().await
    }
}
