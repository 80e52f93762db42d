//! The share of the built-in agent's input that a provider can take from its cache.

use super::repository::Repository;
use super::shop::Shop;
use crate::figures::{heading, row};
use crate::standins::model::cache::cached_share;

/// More than `history_turns`, so that the history is summarised on the way.
const SHORT_TURNS: usize = 60;

pub(super) async fn run(repository: &Repository) {
    let columns = ["A first turn of 20 steps", "The next such turn", "60 short turns after those"];
    heading("Input that is a cached prefix, %", &columns);
    let read = |step: usize| format!("cat {}", Repository::file(step));
    for (provider, api) in [("anthropic", "messages"), ("openai", "responses"), ("openai", "chat")] {
        let shop = Shop::start(repository, |world| {
            world.set("agent.provider", provider);
            world.set("agent.api", api);
        })
        .await;
        let (mut prompts, mut shares) = (Vec::new(), Vec::new());
        for (turns, steps) in [(1, 1..21), (1, 21..41), (SHORT_TURNS, 0..0)] {
            let (start, lines) = (prompts.len(), steps.map(read).collect::<Vec<_>>());
            for _ in 0..turns {
                shop.turn(&lines).await;
                prompts.extend(shop.world.agent.prompts());
            }
            shares.push(100.0 * cached_share(&prompts, start));
        }
        row(&format!("`api = \"{api}\"`"), shares);
    }
}
