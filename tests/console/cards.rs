//! A card is one card, whether it is decided in the console or in chat.

use super::{page_of, presses, with_console};
use crate::world::{Cast, World, everywhere};

everywhere!(a_decision_in_either_place_closes_the_card_in_both);

async fn a_decision_in_either_place_closes_the_card_in_both(world: World) {
    world.use_console();
    let Cast { owner, alice, .. } = world.start().await;
    let browser = owner.signs_in().await;
    alice.says("order a pony").await;
    let copy = owner.card("order a pony").await;
    assert!(copy.text.contains("Open in the console"), "{}", copy.text);
    presses(&browser, &page_of(&copy), &copy, "Approve").await;
    alice.hears("done").await;
    world.settle().await;
    let closed = owner.dm.reread(&copy);
    assert!(closed.buttons.is_empty() && closed.text.contains("Approved by Owner"), "{closed:#?}");

    alice.says("order a goat").await;
    let copy = owner.card("order a goat").await;
    assert!(browser.get("/").await.html.contains("order a goat"));
    owner.taps(&copy, "Deny").await;
    alice.hears("wasn't approved").await;
    assert!(!browser.get("/").await.html.contains("order a goat"));
    presses(&browser, &page_of(&copy), &copy, "Approve").await;
    world.settle().await;
    assert_eq!(world.agent.prompts().len(), 1);
}

#[tokio::test]
async fn a_denials_reason_reaches_the_requester_once() {
    let world = with_console().await;
    let Cast { owner, alice, .. } = world.start().await;
    let browser = owner.signs_in().await;
    alice.says("order a pony").await;
    let copy = owner.card("order a pony").await;
    let (path, deny) = (page_of(&copy), format!("decide {} deny", copy.card_id().unwrap()));
    for _ in 0..2 {
        browser.post(&format!("{path}/press"), &[("button", &deny), ("reason", " we have no stable ")]).await;
    }
    browser.post(&format!("{path}/answer"), &[("words", "and no hay")]).await;
    alice.hears_each(&["Not approved.", "wasn't approved", "we have no stable"]).await;
    alice.hears_nothing().await;
}

#[tokio::test]
async fn a_rule_that_is_begun_in_the_console_can_be_finished_in_chat() {
    let world = with_console().await;
    let Cast { owner, alice, .. } = world.start().await;
    let browser = owner.signs_in().await;
    alice.says("order a pony").await;
    let copy = owner.card("order a pony").await;
    let path = page_of(&copy);
    for label in ["Make a rule…", "This person", "Requests like this"] {
        assert!(browser.get(&path).await.html.contains(label), "{label}");
        assert_eq!(presses(&browser, &path, &owner.dm.reread(&copy), label).await.location(), path);
        world.settle().await;
    }
    browser.post(&format!("{path}/answer"), &[("words", "orders for the stable")]).await;
    world.settle().await;
    owner.taps(&owner.dm.reread(&copy), "7 days").await;
    alice.hears("done").await;
    assert!(world.guardrails("list").await.contains("“orders for the stable”, for 7 days"));
}

#[tokio::test]
async fn an_admin_stops_someone_elses_running_turn() {
    let world = with_console().await;
    world.guardrails("allow everyone anything").await;
    let Cast { admin, alice, bob, .. } = world.start().await;
    let (admins, bobs) = (admin.signs_in().await, bob.signs_in().await);
    world.hold_agent();
    alice.says("count the stars").await;
    world.agent.asked("count the stars").await;
    bobs.post("/tasks/1/stop", &[]).await;
    assert!(world.guardrails("why 1").await.contains("It is with the agent"));
    admins.post("/tasks/1/stop", &[]).await;
    world.release_agent().await;
    assert!(world.guardrails("why 1").await.contains(&format!("request stopped by {}", admin.account())));
    alice.hears_nothing().await;
}

#[tokio::test]
async fn an_admin_reads_no_more_of_a_card_than_pending_lists() {
    let world = with_console().await;
    let Cast { owner, admin, .. } = world.start().await;
    let browser = admin.signs_in().await;
    let subject = format!("questions about {} marzipan", "tea and ".repeat(20));
    browser.post("/rules", &[("effect", "allow"), ("scope", "everyone"), ("subject", &subject)]).await;
    let copy = owner.card("marzipan").await;
    for path in ["/".to_owned(), page_of(&copy)] {
        let page = browser.get(&path).await.html;
        assert!(page.contains("questions about tea") && !page.contains("marzipan"), "{path}: {page}");
    }
}
