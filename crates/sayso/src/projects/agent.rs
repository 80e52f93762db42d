//! The three kinds of agent, behind one type.

use std::sync::Arc;

use async_trait::async_trait;
use sayso_agent::{AcpAgent, AcpSettings, Echo, ModelAgent, ModelAgentSettings, SpareAgent, Workspace};
use sayso_core::adapter::Finding;
use sayso_core::agent::{Agent, AgentError, Answer, Gate, ToolCatalog, Turn};
use sayso_core::id::ConversationId;
use sayso_core::inbound::Attachment;
use sayso_core::media::Media;
use sayso_core::secret::Secrets;
use sayso_sandbox::proxy::ModelRoute;
use tokio::net::TcpListener;

use crate::config::{AgentChoice, ProjectConfig};
use crate::tls::tls;

/// A project's agent.
pub(super) enum AnyAgent {
    Echo,
    Model(Box<ModelAgent>),
    /// The built-in agent in a checkout, where its shell can open any file.
    ModelWithShell(Box<ModelAgent>),
    Acp(Box<AcpAgent>),
}

impl AnyAgent {
    pub(super) fn new(project: &ProjectConfig, secrets: &Secrets) -> Self {
        let agents = &project.agents;
        let (instructions, servers, addresses) =
            (agents.instructions.clone(), agents.servers.clone(), agents.addresses.clone());
        match &agents.agent {
            AgentChoice::Echo => Self::Echo,
            AgentChoice::Model(model) => {
                let (model, workspace) = (model.clone(), agents.workspace.clone());
                let settings = ModelAgentSettings { model, instructions, workspace, servers, addresses };
                let agent = ModelAgent::new(settings, tls()).into();
                if project.repository.is_some() { Self::ModelWithShell(agent) } else { Self::Model(agent) }
            }
            AgentChoice::Acp { command, profile, model, web_search, limits } => {
                let settings = AcpSettings {
                    command: command.clone(),
                    profile: *profile,
                    model: model.clone(),
                    web_search: *web_search,
                    secrets: secrets.clone(),
                    limits: *limits,
                    instructions,
                    servers,
                    addresses,
                };
                Self::Acp(AcpAgent::new(settings, tls()).into())
            }
        }
    }

    /// Says where the model proxy sends this agent's calls. The built-in agent runs outside, and needs no proxy.
    pub(super) fn model_route(&self) -> Option<ModelRoute> {
        if let Self::Acp(agent) = self { Some(agent.model_route()) } else { None }
    }

    /// Returns the coding agent, if it is one that can be started ahead of its conversation.
    pub(super) fn with_spares(&self) -> Option<&AcpAgent> {
        if let Self::Acp(agent) = self { agent.supports_spare().then_some(agent) } else { None }
    }

    pub(super) async fn answer_in(
        &self,
        turn: Turn,
        gate: Arc<dyn Gate>,
        workspace: Workspace,
        tools: TcpListener,
        spare: Option<SpareAgent>,
    ) -> Result<Answer, AgentError> {
        match self {
            Self::Echo => Echo.answer_in(turn, gate, workspace).await,
            Self::Model(agent) | Self::ModelWithShell(agent) => agent.answer_in(turn, gate, workspace).await,
            Self::Acp(agent) => agent.answer_in(turn, gate, workspace, tools, spare).await,
        }
    }

    /// Waits until another conversation needs an agent process and none is free.
    pub(super) async fn wanted(&self) {
        match self {
            Self::Acp(agent) => agent.wanted().await,
            _ => std::future::pending().await,
        }
    }

    /// Waits until the process of a turn that was stopped is gone.
    pub(super) async fn stopped(&self, conversation: &ConversationId) {
        if let Self::Acp(agent) = self {
            agent.stopped(conversation).await;
        }
    }

    /// Tries the agent out. A coding agent can be tried only in a workspace.
    pub(super) async fn diagnose(&self, workspace: Option<&Workspace>) -> Vec<Finding> {
        match (self, workspace) {
            (Self::Echo, _) => {
                let detail =
                    "The agent only repeats each request. OPENAI_API_KEY or ANTHROPIC_API_KEY gives it a model.";
                vec![Finding::Ok { detail: detail.into() }]
            }
            (Self::Model(agent) | Self::ModelWithShell(agent), _) => agent.diagnose().await,
            (Self::Acp(agent), Some(workspace)) => agent.diagnose_in(workspace).await,
            (Self::Acp(_), None) => Vec::new(),
        }
    }
}

#[async_trait]
impl Agent for AnyAgent {
    fn instructions(&self) -> &str {
        match self {
            Self::Echo => Echo.instructions(),
            Self::Model(agent) | Self::ModelWithShell(agent) => agent.instructions(),
            Self::Acp(agent) => agent.instructions(),
        }
    }

    fn room_for(&self, attachment: &Attachment) -> Option<u64> {
        match self {
            Self::Echo => Echo.room_for(attachment),
            Self::Model(agent) => agent.room_for(attachment),
            Self::ModelWithShell(_) | Self::Acp(_) => Some(u64::MAX),
        }
    }

    fn takes(&self, media: &Media<'_>) -> bool {
        match self {
            Self::Echo => Echo.takes(media),
            Self::Model(agent) => agent.takes(media),
            Self::ModelWithShell(_) | Self::Acp(_) => true,
        }
    }

    async fn tool_names(&self) -> ToolCatalog {
        match self {
            Self::Echo => Echo.tool_names().await,
            Self::Model(agent) | Self::ModelWithShell(agent) => agent.tool_names().await,
            Self::Acp(agent) => agent.tool_names().await,
        }
    }

    async fn answer(&self, turn: Turn, gate: Arc<dyn Gate>) -> Result<Answer, AgentError> {
        match self {
            Self::Echo => Echo.answer(turn, gate).await,
            Self::Model(agent) | Self::ModelWithShell(agent) => agent.answer(turn, gate).await,
            Self::Acp(_) => Err(AgentError {
                summary: "the agent has no workspace".into(),
                detail: "a coding agent runs only in a workspace".into(),
            }),
        }
    }
}
