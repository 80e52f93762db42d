//! Cards that were denied before decisions were recorded.

use sayso_core::origin::Platform;

use super::run_sql;
use crate::world::{Cast, World};

#[tokio::test]
async fn a_denial_from_before_the_upgrade_keeps_a_rule_from_being_suggested() {
    let world = World::on(Platform::Telegram).await;
    let Cast { owner, alice, team, .. } = world.start().await;
    alice.asks("list the salaries").await;
    owner.decides("salaries", "Deny").await;
    let forget = "DELETE FROM decisions; DELETE FROM state WHERE name = 'old-denials-recorded'";
    run_sql(&world.store_url(), forget).await.unwrap();
    for number in 0..5 {
        let text = format!("what about lunch {number}?");
        alice.asks(&text).await;
        owner.decides(&text, "Approve").await;
    }
    team.news().await;
    let answer = world.guardrails("suggest").await;
    assert!(answer.contains("no rule to suggest"), "{answer}");
}
