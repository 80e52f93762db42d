//! The three wire formats. Every answer counts 10 tokens in and 2 out.

use axum::Json;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::Prompt;

pub(super) enum Output {
    Text(String),
    Call { id: String, name: String, arguments: Value },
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
            }
            Some("user") => said.push(text(content)),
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

pub(super) fn write(path: &str, request: &Value, number: usize, output: Output) -> Response {
    let head = json!({"id": format!("msg_{number}"), "model": request["model"]});
    let (whole, events) = match path {
        "/v1/messages" => anthropic(&head, output),
        "/v1/responses" => responses(&head, output),
        _ => completions(&head, output),
    };
    if request["stream"] != true {
        return Json(whole).into_response();
    }
    let stream = events.iter().map(|event| match event["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\ndata: [DONE]\n\n"),
    });
    ([("content-type", "text/event-stream")], stream.collect::<String>()).into_response()
}

fn with(base: &Value, more: Value) -> Value {
    base.as_object().unwrap().clone().into_iter().chain(more.as_object().unwrap().clone()).collect()
}

fn completions(head: &Value, output: Output) -> (Value, Vec<Value>) {
    let (message, finish) = match output {
        Output::Text(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Output::Call { id, name, arguments } => {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            let call = json!({"index": 0, "id": id, "type": "function", "function": function});
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
    };
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12});
    let body = |key: &str| {
        with(head, json!({"usage": usage, "choices": [{"index": 0, key: message, "finish_reason": finish}]}))
    };
    (body("message"), vec![body("delta")])
}

fn anthropic(head: &Value, output: Output) -> (Value, Vec<Value>) {
    let (block, blank, delta, stop) = match output {
        Output::Text(text) => (
            json!({"type": "text", "text": text}),
            json!({"text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Output::Call { id, name, arguments } => (
            json!({"type": "tool_use", "id": id, "name": name, "input": arguments}),
            json!({"input": {}}),
            json!({"type": "input_json_delta", "partial_json": arguments.to_string()}),
            "tool_use",
        ),
    };
    let usage = json!({"input_tokens": 10, "output_tokens": 2});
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
fn responses(head: &Value, output: Output) -> (Value, Vec<Value>) {
    let mut deltas = Vec::new();
    let item = match output {
        Output::Text(text) => {
            let message = json!({"type": "message", "id": head["id"], "role": "assistant", "content": []});
            deltas.push(json!({"type": "response.output_item.added", "item": message}));
            deltas.push(json!({"type": "response.output_text.delta", "delta": text}));
            with(&message, json!({"content": [{"type": "output_text", "text": text}]}))
        }
        Output::Call { id, name, arguments: Value::String(input) } => {
            json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input})
        }
        Output::Call { id, name, arguments } => {
            let (namespace, name) = name.split_once('.').map_or((None, &*name), |(space, name)| (Some(space), name));
            let arguments = arguments.to_string();
            json!({"type": "function_call", "call_id": id, "namespace": namespace, "name": name, "arguments": arguments})
        }
    };
    let usage = json!({"input_tokens": 10, "output_tokens": 2, "total_tokens": 12});
    let whole = with(head, json!({"status": "completed", "output": [item], "usage": usage}));
    let mut events = vec![json!({"type": "response.created", "response": head})];
    events.extend(deltas);
    events.push(json!({"type": "response.output_item.done", "item": item}));
    events.push(json!({"type": "response.completed", "response": whole}));
    (whole, events)
}
