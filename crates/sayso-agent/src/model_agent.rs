//! The agent that is a model in a loop with tools.

mod progress;
mod transcript;
mod turn_loop;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use rustls::ClientConfig;
use sayso_core::adapter::Finding;
use sayso_core::address::AddressPolicy;
use sayso_core::agent::{Agent, AgentError, Answer, Gate, ToolCatalog, Turn};
use sayso_core::inbound::Attachment;
use sayso_core::media::Media;

use self::turn_loop::TurnLoop;
use crate::mcp::ServerSettings;
use crate::model::{Model, ModelSettings};
use crate::toolbox::Toolbox;
use crate::workspace::Workspace;
use crate::{files, user_message};

const CONDUCT: &str = "You are an assistant that an owner shares with other people in chat. Answer the newest message \
in plain Markdown, not JSON. Every tool call is checked and may wait for the owner's approval. When one is refused, \
don't try another way round: tell the speaker what was refused and what it would have needed. If you can't open an \
attachment, say so where it matters.";

/// The settings of a [`ModelAgent`].
#[derive(Clone, Debug)]
pub struct ModelAgentSettings {
    pub model: ModelSettings,
    /// The owner's own addition to the system prompt.
    pub instructions: Option<String>,
    /// The absolute path that each action gives as its working folder.
    pub workspace: PathBuf,
    pub servers: Vec<ServerSettings>,
    /// Where `web_fetch` may connect.
    pub addresses: AddressPolicy,
}

/// An agent that asks a model, runs the tool calls that the gate permits, and asks again until it has an answer.
#[derive(Debug)]
pub struct ModelAgent {
    model: Model,
    instructions: String,
    toolbox: Toolbox,
}

impl ModelAgent {
    /// Creates the agent. It connects to nothing until its first turn.
    pub fn new(settings: ModelAgentSettings, tls: Arc<ClientConfig>) -> Self {
        Self {
            instructions: user_message::instructions(CONDUCT, settings.instructions.as_deref()),
            toolbox: Toolbox::new(settings.workspace, settings.servers, settings.addresses, &tls),
            model: Model::new(settings.model, tls),
        }
    }

    /// Runs one turn with a shell and file tools in the workspace, under the workspace's own instructions.
    pub async fn answer_in(
        &self,
        mut turn: Turn,
        gate: Arc<dyn Gate>,
        workspace: Workspace,
    ) -> Result<Answer, AgentError> {
        let (mut tools, local) = tokio::join!(self.toolbox.offer(&*gate), workspace.instructions());
        tools.add_workspace(&workspace);
        // One place is for the plan.
        tools.reserve(1);
        if !workspace.attachments.is_empty() {
            turn.notices.push(format!("The attachments are saved, read-only, at {:?}.", workspace.attachments));
            // The shell can open the others, so they are not reported as left out.
            turn.files.retain(|file| files::part(file).is_some());
        }
        let system = format!("{}{local}{}", self.instructions, tools.outages());
        let plan_tool = Some(progress::plan_tool());
        TurnLoop { model: &self.model, gate: &*gate, tools: &tools, system: &system, plan_tool }.run(turn).await
    }

    /// Starts each tool server, and makes one tool round trip with the model.
    pub async fn diagnose(&self) -> Vec<Finding> {
        let servers = self.toolbox.diagnose().await;
        let model = self.model.diagnose_with_tools(self.toolbox.all_specs().await.into_iter()).await;
        std::iter::once(model).chain(servers).collect()
    }
}

#[async_trait]
impl Agent for ModelAgent {
    fn instructions(&self) -> &str {
        &self.instructions
    }

    fn room_for(&self, attachment: &Attachment) -> Option<u64> {
        files::room_for(attachment)
    }

    fn takes(&self, media: &Media<'_>) -> bool {
        files::is_readable(media)
    }

    async fn tool_names(&self) -> ToolCatalog {
        self.toolbox.catalog().await
    }

    async fn answer(&self, turn: Turn, gate: Arc<dyn Gate>) -> Result<Answer, AgentError> {
        let tools = self.toolbox.offer(&*gate).await;
        let system = self.instructions.clone() + &tools.outages();
        TurnLoop { model: &self.model, gate: &*gate, tools: &tools, system: &system, plan_tool: None }.run(turn).await
    }
}
