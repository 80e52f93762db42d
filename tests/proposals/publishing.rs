//! Publishing through outages and crashes, and watching the pull request.

use sayso_core::time::{Clock, after};
use serde_json::json;

use super::{Shop, pull_request, push, shell};
use crate::standins::model::Reply;
use crate::world::{Cast, HOUR, MINUTE};

/// Merges the first pull request as the commit "Squashed", and waits for the next poll.
async fn merge(shop: &Shop) {
    shop.forge.colleague("git commit -qm Squashed --allow-empty; git push -q origin main :grains").await;
    shop.forge
        .state
        .change(|forge| (forge.pulls[0]["state"], forge.pulls[0]["merged_at"]) = ("closed".into(), "today".into()));
    shop.world.advance(MINUTE).await;
}

#[tokio::test]
async fn approved_pushes_outlast_an_outage_and_a_crash_and_keep_their_order() {
    let shop = Shop::new().await;
    let Cast { owner, alice, .. } = shop.world.start().await;
    shop.does(alice, [push("prices.txt", "rye", "grains"), pull_request("Sell rye")]).await;
    shop.forge.state.change(|forge| forge.is_down = true);
    owner.decides("+rye", "Approve").await;
    shop.does(alice, [push("prices.txt", "spelt", "grains")]).await;
    owner.decides("+spelt", "Approve").await;
    for _ in 0..3 {
        shop.world.advance(MINUTE).await;
    }
    alice.hears("keep trying").await;
    shop.world.crash();
    shop.forge.state.change(|forge| forge.is_down = false);
    shop.world.start().await;
    for _ in 0..2 {
        shop.world.advance(MINUTE).await;
        alice.hears("pull/1").await;
    }
    assert_eq!((shop.forge.branches().await["grains"].as_str(), shop.forge.pulls().len()), ("spelt", 1));
}

#[tokio::test]
async fn a_branch_that_moved_after_the_card_is_explained_and_left_alone() {
    let shop = Shop::new().await;
    let Cast { owner, alice, .. } = shop.world.start().await;
    shop.does(alice, [push("prices.txt", "rye", "grains"), pull_request("Sell rye")]).await;
    shop.forge.colleague("git push -q origin main:grains").await;
    owner.decides("grains", "Approve").await;
    alice.hears("has changed on the remote").await;
    assert!(shop.tells_the_agent(alice, "rebase and push again").await);
    assert!(shop.forge.branches().await["grains"] == "Start" && shop.forge.pulls().is_empty());
}

#[tokio::test]
async fn a_token_that_cannot_open_pull_requests_is_named_to_the_owner_and_by_doctor() {
    let shop = Shop::new().await;
    shop.forge.state.change(|forge| forge.refuses_pulls = true);
    let report = shop.world.sayso(&["doctor"]).await.out;
    assert!(report.contains("Pull requests: write"), "{report}");
    let Cast { owner, alice, .. } = shop.world.start().await;
    shop.does(alice, [push("prices.txt", "rye", "grains"), pull_request("Sell rye")]).await;
    owner.decides("grains", "Approve").await;
    alice.hears("couldn't open its pull request").await;
    owner.hears("check the token").await;
}

#[tokio::test]
async fn the_thread_hears_once_of_failed_checks_and_of_the_merge_and_work_starts_afresh() {
    let shop = Shop::new().await;
    shop.world.guardrails("allow everyone push").await;
    let Cast { alice, .. } = shop.world.start().await;
    shop.does(alice, [push("prices.txt", "rye", "grains"), pull_request("Sell rye")]).await;
    shop.does(alice, [shell("git commit -q --amend -m Flour; git push -f origin HEAD:grains")]).await;
    assert_eq!(shop.forge.branches().await["grains"], "Flour");
    alice.dm.news().await;

    shop.forge.state.change(|forge| forge.failing = vec!["price-audit"]);
    shop.world.advance(MINUTE).await;
    alice.hears("price-audit").await;
    shop.world.advance(MINUTE).await;
    alice.hears_nothing().await;

    merge(&shop).await;
    alice.hears("#1 was merged").await;
    let results = shop.does(alice, [shell("git log -1 --format=%s; git commit -qm Next --allow-empty")]).await;
    assert!(results[0].contains("Squashed"), "{results:?}");
    assert!(shop.does(alice, [shell("git log -1 --format=%s")]).await[0].contains("Next"));
}

#[tokio::test]
async fn work_starts_afresh_after_a_merge_even_if_a_later_push_was_denied() {
    let shop = Shop::new().await;
    let Cast { owner, alice, .. } = shop.world.start().await;
    shop.does(alice, [push("prices.txt", "rye", "grains"), pull_request("Sell rye")]).await;
    owner.decides("+rye", "Approve").await;
    alice.hears("pull/1").await;
    shop.does(alice, [push("prices.txt", "spelt", "grains")]).await;
    owner.decides("+spelt", "Deny").await;
    alice.dm.news().await;

    merge(&shop).await;
    alice.hears("#1 was merged").await;
    let results = shop.does(alice, [shell("git log -1 --format=%s")]).await;
    assert!(results[0].contains("Squashed"), "{results:?}");
}

#[tokio::test]
async fn a_turn_that_could_not_fetch_says_so() {
    let shop = Shop::new().await;
    let Cast { alice, bob, .. } = shop.world.start().await;
    shop.does(alice, [shell("true")]).await;
    shop.forge.state.change(|forge| forge.is_down = true);
    assert!(shop.tells_the_agent(alice, "could not be fetched").await);

    // A new conversation's first call to the model does not wait for the fetch.
    bob.says(&format!("please do task-{}.", shop.plan([shell("true")]))).await;
    bob.hears_each(&["could not be fetched", "done-"]).await;
}

#[tokio::test]
async fn an_issue_is_read_freely_as_third_party_text_unless_the_tool_is_prohibited() {
    let shop = Shop::new().await;
    let Cast { owner, alice, .. } = shop.world.start().await;
    let read = |number| Reply::call("read_issue", json!({"number": number}));
    let results = shop.does(alice, [read("#40"), read("41"), read("../../user")]).await;
    assert!(
        ["Other people wrote it", "No rye", "And spelt."].iter().all(|text| results[0].contains(text)),
        "{results:?}"
    );
    assert!(results[1].contains("does not exist") && results[2].contains("whole number"), "{results:?}");
    owner.hears_nothing().await;
    owner.says("/guardrails deny everyone tool read_issue").await;
    owner.hears("is made").await;
    assert!(!shop.does(alice, [read("40")]).await[0].contains("No rye"));
}

#[tokio::test]
async fn the_digest_names_what_was_published_and_for_whom() {
    let shop = Shop::new().await;
    let in_an_hour = after(shop.world.clock.now(), HOUR).time().to_string().chars().take(5).collect::<String>();
    shop.world.set("digest.enabled", true);
    shop.world.set("digest.at", in_an_hour);
    let Cast { owner, alice, .. } = shop.world.start().await;
    shop.does(alice, [push("prices.txt", "rye", "grains"), pull_request("Sell rye")]).await;
    owner.decides("+rye", "Approve").await;
    alice.hears("pull/1").await;
    shop.world.advance(HOUR).await;
    let digest = owner.hears("Since yesterday").await.text;
    assert!(digest.contains("Published\n• Alice: grains") && digest.contains("pull/1"), "{digest}");
}
