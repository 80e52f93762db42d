//! Counts one call to a model, however it ends.

use sayso_core::usage::{CallPermit, CallUsage, TokenUsage};

use super::error::{ErrorKind, ModelError};
use super::live_text::LiveText;
use super::message::{BYTES_PER_TOKEN, Completion, Prompt};

/// Records a call's usage exactly once. A call that is dropped or breaks off is estimated, as the provider charges for it.
pub(super) struct Meter<'a> {
    /// None once there is nothing left to record.
    permit: Option<CallPermit>,
    prompt_tokens: u64,
    pub(super) live: LiveText<'a>,
}

impl<'a> Meter<'a> {
    /// Asks the prompt's gate, if it has one, to let the call start.
    pub(super) async fn start(prompt: &Prompt<'a>) -> Result<Self, ModelError> {
        let prompt_tokens = prompt.estimated_tokens() as u64;
        let permit = match prompt.gate {
            Some(gate) => Some(gate.permit_call(prompt_tokens).await?),
            None => None,
        };
        Ok(Self { permit, prompt_tokens, live: LiveText::new(prompt.observer) })
    }

    /// Records what the server reported, or an estimate if it reported nothing, so that limits bind there too.
    pub(super) fn finish(mut self, outcome: &Result<Completion, ModelError>) {
        let usage = match outcome {
            Ok(completion) if completion.usage != CallUsage::default() => completion.usage,
            Ok(completion) => self.estimate(completion.message.estimated_tokens()),
            Err(error) if self.was_worked_on(error) => self.estimate(self.live.received_bytes() / BYTES_PER_TOKEN),
            // The server refused the call, or never got it.
            Err(_) => return drop(self.permit.take()),
        };
        self.record(usage);
    }

    /// Returns whether the model had begun on a call that failed. A stream that only brings an error does not show that.
    fn was_worked_on(&self, error: &ModelError) -> bool {
        match error.kind {
            ErrorKind::MalformedCall | ErrorKind::TooLarge => true,
            ErrorKind::Interrupted | ErrorKind::TimedOut | ErrorKind::Unreadable => self.live.has_begun,
            _ => self.live.received_bytes() > 0,
        }
    }

    fn estimate(&self, output: usize) -> CallUsage {
        TokenUsage { input: self.prompt_tokens, cached: 0, output: output as u64 }.into()
    }

    fn record(&mut self, usage: CallUsage) {
        if let Some(permit) = self.permit.take() {
            permit.record(usage);
        }
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        self.record(self.estimate(self.live.received_bytes() / BYTES_PER_TOKEN));
    }
}
