//! The contract between the gateway and whatever answers requests.

pub mod history;
pub mod progress;
mod tool_spec;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

pub use self::tool_spec::ToolSpec;
use crate::action::{Action, ToolName};
use crate::conversation::Conversation;
use crate::id::{ActionId, RequestId, RoleName, SessionId};
use crate::inbound::{Attachment, Content};
use crate::media::Media;
use crate::role::Rights;
use crate::time::Timestamp;
use crate::usage::ModelGate;
use crate::zone::LocalTime;

/// Whatever answers admitted requests: a model with tools, or a coding agent.
#[async_trait]
pub trait Agent: Send + Sync {
    /// Returns the system prompt, which replies are checked for leaking.
    fn instructions(&self) -> &str;

    /// Returns the size limit for such an attachment, or None if it is not worth downloading, as a video may not be.
    fn room_for(&self, attachment: &Attachment) -> Option<u64>;

    /// Returns whether the agent can use a file that holds this. It is asked once the file has been downloaded.
    fn takes(&self, _media: &Media<'_>) -> bool {
        true
    }

    /// Lists the tools that the agent can call, apart from [`Gate::gateway_tools`].
    ///
    /// It may have to start tool servers, which takes seconds, so never call it inside a transaction.
    async fn tool_names(&self) -> ToolCatalog {
        ToolCatalog::default()
    }

    /// Runs one turn. Dropping the future stops the turn.
    async fn answer(&self, turn: Turn, gate: Arc<dyn Gate>) -> Result<Answer, AgentError>;
}

/// The gateway, as one turn sees it. Once that turn is over it allows nothing.
#[async_trait]
pub trait Gate: ModelGate {
    /// Asks permission for one call, which may mean minutes of waiting on a card. A turn that waits too long is dropped.
    async fn permit(&self, action: &Action) -> Result<ActionId, Refusal>;

    /// Records that a permitted call has ended, well or badly. Until then its outcome counts as unknown.
    async fn finished(&self, action: ActionId);

    /// Says for whom the turn's calls are made.
    fn caller(&self) -> Caller;

    /// Lists the tools that the gateway itself provides.
    fn gateway_tools(&self) -> &[ToolSpec];

    /// Calls one of [`Gate::gateway_tools`], through the gate, and returns what the model is to be told.
    async fn call_gateway_tool(&self, tool: &str, arguments: Value) -> String;

    /// Keeps the agent's session for the next turns of this conversation.
    async fn keep_session(&self, session: &SessionId);

    /// Reports what the agent is doing, for people to see. It never waits, so call it for every event.
    fn report(&self, _event: progress::ProgressEvent) {}

    /// Returns the speaker's newer messages that are admitted and may join this turn, oldest first.
    async fn steering(&self) -> Vec<Steering> {
        Vec::new()
    }

    /// Records that the agent has been given one of [`Gate::steering`]. Any other gets a turn of its own afterwards.
    fn steered(&self, _id: RequestId) {}

    /// Waits until [`Gate::steering`] may have something new.
    async fn steering_changed(&self) {
        std::future::pending().await
    }

    /// Keeps a summary that covers the old one and [`Summary::due`]. Those turns then leave the history.
    async fn keep_summary(&self, _text: &str) {}

    /// Records that the model's provider has searched the web, which brings other people's text into the turn.
    fn searched_web(&self) {}
}

/// A message that the speaker sent while their turn was running.
#[derive(Clone, Debug)]
pub struct Steering {
    pub id: RequestId,
    pub user_message: UserMessage,
    pub sent_at: Timestamp,
}

/// What stands in for the turns that the history has no room for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub text: Option<String>,
    /// The turns to add to it now, oldest first. The newer of them may still be in the history.
    pub due: Vec<Exchange>,
    pub max_characters: usize,
}

/// The conversation and the speaker of a turn, which decide the tools that it is offered.
#[derive(Clone, Debug)]
pub struct Caller {
    pub conversation: Conversation,
    /// The speaker's rights when the turn began. The gate reads them again for each call.
    pub rights: Rights,
    /// The [`Gate::gateway_tools`] that these rights are of no use for, and that the model is therefore not told of.
    pub unusable_gateway_tools: Vec<&'static str>,
}

/// Why a call may not run and what it would have needed, in words for the agent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

/// The names of an agent's tools, against which a rule's `tool <name>` is checked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolCatalog {
    pub tools: Vec<ToolName>,
    /// The tool servers that could not be asked, and so may have any tool.
    pub unreachable_servers: Vec<String>,
    /// Whether the agent has tools of its own that Sayso can't list, as a `generic` coding agent does.
    pub has_unlisted_built_ins: bool,
}

/// An admitted request, with its conversation so far.
#[derive(Clone, Debug)]
pub struct Turn {
    pub user_message: UserMessage,
    /// When the request was made. It may have waited on a card since.
    pub sent_at: Timestamp,
    /// When the turn starts, in the zone in which the agent is told all times.
    pub now: LocalTime,
    /// What the gateway has to tell the agent, such as why an earlier call was denied.
    pub notices: Vec<String>,
    /// Whether the speaker lacks `approval.skip`. A coding agent with no sandbox refuses such a turn.
    pub guarded: bool,
    /// Those of the message's attachments that the agent takes.
    pub files: Vec<File>,
    /// The earlier turns, oldest first and already cut to size.
    pub history: Vec<Exchange>,
    pub summary: Summary,
    /// None in a new conversation, which must share nothing with any other.
    pub session: Option<SessionId>,
    pub continuation: Option<Continuation>,
}

/// How far a parked turn had come.
#[derive(Clone, Debug)]
pub struct Continuation {
    /// Calls that have run already, and must not run again.
    pub done: Vec<Action>,
    /// The call that it was parked on. The gate will permit exactly this, once.
    pub approved: Action,
}

/// What someone said to the agent, and who they are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UserMessage {
    /// A display name, chosen by the speaker.
    pub speaker: String,
    pub role: RoleName,
    pub content: Content,
}

/// An earlier turn of a conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exchange {
    pub request: RequestId,
    pub user_message: UserMessage,
    /// Its pictures and text files, if it is one of the latest turns.
    pub files: Vec<File>,
    pub sent_at: Timestamp,
    /// The answer or, for a turn that acted and then ended without one, a note of what it did.
    pub reply: String,
}

/// An attachment that has been downloaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub attachment: Attachment,
    pub bytes: Vec<u8>,
}

/// An agent's reply, before the vet has read it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    /// CommonMark.
    pub text: String,
}

/// Why a turn ended without an answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{summary} ({detail})")]
pub struct AgentError {
    /// For the requester: a clause of our own, such as "the model did not answer in time".
    pub summary: String,
    /// For the log and the owner. It may hold a provider's words.
    pub detail: String,
}
