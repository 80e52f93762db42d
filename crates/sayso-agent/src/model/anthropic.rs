//! Anthropic's Messages API.

use std::collections::{BTreeMap, BTreeSet};

use sayso_core::usage::{CallUsage, TokenUsage};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use url::Url;

use super::error::ModelError;
use super::live_text::LiveText;
use super::message::{AssistantMessage, Completion, Message, OutputFormat, Part, Prompt, StopReason, ToolCall};
use super::response::{Decoder, Progress};
use super::settings::ModelSettings;

pub(super) const VERSION: &str = "2023-06-01";
/// This API requires a limit on each answer.
const DEFAULT_OUTPUT_TOKENS: u32 = 16_000;

/// Each search is paid for, so one answer may make only this many.
const MAX_SEARCHES: u32 = 5;

/// Builds a request with three cache breakpoints: after the system prompt, after the history, and at the end.
pub(super) fn request(settings: &ModelSettings, prompt: &Prompt<'_>) -> Map<String, Value> {
    let mut system = vec![json!({"type": "text", "text": prompt.system})];
    mark_for_cache(&mut system);
    let mut messages: Vec<(&str, Vec<Value>)> = Vec::new();
    // A prompt without tools is asked once, and writing it to the cache would only cost more.
    let is_continued = !prompt.tools.is_empty();
    for section in [prompt.history, prompt.turn] {
        for (role, blocks) in section.iter().map(blocks) {
            match messages.last_mut() {
                Some((last, earlier)) if *last == role => earlier.extend(blocks),
                _ => messages.push((role, blocks)),
            }
        }
        if let Some((_, blocks)) = messages.last_mut().filter(|_| is_continued) {
            mark_for_cache(blocks);
        }
    }
    let messages = messages.into_iter().map(|(role, content)| json!({"role": role, "content": content}));
    let tools = prompt.tools.iter();
    let tools =
        tools.map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters}));
    let search = json!({"type": "web_search_20250305", "name": "web_search", "max_uses": MAX_SEARCHES});
    let tools = tools.chain(settings.web_search.then_some(search));
    let output = match prompt.format {
        OutputFormat::Text | OutputFormat::JsonObject => None,
        OutputFormat::JsonSchema(schema) => Some(json!({"format": {"type": "json_schema", "schema": schema}})),
    };
    super::fields([
        ("max_tokens", Some(settings.output_tokens.unwrap_or(DEFAULT_OUTPUT_TOKENS).into())),
        ("system", Some(system.into())),
        ("messages", Some(messages.collect())),
        ("tools", (!prompt.tools.is_empty()).then(|| tools.collect())),
        ("output_config", output),
    ])
}

fn mark_for_cache(blocks: &mut [Value]) {
    if let Some(Value::Object(block)) = blocks.last_mut() {
        block.insert("cache_control".into(), json!({"type": "ephemeral"}));
    }
}

fn blocks(message: &Message) -> (&'static str, Vec<Value>) {
    let part = |part: &Part| match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Image(image) => {
            let source = json!({"type": "base64", "media_type": image.media_type, "data": &*image.base64});
            json!({"type": "image", "source": source})
        }
    };
    match message {
        Message::User(parts) => ("user", parts.iter().map(part).collect()),
        Message::Assistant(said) if said.wire.is_empty() => {
            ("assistant", vec![json!({"type": "text", "text": said.text})])
        }
        Message::Assistant(said) => ("assistant", said.wire.clone()),
        Message::ToolResults(results) => {
            let results = results.iter();
            let blocks =
                results.map(|it| json!({"type": "tool_result", "tool_use_id": it.call_id, "content": it.text}));
            ("user", blocks.collect())
        }
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    MessageStart {
        message: WholeMessage,
    },
    ContentBlockStart {
        index: usize,
        content_block: Map<String, Value>,
    },
    ContentBlockDelta {
        index: usize,
        delta: Delta,
    },
    MessageDelta {
        delta: WholeMessage,
        usage: Option<Usage>,
    },
    MessageStop,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Delta {
    #[serde(rename = "text_delta")]
    Text { text: String },
    #[serde(rename = "thinking_delta")]
    Thinking { thinking: String },
    #[serde(rename = "signature_delta")]
    Signature { signature: String },
    #[serde(rename = "citations_delta")]
    Citation { citation: Value },
    #[serde(rename = "input_json_delta")]
    Arguments { partial_json: String },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct WholeMessage {
    content: Option<Vec<Map<String, Value>>>,
    stop_reason: Option<String>,
    usage: Option<Usage>,
}

/// The running totals. An event gives only those that have changed.
#[derive(Default, Deserialize)]
struct Usage {
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

#[derive(Default)]
struct Block {
    fields: Map<String, Value>,
    arguments: String,
}

impl Block {
    fn append(&mut self, field: &str, piece: &str) {
        if let Value::String(text) = self.fields.entry(field).or_insert("".into()) {
            text.push_str(piece);
        }
    }

    fn text(&self, field: &str) -> &str {
        self.fields.get(field).and_then(Value::as_str).unwrap_or_default()
    }
}

/// The content blocks so far, by their index.
#[derive(Default)]
pub(super) struct BlockDecoder {
    blocks: BTreeMap<usize, Block>,
    stop: Option<StopReason>,
    usage: Usage,
}

impl BlockDecoder {
    fn start_block(&mut self, index: usize, fields: Map<String, Value>) {
        self.blocks.insert(index, Block { fields, arguments: String::new() });
    }

    fn update(&mut self, WholeMessage { content, stop_reason, usage }: WholeMessage) {
        content.into_iter().flatten().enumerate().for_each(|(index, fields)| self.start_block(index, fields));
        self.stop = stop_reason.as_deref().map(StopReason::parse).or(self.stop.take());
        let (old, new) = (&self.usage, usage.unwrap_or_default());
        self.usage = Usage {
            input_tokens: new.input_tokens.max(old.input_tokens),
            cache_creation_input_tokens: new.cache_creation_input_tokens.max(old.cache_creation_input_tokens),
            cache_read_input_tokens: new.cache_read_input_tokens.max(old.cache_read_input_tokens),
            output_tokens: new.output_tokens.max(old.output_tokens),
        };
    }
}

impl Decoder for BlockDecoder {
    fn event(&mut self, event: Value, live: &mut LiveText<'_>) -> Result<Progress, ModelError> {
        match serde_json::from_value(event)? {
            Event::MessageStart { message } => self.update(message),
            Event::ContentBlockStart { index, content_block } => self.start_block(index, content_block),
            Event::ContentBlockDelta { index, delta } => {
                let block = self.blocks.entry(index).or_default();
                match delta {
                    Delta::Text { text } => {
                        live.push(&text);
                        block.append("text", &text);
                    }
                    Delta::Citation { citation } => match block.fields.entry("citations").or_insert(Value::Null) {
                        Value::Array(citations) => citations.push(citation),
                        none => *none = json!([citation]),
                    },
                    Delta::Thinking { thinking } => block.append("thinking", &thinking),
                    Delta::Signature { signature } => block.append("signature", &signature),
                    Delta::Arguments { partial_json } => block.arguments.push_str(&partial_json),
                    Delta::Other => {}
                }
            }
            Event::MessageDelta { delta, usage } => self.update(WholeMessage { usage, ..delta }),
            Event::MessageStop => return Ok(Progress::Done),
            Event::Other => {}
        }
        Ok(Progress::Open)
    }

    fn whole(&mut self, body: Value) -> Result<(), ModelError> {
        self.update(serde_json::from_value(body)?);
        Ok(())
    }

    fn finish(self, _: Progress) -> Option<Completion> {
        let (mut message, mut sources) = (AssistantMessage::default(), BTreeSet::new());
        for mut block in self.blocks.into_values() {
            match block.text("type") {
                "text" => {
                    message.text.push_str(block.text("text"));
                    let citations = block.fields.get("citations").and_then(Value::as_array).into_iter().flatten();
                    sources.extend(citations.filter_map(|citation| Url::parse(citation.get("url")?.as_str()?).ok()));
                    // The API sends blank text blocks, and refuses to take them back.
                    if block.text("text").trim().is_empty() {
                        continue;
                    }
                }
                kind @ ("tool_use" | "server_tool_use") => {
                    let is_search = kind == "server_tool_use";
                    let arguments = match block.fields.get("input") {
                        Some(input) if block.arguments.is_empty() => input.to_string(),
                        _ => std::mem::take(&mut block.arguments),
                    };
                    let call = ToolCall { id: block.text("id").into(), name: block.text("name").into(), arguments };
                    block.fields.insert("input".into(), call.replayed_arguments());
                    if is_search {
                        // What came before a search was narration.
                        message.text.clear();
                        message.has_searched = true;
                    } else {
                        message.calls.push(call);
                    }
                }
                "web_search_tool_result" => message.has_searched = true,
                _ => {}
            }
            message.wire.push(block.fields.into());
        }
        if !sources.is_empty() {
            message.text.push_str("\n\nSources:");
            message.text.extend(sources.iter().map(|url| format!("\n- <{url}>")));
        }
        let written = self.usage.cache_creation_input_tokens.unwrap_or_default();
        let tokens = TokenUsage {
            input: self.usage.input_tokens.unwrap_or_default().saturating_add(written),
            cached: self.usage.cache_read_input_tokens.unwrap_or_default(),
            output: self.usage.output_tokens.unwrap_or_default(),
        };
        Some(Completion { message, stop: self.stop?, usage: CallUsage { cache_writes: written, ..tokens.into() } })
    }
}
