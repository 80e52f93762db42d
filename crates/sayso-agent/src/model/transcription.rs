//! OpenAI's API for transcriptions, which local Whisper servers speak too.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use sayso_core::usage::{CallUsage, ModelGate, TokenUsage};
use serde_json::Value;

use super::{BYTES_PER_TOKEN, ErrorKind, FIRST_RETRY_DELAY, Model, ModelError, response};

/// The sender's conversation waits meanwhile, so a server that is down is tried for only a few seconds.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new().with_min_delay(FIRST_RETRY_DELAY).with_max_times(4);
const TIMEOUT: Duration = Duration::from_secs(300);

impl Model {
    /// Returns the words in a recording. Servers tell its format by the extension of its name.
    pub(crate) async fn transcribe(
        &self,
        audio: Bytes,
        extension: &str,
        gate: &dyn ModelGate,
    ) -> Result<String, ModelError> {
        let permit = gate.permit_call(0).await?;
        let attempt = || async {
            let file =
                Part::stream_with_length(audio.clone(), audio.len() as u64).file_name(format!("audio.{extension}"));
            let form = Form::new().text("model", self.settings.model().to_owned()).text("response_format", "json");
            let form = form.part("file", file.mime_str("application/octet-stream")?);
            let request = self.request(Method::POST, "/audio/transcriptions")?.timeout(TIMEOUT);
            response::json(request.multipart(form).send().await?).await
        };
        let is_worth_repeating = |error: &ModelError| error.is_transient() && error.kind != ErrorKind::TimedOut;
        let answer = attempt.retry(BACKOFF).when(is_worth_repeating).await.map_err(|error| self.scrubbed(error))?;
        let text = answer.get("text").and_then(|text| text.as_str());
        permit.record(usage(&answer, text.unwrap_or_default()));
        text.map(|text| text.trim().to_owned()).ok_or(ModelError::new(ErrorKind::Unreadable, "it holds no text"))
    }
}

/// Reads an answer's usage, which is in tokens or in seconds. Without tokens, those of the text are estimated.
fn usage(answer: &Value, text: &str) -> CallUsage {
    let count = |place| answer.pointer(place).and_then(Value::as_f64).map(|count| count.ceil() as u64);
    let output = count("/usage/output_tokens").unwrap_or(text.len().div_ceil(BYTES_PER_TOKEN) as u64);
    let tokens = TokenUsage { input: count("/usage/input_tokens").unwrap_or(0), cached: 0, output };
    CallUsage { audio_seconds: count("/usage/seconds").unwrap_or(0), ..tokens.into() }
}
