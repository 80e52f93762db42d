//! The messages that an agent sends, with only the fields that Sayso reads.
//!
//! Requests to the agent use the protocol crate's types. These are our own, because agents add fields that the gate
//! needs and leave out some that the crate requires.

use agent_client_protocol::v1::schema::{PermissionOptionKind, StopReason, ToolCallStatus, ToolKind};
use sayso_core::agent::progress::{PlanItem, PlanStatus, ProgressEvent};
use sayso_core::usage::TokenUsage;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// The answer to `initialize`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct InitializeResponse {
    pub(super) agent_capabilities: agent_client_protocol::v1::schema::AgentCapabilities,
    #[serde(deserialize_with = "lenient")]
    pub(super) agent_info: Option<AgentInfo>,
    #[serde(rename = "_meta")]
    meta: Value,
}

impl InitializeResponse {
    pub(super) fn supports_steering(&self) -> bool {
        self.meta.pointer("/steering/supported") == Some(&Value::Bool(true))
    }
}

/// The answer to `_session/steering`.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(tag = "outcome", rename_all = "camelCase")]
pub(super) enum SteeringResponse {
    Injected,
    #[serde(other)]
    NotInjected,
}

#[derive(Debug, Deserialize)]
pub(super) struct AgentInfo {
    pub(super) version: String,
}

/// The answer to `session/prompt`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PromptResponse {
    /// `None` if the agent gave no reason that this version of the protocol knows.
    #[serde(deserialize_with = "lenient")]
    pub(super) stop_reason: Option<StopReason>,
    #[serde(deserialize_with = "lenient")]
    pub(super) usage: Option<Usage>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Usage {
    total_tokens: u64,
    output_tokens: Option<u64>,
    cached_read_tokens: Option<u64>,
}

impl Usage {
    /// Returns the counts. Agents differ in what they call input, so that is taken to be the rest of the total.
    pub(super) fn tokens(&self) -> TokenUsage {
        let (cached, output) = (self.cached_read_tokens.unwrap_or(0), self.output_tokens.unwrap_or(0));
        TokenUsage { input: self.total_tokens.saturating_sub(cached).saturating_sub(output), cached, output }
    }
}

/// The parameters of `session/update`.
#[derive(Debug, Deserialize)]
pub(super) struct SessionNotification {
    pub(super) update: SessionUpdate,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
pub(super) enum SessionUpdate {
    AgentMessageChunk {
        content: Content,
        #[serde(default, rename = "messageId", deserialize_with = "lenient")]
        message_id: Option<String>,
    },
    #[serde(alias = "tool_call_update")]
    ToolCall(ToolCall),
    Plan {
        entries: Vec<PlanEntry>,
    },
    /// A warning from the agent's program, which is no part of the model's answer.
    Notice {
        title: String,
        #[serde(default, deserialize_with = "lenient")]
        description: Option<String>,
    },
    #[serde(other)]
    Other,
}

/// One line of a plan.
#[derive(Debug, Deserialize)]
pub(super) struct PlanEntry {
    content: String,
    /// `None` for a line that the agent has dropped.
    #[serde(default, deserialize_with = "lenient")]
    status: Option<PlanStatus>,
}

/// Turns a plan into an event for the status message.
pub(super) fn plan(entries: Vec<PlanEntry>) -> ProgressEvent {
    let item = |entry: PlanEntry| Some(PlanItem { text: entry.content, status: entry.status? });
    ProgressEvent::Plan(entries.into_iter().filter_map(item).collect())
}

/// A block of content. Only text has `text`, and only a diff has `path`.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Content {
    pub(super) text: Option<String>,
    pub(super) path: Option<String>,
}

/// The parameters of `session/request_permission`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PermissionRequest {
    /// `None` if it can't be read, in which case the call is refused.
    #[serde(deserialize_with = "lenient")]
    pub(super) tool_call: Option<ToolCall>,
    options: Vec<PermissionOption>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PermissionOption {
    option_id: String,
    #[serde(default, deserialize_with = "lenient")]
    kind: Option<PermissionOptionKind>,
}

impl PermissionRequest {
    /// Finds an option's id by its kind, because agents name their options differently.
    pub(super) fn option(&self, kind: PermissionOptionKind) -> Option<&str> {
        self.options.iter().find(|option| option.kind == Some(kind)).map(|option| option.option_id.as_str())
    }
}

/// A tool call. Each message about one gives only the fields that it changes.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ToolCall {
    #[serde(rename = "toolCallId")]
    pub(super) id: String,
    #[serde(deserialize_with = "lenient")]
    pub(super) status: Option<ToolCallStatus>,
    pub(super) kind: Option<ToolKind>,
    /// The tool's name, which is an extension of Claude's.
    pub(super) name: Option<String>,
    pub(super) title: Option<String>,
    pub(super) raw_input: Option<Value>,
    pub(super) locations: Option<Vec<Location>>,
    pub(super) content: Option<Vec<Content>>,
}

impl ToolCall {
    /// Whether this may be the provider's own web search, which no permission request announces.
    pub(super) fn is_web_search(&self) -> bool {
        let has_query = self.raw_input.as_ref().is_some_and(|input| input.get("query").is_some());
        self.kind == Some(ToolKind::Fetch) || (self.kind == Some(ToolKind::Search) && has_query)
    }

    /// Returns the plan in a call of opencode's `todowrite`, which sends no `plan` updates.
    pub(super) fn todos(&self) -> Option<Vec<PlanEntry>> {
        Vec::deserialize(self.raw_input.as_ref()?.get("todos")?).ok()
    }
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Location {
    pub(super) path: String,
}

/// The input of a PreToolUse hook.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct HookInput {
    pub(super) tool_use_id: Option<String>,
    pub(super) tool_name: Option<String>,
    pub(super) tool_input: Option<Value>,
}

/// Reads a field as `None` if it has an unexpected form, so that the rest of its message still counts.
fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned>(from: D) -> Result<Option<T>, D::Error> {
    Ok(serde_json::from_value(Value::deserialize(from)?).ok())
}
