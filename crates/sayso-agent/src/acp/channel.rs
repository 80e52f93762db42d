//! The channel that carries all that an agent says and asks to the running turn, if there is one.

use std::sync::Arc;

use parking_lot::Mutex;
use sayso_core::agent::{Refusal, ToolSpec};
use sayso_core::id::Digest;
use sayso_core::secret::Secret;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

use super::protocol::{HookInput, SessionUpdate, ToolCall};
use crate::toolbox::ToolOutput;

/// The size of the largest message that an agent may send, by any route.
pub(super) const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// How many events may be unread before the agent has to wait.
const CAPACITY: usize = 64;

/// Takes the answer to whether a call may run. Dropping it refuses the call.
pub(super) type DecisionSender = oneshot::Sender<Result<(), Refusal>>;

/// Something that an agent has said or asked.
#[derive(Debug)]
pub(super) enum Event {
    /// A `session/update` notification.
    Update(SessionUpdate),
    /// A `session/request_permission` request.
    Permission(ToolCall, DecisionSender),
    /// A run of the PreToolUse hook.
    Hook(HookInput, DecisionSender),
    /// A `tools/list` request on the bridge.
    ListTools(oneshot::Sender<Vec<ToolSpec>>),
    /// A `tools/call` request on the bridge.
    CallTool { name: String, arguments: Value, output: oneshot::Sender<ToolOutput> },
}

/// The sending end of the channel. It outlives each turn, and between turns it drops every event.
#[derive(Clone, Debug, Default)]
pub(super) struct TurnChannel(Arc<Mutex<Option<mpsc::Sender<Event>>>>);

impl TurnChannel {
    /// Opens the channel for one turn, until the receiver is dropped.
    pub(super) fn open(&self) -> mpsc::Receiver<Event> {
        let (sender, receiver) = mpsc::channel(CAPACITY);
        *self.0.lock() = Some(sender);
        receiver
    }

    pub(super) async fn send(&self, event: Event) {
        let sender = self.0.lock().clone();
        if let Some(sender) = sender {
            let _closed = sender.send(event).await;
        }
    }

    /// Sends an event and waits for the turn's answer.
    pub(super) async fn request<T>(&self, event: impl FnOnce(oneshot::Sender<T>) -> Event) -> Result<T, Refusal> {
        let (sender, answer) = oneshot::channel();
        self.send(event(sender)).await;
        answer.await.map_err(|_| Refusal("No turn is running in this session.".into()))
    }
}

/// The secret that a caller must show to reach a session's channel over a socket.
#[derive(Clone, Debug)]
pub(super) struct SessionToken(Secret);

impl SessionToken {
    pub(super) fn random() -> Self {
        Self(Secret::new(Uuid::new_v4().simple().to_string()))
    }

    pub(super) fn expose(&self) -> &str {
        self.0.expose()
    }

    /// Checks a token by its digest, so that the time taken reveals nothing.
    pub(super) fn matches(&self, shown: &str) -> bool {
        Digest::of([self.expose()]) == Digest::of([shown])
    }
}
