//! One agent process, and the one conversation that it holds.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    HttpHeader, Implementation, InitializeRequest, LoadSessionRequest, McpServer, McpServerHttp, NewSessionRequest,
    NewSessionResponse, PromptRequest,
};
use sayso_core::agent::{AgentError, Refusal};
use sayso_core::id::{Digest, SessionId};
use sayso_core::secret::Secret;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use uuid::Uuid;

use super::AcpSettings;
use super::bridge::{self, Bridge};
use super::channel::TurnChannel;
use super::connection::Connection;
use super::hook::HookSocket;
use super::profile::{LaunchConfig, LaunchContext};
use super::protocol::{InitializeResponse, PromptResponse};
use crate::process::ProcessTree;
use crate::sandbox::Mount;
use crate::shell::ExecEnv;
use crate::text::failure;

/// A home whose agent hasn't been started for this long is deleted.
const HOME_RETENTION: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// A running agent, with the sockets through which it reaches Sayso. Dropping it kills the agent.
#[derive(Debug)]
pub(super) struct Session {
    /// The digest of the tools that the agent was offered over the bridge.
    pub(super) offered_tools: Option<Digest>,
    /// Why calls were refused in the last turn. A refusal carries no reason in ACP, so the next prompt gives it.
    pub(super) refusals: Vec<Refusal>,
    process: ProcessTree,
    connection: Connection,
    channel: TurnChannel,
    bridge: Bridge,
    _hook: HookSocket,
    launch_config: LaunchConfig,
    /// Names the folder in which the agent keeps this conversation, and no other.
    home: Uuid,
    stage: Stage,
}

/// How far the session has been set up, with the agent's own name for it.
#[derive(Debug)]
enum Stage {
    Started { earlier: Option<String> },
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
    /// Starts the agent's process. `earlier` is an id that [`Self::open`] once returned.
    pub(super) async fn start(
        settings: &AcpSettings,
        exec_env: &ExecEnv,
        earlier: Option<&SessionId>,
    ) -> Result<Self, AgentError> {
        let earlier = earlier.and_then(|id| id.as_str().split_once(':'));
        let earlier = earlier.and_then(|(home, name)| Some((Uuid::parse_str(home).ok()?, name.to_owned())));
        let (home, earlier) = earlier.map_or_else(|| (Uuid::new_v4(), None), |(home, name)| (home, Some(name)));
        let unstarted = |error: io::Error| failure("the agent could not be started", error.to_string());
        let channel = TurnChannel::default();
        let bridge = Bridge::listen(channel.clone()).await.map_err(unstarted)?;
        let hook = HookSocket::listen(channel.clone()).map_err(unstarted)?;
        let launch_config =
            settings.profile.launch_config(&LaunchContext { settings, bridge: &bridge, hook_token: &hook.token })?;

        let mut program = settings.program.clone();
        program.env.extend(launch_config.env.iter().map(|(name, value)| ((*name).into(), Secret::new(value))));
        let shown = [hook.folder(), &settings.sayso].map(|path| Mount::Readable(path.into())).into();
        let spawned = async {
            let folder = make_home(settings.homes.clone(), home).await?;
            ProcessTree::spawn(&mut exec_env.command(program, &folder, shown).await?)
        };
        let (process, stdout, stdin) = spawned.await.map_err(unstarted)?;
        let connection = Connection::open(stdout, stdin, channel.clone()).await?;
        Ok(Self {
            offered_tools: None,
            refusals: Vec::new(),
            process,
            connection,
            channel,
            bridge,
            _hook: hook,
            launch_config,
            home,
            stage: Stage::Started { earlier },
        })
    }

    pub(super) fn channel(&self) -> &TurnChannel {
        &self.channel
    }

    pub(super) fn is_alive(&self) -> bool {
        !self.connection.is_closed()
    }

    /// Makes the session ready for a prompt, with the profile in force.
    pub(super) async fn open(&mut self, settings: &AcpSettings) -> Result<(SessionId, PriorContext), AgentError> {
        let (name, prior) = match &self.stage {
            Stage::Open(name) => (name.clone(), PriorContext::Current),
            Stage::Started { earlier } => self.load_or_create(earlier.as_deref(), &settings.workspace).await?,
        };
        for (method, parameter, value) in self.launch_config.before_turn {
            self.connection.request::<IgnoredAny>(method, json!({"sessionId": name, *parameter: value})).await?;
        }
        let id = SessionId::new(format!("{}:{name}", self.home));
        self.stage = Stage::Open(name);
        Ok((id, prior))
    }

    /// Makes the protocol's handshake, and returns what the agent says of itself.
    pub(super) async fn initialize(&self) -> Result<InitializeResponse, AgentError> {
        let sayso = Implementation::new("sayso", env!("CARGO_PKG_VERSION"));
        self.connection.request("initialize", InitializeRequest::new(ProtocolVersion::V1).client_info(sayso)).await
    }

    async fn load_or_create(
        &self,
        earlier: Option<&str>,
        workspace: &Path,
    ) -> Result<(String, PriorContext), AgentError> {
        let capabilities = self.initialize().await?.agent_capabilities;
        if let Some(command) = &self.launch_config.hook_to_trust {
            self.trust_hook(command, workspace).await?;
        }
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

    pub(super) async fn prompt(&self, text: &str) -> Result<PromptResponse, AgentError> {
        let Stage::Open(name) = &self.stage else {
            return Err(failure("the agent opened no session", "at the prompt"));
        };
        self.connection.request("session/prompt", PromptRequest::new(name.clone(), vec![text.into()])).await
    }

    /// Ends the agent, and adds the end of its standard error to the error.
    pub(super) async fn explain(self, error: AgentError) -> AgentError {
        match self.process.stderr_tail().await {
            words if words.is_empty() => error,
            words => AgentError { detail: format!("{}; it last wrote: {words}", error.detail), ..error },
        }
    }
}

/// Creates or touches an agent's home, and deletes the homes that have expired.
async fn make_home(homes: PathBuf, name: Uuid) -> io::Result<PathBuf> {
    let making = move || {
        let home = homes.join(name.to_string());
        DirBuilder::new().recursive(true).mode(0o700).create(&home)?;
        File::open(&home)?.set_modified(SystemTime::now())?;
        for other in fs::read_dir(&homes)?.flatten() {
            let age = other.metadata().and_then(|folder| folder.modified()).ok().and_then(|used| used.elapsed().ok());
            let is_home = other.file_name().to_str().is_some_and(|name| Uuid::parse_str(name).is_ok());
            if is_home && age.is_some_and(|age| age > HOME_RETENTION) {
                let _left_for_next_time = fs::remove_dir_all(other.path());
            }
        }
        fs::canonicalize(home)
    };
    tokio::task::spawn_blocking(making).await?
}
