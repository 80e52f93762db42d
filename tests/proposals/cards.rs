//! What goes on a proposal's card, and what a rule lets through.

use serde_json::json;

use super::{Shop, pull_request, push, shell};
use crate::standins::model::Reply;
use crate::world::{Cast, DAY, World, everywhere};

everywhere!(one_tap_turns_a_request_into_a_draft_pull_request);

async fn one_tap_turns_a_request_into_a_draft_pull_request(world: World) {
    let shop = Shop::in_world(world).await;
    let Cast { owner, alice, .. } = shop.world.start().await;
    let later = shell("git commit -qm Unpushed --allow-empty");
    let results = shop.does(alice, [push("prices.txt", "rye", "grains"), pull_request("Sell rye"), later]).await;
    assert!(results[0].contains("waiting for approval"), "{results:?}");
    let card = owner.card("grains").await;
    for shown in ["Alice", "task-0", "Sell rye", "Customers asked", "prices.txt (+1 −0)", "+rye"] {
        assert!(card.text.contains(shown), "{shown} is not in {}", card.text);
    }
    assert!(!card.pings && shop.forge.branches().await.is_empty());
    owner.taps(&card, "Approve").await;
    owner.taps(&card, "Approve").await;
    alice.hears("forge.example/pull/1").await;
    assert_eq!(shop.forge.branches().await, [("grains".into(), "rye".into())].into());
    let [pull] = &shop.forge.pulls()[..] else { panic!("one pull request") };
    let body = pull["body"].as_str().unwrap();
    assert!(pull["draft"] == true && body.contains("Requested by Alice") && !body.contains("@everyone"), "{body}");
}

#[tokio::test]
async fn a_later_push_replaces_the_card_and_keeps_its_pull_request() {
    let shop = Shop::new().await;
    let Cast { owner, alice, .. } = shop.world.start().await;
    shop.does(alice, [push("prices.txt", "rye", "grains"), pull_request("Sell rye")]).await;
    let old = owner.card("+rye").await;
    shop.does(alice, [push("prices.txt", "spelt", "grains")]).await;
    assert!(owner.dm.reread(&old).text.contains("Withdrawn"));
    owner.taps(&old, "Approve").await;
    assert!(shop.forge.branches().await.is_empty());
    owner.decides("+spelt", "Approve").await;
    alice.hears("I've published grains").await;
    assert_eq!(shop.forge.branches().await["grains"], "spelt");
    assert_eq!(shop.forge.pulls()[0]["title"], "Sell rye");
}

#[tokio::test]
async fn a_pull_request_can_be_asked_for_in_a_later_turn() {
    let shop = Shop::new().await;
    let Cast { owner, alice, .. } = shop.world.start().await;
    assert!(shop.does(alice, [pull_request("Too soon")]).await[0].contains("no branch is pushed"));
    shop.does(alice, [push("prices.txt", "rye", "grains")]).await;
    owner.card("+rye").await;
    shop.does(alice, [pull_request("Sell rye")]).await;
    owner.decides("Sell rye", "Approve").await;
    alice.hears("I've published grains").await;
    shop.does(alice, [pull_request("Sell flour")]).await;
    assert_eq!(shop.forge.pulls()[0]["title"], "Sell rye");
    owner.decides("Sell flour", "Approve").await;
    alice.hears("I've published grains").await;
    assert_eq!(shop.forge.pulls().iter().map(|pull| &pull["title"]).collect::<Vec<_>>(), ["Sell flour"]);
}

#[tokio::test]
async fn a_denial_or_an_expiry_keeps_the_work_and_reaches_the_agent() {
    let shop = Shop::new().await;
    let Cast { owner, alice, .. } = shop.world.start().await;
    shop.does(alice, [push("prices.txt", "rye", "grains")]).await;
    let card = owner.decides("grains", "Deny").await;
    alice.hears("Publishing grains wasn't approved").await;
    owner.replies(&card, "out of season").await;
    alice.hears("out of season").await;
    assert!(shop.tells_the_agent(alice, "out of season").await);
    shop.does(alice, [shell("git push origin HEAD:grains")]).await;
    owner.card("+rye").await;
    shop.world.advance(8 * DAY).await;
    alice.hears("Nobody decided on").await;
    assert!(shop.forge.branches().await.is_empty());
}

#[tokio::test]
async fn the_rule_push_covers_only_what_is_routine() {
    let shop = Shop::new().await;
    shop.world.guardrails("allow everyone push").await;
    shop.forge.colleague("git push -q origin main:theirs").await;
    let Cast { owner, alice, bob, admin, .. } = shop.world.start().await;
    shop.does(alice, [push("prices.txt", "rye", "grains"), pull_request("Sell rye")]).await;
    alice.hears("pull/1").await;
    owner.hears_nothing().await;

    let leaky = Reply::call("open_pull_request", json!({"title": "Keys", "body": "password = q8Zr2Lx9Kd41"}));
    for (person, steps, shown) in [
        (alice, vec![push("a.txt", "more", "theirs")], "someone else's"),
        (
            alice,
            vec![push("b.txt", "more", "words"), leaky],
            "Its description or a commit message seems to hold a credential",
        ),
        (bob, vec![push(".github/workflows/test.yml", "tidy", "ci")], "Changes CI"),
        (admin, vec![push("c.txt", "password=q8Zr2Lx9Kd41", "keys")], "Seems to hold a secret"),
    ] {
        shop.does(person, steps).await;
        assert!(!owner.card(shown).await.text.contains("q8Zr2Lx9Kd41"));
    }
    assert_eq!(
        shop.forge.branches().await,
        [("grains".into(), "rye".into()), ("theirs".into(), "Start".into())].into()
    );
}

#[tokio::test]
async fn a_prohibition_of_pushing_binds_even_after_the_card() {
    let shop = Shop::new().await;
    let Cast { owner, alice, .. } = shop.world.start().await;
    shop.does(alice, [push("prices.txt", "rye", "grains")]).await;
    owner.says(&format!("/guardrails deny {} push", alice.account())).await;
    owner.hears("is made").await;
    owner.decides("grains", "Approve").await;
    alice.hears("I didn't publish").await;
    shop.does(alice, [push("prices.txt", "spelt", "more")]).await;
    alice.hears("I didn't publish").await;
    assert!(owner.dm.posts().iter().all(|post| !post.text.contains("spelt")) && shop.forge.branches().await.is_empty());
}

#[tokio::test]
async fn a_failed_turn_proposes_nothing_and_says_so() {
    let shop = Shop::new().await;
    shop.world.guardrails("allow everyone push").await;
    let Cast { owner, alice, .. } = shop.world.start().await;
    alice.says(&format!("task-{}.", shop.plan([push("prices.txt", "rye", "grains"), Reply::Status(400)]))).await;
    alice.hears("wasn't proposed").await;
    alice.hears("I couldn't answer").await;
    owner.hears("The agent failed").await;
    assert!(shop.forge.branches().await.is_empty());
}

#[tokio::test]
async fn a_long_diff_comes_as_a_file_beside_the_card() {
    let shop = Shop::new().await;
    let Cast { owner, alice, .. } = shop.world.start().await;
    shop.does(
        alice,
        [shell("seq 3000 > list; ln -s list link; git add -A; git commit -qm List; git push origin HEAD:list")],
    )
    .await;
    let card = owner.card("All of it is in card.txt").await;
    assert!(card.text.contains("new symbolic link") && !card.text.contains("+2999"));
    owner.hears("+2999").await;
}
