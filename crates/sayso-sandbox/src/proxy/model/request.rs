//! Checks that a call asks the provider for inference and nothing else.

use serde_json::{Map, Value, json};

use super::endpoint::{Endpoint, ModelApi, ModelRoute};

/// Fields that have a provider, or a router in front of one, run things, reach out, or choose another model.
const FORBIDDEN_FIELDS: &str = "mcp_servers container prompt conversation background data_sources plugins models \
    fallbacks api_base base_url extra_body documents";
const SEARCH_FIELDS: &str = "web_search_options search_parameters enable_search";
/// The types of tool that the client runs, or that only look through the request's own tools.
const CLIENT_TOOLS: &str =
    "custom function namespace local_shell apply_patch computer computer_use_preview tool_search";
/// The same, for Anthropic's types, which end in a date.
const DATED_CLIENT_TOOLS: [&str; 5] = ["bash_", "text_editor_", "computer_", "memory_", "tool_search_tool_"];
/// An inline file costs far fewer tokens than its encoding has bytes.
const BYTES_COUNTED_PER_FILE: usize = 6_000;

/// A call that may be passed on.
pub(super) struct Call {
    /// Written anew from what was checked, so that the provider cannot read a repeated key differently.
    pub body: String,
    /// The size of the prompt, for an estimate if the provider never reports its usage.
    pub prompt_bytes: usize,
}

/// Why a call is not passed on.
#[derive(Debug, thiserror::Error)]
pub(super) enum CallError {
    #[error("the request is not a JSON object: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("the model `{requested}` is not this project's: use {allowed}")]
    Model { requested: String, allowed: String },
    #[error("`{0}` would have the provider reach out or act by itself, which is not allowed")]
    ReachesOut(String),
    #[error("the provider's web search is off: an owner can allow it with `web_search = true`")]
    Search,
}

pub(super) fn check(route: &ModelRoute, endpoint: Endpoint, body: &[u8]) -> Result<Call, CallError> {
    let mut fields: Map<String, Value> = serde_json::from_slice(body)?;
    let requested = fields.get("model").and_then(Value::as_str).unwrap_or_default();
    let unknown = || CallError::Model { requested: requested.into(), allowed: route.models.join(" or ") };
    route.model(requested).ok_or_else(unknown)?;
    for (name, value) in fields.iter().filter(|(_, value)| is_set(value)) {
        // Some servers ignore the case of a field's name.
        match name.to_uppercase().to_lowercase().as_str() {
            "model" if name != "model" => return Err(CallError::ReachesOut(name.clone())),
            field if listed(FORBIDDEN_FIELDS, field) => return Err(CallError::ReachesOut(name.clone())),
            "tools" => check_tools(route, value)?,
            "messages" | "system" | "input" | "instructions" => check_content(route, value)?,
            field if listed(SEARCH_FIELDS, field) && !route.web_search => return Err(CallError::Search),
            _ => {}
        }
    }
    // Without this option, a stream of Chat Completions reports no usage.
    if endpoint == Endpoint::ChatCompletions && fields.get("stream").is_some_and(is_set) {
        fields.insert("stream_options".into(), json!({"include_usage": true}));
    }
    let body = Value::Object(fields);
    Ok(Call { prompt_bytes: text_bytes(&body), body: body.to_string() })
}

fn listed(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

fn is_set(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false)) && value.as_array().is_none_or(|items| !items.is_empty())
}

fn type_of(value: &Value) -> Option<&str> {
    value.get("type")?.as_str()
}

/// Allows known types of tool only, since providers keep adding hosted ones.
fn check_tools(route: &ModelRoute, tools: &Value) -> Result<(), CallError> {
    for tool in tools.as_array().ok_or_else(|| CallError::ReachesOut("tools".into()))? {
        let is_local = |kind: &str| match route.api {
            ModelApi::Anthropic => kind == "custom" || DATED_CLIENT_TOOLS.iter().any(|prefix| kind.starts_with(prefix)),
            ModelApi::OpenAi if kind == "shell" => {
                tool.get("environment").and_then(type_of).is_none_or(|at| at == "local")
            }
            ModelApi::OpenAi => listed(CLIENT_TOOLS, kind),
        };
        match type_of(tool) {
            Some(kind) if kind.starts_with("web_search") => route.web_search.then_some(()).ok_or(CallError::Search)?,
            Some(kind) if !is_local(kind) => return Err(CallError::ReachesOut(kind.into())),
            None if tool.get("name").is_none() => return Err(CallError::ReachesOut("tools".into())),
            _ => {}
        }
        if let Some(nested) = tool.get("tools") {
            check_tools(route, nested)?;
        }
    }
    Ok(())
}

/// Refuses content that is given by address, at any depth. The JSON parser has already bounded that depth.
fn check_content(route: &ModelRoute, content: &Value) -> Result<(), CallError> {
    let fields = match content {
        Value::Array(items) => return items.iter().try_for_each(|item| check_content(route, item)),
        Value::Object(fields) => fields,
        _ => return Ok(()),
    };
    let is_call = type_of(content).is_some_and(|kind| kind.ends_with("tool_use") || kind.ends_with("_call"));
    for (name, value) in fields.iter().filter(|(_, value)| is_set(value)) {
        let is_remote = match name.as_str() {
            // A call's arguments are the tool's own data, which the provider does not act on.
            "input" | "arguments" if is_call => continue,
            "tools" => {
                check_tools(route, value)?;
                continue;
            }
            "source" => value.is_object() && !matches!(type_of(value), Some("base64" | "text" | "content")),
            "file_id" => true,
            "file_data" => value.as_str().is_none_or(|data| data.contains("://")),
            name => name.ends_with("_url") && !is_inline(value.get("url").unwrap_or(value)),
        };
        if is_remote {
            return Err(CallError::ReachesOut(name.clone()));
        }
        check_content(route, value)?;
    }
    Ok(())
}

fn is_inline(address: &Value) -> bool {
    address.as_str().is_some_and(|address| address.starts_with("data:"))
}

fn text_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) if is_inline(value) => text.len().min(BYTES_COUNTED_PER_FILE),
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(text_bytes).sum(),
        Value::Object(_) if type_of(value) == Some("base64") => BYTES_COUNTED_PER_FILE,
        Value::Object(fields) => fields.iter().map(|(name, value)| name.len() + text_bytes(value)).sum(),
        _ => 1,
    }
}
