//! A prompt and its completion, in terms that all three APIs share.

use std::sync::Arc;

use sayso_core::agent::ToolSpec;
use sayso_core::usage::{CallUsage, ModelGate, TokenUsage};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::live_text::Observer;

/// Everything that a model is sent for one completion.
#[derive(Clone, Copy, Default)]
pub(crate) struct Prompt<'a> {
    pub(crate) system: &'a str,
    pub(crate) tools: &'a [ToolSpec],
    /// The earlier turns. The next turn will start with them too, so the cache is asked to keep them.
    pub(crate) history: &'a [Message],
    /// The request, and the calls that have been made for it.
    pub(crate) turn: &'a [Message],
    pub(crate) format: OutputFormat<'a>,
    /// Is told the answer's text as it arrives.
    pub(crate) observer: Option<Observer<'a>>,
    /// Limits and counts each attempt. Only a check of the set-up has none.
    pub(crate) gate: Option<&'a dyn ModelGate>,
}

impl<'a> Prompt<'a> {
    pub(super) fn messages(&self) -> impl Iterator<Item = &'a Message> {
        self.history.iter().chain(self.turn)
    }

    /// Estimates the prompt's size. It errs on the high side, as each server has a tokenizer of its own.
    pub(crate) fn estimated_tokens(&self) -> usize {
        let tools = self.tools.iter().map(|tool| tool.description.len() + tool.parameters.to_string().len());
        let fixed = (self.system.len() + tools.sum::<usize>()) / BYTES_PER_TOKEN;
        fixed + self.messages().map(Message::estimated_tokens).sum::<usize>()
    }
}

pub(crate) const BYTES_PER_TOKEN: usize = 3;
const TOKENS_PER_IMAGE: usize = 1_600;
/// The role and the delimiters around each message.
const TOKENS_PER_MESSAGE: usize = 4;

/// The form that the answer's text must take.
#[derive(Clone, Copy, Default)]
pub(crate) enum OutputFormat<'a> {
    #[default]
    Text,
    JsonObject,
    JsonSchema(&'a Value),
}

/// One message of a conversation with a model.
#[derive(Clone, Debug)]
pub(crate) enum Message {
    User(Vec<Part>),
    Assistant(AssistantMessage),
    /// One result for each call of the message before.
    ToolResults(Vec<ToolResult>),
}

impl Message {
    pub(crate) fn user(text: impl Into<String>) -> Self {
        Self::User(vec![Part::Text(text.into())])
    }

    pub(crate) fn assistant(text: impl Into<String>) -> Self {
        Self::Assistant(AssistantMessage { text: text.into(), ..Default::default() })
    }

    pub(crate) fn estimated_tokens(&self) -> usize {
        let part = |part: &Part| match part {
            Part::Text(text) => text.len() / BYTES_PER_TOKEN,
            Part::Image(_) => TOKENS_PER_IMAGE,
        };
        let content: usize = match self {
            Self::User(parts) => parts.iter().map(part).sum(),
            Self::Assistant(message) => message.estimated_tokens(),
            Self::ToolResults(results) => results.iter().map(|result| result.text.len() / BYTES_PER_TOKEN).sum(),
        };
        TOKENS_PER_MESSAGE + content
    }
}

/// One piece of a user message.
#[derive(Clone, Debug)]
pub(crate) enum Part {
    Text(String),
    Image(Image),
}

/// A picture, encoded once for all the requests of a turn.
#[derive(Clone, Debug)]
pub(crate) struct Image {
    pub(crate) media_type: &'static str,
    pub(crate) base64: Arc<str>,
}

impl Image {
    pub(super) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

/// What a model said and which calls it asked for.
#[derive(Clone, Debug, Default)]
pub(crate) struct AssistantMessage {
    /// The words for the reader, without any reasoning.
    pub(crate) text: String,
    pub(crate) calls: Vec<ToolCall>,
    /// Whether the provider searched the web for it.
    pub(crate) has_searched: bool,
    /// The message in its API's own form. Servers refuse calls that come back without their reasoning or signatures.
    pub(super) wire: Vec<Value>,
}

impl AssistantMessage {
    /// Returns whether the text is a call in a chat template's own syntax, which the server failed to recognise.
    pub(super) fn is_unparsed_call(&self) -> bool {
        let text = self.text.trim();
        let opens_call = ["<tool_call>", "[TOOL_CALLS]", "<function="].iter().any(|mark| text.starts_with(mark));
        self.calls.is_empty() && (opens_call || text.ends_with("</tool_call>"))
    }

    pub(super) fn estimated_tokens(&self) -> usize {
        let wire: usize = self.wire.iter().map(|item| item.to_string().len()).sum();
        wire.max(self.text.len()) / BYTES_PER_TOKEN
    }
}

/// A tool call as the model wrote it.
#[derive(Clone, Debug, Default)]
pub(crate) struct ToolCall {
    pub(crate) id: String,
    pub(crate) name: String,
    /// The raw text, which may not be JSON.
    pub(crate) arguments: String,
}

impl ToolCall {
    /// Parses the arguments. Models write nothing, or `null`, for a tool that takes none.
    pub(crate) fn parse_arguments(&self) -> serde_json::Result<Map<String, Value>> {
        if self.arguments.trim().is_empty() {
            return Ok(Map::new());
        }
        serde_json::from_str::<Option<_>>(&self.arguments).map(Option::unwrap_or_default)
    }

    /// Returns the arguments to send back in the next request. Servers parse them again, and refuse broken ones.
    pub(super) fn replayed_arguments(&self) -> Value {
        self.parse_arguments().unwrap_or_default().into()
    }
}

/// What a model is told of one of its calls.
#[derive(Clone, Debug)]
pub(crate) struct ToolResult {
    pub(crate) call_id: String,
    pub(crate) text: String,
}

/// One answer of a model.
#[derive(Debug)]
pub(crate) struct Completion {
    pub(crate) message: AssistantMessage,
    pub(crate) stop: StopReason,
    pub(super) usage: CallUsage,
}

/// Why a model stopped writing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum StopReason {
    /// The model finished its answer or its calls. Only then may a call run.
    Finished,
    /// The model tried to call a tool, and the server could not read the call.
    MalformedCall,
    /// The answer reached the limit on its length, or filled the context window.
    Length,
    /// The model declined, or a filter stopped it.
    Refusal,
    /// The provider broke off a long search, and goes on if it is sent the answer so far.
    Paused,
    /// A reason that is not known here.
    Other(String),
}

impl StopReason {
    /// Reads the stop reason of any of the three APIs, and the spellings of compatible servers.
    pub(super) fn parse(reason: &str) -> Self {
        match reason.to_ascii_lowercase().as_str() {
            reason if reason.ends_with("malformed_function_call") => Self::MalformedCall,
            "stop" | "end_turn" | "stop_sequence" | "completed" | "eos" | "eos_token" => Self::Finished,
            "tool_calls" | "tool_call" | "tool_use" | "function_call" => Self::Finished,
            "length" | "max_tokens" | "max_output_tokens" | "model_length" => Self::Length,
            "model_context_window_exceeded" => Self::Length,
            "pause_turn" => Self::Paused,
            "refusal" | "content_filter" | "safety" => Self::Refusal,
            _ => Self::Other(reason.to_owned()),
        }
    }
}

/// The part of a call's input that OpenAI's two APIs say was read from or written to the cache.
#[derive(Default, Deserialize)]
pub(super) struct CacheCounts {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

impl CacheCounts {
    /// Returns the usage of a call whose whole input, the cached part included, was `input`.
    pub(super) fn usage(self, input: u64, output: u64) -> CallUsage {
        let cached = self.cached_tokens.unwrap_or_default();
        let tokens = TokenUsage { input: input.saturating_sub(cached), cached, output };
        CallUsage { cache_writes: self.cache_write_tokens.unwrap_or_default(), ..tokens.into() }
    }
}
