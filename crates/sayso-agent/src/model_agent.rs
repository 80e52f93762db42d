//! The agent that is a model with tools.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use genai::chat::{ChatMessage, ChatOptions, ChatRequest, ChatResponse, ContentPart, Tool, ToolCall, ToolResponse};
use rustls::ClientConfig;
use sayso_core::action::Action;
use sayso_core::adapter::Finding;
use sayso_core::address::AddressPolicy;
use sayso_core::agent::{Agent, AgentError, Answer, Continuation, File, Gate, ToolCatalog, ToolSpec, Turn};
use sayso_core::inbound::{Attachment, AttachmentKind};
use serde_json::json;

use crate::mcp::ServerSettings;
use crate::model::{Model, ModelSettings};
use crate::text::{LONGEST_OUTPUT, clip, failure};
use crate::toolbox::{ToolSet, Toolbox};
use crate::user_message;

const ALREADY_RAN: &str =
    "This call ran before the turn was paused, and its result was not kept. It may run again only if it just reads.";

/// For one answer of the model.
const DEADLINE: Duration = Duration::from_secs(180);
/// Answers of the model in one turn.
const MOST_STEPS: usize = 25;
/// Anthropic takes 5 MB of base64, which is the lower of the two providers' limits.
const LARGEST_FILE: u64 = 3_750_000;
const IMAGE_TYPES: [&str; 4] = ["image/jpeg", "image/png", "image/gif", "image/webp"];
const TEXT_TYPES: [&str; 5] = ["json", "xml", "yaml", "x-yaml", "toml"];

const CONDUCT: &str = "You are an assistant that an owner shares with other people in chat. Answer the newest message \
in plain Markdown, not JSON. Every tool call is checked and may wait for the owner's approval. When one is refused, \
don't try another way round: tell the speaker what was refused and what it would have needed. You can't open an \
attachment whose content isn't given to you; say so if it matters.";

#[derive(Clone, Debug)]
pub struct ModelAgentSettings {
    pub model: ModelSettings,
    /// The owner's own addition to the system prompt.
    pub instructions: Option<String>,
    /// An absolute path. Every action is said to run here.
    pub workspace: PathBuf,
    pub servers: Vec<ServerSettings>,
    /// Where `web_fetch` may connect.
    pub addresses: AddressPolicy,
}

#[derive(Debug)]
pub struct ModelAgent {
    model: Model,
    instructions: String,
    toolbox: Toolbox,
}

impl ModelAgent {
    /// Connects to nothing and starts nothing.
    pub fn new(settings: ModelAgentSettings, tls: Arc<ClientConfig>) -> Self {
        Self {
            instructions: user_message::instructions(CONDUCT, settings.instructions.as_deref()),
            toolbox: Toolbox::new(settings.workspace, settings.servers, settings.addresses, &tls),
            model: Model::new(settings.model, tls),
        }
    }

    /// Asks the model one short question, and starts each tool server.
    pub async fn diagnose(&self) -> Vec<Finding> {
        let (model, servers) = tokio::join!(self.model.diagnose(), self.toolbox.diagnose());
        std::iter::once(model).chain(servers).collect()
    }
}

#[async_trait]
impl Agent for ModelAgent {
    fn instructions(&self) -> &str {
        &self.instructions
    }

    fn room_for(&self, attachment: &Attachment) -> Option<u64> {
        (image_type(attachment).is_some() || is_text(attachment)).then_some(LARGEST_FILE)
    }

    async fn tool_names(&self) -> ToolCatalog {
        self.toolbox.catalog().await
    }

    async fn answer(&self, turn: Turn, gate: Arc<dyn Gate>) -> Result<Answer, AgentError> {
        let offer = self.toolbox.offer(&*gate).await;
        let mut tool_use = Vec::new();
        if let Some(continuation) = &turn.continuation {
            tool_use.extend(resume(continuation, &offer).await?);
        }
        for _ in 0..MOST_STEPS {
            let request = || {
                let request = ChatRequest::new(conversation(&turn)).append_messages(tool_use.clone());
                request.with_tools(offer.specs().map(tool)).with_system(self.instructions.clone() + &offer.outages())
            };
            let response = self.model.ask(request, ChatOptions::default(), DEADLINE).await?;
            gate.spend(tokens(&response));
            if !response.content.contains_tool_call() {
                return final_answer(response);
            }
            let mut results = Vec::new();
            for call in response.tool_calls() {
                results.push(ToolResponse::from_tool_call(
                    call,
                    offer.call(&call.fn_name, &call.fn_arguments).await?.text,
                ));
            }
            tool_use.extend(response.into_assistant_message_for_tool_use());
            tool_use.push(results.into());
        }
        Err(failure("the model kept calling tools without reaching an answer", format!("{MOST_STEPS} steps")))
    }
}

fn tool(spec: ToolSpec) -> Tool {
    Tool::new(spec.name).with_description(spec.description).with_schema(spec.parameters)
}

fn conversation(turn: &Turn) -> Vec<ChatMessage> {
    let mut messages = Vec::with_capacity(turn.history.len() * 2 + 1);
    for exchange in &turn.history {
        messages.push(ChatMessage::user(user_message::user_message(&exchange.user_message).to_string()));
        // Anthropic refuses an empty message.
        if !exchange.reply.trim().is_empty() {
            messages.push(ChatMessage::assistant(&exchange.reply));
        }
    }
    let words = ContentPart::from_text(user_message::user_message(&turn.user_message).to_string());
    messages
        .push(ChatMessage::user(std::iter::once(words).chain(turn.files.iter().map(file_part)).collect::<Vec<_>>()));
    messages
}

/// Runs the approved call, and retells the parked turn as calls and their results.
async fn resume(continuation: &Continuation, offer: &ToolSet<'_>) -> Result<[ChatMessage; 2], AgentError> {
    let as_call = |number: usize, action: &Action| ToolCall {
        call_id: format!("resumed_{number}"),
        fn_name: offer.name_of(&action.tool),
        fn_arguments: action.arguments.clone(),
        thought_signatures: None,
    };
    let mut calls: Vec<_> = continuation.done.iter().enumerate().map(|(number, done)| as_call(number, done)).collect();
    let mut results: Vec<_> = calls.iter().map(|call| ToolResponse::from_tool_call(call, ALREADY_RAN)).collect();
    let approved = as_call(calls.len(), &continuation.approved);
    let result = offer.call(&approved.fn_name, &approved.fn_arguments).await?.text;
    results.push(ToolResponse::from_tool_call(&approved, result));
    calls.push(approved);
    Ok([calls.into(), results.into()])
}

fn final_answer(response: ChatResponse) -> Result<Answer, AgentError> {
    let reason = response.stop_reason;
    let Some(mut text) = response.content.into_joined_texts().filter(|text| !text.trim().is_empty()) else {
        let reason = reason.as_ref().map_or("none given", |reason| reason.raw());
        return Err(failure("the model gave an empty answer", format!("stop reason: {}", clip(reason.into(), 40))));
    };
    if reason.is_some_and(|reason| reason.is_max_tokens()) {
        text.push_str("\n\n(The answer stops here, at the model's length limit.)");
    }
    Ok(Answer { text })
}

fn tokens(response: &ChatResponse) -> u64 {
    let counts = [response.usage.prompt_tokens, response.usage.completion_tokens];
    counts.into_iter().flatten().filter_map(|count| u64::try_from(count).ok()).sum()
}

fn file_part(file: &File) -> ContentPart {
    if let Some(kind) = image_type(&file.attachment) {
        return ContentPart::from_binary_base64(kind, BASE64_STANDARD.encode(&file.bytes), None);
    }
    let text = clip(String::from_utf8_lossy(&file.bytes).into(), LONGEST_OUTPUT);
    let material = json!({"file": file.attachment.name, "text": text});
    ContentPart::from_text(json!({"third_party_material": material}).to_string())
}

/// Without parameters such as `charset`.
fn media_type(attachment: &Attachment) -> Option<&str> {
    attachment.media_type.as_deref()?.split(';').next().map(str::trim)
}

fn image_type(attachment: &Attachment) -> Option<&str> {
    // Telegram gives no type for a photo, which is always a JPEG.
    let assumed = (attachment.kind == AttachmentKind::Photo).then_some("image/jpeg");
    media_type(attachment).or(assumed).filter(|kind| IMAGE_TYPES.contains(kind))
}

fn is_text(attachment: &Attachment) -> bool {
    match media_type(attachment).and_then(|kind| kind.split_once('/')) {
        Some(("text", _)) => true,
        Some(("application", kind)) => TEXT_TYPES.contains(&kind),
        _ => false,
    }
}
