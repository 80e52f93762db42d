//! Where all that an agent says and asks is handed to the turn that is running, if one is.

use std::sync::{Arc, Mutex, PoisonError};

use sayso_core::agent::{Refusal, ToolSpec};
use sayso_core::id::Digest;
use sayso_core::secret::Secret;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

/// Past this many unread events, the agent has to wait.
const BACKLOG: usize = 64;

pub(super) type Ruling = oneshot::Sender<Result<(), Refusal>>;

#[derive(Debug)]
pub(super) enum Event {
    /// The `update` of a `session/update`.
    Update(Value),
    /// The `toolCall` of a `session/request_permission`.
    Permission(Value, Ruling),
    /// The input of a PreToolUse hook.
    Hook(Value, Ruling),
    ListTools(oneshot::Sender<Vec<ToolSpec>>),
    CallTool {
        name: String,
        arguments: Value,
        output: oneshot::Sender<String>,
    },
}

#[derive(Clone, Debug, Default)]
pub(super) struct Desk(Arc<Mutex<Option<mpsc::Sender<Event>>>>);

impl Desk {
    /// The desk is open until the receiver is dropped.
    pub(super) fn open(&self) -> mpsc::Receiver<Event> {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(sender);
        receiver
    }

    pub(super) async fn tell(&self, event: Event) {
        let sender = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        if let Some(sender) = sender {
            let _closed = sender.send(event).await;
        }
    }

    pub(super) async fn ask<T>(&self, event: impl FnOnce(oneshot::Sender<T>) -> Event) -> Result<T, Refusal> {
        let (sender, answer) = oneshot::channel();
        self.tell(event(sender)).await;
        answer.await.map_err(|_| Refusal("No turn is running in this session.".into()))
    }
}

/// What a caller must show to reach a desk from outside.
#[derive(Clone, Debug)]
pub(super) struct Pass(Secret);

impl Pass {
    pub(super) fn random() -> Self {
        Self(Secret::new(Uuid::new_v4().simple().to_string()))
    }

    pub(super) fn expose(&self) -> &str {
        self.0.expose()
    }

    /// Compares digests, so that the time taken tells nothing.
    pub(super) fn is(&self, shown: &str) -> bool {
        Digest::of([self.expose()]) == Digest::of([shown])
    }
}
