//! Reads a model's HTTP response, streamed or whole, within a size limit.

use std::error::Error;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use serde_json::Value;
use sse_stream::SseStream;

use super::error::{ErrorKind, ModelError};
use super::live_text::LiveText;
use super::message::Completion;

/// A stream spends about 250 bytes on each token, so this is room for over 100,000 of them.
const MAX_BODY_BYTES: usize = 32 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
/// How long a finished stream is given to close, so that its connection can be used again.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(200);

/// Builds a completion from the events, or the whole body, of one API.
pub(super) trait Decoder: Default {
    /// Takes one event of a stream, and passes on any new text.
    fn event(&mut self, event: Value, live: &mut LiveText<'_>) -> Result<Progress, ModelError>;

    /// Takes the body from a server that ignored the request to stream.
    fn whole(&mut self, body: Value) -> Result<(), ModelError>;

    /// Returns the completion, or nothing if no stop reason has come.
    fn finish(self, ending: Progress) -> Option<Completion>;
}

/// Whether a server has marked the end of its answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    Open,
    Done,
}

pub(super) async fn completion<D: Decoder>(
    response: Response,
    live: &mut LiveText<'_>,
) -> Result<Completion, ModelError> {
    let media_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let is_stream = media_type.is_some_and(|value| value.to_ascii_lowercase().starts_with("text/event-stream"));
    let mut decoder = D::default();
    let mut chunks = pin!(limited(successful(response).await?, MAX_BODY_BYTES).fuse());
    // Servers and proxies mislabel both forms of answer, so the first bytes count for more than the media type.
    let mut first = Bytes::new();
    while first.trim_ascii().is_empty()
        && let Some(chunk) = chunks.try_next().await?
    {
        first = chunk;
    }
    let starts_with = |prefix: &str| first.trim_ascii_start().starts_with(prefix.as_bytes());
    let is_stream = if is_stream { !starts_with("{") } else { starts_with("data:") || starts_with("event:") };
    let chunks = stream::iter([Ok(first)]).chain(chunks);
    if !is_stream {
        decoder.whole(collect_json(chunks).await?)?;
        return decoder.finish(Progress::Done).ok_or(ModelError::new(ErrorKind::Unreadable, "it holds no answer"));
    }
    // Some servers leave out the blank line that ends the last event.
    let bytes = chunks.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
    let mut events = pin!(SseStream::from_bytes_stream(bytes));
    let mut progress = Progress::Open;
    while progress == Progress::Open
        && let Some(event) = events.try_next().await.map_err(stream_error)?
    {
        live.has_begun = true;
        progress = match event.data.as_deref().map_or("", str::trim) {
            "" => Progress::Open,
            "[DONE]" => Progress::Done,
            data => match parse(data.as_bytes()) {
                // The connection closed in the middle of an event.
                Err(error) if error.kind == ErrorKind::Unreadable && events.next().await.is_none() => break,
                event => decoder.event(event?, live)?,
            },
        };
    }
    if progress == Progress::Done {
        let _ = tokio::time::timeout(DRAIN_TIMEOUT, events.next()).await;
    }
    decoder.finish(progress).ok_or(ModelError::new(ErrorKind::Interrupted, "the stream ended with no stop reason"))
}

/// Reads a whole body as JSON. An error status, or an error in the body, is an error.
pub(super) async fn json(response: Response) -> Result<Value, ModelError> {
    collect_json(limited(successful(response).await?, MAX_BODY_BYTES)).await
}

async fn collect_json(chunks: impl Stream<Item = Result<Bytes, ModelError>>) -> Result<Value, ModelError> {
    let (mut chunks, mut body) = (pin!(chunks), Vec::new());
    while let Some(chunk) = chunks.try_next().await? {
        body.extend_from_slice(&chunk);
    }
    parse(&body)
}

/// Returns the response, or the error that its status and body describe.
async fn successful(response: Response) -> Result<Response, ModelError> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let retry_after = response.headers().get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
    let (mut chunks, mut body) = (pin!(limited(response, MAX_ERROR_BYTES)), Vec::new());
    // The status is the error, however much of its explanation arrives.
    while let Some(Ok(chunk)) = chunks.next().await {
        body.extend_from_slice(&chunk);
    }
    let retry_after = retry_after.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    Err(ModelError { retry_after, ..ModelError::from_status(status.as_u16(), &String::from_utf8_lossy(&body)) })
}

fn parse(json: &[u8]) -> Result<Value, ModelError> {
    let value: Value = serde_json::from_slice(json)?;
    let is_blank = |error: &Value| error.is_null() || error == "" || error.as_object().is_some_and(|it| it.is_empty());
    match value.get("error").filter(|error| !is_blank(error)) {
        Some(error) => Err(ModelError::from_body(error)),
        None if value.get("type").is_some_and(|kind| kind == "error") => Err(ModelError::from_body(&value)),
        None => Ok(value),
    }
}

fn limited(response: Response, limit: usize) -> impl Stream<Item = Result<Bytes, ModelError>> {
    let mut total = 0_usize;
    response.bytes_stream().map(move |chunk| {
        let chunk = chunk?;
        total = total.saturating_add(chunk.len());
        if total > limit {
            return Err(ModelError::new(ErrorKind::TooLarge, format!("it went on past {} MiB", limit >> 20)));
        }
        Ok(chunk)
    })
}

fn stream_error(error: sse_stream::Error) -> ModelError {
    let from_body = error.source().and_then(|cause| cause.downcast_ref::<ModelError>());
    from_body.cloned().unwrap_or_else(|| ModelError::new(ErrorKind::Unreadable, error.to_string()))
}
