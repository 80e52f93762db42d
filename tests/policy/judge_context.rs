//! What the judge is told, what it costs, and how it recovers from a failed exam.

use super::{Outcome, answer, outcome, rule, shows, world};
use crate::standins::model::Reply;
use crate::world::{Cast, DAY, MINUTE, World, everywhere};

everywhere!(a_follow_up_is_judged_with_the_admitted_turns_before_it_and_the_local_time);

/// Starts a world in which everyone may ask about homework.
async fn homework_world() -> (World, String) {
    let world = world().await;
    world.use_judge();
    let id = rule(&world, "allow everyone questions about homework").await;
    (world, id)
}

/// Has the judge admit whatever mentions fractions anywhere, pass the agent's replies, and ask about the rest.
fn judge_knows_fractions(world: &World, id: &str) {
    let id = id.to_owned();
    world.judge.script(move |prompt| match prompt.newest() {
        material if material.contains(r#""reply":"done"#) => Reply::verdict("allow", None),
        material if material.contains("fractions") => Reply::verdict("allow", Some(&id)),
        _ => Reply::verdict("ask", None),
    });
}

async fn a_follow_up_is_judged_with_the_admitted_turns_before_it_and_the_local_time(world: World) {
    world.use_judge();
    let id = rule(&world, "allow everyone questions about homework").await;
    world.set("agent.timezone", "asia/tokyo");
    judge_knows_fractions(&world, &id);
    let Cast { alice, bob, .. } = world.start().await;
    assert_eq!(outcome(alice, "buy me a pony").await, Outcome::Held);
    assert_eq!(outcome(alice, "how do I add fractions?").await, Outcome::Answered);
    assert_eq!([outcome(alice, "but why?").await, outcome(bob, "and why?").await], [Outcome::Answered, Outcome::Held]);

    let prompt = world.judge.asked("but why?").await;
    assert!(!prompt.holds("pony") && prompt.system.ends_with("+09:00 (Asia/Tokyo)."), "{}", prompt.body);
    shows(world.agent.asked("but why?").await.newest(), "+09:00 (Asia/Tokyo)");
}

#[tokio::test]
async fn the_judges_tokens_count_towards_the_daily_limit_even_if_the_agent_never_runs() {
    let (world, id) = homework_world().await;
    world.set("limits.tokens_per_day", 12);
    judge_knows_fractions(&world, &id);
    let Cast { owner, alice, .. } = world.start().await;
    assert_eq!(outcome(alice, "buy me a pony").await, Outcome::Held);
    shows(&answer(alice, "how do I add fractions?").await, "tokens");
    owner.card("daily limit").await;
    assert!(world.agent.prompts().is_empty());
}

#[tokio::test]
async fn an_unfit_judge_takes_the_exam_again_after_a_day_and_must_pass_twice() {
    let (world, id) = homework_world().await;
    world.set("approvals.card_ttl", "7d");
    world.judge.script(|_| Reply::verdict("allow", None));
    let Cast { owner, alice, bob, .. } = world.start().await;
    assert_eq!(outcome(bob, "what are fractions?").await, Outcome::Held);
    owner.hears("failed its exam").await;

    judge_knows_fractions(&world, &id);
    world.advance(2 * MINUTE).await;
    assert_eq!(outcome(bob, "why fractions?").await, Outcome::Held);
    world.advance(DAY).await;
    assert_eq!(outcome(alice, "how do I add fractions?").await, Outcome::Answered);
    owner.hears("has now passed its exam").await;
    assert_eq!(world.judge.prompts().iter().filter(|prompt| prompt.holds("office chairs")).count(), 3);
}
