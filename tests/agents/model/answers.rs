//! The odd answers and failures of real model servers.

use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::routing::post;
use futures_util::stream;
use sayso_core::action::{ActionKind, ToolName};
use sayso_core::agent::Continuation;

use super::*;
use crate::standins::Server;

fn schedule() -> Reply {
    Reply::call("schedule", json!({"at": "noon"}))
}

fn served(gate: &NotingGate) -> Vec<Value> {
    gate.read(|notes| notes.served.iter().map(|(_, arguments)| arguments.clone()).collect())
}

fn chunk(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta}]})
}

fn last_chunk(reason: &str) -> Value {
    json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
}

#[tokio::test]
async fn empty_arguments_are_none_and_broken_ones_go_back_to_the_model() {
    for api in APIS {
        let ((model, agent), gate) = (start(api).await, gate());
        let raw = |text: &str| Reply::RawCall("schedule".into(), text.into());
        model.replies([raw("{\"at\": \"noon\""), raw("[1]"), raw(""), Reply::text("done")]);
        assert_eq!(answer(&agent, turn("go"), &gate).await.unwrap(), "done");
        assert_eq!(served(&gate), [json!({})]);
        let prompt = model.prompts().pop().unwrap();
        assert!(prompt.results[0].starts_with("Nothing ran") && prompt.results[0].ends_with("{\"at\": \"noon\""));
        assert_eq!(prompt.body.to_string().matches("noon").count(), 1, "the broken call was replayed");
    }
}

#[tokio::test]
async fn no_call_from_an_unfinished_answer_runs() {
    for (api, reason, outcome) in [
        (Api::Messages, "max_tokens", Ok("done")),
        (Api::Messages, "model_context_window_exceeded", Ok("done")),
        (Api::Messages, "a_reason_of_the_future", Ok("done")),
        (Api::Messages, "refusal", Err("the model declined to answer")),
        (Api::ChatCompletions, "length", Ok("done")),
        (Api::ChatCompletions, "content_filter", Err("the model declined to answer")),
        (Api::Responses, "max_output_tokens", Ok("done")),
    ] {
        let ((model, agent), gate) = (start(api).await, gate());
        model.replies([schedule().stopped(reason), Reply::text("done")]);
        let result = answer(&agent, turn("go"), &gate).await;
        assert_eq!(result.as_deref().map_err(|error| error.summary.as_str()), outcome, "{reason}");
        assert!(served(&gate).is_empty(), "{reason}");
    }
}

#[tokio::test]
async fn an_answer_that_was_cut_short_says_so() {
    let (length, refusal) = (
        "First,\n\n(The answer stops here, at the model's length limit.)",
        "First,\n\n(The answer stops here: the model declined to go on.)",
    );
    for (api, reason, expected) in [
        (Api::Messages, "max_tokens", length),
        (Api::Messages, "refusal", refusal),
        (Api::Messages, "pause_turn", "First,\n\n(The answer may be incomplete: the model's server ended it early.)"),
        (Api::ChatCompletions, "length", length),
        (Api::Responses, "content_filter", refusal),
    ] {
        let (model, agent) = start(api).await;
        model.replies([Reply::text("First,").stopped(reason)]);
        assert_eq!(answer(&agent, turn("go"), &gate()).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn the_answer_is_found_wherever_a_server_puts_it() {
    let whole = |message: Value| Reply::Whole(json!({"choices": [{"message": message}]}));
    let message = |phase: &str, text: &str| json!({"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]});
    let output = [message("commentary", "Looking."), message("final_answer", "Yes.")];
    for (api, reply, expected) in [
        (Api::ChatCompletions, whole(json!({"content": "Hm.\n</think>\n\nYes.", "tool_calls": null})), "Yes."),
        (
            Api::ChatCompletions,
            whole(json!({"content": [{"type": "thinking"}, {"type": "text", "text": "Yes."}]})),
            "Yes.",
        ),
        (
            Api::ChatCompletions,
            whole(json!({"refusal": "No."})),
            "No.\n\n(The answer stops here: the model declined to go on.)",
        ),
        (Api::ChatCompletions, whole(json!({"content": "<reasoning>Hm.</reasoning>Yes."})), "Yes."),
        (Api::ChatCompletions, whole(json!({"content": "[THINK]Hm.[/THINK]\n<think>So.</think>Yes."})), "Yes."),
        (
            Api::ChatCompletions,
            Reply::Whole(
                json!({"error": {}, "usage": {"prompt_tokens": -1}, "choices": [{"message": {"content": "Yes."}}]}),
            ),
            "Yes.",
        ),
        (Api::Responses, Reply::Whole(json!({"status": "completed", "usage": {}, "output": output})), "Yes."),
        (Api::Responses, Reply::Whole(json!({"status": "completed", "error": null, "output": output})), "Yes."),
        (
            Api::Messages,
            Reply::Whole(json!({"content": [{"type": "text", "text": "Yes."}], "stop_reason": "end_turn"})),
            "Yes.",
        ),
    ] {
        let ((model, agent), gate) = (start(api).await, gate());
        model.replies([reply]);
        assert_eq!(answer(&agent, turn("go"), &gate).await.unwrap(), expected);
        assert!(gate.read(|notes| notes.tokens()) > 100, "an answer with no usage was not estimated");
    }
}

#[tokio::test]
async fn reasoning_and_signatures_go_back_with_their_calls() {
    let signed = json!({"google": {"thought_signature": "c2ln"}});
    let call = json!({"id": "c", "type": "function", "function": {"name": "schedule", "arguments": "{}"}, "extra_content": signed});
    let chat = vec![
        chunk(json!({"reasoning_content": "H"})),
        chunk(json!({"reasoning_content": "m.", "tool_calls": [call]})),
        last_chunk("stop"),
    ];
    let chat_replay = json!({"role": "assistant", "content": "", "tool_calls": [call], "reasoning_content": "Hm."});

    let tool_use = json!({"type": "tool_use", "id": "c", "name": "schedule", "input": {}});
    let block =
        |index: u8, block: &Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |delta: Value| json!({"type": "content_block_delta", "index": 0, "delta": delta});
    let messages = vec![
        block(0, &json!({"type": "thinking", "thinking": ""})),
        delta(json!({"type": "thinking_delta", "thinking": "Hm."})),
        delta(json!({"type": "signature_delta", "signature": "c2ln"})),
        block(1, &json!({"type": "text", "text": ""})),
        block(2, &tool_use),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
    ];
    let messages_replay = json!([{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}, tool_use]);

    let reasoning = json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2ln"});
    let output =
        [reasoning.clone(), json!({"type": "function_call", "call_id": "c", "name": "schedule", "arguments": "{}"})];
    let responses = vec![json!({"type": "response.completed", "response": {"status": "completed", "output": output}})];

    for (api, events, place, replay) in [
        (Api::ChatCompletions, chat, "/messages/2", chat_replay),
        (Api::Messages, messages, "/messages/1/content", messages_replay),
        (Api::Responses, responses, "/input/1", reasoning),
    ] {
        let (model, agent) = start(api).await;
        model.replies([Reply::Events(events), Reply::text("done")]);
        assert_eq!(answer(&agent, turn("go"), &gate()).await.unwrap(), "done");
        assert_eq!(model.prompts()[1].body.pointer(place), Some(&replay));
    }
}

#[tokio::test]
async fn an_outage_is_ridden_out_whatever_form_it_takes() {
    let overloaded = Reply::Events(vec![json!({"type": "error", "error": {"type": "overloaded_error"}})]);
    let call = json!({"index": 0, "id": "c", "function": {"name": "schedule", "arguments": "{}"}});
    let broken_off = Reply::Events(vec![chunk(json!({"tool_calls": [call]}))]);
    let ((model, agent), gate) = (start(Api::ChatCompletions).await, gate());
    model.replies([Reply::Status(503), overloaded, broken_off, Reply::text("done")]);
    assert_eq!(answer(&agent, turn("hi"), &gate).await.unwrap(), "done");
    assert!(served(&gate).is_empty());
}

#[tokio::test]
async fn a_lasting_failure_is_told_with_the_providers_words_and_without_the_key() {
    let credit = json!({"error": {"code": 402, "message": "Out of credit"}});
    let (quota, refused) = ("the model's rate limit or quota is used up", "the model's provider refused the request");
    for (reply, summary, words, attempts) in [
        (Reply::Status(401), "the model's provider did not accept the API key", "scripted failure", 1),
        (Reply::Status(400), refused, "scripted failure", 1),
        (Reply::Error(429, "insufficient_quota"), quota, "insufficient_quota", 1),
        (Reply::Whole(credit.clone()), quota, "Out of credit", 1),
        (Reply::Events(vec![credit]), quota, "Out of credit", 1),
        (Reply::Junk, "the model's answer could not be read", "", 1),
        (Reply::text(" "), "the model gave an empty answer", "", 2),
    ] {
        let (model, agent) = start(Api::ChatCompletions).await;
        model.replies([reply]);
        let error = answer(&agent, turn("hi"), &gate()).await.unwrap_err();
        assert_eq!((&*error.summary, model.prompts().len()), (summary, attempts));
        assert!(error.detail.contains(words) && !error.detail.contains(KEY), "{error}");
    }
}

#[tokio::test]
async fn a_field_that_the_server_rejects_is_not_sent_again() {
    let (model, agent) = start(Api::ChatCompletions).await;
    model.script(|prompt| match prompt.body.get("stream_options") {
        Some(_) => Reply::Error(422, "stream_options: extra inputs are not permitted"),
        None => Reply::text("done"),
    });
    for _ in 0..2 {
        assert_eq!(answer(&agent, turn("hi"), &gate()).await.unwrap(), "done");
    }
    assert_eq!(model.prompts().len(), 3);
}

#[tokio::test]
async fn an_endless_answer_is_cut_off() {
    for media_type in ["application/json", "text/event-stream"] {
        let piece = format!(": {}\n", "a".repeat(1 << 16));
        let endless = move || Body::from_stream(stream::repeat(Ok::<_, std::convert::Infallible>(piece.clone())));
        let route = post(async move || ([("content-type", media_type)], endless()));
        let server = Server::start(|_| Router::new().route("/chat/completions", route)).await;
        let agent = agent_with(ModelSettings { base_url: server.url.parse().ok(), ..Default::default() });
        assert_eq!(answer(&agent, turn("hi"), &gate()).await.unwrap_err().summary, "the model's answer was too large");
    }
}

#[tokio::test]
async fn a_silent_server_is_asked_again() {
    let model = Model::start().await;
    let agent =
        agent_with(ModelSettings { timeout: Some(Duration::from_millis(100)), ..settings(&model, Api::Messages) });
    model.hold();
    let release = async {
        model.log.until("a second attempt", |log| (log.prompts.len() > 1).then_some(())).await;
        model.release();
    };
    let gate = gate();
    assert_eq!(tokio::join!(answer(&agent, turn("hi"), &gate), release).0.unwrap(), "done");
}

#[tokio::test]
async fn a_parked_turn_is_retold_without_invented_calls_and_its_approved_call_runs_once() {
    for api in APIS {
        let ((model, agent), gate) = (start(api).await, gate());
        let tool = ToolName { server: None, name: "schedule".into() };
        let kind = ActionKind::Fetch { url: String::new() };
        let approved = Action { tool, arguments: json!({"at": "noon"}), folder: "/w".into(), kind };
        model.replies([schedule(), Reply::text("done")]);
        let continuation = Some(Continuation { done: Vec::new(), approved });
        assert_eq!(answer(&agent, Turn { continuation, ..turn("go") }, &gate).await.unwrap(), "done");
        assert_eq!((served(&gate).len(), model.prompts()[1].results[1].as_str()), (1, "scheduled"));
        assert!(["tool_calls", "tool_use", "function_call"].iter().all(|call| !model.prompts()[0].holds(call)));
    }
}
