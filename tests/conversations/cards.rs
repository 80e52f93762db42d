//! Holding a request, and deciding it.

use crate::world::{Cast, DAY, World, everywhere};

everywhere!(a_members_request_waits_for_the_owner);

async fn a_members_request_waits_for_the_owner(world: World) {
    let Cast { owner, alice, team, .. } = world.start().await;
    alice.asks("what is the plan?").await;
    assert_eq!(team.news().await.len(), 1);
    assert!(world.agent.prompts().is_empty());
    world.crash();
    world.start().await;
    assert!(owner.decides("what is the plan?", "Approve").await.buttons.is_empty());
    assert_eq!(team.news().await[0].text, "done");
    world.restart().await;
    alice.asks("again").await;
    let card = owner.card("again").await;
    world.advance(DAY).await;
    assert!(owner.dm.reread(&card).buttons.is_empty());
    world.guardrails(&format!("allow {} anything", alice.account())).await;
    alice.says("hi").await;
    alice.hears("done").await;
    world.stop().await;
    let _program = world.start_program().await;
    owner.says("hi").await;
    owner.hears("done").await;
}
