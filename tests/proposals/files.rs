//! `send_file` and `/diff`.

use serde_json::json;

use super::{Shop, shell};
use crate::standins::model::Reply;
use crate::world::{Cast, World, everywhere};

everywhere!(a_file_comes_with_the_answer);

fn send_file(path: &str) -> Reply {
    Reply::call("send_file", json!({"path": path}))
}

async fn a_file_comes_with_the_answer(world: World) {
    let shop = Shop::in_world(world).await;
    let Cast { owner, alice, .. } = shop.world.start().await;
    let make = shell(&format!("seq -s , 7 11 > table.csv; ln -s {}/sayso.toml link", shop.world.folder().display()));
    let results = shop.does(alice, [make, send_file("link"), send_file("table.csv")]).await;
    assert!(results[1].starts_with("Not done"), "{results:?}");
    alice.hears("7,8,9,10,11").await;
    owner.hears_nothing().await;
}

#[tokio::test]
async fn a_file_or_a_diff_that_seems_to_hold_a_credential_waits_for_a_card() {
    let shop = Shop::new().await;
    let Cast { owner, alice, .. } = shop.world.start().await;
    let has_key = || alice.dm.posts().iter().filter(|post| post.text.contains("q8Zr2Lx9Kd41")).count();
    shop.does(alice, [shell("echo password=q8Zr2Lx9Kd41 > settings"), send_file("settings")]).await;
    owner.decides("would get the file", "Deny").await;
    owner.hears("password=q8Zr2Lx9Kd41").await;
    alice.hears("wasn't approved").await;
    alice.says("/diff").await;
    assert_eq!(has_key(), 0);
    owner.decides("changes.diff", "Approve").await;
    owner.hears("diff --git").await;
    alice.hears("diff --git").await;
    assert_eq!(has_key(), 1);
}

#[tokio::test]
async fn diff_shows_this_conversations_changes_committed_or_not() {
    let shop = Shop::new().await;
    let Cast { alice, bob, .. } = shop.world.start().await;
    shop.does(alice, [shell("echo rye >> prices.txt; git commit -qam Rye; echo draft > new.txt")]).await;
    alice.says("/diff").await;
    assert!(alice.hears("+rye").await.text.contains("+draft"));
    bob.says("/diff").await;
    bob.hears("no checkout").await;
    shop.does(alice, [shell("seq 3000 > list")]).await;
    alice.says("/diff").await;
    alice.hears_each(&["come as a file", "+2999"]).await;
}
