//! The contract between the gateway and whatever answers requests.

use async_trait::async_trait;

use crate::id::{RequestId, RoleName};
use crate::inbound::{Attachment, Content};
use crate::origin::Place;

#[async_trait]
pub trait Agent: Send + Sync {
    /// The system prompt, which replies are checked for leaking.
    fn instructions(&self) -> &str;

    /// Whether the agent can make use of an attachment. One that it can't is never downloaded.
    fn takes(&self, attachment: &Attachment) -> bool;

    /// Dropping the future stops the turn.
    async fn answer(&self, turn: Turn) -> Result<Answer, AgentError>;
}

/// An admitted request, with its conversation so far.
#[derive(Clone, Debug)]
pub struct Turn {
    pub request: RequestId,
    pub place: Place,
    pub speech: Speech,
    /// Those of the speech's attachments that the agent takes.
    pub files: Vec<File>,
    /// Oldest first, and already cut to size.
    pub history: Vec<Exchange>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Speech {
    /// A display name, chosen by the speaker.
    pub speaker: String,
    pub role: RoleName,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exchange {
    pub speech: Speech,
    pub reply: String,
}

#[derive(Clone, Debug)]
pub struct File {
    pub attachment: Attachment,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    /// CommonMark.
    pub text: String,
    /// Model tokens spent, in and out.
    pub tokens: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{summary} ({detail})")]
pub struct AgentError {
    /// For the requester: a clause of our own, such as "the model did not answer in time".
    pub summary: String,
    /// For the log and the owner. It may hold a provider's words.
    pub detail: String,
}
