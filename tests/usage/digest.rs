//! The owners' daily digest.

use super::*;

const TITLE: &str = "Since yesterday";

everywhere!(the_digest_says_once_who_did_what_and_what_it_cost);

/// Switches the digest on, and starts the gateway at noon in UTC.
async fn start_at_noon(world: &World) -> Cast<'_> {
    world.set("digest.enabled", Value::Null);
    set_clock_to(world, "12:00").await;
    world.start().await
}

async fn the_digest_says_once_who_did_what_and_what_it_cost(world: World) {
    let world = priced(world).await;
    let Cast { owner, alice, bob, .. } = start_at_noon(&world).await;
    for person in [alice, alice, bob] {
        answer(person, "what is the plan?").await;
    }
    world.guardrails(&format!("deny {} anything", bob.account())).await;
    answer(bob, "and now?").await;
    set_clock_to(&world, "08:50").await;
    owner.hears_nothing().await;

    world.advance(10 * MINUTE).await;
    assert_eq!(
        owner.hears(TITLE).await.text.replace("\\", ""),
        "Since yesterday\n3 requests answered, for $4.50.\n• Alice: 2 answered, $3.00\n• Bob: 1 answered, $1.50\n\
         Refused\n• Bob: 1 request refused"
    );
    world.restart().await;
    world.advance(DAY).await;
    owner.hears_nothing().await;
}

#[tokio::test]
async fn the_digest_names_a_rule_once_before_it_lapses_and_once_after_and_lists_ignored_guests() {
    let world = World::on(Platform::Telegram).await;
    let Cast { owner, stranger, .. } = start_at_noon(&world).await;
    world.guardrails("allow everyone host docs.example.com for 3d").await;
    world.guardrails("deny everyone tool web_fetch").await;
    stranger.says("hello").await;
    set_clock_to(&world, "09:01").await;
    let first = owner.hears(TITLE).await.text;
    shows(&first, &["Ignored guests", &stranger.account()]);
    hides(&first, "docs.example.com");

    world.advance(DAY).await;
    shows(&owner.hears("About to lapse").await.text, &["docs.example.com", "in 1 day"]);
    world.advance(DAY).await;
    owner.hears_nothing().await;
    world.advance(DAY).await;
    let last = owner.hears("1 rule lapsed").await.text;
    shows(&last, &["docs.example.com"]);
    hides(&last, "web_fetch");
}

#[tokio::test]
async fn the_digest_comes_at_the_owners_local_time_and_not_for_their_own_requests() {
    let world = world().await;
    world.set("digest.at", "6:30 PM");
    let Cast { owner, alice, .. } = start_at_noon(&world).await;
    answer(owner, "/timezone Asia/Tokyo").await;
    answer(owner, "what is the plan?").await;
    set_clock_to(&world, "09:31").await;
    owner.hears_nothing().await;

    world.advance(HOUR).await;
    answer(alice, "what is the plan?").await;
    set_clock_to(&world, "09:25").await;
    owner.hears_nothing().await;
    world.advance(6 * MINUTE).await;
    shows(&owner.hears(TITLE).await.text, &["1 request answered, for $1.50"]);
}

#[tokio::test]
async fn a_digest_that_an_outage_kept_back_until_night_is_covered_by_the_next() {
    let world = world().await;
    let Cast { owner, alice, .. } = start_at_noon(&world).await;
    answer(alice, "what is the plan?").await;
    world.stop().await;
    world.advance(DAY + 11 * HOUR).await;
    world.start().await;
    owner.hears_nothing().await;
    set_clock_to(&world, "09:01").await;
    shows(&owner.hears("The last").await.text, &["Alice: 1 answered"]);
}

#[tokio::test]
async fn the_digest_can_be_switched_off() {
    let world = world().await;
    let Cast { owner, alice, .. } = start_at_noon(&world).await;
    answer(alice, "what is the plan?").await;
    world.set("digest.enabled", false);
    world.reload().await.unwrap();
    set_clock_to(&world, "09:01").await;
    owner.hears_nothing().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn gateways_that_share_a_store_send_one_digest() {
    let world = world().await;
    let Cast { owner, alice, .. } = start_at_noon(&world).await;
    answer(alice, "what is the plan?").await;
    let _others = [world.launch_another().await, world.launch_another().await];
    set_clock_to(&world, "09:01").await;
    owner.hears(TITLE).await;
    world.advance(MINUTE).await;
    answer(owner, "/whoami").await;
    assert_eq!(owner.dm.posts().iter().filter(|post| post.text.contains(TITLE)).count(), 1);
}
