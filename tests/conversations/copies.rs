//! One card in many places, and platforms that fail alone.

use futures_util::future::join_all;
use sayso_core::adapter::Health;
use sayso_core::origin::Platform;
use sayso_gateway::admin::Admin;

use super::HOLDING;
use crate::standins::telegram::Trouble;
use crate::standins::{Post, SendFault, Who};
use crate::world::{Cast, DAY, MINUTE, PLATFORMS, World, everywhere};

everywhere!(
    an_approver_who_cannot_be_reached_is_reported_with_the_fix,
    the_requester_is_told_when_no_copy_can_be_delivered,
    a_deputy_decides_for_others_but_not_for_themselves,
    a_stray_copy_is_a_copy_like_any_other_once_it_is_tapped,
    a_late_tap_takes_the_buttons_off_a_stray_copy,
);

#[tokio::test]
async fn one_tap_closes_every_copy_on_every_platform() {
    let world = World::across(&PLATFORMS).await;
    let [telegram, discord, slack] = PLATFORMS.map(|platform| world.cast_on(platform));
    world.set("approvals.chats", [discord.team.match_rule()].as_slice());
    world.start().await;
    slack.alice.asks("what is the plan?").await;
    let chats = [telegram.owner.dm, discord.owner.dm, slack.owner.dm, discord.team];
    let copies = join_all(chats.iter().map(|chat| chat.card("what is the plan?"))).await;

    telegram.owner.taps(&copies[0], "Approve").await;
    slack.team.hears("done").await;
    for (chat, copy) in chats.iter().zip(&copies) {
        assert!(chat.reread(copy).is_closed_with("Approved by Owner"), "{:#?}", chat.reread(copy));
    }
}

#[tokio::test]
async fn ten_racing_taps_make_one_decision_and_one_turn() {
    let world = World::across(&PLATFORMS).await;
    world.role("owner", &[Who::Owner, Who::Admin]);
    let Cast { alice, .. } = world.start().await;
    alice.says("what is the plan?").await;
    alice.hears(HOLDING).await;
    let owners: Vec<_> =
        PLATFORMS.into_iter().map(|it| world.cast_on(it)).flat_map(|it| [it.owner, it.admin]).collect();
    let copies = join_all(owners.iter().map(|owner| owner.card("what is the plan?"))).await;

    let taps = owners.iter().zip(&copies).cycle().zip(["Approve", "Always allow"].into_iter().cycle()).take(10);
    join_all(taps.map(|((owner, copy), label)| owner.presses(copy, label))).await;
    world.settle().await;
    alice.dm.hears_only("done").await;
    assert_eq!(world.turns(), 1);
    let private_answers = PLATFORMS
        .into_iter()
        .flat_map(|it| world.standin(it).transcript().read(|transcript| transcript.private_answers.clone()));
    let too_late = private_answers.filter(|(_, words)| words.contains("Approved by"));
    assert_eq!(too_late.count(), 9);
    assert!(owners.iter().zip(&copies).all(|(owner, copy)| owner.dm.reread(copy).is_closed_with("Approved")));
}

async fn an_approver_who_cannot_be_reached_is_reported_with_the_fix(world: World) {
    world.role("owner", &[Who::Owner, Who::Admin]);
    let Cast { owner, admin, alice, .. } = world.start().await;
    admin.dm.standin.transcript().change(|transcript| transcript.closed_dms.push(Who::Admin));
    alice.says("what is the plan?").await;
    let report = owner.hears("couldn't deliver a card").await.text;
    let fix = match world.platform() {
        Platform::Telegram => "Start",
        Platform::Discord => "Privacy Settings",
        _ => "an active person",
    };
    assert!(report.contains(&admin.account()) && report.contains(fix), "{report}");
    alice.dm.hears_only(HOLDING).await;
    owner.decides("what is the plan?", "Approve").await;
    alice.dm.hears_only("done").await;
}

async fn the_requester_is_told_when_no_copy_can_be_delivered(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    owner.dm.standin.transcript().change(|transcript| transcript.closed_dms.push(Who::Owner));
    alice.says("what is the plan?").await;
    alice.hears_each(&[HOLDING, "can't reach anyone"]).await;
    assert_eq!(world.turns(), 0);
    assert!(world.guardrails("pending").await.contains("Alice"));
}

async fn a_deputy_decides_for_others_but_not_for_themselves(world: World) {
    world.role("deputy", &[Who::Bob]);
    world.set("roles.deputy.permissions", ["channel.respond", "approval.decide"].as_slice());
    world.set("approvals.chats", [world.cast().team.match_rule()].as_slice());
    let Cast { owner, alice, bob, team, .. } = world.start().await;
    bob.says("his own request").await;
    bob.dm.hears_only(HOLDING).await;
    owner.card("his own request").await;
    assert!(bob.taps(&team.card("his own request").await, "Approve").await.contains("your own request"));

    alice.says("her request").await;
    owner.card("her request").await;
    assert!(bob.taps(&team.card("her request").await, "Always allow").await.contains("Only an owner"));
    assert_eq!(world.turns(), 0);
    let card = bob.card("her request").await;
    assert_eq!(card.labels(), ["Approve", "Deny", "Allow task for 1 h"]);
    bob.taps(&card, "Approve").await;
    alice.hears("done").await;
}

#[tokio::test]
async fn a_decision_stands_though_its_acknowledgement_and_its_edit_fail() {
    let world = World::on(Platform::Telegram).await;
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("what is the plan?").await;
    let troubles = [("answerCallbackQuery", Trouble::Page(502)), ("editMessageText", Trouble::Page(502))];
    world.telegram.state().change(|state| state.troubles.extend(troubles));
    let card = owner.card("what is the plan?").await;
    owner.taps(&card, "Approve").await;
    alice.hears("done").await;
    assert!(owner.taps(&card, "Deny").await.contains("Approved by Owner"));
    world.advance(MINUTE).await;
    assert!(owner.dm.reread(&card).is_closed_with("Approved by Owner"));
}

#[tokio::test]
async fn platforms_that_are_misconfigured_or_failing_stall_no_other() {
    let world = World::across(&PLATFORMS).await;
    let [telegram, discord, slack] = PLATFORMS.map(|platform| world.cast_on(platform));
    world.discord.world().change(|discord| discord.content_intent_off = true);
    discord.team.inject_send_faults(&[Some(SendFault::ServerError); 100]);
    slack.team.inject_send_faults(&[Some(SendFault::RateLimit { seconds: 3_600 })]);
    world.launch().await;
    telegram.alice.says("what is the plan?").await;
    telegram.owner.decides("what is the plan?", "Approve").await;
    telegram.alice.hears("done").await;
    slack.owner.hears_nothing().await;

    let health = world.in_gateway(async |gateway| gateway.health()).await;
    assert!(health.contains(&(Platform::Telegram, Some(Health::Delivering))), "{health:?}");
}

/// A card of Alice's whose copy the store has no record of, as when a crash comes between the send and its record.
async fn stray_copy(world: &World, text: &str) -> Post {
    let Cast { owner, alice, .. } = world.cast();
    alice.says(text).await;
    let (copy, store) = (owner.card(text).await, world.config().open_store().await.unwrap());
    let mut tx = store.write().await.unwrap();
    tx.forget_copies_on(world.platform()).await.unwrap();
    tx.commit().await.unwrap();
    copy
}

async fn a_stray_copy_is_a_copy_like_any_other_once_it_is_tapped(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    let copy = stray_copy(&world, "order a pony").await;
    owner.taps(&copy, "Deny").await;
    alice.hears("wasn't approved").await;
    owner.replies(&copy, "we have no stable").await;
    alice.hears("we have no stable").await;
    assert!(owner.dm.reread(&copy).is_closed_with("The reason was passed on"));
    assert_eq!(world.turns(), 0);
}

async fn a_late_tap_takes_the_buttons_off_a_stray_copy(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    let (expired, erased) = (stray_copy(&world, "order a pony").await, stray_copy(&world, "order a goat").await);
    world.advance(DAY).await;
    alice.hears_each(&["nobody decided", "nobody decided"]).await;
    owner.taps(&expired, "Approve").await;
    assert!(owner.dm.reread(&expired).is_closed_with("Expired"));

    Admin::operator(&world.services().await).erase(&alice.account().parse().unwrap()).await.unwrap();
    owner.taps(&erased, "Approve").await;
    let erased = owner.dm.reread(&erased);
    assert!(erased.is_closed_with("no longer on record") && !erased.text.contains("goat"), "{erased:#?}");
}
