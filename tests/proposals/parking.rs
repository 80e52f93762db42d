//! A turn that pushes, and is then parked on a tool call's card.

use serde_json::json;

use super::{Shop, pull_request, push};
use crate::policy::script;
use crate::standins::Post;
use crate::standins::model::Reply;
use crate::world::{Cast, MINUTE};

/// Returns the shop with the cards of the call and of the proposal.
async fn parked() -> (Shop, Post, Post) {
    let shop = Shop::new().await;
    shop.world.set("agent.mcp.notes.command", script("notes.sh", &shop.world.folder().join("notes")));
    let Cast { owner, alice, .. } = shop.world.start().await;
    let file = Reply::call("send_file", json!({"path": "prices.txt"}));
    let note = Reply::call("notes__add", json!({"text": "Check the prices"}));
    let task = shop.plan([push("prices.txt", "rye", "grains"), pull_request("Sell rye"), file, note]);
    alice.says(&format!("please do task-{task}.")).await;
    let call = owner.card("Check the prices").await;
    shop.world.advance(6 * MINUTE).await;
    let proposal = owner.card("Sell rye").await;
    alice.hears("rye").await;
    (shop, call, proposal)
}

#[tokio::test]
async fn its_proposal_outlasts_the_rest_of_the_turn() {
    let (shop, call, proposal) = parked().await;
    let Cast { owner, alice, .. } = shop.world.cast();
    shop.world.agent.script(|_| Reply::text("It is noted."));
    owner.taps(&call, "Approve").await;
    alice.hears("It is noted.").await;
    shop.world.agent.asked("need not do so again: prices.txt, grains").await;
    owner.taps(&proposal, "Approve").await;
    alice.hears("pull/1").await;
    assert_eq!(shop.forge.branches().await["grains"], "rye");
}

#[tokio::test]
async fn stopping_it_withdraws_the_proposal_and_says_so() {
    let (shop, _, proposal) = parked().await;
    let Cast { owner, alice, .. } = shop.world.cast();
    alice.says("/stop").await;
    alice.hears("wasn't proposed").await;
    assert!(owner.dm.reread(&proposal).buttons.is_empty());
    alice.dm.news().await;
    let results = shop.does(alice, [pull_request("Sell rye")]).await;
    assert!(results[0].starts_with("Not done"), "{results:?}");
}
