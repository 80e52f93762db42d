//! OpenAI's Responses API, used without any state on the server.

use sayso_core::id::Digest;
use sayso_core::usage::CallUsage;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::error::ModelError;
use super::live_text::LiveText;
use super::message::{
    AssistantMessage, CacheCounts, Completion, Message, OutputFormat, Part, Prompt, StopReason, ToolCall,
};
use super::response::{Decoder, Progress};
use super::settings::ModelSettings;

pub(super) fn request(settings: &ModelSettings, prompt: &Prompt<'_>) -> Map<String, Value> {
    // This API makes a tool strict unless told otherwise, which would make its optional arguments required.
    let tools = prompt.tools.iter().map(|tool| {
        let (name, description, parameters) = (&tool.name, &tool.description, &tool.parameters);
        json!({"type": "function", "name": name, "description": description, "parameters": parameters, "strict": false})
    });
    let tools = tools.chain(settings.web_search.then(|| json!({"type": "web_search"})));
    let format = match prompt.format {
        OutputFormat::Text => None,
        OutputFormat::JsonObject => Some(json!({"type": "json_object"})),
        OutputFormat::JsonSchema(schema) => {
            Some(json!({"type": "json_schema", "name": "answer", "strict": true, "schema": schema}))
        }
    };
    super::fields([
        ("instructions", Some(prompt.system.into())),
        ("input", Some(prompt.messages().flat_map(items).collect())),
        ("tools", (!prompt.tools.is_empty()).then(|| tools.collect())),
        ("text", format.map(|format| json!({"format": format}))),
        ("max_output_tokens", settings.output_tokens.map(Into::into)),
        ("store", Some(false.into())),
        // Nothing is stored, so the reasoning has to travel with the calls that it led to.
        ("include", (!prompt.tools.is_empty()).then(|| json!(["reasoning.encrypted_content"]))),
        // Caching is automatic. The key sends requests with the same prefix to the same cache.
        ("prompt_cache_key", Some(json!(Digest::of([prompt.system])))),
    ])
}

fn items(message: &Message) -> Vec<Value> {
    let part = |part: &Part| match part {
        Part::Text(text) => json!({"type": "input_text", "text": text}),
        Part::Image(image) => json!({"type": "input_image", "image_url": image.data_url(), "detail": "auto"}),
    };
    match message {
        Message::User(parts) => vec![json!({"role": "user", "content": parts.iter().map(part).collect::<Value>()})],
        Message::Assistant(said) if said.wire.is_empty() => vec![json!({"role": "assistant", "content": said.text})],
        Message::Assistant(said) => said.wire.clone(),
        Message::ToolResults(results) => results
            .iter()
            .map(|result| json!({"type": "function_call_output", "call_id": result.call_id, "output": result.text}))
            .collect(),
    }
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "response.output_text.delta")]
    Text { delta: String },
    #[serde(rename = "response.output_item.done")]
    ItemDone { item: Value },
    #[serde(rename = "response.completed", alias = "response.incomplete", alias = "response.failed")]
    Ended { response: Response },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Response {
    status: Option<String>,
    incomplete_details: Option<IncompleteDetails>,
    error: Option<Value>,
    output: Option<Vec<Value>>,
    usage: Option<Value>,
}

#[derive(Deserialize)]
struct IncompleteDetails {
    reason: Option<String>,
}

#[derive(Deserialize)]
struct Usage {
    input_tokens: u64,
    output_tokens: u64,
    input_tokens_details: Option<CacheCounts>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    Message {
        content: Vec<Content>,
        phase: Option<String>,
    },
    FunctionCall {
        call_id: String,
        name: String,
        #[serde(default)]
        arguments: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Content {
    OutputText {
        text: String,
    },
    Refusal {
        refusal: String,
    },
    #[serde(other)]
    Other,
}

/// The output items so far. Each arrives whole when it is done, so the deltas are not needed.
#[derive(Default)]
pub(super) struct ItemDecoder {
    items: Vec<Value>,
    completion: Option<Completion>,
}

impl ItemDecoder {
    fn end(&mut self, response: Response) -> Result<(), ModelError> {
        if let Some(error) = response.error {
            return Err(ModelError::from_body(&error));
        }
        let reason = response.incomplete_details.and_then(|details| details.reason).or(response.status);
        let Some(mut stop) = reason.as_deref().map(StopReason::parse) else { return Ok(()) };
        let mut wire = response.output.filter(|items| !items.is_empty()).unwrap_or(std::mem::take(&mut self.items));
        let (mut answer, mut commentary, mut calls) = (Vec::new(), Vec::new(), Vec::new());
        for item in &mut wire {
            match Item::deserialize(&*item)? {
                Item::Message { content, phase } => {
                    let texts = if phase.as_deref() == Some("commentary") { &mut commentary } else { &mut answer };
                    for part in content {
                        match part {
                            Content::OutputText { text } => texts.push(text),
                            Content::Refusal { refusal } => {
                                texts.push(refusal);
                                stop = StopReason::Refusal;
                            }
                            Content::Other => {}
                        }
                    }
                }
                Item::FunctionCall { call_id, name, arguments } => {
                    let call = ToolCall { id: call_id, name, arguments };
                    if let Some(arguments) = item.get_mut("arguments") {
                        *arguments = call.replayed_arguments().to_string().into();
                    }
                    calls.push(call);
                }
                Item::Other => {}
            }
        }
        let usage = response.usage.and_then(|usage| Usage::deserialize(usage).ok());
        let usage = usage.map_or_else(CallUsage::default, |usage| {
            usage.input_tokens_details.unwrap_or_default().usage(usage.input_tokens, usage.output_tokens)
        });
        let text = if answer.is_empty() { commentary } else { answer }.join("\n\n");
        let has_searched = wire.iter().any(|item| item.get("type").is_some_and(|kind| kind == "web_search_call"));
        self.completion =
            Some(Completion { message: AssistantMessage { text, calls, has_searched, wire }, stop, usage });
        Ok(())
    }
}

impl Decoder for ItemDecoder {
    fn event(&mut self, event: Value, live: &mut LiveText<'_>) -> Result<Progress, ModelError> {
        match serde_json::from_value(event)? {
            Event::Text { delta } => live.push(&delta),
            Event::ItemDone { item } => self.items.push(item),
            Event::Ended { response } => return self.end(response).map(|()| Progress::Done),
            Event::Other => {}
        }
        Ok(Progress::Open)
    }

    fn whole(&mut self, body: Value) -> Result<(), ModelError> {
        self.end(serde_json::from_value(body)?)
    }

    fn finish(self, _: Progress) -> Option<Completion> {
        self.completion
    }
}
