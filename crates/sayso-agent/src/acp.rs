//! Coding agents that speak the Agent Client Protocol.
//!
//! Each conversation has an agent process of its own, inside its sandbox. Whatever the process asks for, over its
//! [`connection`] or of the [`server`], goes through a [`channel`] to the running turn's [`driver`]. Between turns nobody
//! reads that channel, so nothing is allowed.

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
mod server;
mod session;
mod spare;
mod steering;
mod transcript;

use std::sync::Arc;
use std::time::Duration;

pub use hook::hook;
use parking_lot::Mutex;
pub use profile::Profile;
use rustls::ClientConfig;
use sayso_core::action::ToolName;
use sayso_core::address::AddressPolicy;
use sayso_core::agent::{AgentError, Answer, Gate, ToolCatalog, ToolSpec, Turn};
use sayso_core::id::ConversationId;
use sayso_core::secret::Secrets;
use sayso_sandbox::proxy::{ModelApi, ModelRoute};
pub use spare::SpareAgent;
use tokio::net::TcpListener;

use self::driver::TurnDriver;
use self::pool::Pool;
use self::prompt::Prompt;
use self::session::Session;
use self::transcript::Transcript;
use crate::mcp::ServerSettings;
use crate::model::{Model, ModelSettings, Provider};
use crate::summary;
use crate::text::scrub;
use crate::toolbox::{ToolSet, Toolbox};
use crate::workspace::{Workspace, WorkspaceKind};

/// The settings of a coding agent.
#[derive(Clone, Debug)]
pub struct AcpSettings {
    /// The agent's program and its arguments. Its variables come from the sandbox.
    pub command: Vec<String>,
    pub profile: Profile,
    /// The model that the agent reaches through the gateway. See [`Profile::provider`].
    pub model: ModelSettings,
    /// Whether the agent may use the provider's own web search.
    pub web_search: bool,
    /// The owner's own addition to what the agent is told.
    pub instructions: Option<String>,
    pub servers: Vec<ServerSettings>,
    /// Where `web_fetch` may connect.
    pub addresses: AddressPolicy,
    /// The secrets to mask in the agent's errors.
    pub secrets: Secrets,
    pub limits: AcpLimits,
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
    /// Summarises old turns, for when a conversation has to be retold.
    summariser: Model,
    toolbox: Toolbox,
    pool: Arc<Pool>,
    /// The tools with which a turn last began a session, and with which the next spare is started.
    last_offered: Mutex<Vec<ToolSpec>>,
    tls: Arc<ClientConfig>,
}

impl AcpAgent {
    /// Creates the agent without starting any process.
    pub fn new(settings: AcpSettings, tls: Arc<ClientConfig>) -> Self {
        Self {
            instructions: prompt::instructions(settings.instructions.as_deref()),
            toolbox: Toolbox::new("/".into(), settings.servers.clone(), settings.addresses.clone(), &tls),
            summariser: Model::new(settings.model.clone(), tls.clone()),
            pool: Pool::new(settings.limits),
            last_offered: Mutex::default(),
            settings,
            tls,
        }
    }

    /// Says where the model proxy must send this agent's calls. The agent is set to use one model for everything.
    pub fn model_route(&self) -> ModelRoute {
        let model = &self.settings.model;
        ModelRoute {
            api: if model.provider == Provider::Anthropic { ModelApi::Anthropic } else { ModelApi::OpenAi },
            api_root: model.api_root(),
            key: model.key.clone(),
            models: vec![model.model().into()],
            web_search: self.settings.web_search,
        }
    }

    /// Runs one turn in a sandbox whose model proxy is open. `listener` is the sandbox's listener for tools, and
    /// `spare` is an agent that was started in that sandbox ahead of the turn.
    ///
    /// Dropping the future cancels the turn, and [`Self::stopped`] waits for that to be over.
    pub async fn answer_in(
        &self,
        mut turn: Turn,
        gate: Arc<dyn Gate>,
        workspace: Workspace,
        listener: TcpListener,
        spare: Option<SpareAgent>,
    ) -> Result<Answer, AgentError> {
        // A live session needs no summary, but these turns would be out of reach by the time that it has to be retold.
        summary::update(&self.summariser, &*gate, &mut turn).await;
        let tools = self.tools(&*gate, &workspace).await;
        let caller = gate.caller();
        let mut permit = self.pool.acquire(&caller.conversation.id).await;
        let outcome = async {
            let session = self.session_for(&turn, &*gate, &workspace, &tools, permit.session.take(), spare).await?;
            self.take_turn(&turn, &gate, &workspace, &tools, permit.session.insert(session), listener).await
        };
        match outcome.await {
            Ok(answer) => {
                permit.keep_agent();
                Ok(answer)
            }
            Err(error) => Err(self.explain(error, permit.session.take()).await),
        }
    }

    /// Waits until another conversation needs an agent and every one is busy.
    ///
    /// A turn that is only waiting on a card should then be parked.
    pub async fn wanted(&self) {
        self.pool.wanted().await;
    }

    /// Waits until the agent of a turn that was dropped has been cancelled and killed.
    pub async fn stopped(&self, conversation: &ConversationId) {
        self.pool.stopped(conversation).await;
    }

    async fn tools<'a>(&'a self, gate: &'a dyn Gate, workspace: &'a Workspace) -> ToolSet<'a> {
        let profile = self.settings.profile;
        let mut tools = self.toolbox.offer(gate).await;
        tools.work_in(workspace.sandbox.workspace());
        if profile.needs_sayso_shell(workspace.kind) {
            tools.add_shell(workspace);
        }
        tools.reserve(profile.spec().map_or(0, |spec| spec.tools_in(workspace.kind).count()));
        tools
    }

    /// Chooses the process for a turn: the conversation's own, a spare, or a new one.
    async fn session_for(
        &self,
        turn: &Turn,
        gate: &dyn Gate,
        workspace: &Workspace,
        tools: &ToolSet<'_>,
        idle: Option<Session>,
        spare: Option<SpareAgent>,
    ) -> Result<Session, AgentError> {
        let rights = gate.caller().rights;
        let earlier = turn.session.as_ref().and_then(Transcript::parse).filter(|earlier| earlier.is_fit_for(&rights));
        let (specs, sandbox) = (Vec::from_iter(tools.specs()), &workspace.sandbox);
        let offered = spare::digest(&specs);
        if earlier.is_none() {
            self.last_offered.lock().clone_from(&specs);
        }
        // The gateway's own tools are no secret, even to a speaker who has no use for them.
        let fits = |spare: &SpareAgent| spare.fits(sandbox, specs.iter().chain(gate.gateway_tools()));
        match (idle, spare) {
            (Some(session), _) if session.continues(earlier.as_ref(), sandbox, &offered) => Ok(session),
            (None, Some(spare)) if earlier.is_none() && fits(&spare) => Ok(spare.session.offering(offered)),
            (idle, spare) => {
                // The old process must be gone before its transcript is deleted or loaded.
                let unfit: Vec<_> = idle.into_iter().chain(spare.map(|spare| spare.session)).collect();
                for session in unfit {
                    session.kill().await;
                }
                Session::start(&self.settings, workspace, earlier, offered).await
            }
        }
    }

    async fn take_turn<'a>(
        &'a self,
        turn: &'a Turn,
        gate: &'a Arc<dyn Gate>,
        workspace: &'a Workspace,
        tools: &'a ToolSet<'a>,
        session: &mut Session,
        listener: TcpListener,
    ) -> Result<Answer, AgentError> {
        let _server = server::serve(listener, session.channel().clone(), session.token().clone());
        let mut driver = TurnDriver::new(&self.settings, workspace, &**gate, tools, session.channel().open());

        let (name, prior) = driver.set_up(session.open()).await?;
        let id = Transcript::new(name, &gate.caller().rights).id();
        if turn.session.as_ref() != Some(&id) {
            gate.keep_session(&id).await;
        }
        let prompt = Prompt { turn, prior, instructions: &self.instructions, tools, workspace };
        let prompt = prompt.write(&session.refusals).await?;
        let answer = driver.run_prompt(steering::prompt(session, prompt, gate, &turn.now.zone)).await?;
        session.refusals = driver.into_refusals();
        Ok(answer)
    }

    /// Ends the agent, adds the end of its standard error to the error, and masks the secrets in it.
    async fn explain(&self, error: AgentError, session: Option<Session>) -> AgentError {
        let last_lines = match session {
            Some(session) => session.kill().await,
            None => String::new(),
        };
        let detail = match last_lines.as_str() {
            "" => error.detail,
            lines => format!("{}; it last wrote: {lines}", error.detail),
        };
        AgentError { detail: scrub(detail, &self.settings.secrets), ..error }
    }
}

impl AcpAgent {
    /// Returns the system prompt, which replies are checked for leaking.
    pub fn instructions(&self) -> &str {
        &self.instructions
    }

    /// Lists the tools that the agent can call, apart from the gateway's own.
    pub async fn tool_names(&self) -> ToolCatalog {
        let (mut catalog, spec) = (self.toolbox.catalog().await, self.settings.profile.spec());
        let own = spec.into_iter().flat_map(|spec| spec.tools.iter().chain(spec.private_tools));
        let own = own.filter(|(_, effect)| effect.is_gated()).map(|(name, _)| *name);
        let shell = self.settings.profile.needs_sayso_shell(WorkspaceKind::Folder).then_some("shell");
        catalog.tools.extend(own.chain(shell).map(ToolName::built_in));
        catalog.has_unlisted_built_ins = spec.is_none();
        catalog
    }
}
