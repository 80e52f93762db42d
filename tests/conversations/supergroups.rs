//! A Telegram group that gets a new id.

use sayso_core::origin::Platform;

use super::HOLDING;
use crate::standins::telegram::MIGRATED_TEAM;
use crate::world::{Cast, World};

#[tokio::test]
async fn a_supergroup_keeps_its_configured_roles_and_its_rules() {
    let world = World::on(Platform::Telegram).await;
    world.set("roles.member.match", world.cast().team.match_rule());
    let Cast { owner, alice, team, .. } = world.start().await;
    owner.asks("/guardrails allow here anything").await;
    team.hears_only("is made").await;
    world.telegram.migrate_team();
    owner.dm.hears_only(&MIGRATED_TEAM.to_string()).await;
    world.restart().await;
    alice.asks("what is the plan?").await;
    team.hears_only("done").await;
}

#[tokio::test]
async fn a_pending_reply_follows_an_admitted_group_whether_or_not_its_move_is_announced() {
    for is_announced in [true, false] {
        let world = World::on(Platform::Telegram).await;
        let Cast { owner, stranger, team, .. } = world.start().await;
        owner.asks("/guardrails admit here").await;
        stranger.asks("what is the plan?").await;
        team.hears_each(&["Done: admit", HOLDING]).await;
        if is_announced {
            world.telegram.migrate_team()
        } else {
            world.telegram.migrate_team_unannounced()
        }
        owner.decides("what is the plan?", "Approve").await;
        team.hears_only("done").await;
        owner.dm.hears_only("has a new id").await;
        stranger.asks("and after that?").await;
        team.hears_only(HOLDING).await;
        owner.card("and after that?").await;
    }
}

#[tokio::test]
async fn a_chat_for_cards_still_gets_them_as_a_supergroup() {
    let world = World::on(Platform::Telegram).await;
    world.set("approvals.chats", [world.cast().team.match_rule()].as_slice());
    let Cast { owner, alice, team, .. } = world.start().await;
    world.telegram.migrate_team();
    alice.says("what is the plan?").await;
    let card = team.card("what is the plan?").await;
    owner.card("what is the plan?").await;
    owner.taps(&card, "Approve").await;
    alice.hears("done").await;
    assert!(team.reread(&card).is_closed_with("Approved"), "{:#?}", team.reread(&card));
}
