//! Each call to a model is counted once, whatever made it and however its turn ended.

use sayso_core::id::RequestId;
use sayso_gateway::admin::Actor;

use super::*;
use crate::standins::model::Model;
use crate::standins::{Say, Upload};

#[tokio::test]
async fn admins_see_everyones_usage_and_others_their_own() {
    let world = world().await;
    world.set("projects.shop.match", [world.cast().team.match_rule()]);
    let Cast { admin, alice, bob, team, .. } = world.start().await;
    shows(&answer(alice, "/usage").await, &["You haven't used a model"]);
    for person in [alice, alice, bob] {
        answer(person, "what is the plan?").await;
    }
    alice.asks("and in the shop?").await;
    team.hears("done").await;

    let own = answer(alice, "/usage").await;
    shows(
        &own,
        &["Your usage", "3 requests, $4.50, 36 tokens (30 input, 0 cached, 6 output)", "shop: 1 request, $1.50"],
    );
    hides(&own, "Bob");
    admin.asks("/usage 7d").await;
    team.hears("direct").await;
    shows(&admin.hears("4 requests, $6.00").await.text, &["Alice", "3 requests, $4.50", "Bob", "default: 3 requests"]);
    shows(&answer(alice, "/usage soon").await, &["can't read that period", "7d"]);

    let printed: Value = serde_json::from_str(&world.sayso(&["usage", "--json", "--since", "1d"]).await.out).unwrap();
    let in_shop = json!({
        "account": alice.account(), "name": "Alice", "project": "shop", "requests": 1,
        "input_tokens": 10, "cached_tokens": 0, "output_tokens": 2, "cost": 1.5, "unpriced_tokens": 0,
    });
    assert!(printed.as_array().is_some_and(|rows| rows.len() == 3 && rows.contains(&in_shop)), "{printed:#}");
    shows(&world.sayso(&["usage"]).await.out, &["ACCOUNT", "total", "$6.00"]);

    let services = world.services().await;
    let as_bob = Admin::new(&services, Actor::Account(bob.account().parse().unwrap()));
    let days = as_bob.daily_usage(None).await.unwrap();
    assert!(matches!(&days[..], [only] if only.usage.cost.to_string() == "$1.50"), "{days:?}");
    assert_eq!(as_bob.request_usage(RequestId(3)).await.unwrap().tokens.total(), 12);
    assert!(as_bob.request_usage(RequestId(1)).await.is_err() && as_bob.task(RequestId(1)).await.is_err());
}

#[tokio::test]
async fn a_period_starts_to_the_minute_and_totals_outlast_retention() {
    let world = world().await;
    let Cast { alice, .. } = world.start().await;
    for wait in [3 * DAY, 3 * HOUR, MINUTE] {
        answer(alice, "what is the plan?").await;
        world.advance(wait).await;
    }
    for (period, requests) in [("2h", "1 request,"), ("4h", "2 requests"), ("3d", "2 requests"), ("4d", "3 requests")] {
        shows(&answer(alice, &format!("/usage {period}")).await, &[requests]);
    }
    assert!(!answer(alice, "/usage 9999-12-31").await.contains("requests"));
    world.advance(40 * DAY).await;
    shows(&answer(alice, "/usage").await, &["You haven't used a model"]);
    shows(&answer(alice, "/usage 60d").await, &["3 requests, $4.50"]);
    shows(&world.guardrails("why 1").await, &["It used $1.50"]);
}

#[tokio::test]
async fn a_model_with_no_price_has_tokens_and_no_cost_and_a_later_price_leaves_the_past_alone() {
    let world = World::on(Platform::Telegram).await;
    let Cast { owner, .. } = world.start().await;
    answer(owner, "what is the plan?").await;
    let report = answer(owner, "/usage").await;
    shows(&report, &["1 request, 12 tokens", "No price is known for 12 tokens"]);
    hides(&report, "$");
    shows(&world.sayso(&["usage", "--json"]).await.out, &[r#""cost": null"#]);

    world.set("agent.model", "gpt-5.5");
    world.reload().await.unwrap();
    answer(owner, "and now?").await;
    shows(&answer(owner, "/usage").await, &["2 requests, at least $0.0002", "No price is known for 12 tokens"]);
}

#[tokio::test]
async fn turns_that_fail_or_crash_keep_what_they_used() {
    let world = world().await;
    agent_adds_notes(&world, 1).await;
    let Cast { owner, alice, bob, .. } = world.start().await;
    let note = || Reply::call("notes__add", json!({"text": "rye"}));
    world.agent.replies([note(), Reply::Status(400)]);
    shows(&answer(alice, "note it").await, &["couldn't answer"]);
    owner.hears("The agent failed").await;
    assert_eq!(spent_by(&world, alice).await, "1 for $1.50");

    world.agent.holds_after(note());
    bob.sends(bob.dm, "note it too").await;
    world.agent.log.until("the call after the note", |log| (log.prompts.len() == 4).then_some(())).await;
    world.crash();
    assert_eq!(spent_by(&world, bob).await, "1 for $1.50");
}

#[tokio::test]
async fn a_call_that_is_stopped_is_estimated() {
    let world = world().await;
    let Cast { alice, .. } = world.start().await;
    world.hold_agent();
    alice.says("think hard").await;
    world.agent.asked("think hard").await;
    alice.says("/stop").await;
    alice.hears("topped").await;
    world.settle_stopped_turn().await;
    let usage = rows(&world).await[0].usage;
    assert!(usage.requests == 1 && usage.tokens.input > 100 && usage.tokens.output == 0, "{usage:?}");
}

#[tokio::test]
async fn an_answer_that_breaks_off_is_counted_beside_its_retry_and_a_refused_call_is_not() {
    let world = world().await;
    let Cast { alice, bob, .. } = world.start().await;
    let no_text_yet = json!({"choices": [{"index": 0, "delta": {"role": "assistant"}}]});
    for (person, first) in [(alice, Reply::Events(vec![no_text_yet])), (bob, Reply::Status(503))] {
        world.agent.replies([first, Reply::text("done")]);
        assert_eq!(answer(person, "what is the plan?").await, "done");
    }
    let [broken, refused] = <[UsageRow; 2]>::try_from(rows(&world).await).unwrap().map(|row| row.usage);
    assert!(broken.requests == 1 && broken.tokens.input > 100, "{broken:?}");
    assert_eq!((refused.requests, refused.tokens.total()), (1, 12));
}

#[tokio::test]
async fn a_job_counts_against_its_maker() {
    let world = world().await;
    world.guardrails("allow everyone tool schedule").await;
    set_clock_to(&world, "12:00").await;
    let Cast { admin, .. } = world.start().await;
    let job = json!({"action": "add", "cron": "0 13 * * *", "timezone": "UTC", "prompt": "water the plants"});
    world.agent.calls("schedule", job);
    answer(admin, "have them watered").await;
    world.agent.replies([Reply::text("watered")]);
    world.advance(HOUR + MINUTE).await;
    admin.hears("watered").await;
    assert_eq!(spent_by(&world, admin).await, "2 for $4.50");
}

#[tokio::test]
async fn a_subagent_and_a_summary_count_against_whoever_asked() {
    let world = world().await;
    world.set("limits.history_turns", 2);
    world.guardrails("allow everyone tool subagent").await;
    let Cast { admin, alice, .. } = world.start().await;
    for _ in 0..5 {
        answer(alice, "what is the plan?").await;
    }
    let calls = world.agent.prompts().len();
    assert!(calls > 5, "nothing was summarised");
    assert_eq!(spent_by(&world, alice).await, format!("5 for ${:.2}", 1.5 * calls as f64));

    world.agent.script(|prompt| match prompt.newest().contains("count the sheep") || !prompt.results.is_empty() {
        true => Reply::text("done"),
        false => Reply::call("subagent", json!({"action": "spawn", "task": "count the sheep"})),
    });
    answer(admin, "have it counted").await;
    assert_eq!(spent_by(&world, admin).await, "2 for $4.50");
}

#[tokio::test]
async fn the_judge_and_the_transcriber_are_counted_at_their_own_prices() {
    let world = World::on(Platform::Telegram).await;
    let transcriber = Model::start().await;
    let heard = json!({"text": "Book the room.", "usage": {"type": "duration", "seconds": 30}});
    transcriber.replies([Reply::Whole(heard)]);
    world.set("transcription.base_url", transcriber.base_url());
    world.set("transcription.price_per_minute", 4);
    world.use_judge();
    world.set("judge.price.input", 10_000);
    world.set("judge.price.output", 0);
    world.judge.replies([Reply::verdict("ask", None)]);
    world.guardrails("allow everyone questions about deploys").await;
    let Cast { owner, alice, .. } = world.start().await;
    let bytes = [b"OggS".as_slice(), &[0; 24], b"OpusHead\0\0"].concat();
    alice
        .says(Say { files: vec![Upload { name: "voice.ogg", media_type: "audio/ogg", bytes }], ..Say::default() })
        .await;
    owner.card("Book the room.").await;
    owner.dm.news().await;

    assert_eq!(spent_by(&world, alice).await, "1 for $2.10");
    let exam =
        rows(&world).await.into_iter().find(|row| row.person.account.platform == Platform::Terminal).unwrap().usage;
    assert_eq!((exam.requests, exam.tokens.total()), (0, 12 * (world.judge.prompts().len() as u64 - 1)));
}
