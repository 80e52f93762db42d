//! Counts the tokens of one call as its answer passes by.

use hyper::header::{CONTENT_TYPE, HeaderMap};
use sayso_core::usage::{CallPermit, CallUsage, TokenUsage};
use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;

const BYTES_PER_TOKEN: usize = 4;
/// The most that is kept of one event, or of an answer that is not streamed.
const MAX_EVENT_BYTES: usize = 16 << 20;

/// Records a call's usage exactly once, however the call ends. What the provider did not report is estimated.
pub(super) struct Meter {
    /// None once there is nothing left to record.
    permit: Option<CallPermit>,
    streamed: bool,
    unparsed: Vec<u8>,
    prompt_bytes: usize,
    generated_bytes: usize,
    reported: Report,
    _slot: OwnedSemaphorePermit,
}

/// The counts that the provider has given so far.
#[derive(Default)]
struct Report {
    input: Option<u64>,
    cache_writes: u64,
    cached: u64,
    output: Option<u64>,
}

impl Meter {
    pub(super) fn new(permit: Option<CallPermit>, prompt_bytes: usize, slot: OwnedSemaphorePermit) -> Self {
        Self {
            permit,
            streamed: false,
            unparsed: Vec::new(),
            prompt_bytes,
            generated_bytes: 0,
            reported: Report::default(),
            _slot: slot,
        }
    }

    /// Records nothing, for a call that the provider refused or never got.
    pub(super) fn waive(&mut self) {
        self.permit = None;
    }

    /// Learns the form of the answer from its headers.
    pub(super) fn expect(&mut self, headers: &HeaderMap) {
        self.streamed = headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
    }

    pub(super) fn read(&mut self, chunk: &[u8]) {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            if self.unparsed.len() < MAX_EVENT_BYTES {
                self.unparsed.extend_from_slice(piece);
            }
            if self.streamed && piece.ends_with(b"\n") {
                self.parse();
            }
        }
    }

    fn parse(&mut self) {
        let text = std::mem::take(&mut self.unparsed);
        let json = if self.streamed { text.strip_prefix(b"data:") } else { Some(text.as_slice()) };
        let Some(event) = json.and_then(|json| serde_json::from_slice::<Value>(json).ok()) else { return };
        let generated = ["/delta", "/choices/0/delta", "/choices/0/message", "/content", "/output"];
        self.generated_bytes += generated.iter().filter_map(|at| event.pointer(at)).map(generated_bytes).sum::<usize>();
        if let Some(usage) = event.pointer("/message/usage") {
            // The start of Anthropic's stream has the real input, but only a placeholder for the output.
            self.reported.update(usage);
            self.reported.output = None;
        } else if let Some(usage) = event.get("usage").or_else(|| event.pointer("/response/usage")) {
            self.reported.update(usage);
        }
    }
}

impl Report {
    /// Takes in a `usage` object of any of the three APIs. Their counts are totals, and not increments.
    fn update(&mut self, usage: &Value) {
        let count = |places: &[&str]| places.iter().find_map(|place| usage.pointer(place)?.as_u64());
        // OpenAI counts what is read from or written to the cache within the input, and Anthropic beside it.
        let within = count(&["/input_tokens_details/cached_tokens", "/prompt_tokens_details/cached_tokens"]);
        let written = count(&["/input_tokens_details/cache_write_tokens", "/prompt_tokens_details/cache_write_tokens"]);
        let in_cache = within.unwrap_or(0).saturating_add(written.unwrap_or(0));
        let input = count(&["/prompt_tokens", "/input_tokens"]).map(|all| all.saturating_sub(in_cache));
        self.input = input.max(self.input);
        self.cached = within.or(count(&["/cache_read_input_tokens"])).unwrap_or(0).max(self.cached);
        let beside = count(&["/cache_creation_input_tokens"]).filter(|_| usage.get("prompt_tokens").is_none());
        self.cache_writes = written.or(beside).unwrap_or(0).max(self.cache_writes);
        self.output = count(&["/completion_tokens", "/output_tokens"]).max(self.output);
    }
}

fn generated_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(generated_bytes).sum(),
        Value::Object(fields) => {
            let is_text = |name: &str| !matches!(name, "type" | "role" | "id" | "signature" | "encrypted_content");
            fields.iter().filter(|(name, _)| is_text(name)).map(|(_, value)| generated_bytes(value)).sum()
        }
        _ => 0,
    }
}

/// Estimates how many tokens a text of this size has.
pub(super) fn estimate(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

impl Drop for Meter {
    fn drop(&mut self) {
        let Some(permit) = self.permit.take() else { return };
        self.parse();
        let Report { input, cache_writes, cached, output } = self.reported;
        let input = input.unwrap_or(estimate(self.prompt_bytes)).saturating_add(cache_writes);
        let tokens = TokenUsage { input, cached, output: output.unwrap_or(estimate(self.generated_bytes)) };
        permit.record(CallUsage { cache_writes, ..tokens.into() });
    }
}
