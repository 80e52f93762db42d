//! How much of a long turn's input a provider can take from its cache.

use std::time::Duration;

use super::*;
use crate::standins::model::cache::cached_share;
use crate::world::MODEL_KEY;

const STEPS: usize = 20;

#[tokio::test]
async fn nine_tenths_of_a_long_turn_are_cached_and_the_next_turn_starts_from_the_cache() {
    for (provider, api) in [("anthropic", "messages"), ("openai", "responses"), ("openai", "chat")] {
        let world = shop("").await;
        world.env("ANTHROPIC_API_KEY", MODEL_KEY);
        world.set("agent.provider", provider);
        world.set("agent.api", api);
        world.agent.script(|prompt| match prompt.results.len() {
            step if step < STEPS && prompt.newest().contains("count") => {
                Reply::call("shell", json!({"command": format!("seq {step} 300")}))
            }
            _ => Reply::text("done"),
        });
        let Cast { alice, .. } = world.start().await;
        alice.says("count").await;
        alice.hears("done").await;
        let share = cached_share(&world.agent.prompts(), 0);
        assert!(world.agent.prompts().len() == STEPS + 1 && share >= 0.9, "{api}: {share}");

        world.advance(Duration::from_secs(120)).await;
        alice.says("and now?").await;
        alice.hears("done").await;
        let share = cached_share(&world.agent.prompts(), STEPS + 1);
        assert!(share >= 0.9, "{api}, in the next turn: {share}");
    }
}
