//! Coding agents that speak the Agent Client Protocol.
//!
//! Each conversation has an agent process of its own. Whatever the process asks for, over its [`connection`], the
//! [`hook`] or the [`bridge`], goes through a [`channel`] to the running turn's [`driver`]. Between turns nobody reads
//! that channel, so nothing is allowed.

mod bridge;
mod call;
mod channel;
mod connection;
mod diagnose;
mod driver;
mod hook;
mod pool;
mod profile;
mod prompt;
mod protocol;
mod reply;
mod session;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
pub use hook::hook;
pub use profile::Profile;
use rustls::ClientConfig;
use sayso_core::action::ToolName;
use sayso_core::address::AddressPolicy;
use sayso_core::agent::{Agent, AgentError, Answer, Gate, ToolCatalog, Turn};
use sayso_core::id::Digest;
use sayso_core::inbound::Attachment;
use sayso_core::secret::Secrets;
use tokio::sync::OnceCell;

use self::driver::TurnDriver;
use self::pool::{AgentPermit, Pool};
use self::prompt::Prompt;
use self::session::Session;
use crate::mcp::ServerSettings;
use crate::model::ModelSettings;
use crate::process::Program;
use crate::sandbox::Bubblewrap;
use crate::shell::{ExecEnv, Shell};
use crate::text::{failure, scrub};
use crate::toolbox::{ToolSet, Toolbox};

/// The settings of a coding agent.
#[derive(Clone, Debug)]
pub struct AcpSettings {
    /// The agent's command. Its variables reach the agent and the commands that it runs.
    pub program: Program,
    pub profile: Profile,
    /// The model that a named profile sets its agent to use. See [`Profile::provider`].
    pub model: ModelSettings,
    /// The owner's own addition to what the agent is told.
    pub instructions: Option<String>,
    /// An absolute path with no links in it, to a folder that exists.
    pub workspace: PathBuf,
    /// An absolute path outside the workspace, under which each conversation's agent gets a home.
    pub homes: PathBuf,
    /// Sayso's own files and folders, which the sandbox masks.
    pub hidden: Vec<PathBuf>,
    /// The absolute path of the `sayso` program, which an agent runs as its hook.
    pub sayso: PathBuf,
    pub sandbox: Sandbox,
    pub servers: Vec<ServerSettings>,
    /// Where `web_fetch` may connect.
    pub addresses: AddressPolicy,
    pub limits: AcpLimits,
}

/// Whether the agent runs under bubblewrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sandbox {
    /// Where bubblewrap doesn't work, guarded turns are refused and others run unconfined.
    On,
    Off,
}

/// The limits on agent processes.
#[derive(Clone, Copy, Debug)]
pub struct AcpLimits {
    /// How many agents may run at once. Further turns wait.
    pub max_agents: usize,
    /// How long an agent is kept running for its conversation's next turn.
    pub idle: Duration,
    /// How long an agent that is waiting for nobody may send nothing.
    pub silence: Duration,
}

impl Default for AcpLimits {
    fn default() -> Self {
        Self { max_agents: 3, idle: Duration::from_secs(600), silence: Duration::from_secs(660) }
    }
}

/// An agent that hands each turn to a coding agent's process.
#[derive(Debug)]
pub struct AcpAgent {
    settings: AcpSettings,
    instructions: String,
    toolbox: Toolbox,
    pool: Arc<Pool>,
    tls: Arc<ClientConfig>,
    sandbox: OnceCell<Result<Arc<Bubblewrap>, String>>,
}

impl AcpAgent {
    /// Creates the agent without starting any process.
    pub fn new(settings: AcpSettings, tls: Arc<ClientConfig>) -> Self {
        let AcpSettings { workspace, servers, addresses, limits, .. } = settings.clone();
        Self {
            instructions: prompt::instructions(settings.instructions.as_deref()),
            toolbox: Toolbox::new(workspace, servers, addresses, &tls),
            pool: Pool::new(limits),
            sandbox: OnceCell::new(),
            settings,
            tls,
        }
    }

    /// Returns the sandbox, `None` if it is off, or the reason why it does not work.
    async fn sandbox(&self) -> Result<Option<Arc<Bubblewrap>>, String> {
        let AcpSettings { sandbox: Sandbox::On, workspace, hidden, homes, sayso, .. } = &self.settings else {
            return Ok(None);
        };
        let hidden = hidden.iter().filter(|path| *path != sayso).chain([homes]).cloned().collect();
        self.sandbox.get_or_init(|| Bubblewrap::tried(workspace.clone(), hidden)).await.clone().map(Some)
    }

    async fn exec_env(&self, guarded: bool) -> Result<ExecEnv, AgentError> {
        const UNCONFINED: &str = "the agent has no sandbox on this machine, so only owners can use it";
        let sandbox =
            self.sandbox().await.or_else(|cause| if guarded { Err(failure(UNCONFINED, cause)) } else { Ok(None) });
        Ok(ExecEnv { workspace: self.settings.workspace.clone(), sandbox: sandbox? })
    }

    async fn take_turn(&self, turn: &Turn, gate: &dyn Gate) -> Result<Answer, AgentError> {
        let shell = Shell::new(self.exec_env(turn.guarded).await?, self.settings.program.clone());
        let mut tools = self.toolbox.offer(gate).await;
        if self.settings.profile.needs_sayso_shell() {
            tools.add_shell(&shell);
        }
        tools.reserve(self.settings.profile.spec().map_or(0, |spec| spec.tools.len()));
        let offered = digest(&tools);
        let AgentPermit { session, permit } = self.pool.acquire(turn.session.as_ref()).await;
        // An agent lists the bridge's tools once, so it is restarted when they change, as they may with the speaker.
        let mut session = match session.filter(|session| session.offered_tools.as_ref() == Some(&offered)) {
            Some(session) => session,
            None => Session::start(&self.settings, &shell.exec_env, turn.session.as_ref()).await?,
        };
        session.offered_tools = Some(offered);
        let mut driver = TurnDriver::new(&self.settings, &shell.exec_env, gate, &tools, session.channel().open());
        let outcome = async {
            let (id, prior) = driver.set_up(session.open(&self.settings)).await?;
            if turn.session.as_ref() != Some(&id) {
                gate.keep_session(&id).await;
            }
            let (workspace, refusals) = (&self.settings.workspace, &session.refusals);
            let prompt = Prompt::write(turn, prior, &self.instructions, &tools, workspace, refusals).await?;
            Ok((id, driver.run_prompt(session.prompt(prompt.text())).await?))
        };
        match outcome.await {
            Ok((id, answer)) => {
                session.refusals = driver.into_refusals();
                self.pool.release(id, session, permit);
                Ok(answer)
            }
            Err(error) => Err(session.explain(error).await),
        }
    }

    /// Masks the secrets in an error.
    fn scrubbed(&self, error: AgentError) -> AgentError {
        let values = self.settings.program.env.iter().map(|(_, value)| value).chain(&self.settings.model.key);
        AgentError { detail: scrub(error.detail, &Secrets::new(values.cloned())), ..error }
    }
}

fn digest(tools: &ToolSet<'_>) -> Digest {
    Digest::of(
        tools.specs().flat_map(|spec| [spec.name, spec.description, spec.parameters.to_string()]).collect::<Vec<_>>(),
    )
}

#[async_trait]
impl Agent for AcpAgent {
    fn instructions(&self) -> &str {
        &self.instructions
    }

    fn room_for(&self, _: &Attachment) -> Option<u64> {
        Some(u64::MAX)
    }

    async fn tool_names(&self) -> ToolCatalog {
        let (mut catalog, profile) = (self.toolbox.catalog().await, self.settings.profile);
        let own = profile.spec().into_iter().flat_map(|spec| spec.tools).map(|(name, _)| *name);
        catalog.tools.extend(own.chain(profile.needs_sayso_shell().then_some("shell")).map(ToolName::built_in));
        catalog.has_unlisted_built_ins = profile.spec().is_none();
        catalog
    }

    async fn answer(&self, turn: Turn, gate: Arc<dyn Gate>) -> Result<Answer, AgentError> {
        self.take_turn(&turn, &*gate).await.map_err(|error| self.scrubbed(error))
    }
}
