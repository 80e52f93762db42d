//! One agent process, and the one conversation that it holds.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sayso_core::agent::AgentError;
use sayso_core::id::SessionId;
use sayso_core::secret::Secret;
use serde_json::{Value, json};
use uuid::Uuid;

use super::AcpSettings;
use super::bridge::{self, Bridge};
use super::connection::Connection;
use super::desk::Desk;
use super::hook::HookSocket;
use super::profile::{Recipe, Wiring};
use crate::process::ProcessTree;
use crate::sandbox::Mount;
use crate::shell::Site;
use crate::text::failure;

/// A home whose agent hasn't been started for this long is deleted.
const HOME_LIFE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Debug)]
pub(super) struct Session {
    process: ProcessTree,
    connection: Connection,
    desk: Desk,
    bridge: Bridge,
    _hook: HookSocket,
    recipe: Recipe,
    /// Names the folder in which the agent keeps this conversation, and no other.
    home: Uuid,
    stage: Stage,
}

/// Each holds the agent's own name for the session.
#[derive(Debug)]
enum Stage {
    Started { earlier: Option<String> },
    Open(String),
}

/// What the agent knows when a turn begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Memory {
    Blank,
    /// It has loaded the conversation, whose instructions may be out of date.
    Loaded,
    Current,
}

impl Session {
    /// `earlier` is an id that [`Self::open`] once returned.
    pub(super) async fn start(
        settings: &AcpSettings,
        site: &Site,
        earlier: Option<&SessionId>,
    ) -> Result<Self, AgentError> {
        let earlier = earlier.and_then(|id| id.as_str().split_once(':'));
        let earlier = earlier.and_then(|(home, name)| Some((Uuid::parse_str(home).ok()?, name.to_owned())));
        let (home, earlier) = earlier.map_or_else(|| (Uuid::new_v4(), None), |(home, name)| (home, Some(name)));
        let unstarted = |error: io::Error| failure("the agent could not be started", error.to_string());
        let desk = Desk::default();
        let bridge = Bridge::listen(desk.clone()).await.map_err(unstarted)?;
        let hook = HookSocket::listen(desk.clone()).map_err(unstarted)?;
        let recipe = settings.profile.recipe(&Wiring { settings, bridge: &bridge, hook_token: &hook.token })?;

        let mut program = settings.program.clone();
        program.env.extend(recipe.env.iter().map(|(name, value)| ((*name).into(), Secret::new(value))));
        let shown = [hook.folder(), &settings.sayso].map(|path| Mount::Readable(path.into())).into();
        let spawned = async {
            let folder = make_home(settings.homes.clone(), home).await?;
            ProcessTree::spawn(&mut site.command(program, &folder, shown).await?)
        };
        let (process, stdout, stdin) = spawned.await.map_err(unstarted)?;
        let connection = Connection::open(stdout, stdin, desk.clone()).await?;
        Ok(Self { process, connection, desk, bridge, _hook: hook, recipe, home, stage: Stage::Started { earlier } })
    }

    pub(super) fn desk(&self) -> &Desk {
        &self.desk
    }

    pub(super) fn is_alive(&self) -> bool {
        !self.connection.is_closed()
    }

    /// Makes the session ready for a prompt, with the profile in force.
    pub(super) async fn open(&mut self, settings: &AcpSettings) -> Result<(SessionId, Memory), AgentError> {
        let (name, memory) = match &self.stage {
            Stage::Open(name) => (name.clone(), Memory::Current),
            Stage::Started { earlier } => self.load_or_create(earlier.as_deref(), &settings.workspace).await?,
        };
        for (method, parameter, value) in self.recipe.before_turn {
            self.connection.request(method, json!({"sessionId": name, *parameter: value})).await?;
        }
        let id = SessionId::new(format!("{}:{name}", self.home));
        self.stage = Stage::Open(name);
        Ok((id, memory))
    }

    /// What the agent says of itself.
    pub(super) async fn initialize(&self) -> Result<Value, AgentError> {
        let client = json!({"name": "sayso", "version": env!("CARGO_PKG_VERSION")});
        let hello = json!({"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": client});
        self.connection.request("initialize", hello).await
    }

    async fn load_or_create(&self, earlier: Option<&str>, workspace: &Path) -> Result<(String, Memory), AgentError> {
        let agent = self.initialize().await?;
        let can = |ability| agent.pointer(ability) == Some(&Value::Bool(true));
        if let Some(command) = &self.recipe.hook_to_trust {
            self.trust_hook(command, workspace).await?;
        }
        let Bridge { url, authorization, .. } = &self.bridge;
        let headers = json!([{"name": "Authorization", "value": authorization}]);
        let bridge = json!({"type": "http", "name": bridge::NAME, "url": url, "headers": headers});
        let wanted = !self.recipe.holds_bridge && can("/agentCapabilities/mcpCapabilities/http");
        let servers = Vec::from_iter(wanted.then_some(bridge));
        let meta = &self.recipe.session_meta;

        if let Some(name) = earlier.filter(|_| can("/agentCapabilities/loadSession")) {
            let load = json!({"sessionId": name, "cwd": workspace, "mcpServers": servers, "_meta": meta});
            match self.connection.request("session/load", load).await {
                Ok(_) => return Ok((name.into(), Memory::Loaded)),
                Err(error) => tracing::info!(cause = error.summary, "a session could not be loaded, and starts anew"),
            }
        }
        let created =
            self.connection.request("session/new", json!({"cwd": workspace, "mcpServers": servers, "_meta": meta}));
        let name = created.await?.get("sessionId").and_then(Value::as_str).map(str::to_owned);
        Ok((name.ok_or_else(|| failure("the agent opened no session", "session/new gave no id"))?, Memory::Blank))
    }

    /// Codex silently skips a hook until it is trusted, so the trust is read back.
    async fn trust_hook(&self, command: &str, workspace: &Path) -> Result<(), AgentError> {
        let untrusted =
            |detail| failure("the agent did not take Sayso's hook, so it can't be held to the gate", detail);
        let ours = async || {
            let listing = self.connection.request("_codex/hooks/list", json!({"cwd": workspace})).await?;
            let mut hooks = listing.get("hooks").and_then(Value::as_array).into_iter().flatten();
            let hook = hooks.find(|hook| hook["command"] == command && hook["enabled"] == true);
            hook.cloned().ok_or_else(|| untrusted("the hook is not listed as enabled"))
        };
        let hook = ours().await?;
        let hooks = json!([{"key": hook.get("key"), "currentHash": hook.get("currentHash")}]);
        self.connection.request("_codex/hooks/trust", json!({"cwd": workspace, "hooks": hooks})).await?;
        let trusted = ours().await?.get("trustStatus").is_some_and(|status| status == "trusted");
        if trusted { Ok(()) } else { Err(untrusted("the hook is not listed as trusted")) }
    }

    pub(super) async fn prompt(&self, text: &str) -> Result<Value, AgentError> {
        let Stage::Open(name) = &self.stage else {
            return Err(failure("the agent opened no session", "at the prompt"));
        };
        let prompt = json!({"sessionId": name, "prompt": [{"type": "text", "text": text}]});
        self.connection.request("session/prompt", prompt).await
    }

    /// Ends the agent, and adds its last words to the error.
    pub(super) async fn explain(self, error: AgentError) -> AgentError {
        match self.process.last_words().await {
            words if words.is_empty() => error,
            words => AgentError { detail: format!("{}; it last wrote: {words}", error.detail), ..error },
        }
    }
}

async fn make_home(homes: PathBuf, name: Uuid) -> io::Result<PathBuf> {
    let making = move || {
        let home = homes.join(name.to_string());
        DirBuilder::new().recursive(true).mode(0o700).create(&home)?;
        File::open(&home)?.set_modified(SystemTime::now())?;
        for other in fs::read_dir(&homes)?.flatten() {
            let age = other.metadata().and_then(|folder| folder.modified()).ok().and_then(|used| used.elapsed().ok());
            let is_home = other.file_name().to_str().is_some_and(|name| Uuid::parse_str(name).is_ok());
            if is_home && age.is_some_and(|age| age > HOME_LIFE) {
                let _left_for_next_time = fs::remove_dir_all(other.path());
            }
        }
        fs::canonicalize(home)
    };
    tokio::task::spawn_blocking(making).await?
}
