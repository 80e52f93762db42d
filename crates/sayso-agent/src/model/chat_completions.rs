//! OpenAI's Chat Completions API, as its many compatible servers speak it.

use sayso_core::usage::CallUsage;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::error::ModelError;
use super::live_text::LiveText;
use super::message::{
    AssistantMessage, CacheCounts, Completion, Message, OutputFormat, Part, Prompt, StopReason, ToolCall,
};
use super::response::{Decoder, Progress};
use super::settings::ModelSettings;
use super::think_tags::without_reasoning;

pub(super) fn request(settings: &ModelSettings, prompt: &Prompt<'_>) -> Map<String, Value> {
    let system = json!({"role": "system", "content": prompt.system});
    let messages: Value = std::iter::once(system).chain(prompt.messages().flat_map(message)).collect();
    let tools = prompt.tools.iter().map(|tool| {
        let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters});
        json!({"type": "function", "function": function})
    });
    let format = match prompt.format {
        OutputFormat::Text => None,
        OutputFormat::JsonObject => Some(json!({"type": "json_object"})),
        OutputFormat::JsonSchema(schema) => {
            Some(json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": schema}}))
        }
    };
    // OpenAI has renamed the limit, and many other servers know only the old name.
    let limit = if settings.is_at_provider() { "max_completion_tokens" } else { "max_tokens" };
    super::fields([
        ("messages", Some(messages)),
        ("tools", (!prompt.tools.is_empty()).then(|| tools.collect())),
        ("response_format", format),
        (limit, settings.output_tokens.map(Into::into)),
        ("stream_options", Some(json!({"include_usage": true}))),
    ])
}

fn message(message: &Message) -> Vec<Value> {
    match message {
        Message::User(parts) => vec![json!({"role": "user", "content": content(parts)})],
        Message::Assistant(said) if said.wire.is_empty() => vec![json!({"role": "assistant", "content": said.text})],
        Message::Assistant(said) => said.wire.clone(),
        Message::ToolResults(results) => results
            .iter()
            .map(|result| json!({"role": "tool", "tool_call_id": result.call_id, "content": result.text}))
            .collect(),
    }
}

/// Writes text as one string, because servers without vision may refuse a list of parts.
fn content(parts: &[Part]) -> Value {
    let texts = parts.iter().map(|part| if let Part::Text(text) = part { Some(text.as_str()) } else { None });
    if let Some(texts) = texts.collect::<Option<Vec<_>>>() {
        return texts.join("\n").into();
    }
    let part = |part: &Part| match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Image(image) => json!({"type": "image_url", "image_url": {"url": image.data_url()}}),
    };
    parts.iter().map(part).collect()
}

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    /// It is read apart, since counts that can't be read are no reason to lose the answer.
    usage: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    message: Option<Delta>,
    finish_reason: Option<String>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Delta {
    /// A string or a list of parts.
    content: Option<Value>,
    refusal: Option<String>,
    tool_calls: Option<Vec<CallDelta>>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<i64>,
    id: Option<String>,
    function: Option<FunctionDelta>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Default, Deserialize)]
struct FunctionDelta {
    name: Option<String>,
    /// A piece of JSON text or, from some servers, the object itself.
    arguments: Option<Value>,
}

#[derive(Deserialize)]
struct Usage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    prompt_tokens_details: Option<CacheCounts>,
}

struct PartialCall {
    index: Option<i64>,
    call: ToolCall,
    /// Fields such as Gemini's thought signature, which must go back with the call.
    other: Map<String, Value>,
}

/// The answer so far.
#[derive(Default)]
pub(super) struct ChunkDecoder {
    has_choice: bool,
    content: String,
    refusal: String,
    reasoning: Map<String, Value>,
    calls: Vec<PartialCall>,
    stop: Option<StopReason>,
    usage: CallUsage,
}

impl ChunkDecoder {
    fn add_delta(&mut self, delta: Delta) {
        match delta.content {
            Some(Value::String(text)) => self.content.push_str(&text),
            Some(Value::Array(parts)) => {
                self.content.extend(parts.iter().filter_map(|part| part.get("text")?.as_str()))
            }
            _ => {}
        }
        self.refusal.extend(delta.refusal);
        for (name, piece) in delta.other {
            if name.starts_with("reasoning") || name == "extra_content" {
                append(self.reasoning.entry(name).or_insert(Value::Null), piece);
            }
        }
        delta.tool_calls.into_iter().flatten().for_each(|call| self.add_call(call));
    }

    /// Adds a piece to its call. Some servers give every call the same index, or none, so a new id starts a new call.
    fn add_call(&mut self, delta: CallDelta) {
        let FunctionDelta { name, arguments } = delta.function.unwrap_or_default();
        let (id, name) = (delta.id.filter(|id| !id.is_empty()), name.filter(|name| !name.is_empty()));
        let latest = self.calls.iter().rposition(|partial| delta.index.is_none() || partial.index == delta.index);
        let continues = |partial: &PartialCall| match (&id, &name) {
            (_, None) => true,
            (Some(id), _) => *id == partial.call.id,
            (None, Some(_)) => delta.index.is_some(),
        };
        let position =
            latest.filter(|position| self.calls.get(*position).is_some_and(continues)).unwrap_or_else(|| {
                let id = id.unwrap_or_else(|| format!("call_{}", Uuid::new_v4().simple()));
                let call = ToolCall { id, ..Default::default() };
                self.calls.push(PartialCall { index: delta.index, call, other: Map::new() });
                self.calls.len() - 1
            });
        let Some(PartialCall { call, other, .. }) = self.calls.get_mut(position) else { return };
        if let Some(name) = name {
            call.name = name;
        }
        call.arguments.extend(arguments.map(|piece| piece.as_str().map_or_else(|| piece.to_string(), str::to_owned)));
        other.extend(delta.other.into_iter().filter(|(_, value)| !value.is_null()));
    }
}

/// Joins a streamed field to its earlier pieces.
fn append(whole: &mut Value, piece: Value) {
    match (whole, piece) {
        (_, Value::Null) => {}
        (Value::String(text), Value::String(more)) => text.push_str(&more),
        (Value::Array(items), Value::Array(more)) => items.extend(more),
        (whole, piece) => *whole = piece,
    }
}

impl Decoder for ChunkDecoder {
    fn event(&mut self, event: Value, live: &mut LiveText<'_>) -> Result<Progress, ModelError> {
        let Chunk { choices, usage } = serde_json::from_value(event)?;
        if let Some(usage) = usage.and_then(|usage| Usage::deserialize(usage).ok()) {
            let (input, output) =
                (usage.prompt_tokens.unwrap_or_default(), usage.completion_tokens.unwrap_or_default());
            self.usage = usage.prompt_tokens_details.unwrap_or_default().usage(input, output);
        }
        if let Some(choice) = choices.into_iter().flatten().next() {
            if let Some(error) = choice.error {
                return Err(ModelError::from_body(&error));
            }
            self.has_choice = true;
            if let Some(delta) = choice.delta.or(choice.message) {
                let known = self.content.len();
                self.add_delta(delta);
                live.push(self.content.get(known..).unwrap_or_default());
            }
            if let Some(reason) = choice.finish_reason.filter(|reason| !reason.is_empty()) {
                self.stop = Some(StopReason::parse(&reason));
            }
        }
        Ok(Progress::Open)
    }

    fn whole(&mut self, body: Value) -> Result<(), ModelError> {
        self.event(body, &mut LiveText::new(None)).map(drop)
    }

    fn finish(self, ending: Progress) -> Option<Completion> {
        let stop = self.stop.or((ending == Progress::Done && self.has_choice).then_some(StopReason::Finished))?;
        let stop = if self.refusal.is_empty() { stop } else { StopReason::Refusal };
        let text = without_reasoning(&self.content).to_owned() + &self.refusal;
        let (mut calls, mut replayed) = (Vec::new(), Vec::new());
        for PartialCall { call, mut other, .. } in self.calls {
            let function = json!({"name": call.name, "arguments": call.replayed_arguments().to_string()});
            let known = [("id", json!(call.id)), ("type", json!("function")), ("function", function)];
            other.extend(known.map(|(name, value)| (name.to_owned(), value)));
            replayed.push(other);
            calls.push(call);
        }
        let mut wire = super::fields([
            ("role", Some("assistant".into())),
            ("content", Some(self.content.into())),
            ("tool_calls", (!replayed.is_empty()).then(|| replayed.into())),
        ]);
        wire.extend(self.reasoning.into_iter().filter(|(_, value)| !value.is_null()));
        Some(Completion {
            message: AssistantMessage { text, calls, has_searched: false, wire: vec![wire.into()] },
            stop,
            usage: self.usage,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calls(pieces: &[Value]) -> Vec<(String, String)> {
        let mut decoder = ChunkDecoder::default();
        for piece in pieces {
            decoder.whole(json!({"choices": [{"delta": {"tool_calls": [piece]}}]})).unwrap();
        }
        let calls = decoder.finish(Progress::Done).unwrap().message.calls;
        assert!(calls.iter().all(|call| !call.id.is_empty()));
        calls.into_iter().map(|call| (call.name, call.arguments)).collect()
    }

    #[test]
    fn parallel_calls_are_told_apart_however_a_server_numbers_them() {
        let piece = |index: Option<u8>, id: Option<&str>, name: Option<&str>, arguments: Value| json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
        let (a, b, whole) = (Some("a"), Some("b"), || json!(r#"{"n":1}"#));
        for pieces in [
            vec![
                piece(Some(0), a, a, json!("{\"n\"")),
                piece(Some(1), b, b, whole()),
                piece(Some(0), Some(""), Some(""), json!(":1}")),
            ],
            vec![piece(Some(0), a, a, whole()), piece(Some(0), b, b, whole())],
            vec![
                piece(None, None, a, json!({"n": 1})),
                piece(None, None, b, json!("")),
                piece(None, None, None, whole()),
            ],
        ] {
            assert_eq!(calls(&pieces), ["a", "b"].map(|name| (name.to_owned(), r#"{"n":1}"#.to_owned())));
        }
    }
}
