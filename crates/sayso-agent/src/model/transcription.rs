//! OpenAI's API for transcriptions, which local Whisper servers speak too.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use reqwest::Method;
use reqwest::multipart::{Form, Part};

use super::{ErrorKind, FIRST_RETRY_DELAY, Model, ModelError, response};

/// The sender's conversation waits meanwhile, so a server that is down is tried for only a few seconds.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new().with_min_delay(FIRST_RETRY_DELAY).with_max_times(4);
const TIMEOUT: Duration = Duration::from_secs(300);

impl Model {
    /// Returns the words in a recording. Servers tell its format by the extension of its name.
    pub(crate) async fn transcribe(&self, audio: Bytes, extension: &str) -> Result<String, ModelError> {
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
        text.map(|text| text.trim().to_owned()).ok_or(ModelError::new(ErrorKind::Unreadable, "it holds no text"))
    }
}
