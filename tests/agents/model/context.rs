//! Prompts that outgrow the model's context window.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;
use crate::standins::model::Prompt;

const WINDOW_BYTES: usize = 12_000;
const OVERFLOW: Reply = Reply::Error(400, "This model's maximum context length is 4096 tokens.");

fn overflows(prompt: &Prompt) -> bool {
    prompt.body.to_string().len() > WINDOW_BYTES
}

fn long_conversation() -> Turn {
    let history = (0..20).map(|number| exchange(&format!("question-{number}."), &"and so on ".repeat(200)));
    Turn { history: history.collect(), ..turn("go on") }
}

#[tokio::test]
async fn the_oldest_turns_make_way_and_the_requester_is_told() {
    for api in APIS {
        let (model, agent) = start(api).await;
        model.script(|prompt| if overflows(prompt) { OVERFLOW } else { Reply::text("done") });
        let reply = answer(&agent, long_conversation(), &gate()).await.unwrap();
        assert_eq!(reply, "done\n\n(Earlier messages were left out to fit the model's context; /new starts afresh.)");
        let prompt = model.prompts().pop().unwrap();
        assert!(prompt.holds("question-19.") && !prompt.holds("question-0."));
    }
}

#[tokio::test]
async fn a_known_window_is_never_overrun() {
    let model = Model::start().await;
    let agent = agent_with(ModelSettings { context_tokens: Some(4_096), ..settings(&model, Api::ChatCompletions) });
    let files = vec![File { attachment: attachment("log.txt", "text/plain"), bytes: "line ".repeat(9_000).into() }];
    let reply = answer(&agent, Turn { files, ..long_conversation() }, &gate()).await.unwrap();
    assert!(reply.ends_with("(A long file or tool result was shortened to fit the model's context.)"), "{reply}");
    assert!(matches!(&model.prompts()[..], [only] if !overflows(only) && only.holds("line line")));

    let error = answer(&agent, turn(&"word ".repeat(4_000)), &gate()).await.unwrap_err();
    assert_eq!((&*error.summary, model.prompts().len()), ("the request is too long for the model's context window", 1));
}

#[tokio::test]
async fn a_long_turn_goes_on_past_the_window_and_makes_each_call_once() {
    const CALLS: usize = 120;
    for api in APIS {
        let ((model, agent), gate) = (start(api).await, gate());
        let made = AtomicUsize::new(0);
        model.script(move |prompt| match overflows(prompt) {
            true => OVERFLOW,
            false => match made.fetch_add(1, Ordering::Relaxed) {
                CALLS => Reply::text("done"),
                step => Reply::call("schedule", json!({"step": step, "text": "x".repeat(300)})),
            },
        });
        assert_eq!(answer(&agent, turn("the task"), &gate).await.unwrap(), "done");
        assert_eq!(gate.read(|notes| notes.served.len()), CALLS);
        let prompt = model.prompts().pop().unwrap();
        assert!(prompt.said[0].contains("the task") && prompt.said[0].contains(r#"schedule {"step":0,"#));
    }
}

#[tokio::test]
async fn a_request_that_can_never_fit_fails_with_the_reason() {
    let (model, agent) = start(Api::ChatCompletions).await;
    model.replies([OVERFLOW]);
    let error = answer(&agent, long_conversation(), &gate()).await.unwrap_err();
    assert_eq!(error.summary, "the request is too long for the model's context window");
    assert_eq!(model.prompts().pop().unwrap().said.len(), 1);
}
