//! The three wire formats. Every answer counts 10 tokens in and 2 out.

use axum::Json;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::Prompt;

pub(super) enum Output {
    Text(String),
    Call { id: String, name: String, arguments: Arguments },
}

pub(super) enum Arguments {
    Json(Value),
    Raw(String),
}

impl Arguments {
    fn text(&self) -> String {
        match self {
            Self::Json(value) => value.to_string(),
            Self::Raw(text) => text.clone(),
        }
    }
}

pub(super) fn read(headers: &HeaderMap, body: Value) -> Prompt {
    let key = headers.get("x-api-key").or(headers.get("authorization")).map_or("", |key| key.to_str().unwrap());
    let mut system = text(&body["system"]) + &text(&body["instructions"]);
    let (mut said, mut results) = (Vec::new(), Vec::new());
    for message in items(&body["messages"]).chain(items(&body["input"])) {
        let content = &message["content"];
        let blocks = |kind: &'static str| items(content).filter(move |block| block["type"] == kind);
        match message["role"].as_str() {
            Some("system" | "developer") => system += &text(content),
            Some("tool") => results.push(text(content)),
            Some("user") if blocks("tool_result").count() > 0 => {
                results.extend(blocks("tool_result").map(|result| text(&result["content"])));
                said.extend((blocks("text").count() > 0).then(|| text(content)));
            }
            Some("user") => match text(content).split_once("\nIts result: ") {
                // A parked turn is retold in prose, with a result for its last call only.
                Some((calls, result)) => {
                    results.extend(calls.matches(r#"{"tool":"#).skip(1).map(|_| "not kept".to_owned()));
                    results.push(serde_json::from_str(result).unwrap());
                }
                None => said.push(text(content)),
            },
            Some(_) if message["tool_calls"].is_null() && blocks("tool_use").count() == 0 => results.clear(),
            _ => results.extend(message.get("output").map(text)),
        }
    }
    let names = items(&body["tools"])
        .chain(items(&body["input"]).flat_map(|item| items(&item["tools"])))
        .filter_map(|tool| tool["name"].as_str().or(tool["function"]["name"].as_str()));
    let tools = names.map(Into::into).collect();
    Prompt { key: key.trim_start_matches("Bearer ").into(), system, said, results, tools, body }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(content: &Value) -> String {
    let parts: Vec<_> =
        content.as_str().into_iter().chain(items(content).filter_map(|part| part["text"].as_str())).collect();
    parts.join("\n")
}

pub(super) fn write(path: &str, request: &Value, number: usize, output: Output, stop: Option<&str>) -> Response {
    let head = json!({"id": format!("msg_{number}"), "model": request["model"]});
    let ((whole, events), ending) = match path {
        "/v1/messages" => (anthropic(&head, output, stop), ""),
        "/v1/responses" => (responses(&head, output, stop), ""),
        _ => (completions(&head, output, stop), "data: [DONE]\n\n"),
    };
    if request["stream"] == true { stream(&events, ending) } else { Json(whole).into_response() }
}

pub(super) fn stream(events: &[Value], ending: &str) -> Response {
    let stream = events.iter().map(|event| match event["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    });
    ([("content-type", "text/event-stream")], stream.collect::<String>() + ending).into_response()
}

fn with(base: &Value, more: Value) -> Value {
    base.as_object().unwrap().clone().into_iter().chain(more.as_object().unwrap().clone()).collect()
}

fn completions(head: &Value, output: Output, stop: Option<&str>) -> (Value, Vec<Value>) {
    let (message, finish) = match output {
        Output::Text(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Output::Call { id, name, arguments } => {
            let function = json!({"name": name, "arguments": arguments.text()});
            let call = json!({"index": 0, "id": id, "type": "function", "function": function});
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
    };
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12});
    let body = |key: &str| {
        with(
            head,
            json!({"usage": usage, "choices": [{"index": 0, key: message, "finish_reason": stop.unwrap_or(finish)}]}),
        )
    };
    (body("message"), vec![body("delta")])
}

fn anthropic(head: &Value, output: Output, stop: Option<&str>) -> (Value, Vec<Value>) {
    let (block, blank, delta, usual_stop) = match output {
        Output::Text(text) => (
            json!({"type": "text", "text": text}),
            json!({"text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Output::Call { id, name, arguments } => (
            json!({"type": "tool_use", "id": id, "name": name, "input": serde_json::from_str::<Value>(&arguments.text()).ok()}),
            json!({"input": {}}),
            json!({"type": "input_json_delta", "partial_json": arguments.text()}),
            "tool_use",
        ),
    };
    let (stop, usage) = (stop.unwrap_or(usual_stop), json!({"input_tokens": 10, "output_tokens": 2}));
    let message = with(head, json!({"type": "message", "role": "assistant", "content": [], "usage": usage}));
    let events = vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": with(&block, blank)}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    (with(&message, json!({"content": [block], "stop_reason": stop})), events)
}

/// A name written `namespace.tool` is a tool in that namespace, and a string of arguments is a free-form call.
fn responses(head: &Value, output: Output, stop: Option<&str>) -> (Value, Vec<Value>) {
    let mut deltas = Vec::new();
    let item = match output {
        Output::Text(text) => {
            let message = json!({"type": "message", "id": head["id"], "role": "assistant", "content": []});
            deltas.push(json!({"type": "response.output_item.added", "item": message}));
            deltas.push(json!({"type": "response.output_text.delta", "delta": text}));
            with(&message, json!({"content": [{"type": "output_text", "text": text}]}))
        }
        Output::Call { id, name, arguments: Arguments::Json(Value::String(input)) } => {
            json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input})
        }
        Output::Call { id, name, arguments } => {
            let (namespace, name) = name.split_once('.').map_or((None, &*name), |(space, name)| (Some(space), name));
            let arguments = arguments.text();
            json!({"type": "function_call", "call_id": id, "namespace": namespace, "name": name, "arguments": arguments})
        }
    };
    let usage = json!({"input_tokens": 10, "output_tokens": 2, "total_tokens": 12});
    let (status, details) = (stop.map_or("completed", |_| "incomplete"), stop.map(|reason| json!({"reason": reason})));
    let whole = with(head, json!({"status": status, "incomplete_details": details, "output": [item], "usage": usage}));
    let mut events = vec![json!({"type": "response.created", "response": head})];
    events.extend(deltas);
    events.push(json!({"type": "response.output_item.done", "item": item}));
    events.push(json!({"type": format!("response.{status}"), "response": whole}));
    (whole, events)
}
