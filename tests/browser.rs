//! The console's main jobs in Chromium, against the real gateway. `.ci/browser` installs what they need and runs them.

#![cfg(target_os = "linux")]

mod driver;
mod scene;

use self::driver::Browser;
use self::scene::{PROPOSED, RUNNING};
use crate::world::Cast;

#[tokio::test]
#[ignore = "needs Chromium and Node: run .ci/browser"]
async fn on_a_phone() {
    the_main_jobs(360).await;
}

#[tokio::test]
#[ignore = "needs Chromium and Node: run .ci/browser"]
async fn on_a_desktop() {
    the_main_jobs(1280).await;
}

async fn the_main_jobs(width: u32) {
    let (world, forge) = scene::set_up().await;
    let home = world.use_console();
    let Cast { owner, admin, alice, bob, team, .. } = world.start().await;
    scene::play(&world).await;
    bob.asks("Plan the spring sale").await;
    admin.asks("Delete last year's invoices").await;
    world.settle().await;
    // The turn never ends, so moves must not wait for the gateway to rest.
    world.hold_agent();
    world.agent.release();
    alice.says(RUNNING).await;

    let mut browser = Browser::start(&home, width);
    browser.does(["signIn", &owner.console_link().await]).await;
    browser.does(["tour", "owner", "Inbox", "Tasks", "Rules", "People", "Audit", "Usage", "Health"]).await;

    browser.does(["stopTask", RUNNING, "Reproduce the rounding error"]).await;
    world.release_agent().await;
    browser.does(["findPastRequest", "Alice", PROPOSED]).await;

    browser.does(["reviewProposal"]).await;
    alice.hears("forge.example/pull/1").await;
    assert_eq!(forge.branches().await["bulk-discount"], "Test the discount");

    browser.does(["startReason", "last year's invoices", "We must keep them"]).await;
    owner.decides("spring sale", "Approve").await;
    alice.asks("Count the stock").await;
    browser.does(["seeLiveUpdate", "Count the stock", "spring sale"]).await;
    browser.does(["finishReason", " for seven years"]).await;
    team.hears("We must keep them for seven years").await;

    let copy = owner.card("Count the stock").await;
    browser.does(["approveByKeyboard", "Count the stock"]).await;
    world.settle().await;
    assert!(owner.dm.reread(&copy).text.contains("Approved by"));

    bob.asks("Post the opening hours").await;
    browser.does(["makeRuleFromCard", "opening hours"]).await;
    browser.does(["makeRule", &bob.account(), "docs.example.com"]).await;
    assert!(world.guardrails("list").await.contains("docs.example.com"));
    browser.does(["renewAndRevokeRule", "docs.example.com"]).await;
    assert!(!world.guardrails("list").await.contains("docs.example.com"));
    browser.does(["tryRequest", "Bob", "It would raise a card"]).await;
    browser.does(["acceptSuggestion"]).await;
    browser.does(["managePeople", "Stranger", "Alice"]).await;
    browser.does(["exportAudit", "Bob"]).await;
    browser.does(["signOut"]).await;

    browser.does(["signIn", &bob.console_link().await]).await;
    browser.does(["tour", "member", "Inbox", "Tasks", "Usage"]).await;
    browser.close().await;
}
