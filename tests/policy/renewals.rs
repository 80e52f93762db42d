//! Renewing the grants that are in use.

use sayso_core::id::RuleId;
use sayso_gateway::admin::{Actor, Admin};

use super::*;
use crate::world::{Cast, DAY};

const RENEWAL: &str = "in use will lapse soon";

/// Starts a world on day 27 of three grants, of which Alice's and Bob's are in use. Returns their ids.
async fn near_the_end() -> (World, [String; 3]) {
    let world = world().await;
    let Cast { alice, bob, .. } = world.start().await;
    let first = rule(&world, &format!("allow {} anything", alice.account())).await;
    let unused = rule(&world, "allow everyone push").await;
    world.advance(5 * DAY).await;
    let second = rule(&world, &format!("allow {} anything", bob.account())).await;
    world.advance(15 * DAY).await;
    for person in [alice, bob] {
        assert_eq!(outcome(person, "still here").await, Outcome::Answered);
    }
    hides(&heard(world.cast().owner.dm).await, RENEWAL);
    world.advance(7 * DAY).await;
    (world, [first, second, unused])
}

#[tokio::test]
async fn grants_in_use_are_renewed_on_one_card_and_a_revoked_one_stays_revoked() {
    let (world, [first, second, unused]) = near_the_end().await;
    let Cast { owner, alice, .. } = world.cast();
    let card = owner.card(RENEWAL).await;
    assert!(card.text.contains(&first) && card.text.contains(&second), "{}", card.text);
    hides(&card.text, &unused);
    world.guardrails(&format!("revoke {second}")).await;
    shows(&owner.decides(RENEWAL, "Renew").await.text, "renewed 1 rule");

    world.advance(20 * DAY).await;
    assert_eq!(outcome(alice, "and now?").await, Outcome::Answered);
    let listing = world.guardrails("list").await;
    assert!(listing.contains(&first) && !listing.contains(&second) && !listing.contains(&unused), "{listing}");
    hides(&heard(owner.dm).await, RENEWAL);
}

#[tokio::test]
async fn grants_that_were_left_to_lapse_are_not_asked_about_again() {
    let (world, _) = near_the_end().await;
    let Cast { owner, alice, .. } = world.cast();
    owner.decides(RENEWAL, "Let lapse").await;
    for _ in 0..4 {
        world.advance(DAY).await;
        hides(&heard(owner.dm).await, RENEWAL);
    }
    assert_eq!(outcome(alice, "and now?").await, Outcome::Held);
}

#[tokio::test]
async fn admins_see_what_lapses_and_only_an_owner_renews_and_never_shortens() {
    let (world, [first, ..]) = near_the_end().await;
    let (cast, services, first) = (world.cast(), world.services().await, RuleId::new(first));
    cast.owner.dm.news().await;
    let [owner, admin] =
        [cast.owner, cast.admin].map(|it| Admin::new(&services, Actor::Account(it.account().parse().unwrap())));
    let lapsing =
        async || admin.lapsing_rules().await.unwrap().into_iter().map(|view| view.rule.id).collect::<Vec<_>>();
    assert_eq!(lapsing().await, std::slice::from_ref(&first));
    shows(&admin.renew_rule(&first).await.unwrap_err().to_string(), "Only an owner");
    assert_eq!(owner.renew_rule(&first).await.unwrap().rule.unwrap().id, first);
    assert_eq!(lapsing().await, []);
    for line in
        ["allow everyone host a.example forever", "allow everyone host b.example for 90d", "deny everyone push for 3d"]
    {
        let id = RuleId::new(rule(&world, line).await);
        shows(&owner.renew_rule(&id).await.unwrap_err().to_string(), "not a standing grant");
    }
}
