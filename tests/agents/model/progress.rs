//! What the model agent reports while it works, and its provider's own search.

use super::*;

#[tokio::test]
async fn each_step_and_the_text_of_the_answer_are_reported() {
    for api in APIS {
        let ((model, agent), gate) = (start(api).await, gate());
        model.replies([Reply::call("schedule", json!({})), Reply::text("done")]);
        answer(&agent, turn("go"), &gate).await.unwrap();
        let expected = [ProgressEvent::Step("schedule".into()), ProgressEvent::Text("done".into())];
        assert_eq!(gate.read(|notes| notes.progress.clone()), expected);
    }
}

#[tokio::test]
async fn the_text_of_an_answer_that_broke_off_is_withdrawn() {
    let ((model, agent), gate) = (start(Api::ChatCompletions).await, gate());
    model.replies([Reply::Events(vec![json!({"choices": [{"delta": {"content": "Half"}}]})]), Reply::text("Whole")]);
    answer(&agent, turn("go"), &gate).await.unwrap();
    let expected = [ProgressEvent::Text("Half".into()), ProgressEvent::Restart, ProgressEvent::Text("Whole".into())];
    assert_eq!(gate.read(|notes| notes.progress.clone()), expected);
}

#[tokio::test]
async fn anthropics_search_is_continued_after_a_pause_and_its_sources_are_named() {
    let (model, gate) = (Model::start().await, gate());
    let agent = agent_with(ModelSettings { web_search: true, ..settings(&model, Api::Messages) });
    let search = json!({"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "rye"}});
    let found = json!({"type": "web_search_tool_result", "tool_use_id": "s", "content": []});
    let cited = json!({"type": "text", "text": "It costs 4.", "citations": [{"url": "https://mill.example/rye"}]});
    model.replies([
        Reply::Whole(json!({"content": [{"type": "text", "text": "I'll look."}, search], "stop_reason": "pause_turn"})),
        Reply::Whole(json!({"content": [found, cited], "stop_reason": "end_turn"})),
    ]);
    let reply = answer(&agent, turn("what does rye cost?"), &gate).await.unwrap();
    assert_eq!(reply, "It costs 4.\n\nSources:\n- <https://mill.example/rye>");
    let prompt = model.prompts().remove(1);
    assert!(prompt.tools.contains(&"web_search".to_owned()) && prompt.body["messages"][1]["content"][1]["id"] == "s");
    assert!(gate.read(|notes| notes.has_searched && notes.asked.is_empty()));
}

#[tokio::test]
async fn openais_search_is_offered_only_if_it_is_switched_on() {
    for web_search in [false, true] {
        let model = Model::start().await;
        let agent = agent_with(ModelSettings { web_search, ..settings(&model, Api::Responses) });
        answer(&agent, turn("hi"), &gate()).await.unwrap();
        assert_eq!(model.prompts()[0].holds("web_search"), web_search);
    }
}
