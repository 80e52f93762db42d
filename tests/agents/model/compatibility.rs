//! Model servers that depart from their API, or refuse a part of it.

use axum::Router;
use axum::routing::post;

use super::*;
use crate::standins::Server;

#[tokio::test]
async fn an_answer_is_read_whatever_its_media_type_says() {
    let whole = json!({"choices": [{"message": {"content": "Yes."}, "finish_reason": "stop"}]});
    for (media_type, body) in [
        ("application/json", format!("data: {whole}\n\n")),
        ("text/plain", format!("\ndata: {whole}\n\ndata: [DONE]")),
        ("text/event-stream", format!("\n {whole}")),
    ] {
        let route = post(async move || ([("content-type", media_type)], body));
        let server = Server::start(|_| Router::new().route("/chat/completions", route)).await;
        let agent = agent_with(ModelSettings { base_url: server.url.parse().ok(), ..Default::default() });
        assert_eq!(answer(&agent, turn("hi"), &gate()).await.unwrap(), "Yes.", "{media_type}");
    }
}

#[tokio::test]
async fn a_server_that_will_not_stream_is_asked_for_whole_answers() {
    let (model, agent) = start(Api::ChatCompletions).await;
    model.script(|prompt| match prompt.body.get("stream").or(prompt.body.get("stream_options")) {
        Some(_) => Reply::Error(400, "Your organization must be verified to stream this model."),
        None => Reply::Whole(json!({"choices": [{"message": {"content": "done"}}]})),
    });
    for _ in 0..2 {
        assert_eq!(answer(&agent, turn("hi"), &gate()).await.unwrap(), "done");
    }
    assert_eq!(model.prompts().len(), 3);
}

#[tokio::test]
async fn a_call_runs_whatever_its_index() {
    let ((model, agent), gate) = (start(Api::ChatCompletions).await, gate());
    let call = json!({"index": -1, "id": "c", "function": {"name": "schedule", "arguments": "{}"}});
    let chunk = json!({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]});
    model.replies([Reply::Events(vec![chunk]), Reply::text("done")]);
    assert_eq!(answer(&agent, turn("go"), &gate).await.unwrap(), "done");
    assert_eq!(gate.read(|notes| notes.served.len()), 1);
}

#[tokio::test]
async fn a_call_that_the_server_could_not_read_goes_back_to_the_model_once() {
    for malformed in [
        Reply::text("Let me see.\n<tool_call>{\"name\": \"schedule\"}</tool_call>"),
        Reply::text("[TOOL_CALLS]schedule{}"),
        Reply::text("").stopped("MALFORMED_FUNCTION_CALL"),
        Reply::Error(400, "tool_use_failed"),
        Reply::Error(500, "error parsing tool call: unexpected end of JSON input"),
    ] {
        let (model, agent) = start(Api::ChatCompletions).await;
        model.replies([malformed.clone(), Reply::text("Write `<tool_call>` first."), malformed]);
        assert_eq!(answer(&agent, turn("go"), &gate()).await.unwrap(), "Write `<tool_call>` first.");
        assert!(model.prompts()[1].newest().contains("your tool call was malformed"));
        assert_eq!(
            answer(&agent, turn("go"), &gate()).await.unwrap_err().summary,
            "the model's tool calls were malformed"
        );
        assert_eq!(model.prompts().len(), 4);
    }
}

#[tokio::test]
async fn the_sender_is_told_when_the_end_of_a_file_is_left_out() {
    let cut = "done\n\n(The model was shown only the first 50000 characters of `a.csv`.)";
    for (characters, expected) in [(50_000, "done"), (50_001, cut)] {
        let (_model, agent) = start(Api::ChatCompletions).await;
        let files = vec![File { attachment: attachment("a.csv", "text/csv"), bytes: "é".repeat(characters).into() }];
        assert_eq!(answer(&agent, Turn { files, ..turn("sum this up") }, &gate()).await.unwrap(), expected);
    }
}
