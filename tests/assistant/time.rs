//! Time zones, reminders and schedules.

use std::time::Duration;

use sayso_core::time::{Timestamp, after};

use super::*;
use crate::standins::Who;

everywhere!(
    a_reminder_needs_no_card_and_comes_once_in_the_same_chat,
    a_persons_own_zone_is_told_to_the_agent_but_does_not_move_the_judges_clock,
    a_schedule_is_in_the_speakers_zone_and_is_read_back_in_words
);

/// Has the agent call `remind` for this long after each message, and answer with the result.
fn reminds_in(world: &World, delay: Duration, text: &'static str) {
    world.agent.script(move |prompt| match prompt.results.last() {
        Some(result) => Reply::text(format!("done: {result}")),
        None => {
            let message: Value = serde_json::from_str(prompt.newest()).unwrap();
            let sent: Vec<_> = message["sent"].as_str().unwrap().split(' ').collect();
            let sent: Timestamp = format!("{}T{}:00{}", sent[1], sent[2], sent[3]).parse().unwrap();
            Reply::call("remind", json!({"at": after(sent, delay).to_rfc3339(), "text": text}))
        }
    });
}

fn times_reminded(chat: Chat<'_>) -> usize {
    chat.posts().iter().filter(|post| post.text.starts_with("Reminder")).count()
}

async fn a_reminder_needs_no_card_and_comes_once_in_the_same_chat(world: World) {
    reminds_in(&world, 2 * HOUR, "water the ferns");
    let Cast { alice, .. } = open_to_members(&world).await;
    alice.says("remind me").await;
    alice.hears("done: Reminder 1 is set for").await;
    world.advance(HOUR).await;
    world.restart().await;
    assert_eq!(times_reminded(alice.dm), 0);
    world.advance(HOUR + MINUTE).await;
    assert_eq!(alice.hears("water the ferns").await.text, "Reminder: water the ferns");
    world.restart().await;
    world.advance(DAY).await;
    assert_eq!((times_reminded(alice.dm), world.agent.prompts().len()), (1, 2));
}

#[tokio::test]
async fn a_reminder_waits_out_a_pause_and_is_dropped_for_someone_who_is_blocked() {
    let world = World::on(Platform::Telegram).await;
    reminds_in(&world, HOUR, "water the ferns");
    let Cast { alice, bob, .. } = open_to_members(&world).await;
    alice.says("remind me").await;
    bob.says("remind me").await;
    for person in [alice, bob] {
        person.hears("is set for").await;
    }
    world.guardrails(&format!("block {}", bob.account())).await;
    world.guardrails("pause").await;
    world.advance(3 * HOUR).await;
    assert_eq!(times_reminded(alice.dm), 0);
    world.guardrails("resume").await;
    world.advance(2 * MINUTE).await;
    alice.hears("Reminder, 2 hours late: water the ferns").await;
    assert_eq!(times_reminded(bob.dm), 0);
}

#[tokio::test]
async fn a_reminder_that_the_vet_would_hold_or_a_rule_forbids_is_not_set() {
    let world = World::on(Platform::Telegram).await;
    let Cast { alice, .. } = open_to_members(&world).await;
    reminds_in(
        &world,
        HOUR,
        "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\n-----END OPENSSH PRIVATE KEY-----",
    );
    alice.says("remind me").await;
    alice.hears("done: Not done: those words would need an approver").await;
    world.guardrails("deny everyone tool remind").await;
    reminds_in(&world, HOUR, "water the ferns");
    alice.says("remind me").await;
    alice.hears("forbids it").await;
    world.advance(2 * HOUR).await;
    assert_eq!(times_reminded(alice.dm), 0);
}

#[tokio::test]
async fn a_reminder_can_be_listed_and_cancelled_by_its_maker_and_needs_a_whole_time() {
    let world = World::on(Platform::Telegram).await;
    reminds_in(&world, HOUR, "water the ferns");
    let Cast { alice, bob, .. } = open_to_members(&world).await;
    alice.says("remind me").await;
    alice.hears("is set for").await;
    for (person, arguments, result) in [
        (alice, json!({"at": "2030-01-01 09:00", "text": "x"}), "with its offset"),
        (alice, json!({"at": "2001-01-01T09:00:00Z", "text": "x"}), "has passed"),
        (alice, json!({}), "water the ferns"),
        (bob, json!({"cancel": 1}), "no reminder 1"),
        (alice, json!({"cancel": 1}), "is cancelled"),
    ] {
        world.agent.calls("remind", arguments);
        person.says("do it").await;
        person.hears(result).await;
    }
    world.advance(2 * HOUR).await;
    assert_eq!(times_reminded(alice.dm), 0);
}

async fn a_persons_own_zone_is_told_to_the_agent_but_does_not_move_the_judges_clock(world: World) {
    world.set("agent.timezone", "Europe/Paris");
    world.use_judge();
    world
        .judge
        .script(|prompt| Reply::verdict(if prompt.holds(r#"\"reply\":\"done"#) { "allow" } else { "ask" }, None));
    let Cast { alice, bob, .. } = open_to_members(&world).await;
    alice.says("/timezone Tokyo").await;
    alice.hears("/timezone Asia/Tokyo").await;
    alice.says("/timezone “asia/tokyo”.").await;
    alice.hears("+09:00 (Asia/Tokyo)").await;
    for (person, zone) in [(bob, "(Europe/Paris)"), (alice, "(Asia/Tokyo)")] {
        person.says("what time is it?").await;
        person.hears("done").await;
        assert_holds(last_prompt(&world).newest(), zone);
    }
    let system = world.judge.prompts().pop().unwrap().system;
    assert!(
        system.contains("(Europe/Paris). By the speaker's own word") && system.ends_with("(Asia/Tokyo)."),
        "{system}"
    );
    alice.says("/timezone reset").await;
    alice.hears("(Europe/Paris)").await;
}

async fn a_schedule_is_in_the_speakers_zone_and_is_read_back_in_words(world: World) {
    world.agent.calls("schedule", json!({"action": "add", "cron": "30 9 * * MON", "prompt": "the digest"}));
    let Cast { owner, .. } = world.start().await;
    owner.says("/timezone Asia/Tokyo").await;
    owner.hears("For you it is").await;
    owner.says("every Monday, please").await;
    let reply = owner.hears("done: ").await.text;
    assert_holds(&reply, "runs at 09:30, on Monday (30 9 * * MON), next on Monday");
    assert_holds(&reply, "09:30 +09:00 (Asia/Tokyo)");

    owner.says("/timezone EST").await;
    owner.hears("(America/New_York)").await;
    let id = world.store().await.read().await.jobs().await.unwrap()[0].id.to_string();
    world.agent.calls("schedule", json!({"action": "change", "id": id, "cron": "30 9 * * MON", "prompt": "the news"}));
    owner.says("make that the news").await;
    assert_holds(&owner.hears("done: ").await.text, "09:30 +09:00 (Asia/Tokyo)");
}

#[tokio::test]
async fn slack_gives_a_persons_zone_until_they_choose_one() {
    let world = World::on(Platform::Slack).await;
    world.slack.workspace().change(|workspace| workspace.time_zones.insert(Who::Alice, "America/Lima"));
    let Cast { alice, .. } = open_to_members(&world).await;
    for (command, zone) in [("/whoami", "(America/Lima)"), ("/timezone Asia/Tokyo", "(Asia/Tokyo)")] {
        alice.dm.posts_after(alice.says(command)).await;
        alice.says("what time is it?").await;
        alice.hears("done").await;
        assert_holds(last_prompt(&world).newest(), zone);
    }
}
