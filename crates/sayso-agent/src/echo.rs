//! An agent with no model, for trying the gate.

use std::sync::Arc;

use async_trait::async_trait;
use sayso_core::adapter::{Fault, Finding};
use sayso_core::agent::{Agent, AgentError, Answer, Gate, Turn};
use sayso_core::inbound::Attachment;

#[derive(Clone, Copy, Debug)]
pub struct Echo;

impl Echo {
    pub fn checkup(&self) -> Vec<Finding> {
        vec![Finding::Warning(Fault {
            cause: "The agent is echo, which only repeats each request.".into(),
            fix: "Set OPENAI_API_KEY or ANTHROPIC_API_KEY, or choose a kind under [agent].".into(),
        })]
    }
}

#[async_trait]
impl Agent for Echo {
    fn instructions(&self) -> &str {
        ""
    }

    fn takes(&self, _: &Attachment) -> bool {
        false
    }

    async fn answer(&self, turn: Turn, _: Arc<dyn Gate>) -> Result<Answer, AgentError> {
        let said = turn.speech.content.text;
        Ok(Answer { text: format!("This is the echo agent, with no model behind it. You said: {said}") })
    }
}
