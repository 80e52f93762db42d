//! An agent with no model, for trying the gate.

use std::sync::Arc;

use async_trait::async_trait;
use sayso_core::agent::{Agent, AgentError, Answer, Gate, Turn};
use sayso_core::inbound::Attachment;

/// An agent that repeats each request.
#[derive(Clone, Copy, Debug)]
pub struct Echo;

#[async_trait]
impl Agent for Echo {
    fn instructions(&self) -> &str {
        ""
    }

    fn room_for(&self, _: &Attachment) -> Option<u64> {
        None
    }

    async fn answer(&self, turn: Turn, _: Arc<dyn Gate>) -> Result<Answer, AgentError> {
        let said = turn.user_message.content.text;
        Ok(Answer { text: format!("This is the echo agent, with no model behind it. You said: {said}") })
    }
}
