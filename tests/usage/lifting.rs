//! How long the card that lifts a limit stays, and whom a denial of it binds.

use super::*;

const CARD: &str = "has reached the daily limit";

/// Starts a world in which Alice has used up her limit, and a request of hers waits on the card.
async fn past_the_limit(world: &World) -> Cast<'_> {
    world.set("limits.spend_per_day", 1);
    set_clock_to(world, "12:00").await;
    let cast = world.start().await;
    assert_eq!(answer(cast.alice, "what is the plan?").await, "done");
    shows(&answer(cast.alice, "one more").await, &["has to wait"]);
    cast
}

#[tokio::test]
async fn the_card_is_withdrawn_with_the_last_request_that_waits_on_it() {
    let world = world().await;
    let Cast { owner, alice, .. } = past_the_limit(&world).await;
    let card = owner.card(CARD).await;
    answer(alice, "/stop").await;
    shows(&owner.dm.reread(&card).text, &["Withdrawn"]);

    shows(&answer(alice, "a shorter one").await, &["has to wait"]);
    owner.decides("request 3 is waiting", "Lift for today").await;
    alice.hears("done").await;
}

#[tokio::test]
async fn a_denial_stands_on_all_of_a_persons_accounts() {
    let world = world().await;
    let Cast { owner, alice, bob, .. } = past_the_limit(&world).await;
    answer(bob, "/whoami").await;
    world.guardrails(&format!("link {} {}", alice.account(), bob.account())).await;
    owner.decides(CARD, "Deny").await;
    alice.hears("wasn't lifted").await;
    shows(&answer(bob, "from my other account").await, &["can't take that"]);
    owner.hears_nothing().await;
}
