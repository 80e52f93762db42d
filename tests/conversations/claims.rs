//! Becoming an owner with a code.

use sayso_core::origin::Platform;
use sayso_gateway::admin::Admin;

use crate::world::{Cast, MINUTE, World, everywhere};

everywhere!(
    a_code_makes_one_owner_at_once,
    a_code_lasts_ten_minutes,
    guessing_gets_five_tries,
    a_code_shown_in_a_group_is_void,
    a_code_may_give_a_lesser_role,
    a_guess_inside_a_sentence_is_a_try_too,
    an_owner_who_tries_out_a_lesser_code_stays_an_owner,
);

const WRONG: &str = "wrong, used or expired";

async fn code(world: &World, role: &str) -> String {
    Admin::operator(&world.services().await).new_claim(role).await.unwrap().to_string()
}

async fn a_code_makes_one_owner_at_once(world: World) {
    world.role("owner", &[]);
    let Cast { owner, alice, stranger, .. } = world.start().await;
    let code = code(&world, "owner").await;
    owner.says(&code).await;
    owner.dm.hears_only("/guardrails admit here").await;
    stranger.says(&code).await;
    stranger.dm.hears_only(WRONG).await;
    assert_eq!(world.turns(), 0);

    world.restart().await;
    alice.says("what is the plan?").await;
    owner.decides("what is the plan?", "Approve").await;
    alice.hears("done").await;
    stranger.hears_nothing().await;
}

async fn a_code_lasts_ten_minutes(world: World) {
    let Cast { bob, stranger, .. } = world.start().await;
    let (first, second) = (code(&world, "owner").await, code(&world, "owner").await);
    world.advance(9 * MINUTE).await;
    bob.says(&first).await;
    bob.dm.hears_only("now an owner").await;
    world.advance(MINUTE).await;
    stranger.says(&second).await;
    stranger.dm.hears_only(WRONG).await;
}

async fn guessing_gets_five_tries(world: World) {
    let Cast { stranger, .. } = world.start().await;
    for _ in 0..5 {
        stranger.says("claim-AAAA-AAAA").await;
        stranger.dm.hears_only(WRONG).await;
    }
    stranger.says(&code(&world, "owner").await).await;
    stranger.hears_nothing().await;

    world.advance(10 * MINUTE).await;
    stranger.says(&code(&world, "owner").await).await;
    stranger.dm.hears_only("now an owner").await;
}

async fn a_code_shown_in_a_group_is_void(world: World) {
    let Cast { stranger, team, .. } = world.start().await;
    stranger.says_in(team, "claim-AAAA-AAAA").await;
    team.hears_nothing().await;

    let code = code(&world, "owner").await;
    stranger.says_in(team, &code).await;
    team.hears_only("now void").await;
    stranger.says(&code).await;
    stranger.dm.hears_only(WRONG).await;
}

async fn a_code_may_give_a_lesser_role(world: World) {
    let Cast { owner, stranger, .. } = world.start().await;
    stranger.says(&code(&world, "member").await).await;
    stranger.dm.hears_only("the role member").await;
    stranger.says("what is the plan?").await;
    owner.card("what is the plan?").await;
    assert_eq!(world.turns(), 0);
}

async fn a_guess_inside_a_sentence_is_a_try_too(world: World) {
    let Cast { alice, stranger, .. } = world.start().await;
    world.allow_anything(alice).await;
    for _ in 0..5 {
        alice.says("where is claim-AAAA-AAAA filed?").await;
        alice.dm.hears_only("done").await;
    }
    let code = code(&world, "owner").await;
    alice.says(&format!("where is {code} filed?")).await;
    alice.hears_nothing().await;
    stranger.says(&code).await;
    stranger.dm.hears_only(WRONG).await;
}

async fn an_owner_who_tries_out_a_lesser_code_stays_an_owner(world: World) {
    let Cast { stranger, .. } = world.start().await;
    for (role, answer) in [("owner", "now an owner"), ("member", "you stay an owner")] {
        stranger.says(&code(&world, role).await).await;
        stranger.dm.hears_only(answer).await;
    }
    stranger.says("what is the plan?").await;
    stranger.dm.hears_only("done").await;
}

#[tokio::test]
async fn telegrams_link_claims_the_bot_in_one_tap() {
    let world = World::on(Platform::Telegram).await;
    world.role("owner", &[]);
    let Cast { owner, .. } = world.start().await;
    // This is what the app sends when its user opens the link and taps "Start".
    owner.runs(owner.dm, &format!("/start {}", code(&world, "owner").await)).await;
    owner.dm.hears_only("/guardrails admit here").await;
    owner.says("good morning").await;
    owner.dm.hears_only("done").await;
}
