//! The reply of one turn, gathered from what the agent says.

use agent_client_protocol::v1::schema::StopReason;
use sayso_core::agent::{AgentError, Answer, Refusal};

use crate::text::{clip, failure};

const MAX_CHARACTERS: usize = 200_000;
const MAX_REFUSALS: usize = 5;

#[derive(Debug, Default)]
pub(super) struct Reply {
    /// What the agent has said since its last call began.
    text: String,
    /// What it last said before a call. It is the reply only if the agent says nothing afterwards.
    narration: String,
    /// The agent's id for the message that it is writing.
    message_id: Option<String>,
    /// Refusals that never reached the gate. The gateway itself tells the requester of the gate's.
    unreported: Vec<Refusal>,
    has_reported_refusal: bool,
    /// The last warning of the agent's program, which may explain a turn with no reply.
    warning: Option<String>,
}

impl Reply {
    /// Returns what must come before the next chunk: a blank line if it begins another message.
    pub(super) fn separator(&mut self, message_id: Option<String>) -> &'static str {
        let is_another = message_id.is_some() && std::mem::replace(&mut self.message_id, message_id) != self.message_id;
        if is_another && !self.is_empty() { "\n\n" } else { "" }
    }

    pub(super) fn push(&mut self, chunk: &str) {
        self.text.push_str(chunk);
    }

    /// Whether more text would be cut off anyway. A character is at most four bytes.
    pub(super) fn is_full(&self) -> bool {
        self.text.len() > MAX_CHARACTERS * 4
    }

    pub(super) fn is_empty(&self) -> bool {
        self.text.trim().is_empty()
    }

    /// Sets aside what the agent has said so far, because a call follows it.
    pub(super) fn begin_step(&mut self) {
        if !self.is_empty() {
            self.narration = std::mem::take(&mut self.text);
        }
    }

    /// Notes that the gate refused a call, which explains an agent that then says nothing.
    pub(super) fn note_reported_refusal(&mut self) {
        self.has_reported_refusal = true;
    }

    pub(super) fn note_warning(&mut self, warning: String) {
        self.warning = Some(warning);
    }

    /// Adds a refusal of which the requester would otherwise not learn.
    pub(super) fn report(&mut self, refusal: &Refusal) {
        push_refusal(&mut self.unreported, refusal);
    }

    /// Puts the reply together, and says so if the agent did not finish it.
    pub(super) fn finish(self, stop_reason: Option<StopReason>) -> Result<Answer, AgentError> {
        let text = if self.is_empty() { &self.narration } else { &self.text };
        let words = Some(clip(text.trim().into(), MAX_CHARACTERS)).filter(|words| !words.is_empty());
        let notice = words.as_ref().and_then(|_| cut_short(stop_reason));
        let notice = notice.map(|cause| format!("(The answer was cut short: {cause}.)"));
        let refusals = self.unreported.iter().map(|refusal| format!("A tool call was refused. {refusal}"));
        let paragraphs: Vec<_> = words.into_iter().chain(notice).chain(refusals).collect();
        if !paragraphs.is_empty() {
            Ok(Answer { text: paragraphs.join("\n\n") })
        } else if self.has_reported_refusal {
            Ok(Answer { text: "The agent stopped there.".into() })
        } else {
            let cause = cut_short(stop_reason).or(self.warning.as_deref()).unwrap_or("its stop reason was end_turn");
            Err(failure("the agent ended its turn without a reply", cause))
        }
    }
}

/// Adds a refusal to a short list that has no duplicates.
pub(super) fn push_refusal(refusals: &mut Vec<Refusal>, refusal: &Refusal) {
    if refusals.len() < MAX_REFUSALS && !refusals.contains(refusal) {
        refusals.push(refusal.clone());
    }
}

/// Says why a turn ended early, or returns `None` if it ended as it should.
fn cut_short(stop_reason: Option<StopReason>) -> Option<&'static str> {
    match stop_reason {
        Some(StopReason::EndTurn) => None,
        Some(StopReason::MaxTokens) => Some("the model reached its length limit"),
        Some(StopReason::MaxTurnRequests) => Some("the agent reached its limit of steps for one turn"),
        Some(StopReason::Refusal) => Some("the model declined to go on"),
        Some(StopReason::Cancelled) => Some("the agent cancelled its turn"),
        _ => Some("the agent stopped for an unknown reason"),
    }
}
