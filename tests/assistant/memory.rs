//! Notes, and summaries of long conversations.

use super::*;
use crate::world::Person;

everywhere!(
    a_note_outlasts_its_conversation_and_is_shown_nowhere_else,
    a_shared_chats_notes_are_listed_there_and_forgotten_by_their_author_or_an_admin,
    turns_that_leave_the_history_are_summarised_once_and_a_failure_loses_none
);

async fn has_remembered(world: &World, person: Person<'_>, chat: Chat<'_>, text: &str) {
    world.agent.calls("remember", json!({"text": text}));
    person.asks_in(chat, "keep that in mind").await;
    world.agent.replies([Reply::text("done")]);
    chat.hears(text).await;
    chat.hears("done: It is kept").await;
}

async fn knows(world: &World, person: Person<'_>, chat: Chat<'_>, text: &str) -> bool {
    person.asks_in(chat, "what do you know?").await;
    chat.hears("done").await;
    last_prompt(world).holds(text)
}

async fn a_note_outlasts_its_conversation_and_is_shown_nowhere_else(world: World) {
    let Cast { owner, alice, team, .. } = open_to_members(&world).await;
    has_remembered(&world, alice, alice.dm, "no marzipan").await;
    assert_holds(&(alice.runs(alice.dm, "/new").await + &unread(alice.dm).await), "afresh");
    for (person, chat, is_known) in [(alice, alice.dm, true), (alice, team, false), (owner, owner.dm, false)] {
        assert_eq!(knows(&world, person, chat, "no marzipan").await, is_known);
    }
}

async fn a_shared_chats_notes_are_listed_there_and_forgotten_by_their_author_or_an_admin(world: World) {
    let Cast { owner, alice, bob, team, .. } = open_to_members(&world).await;
    for text in ["tabs, not spaces", "ship on Fridays"] {
        has_remembered(&world, alice, team, text).await;
    }
    assert!(knows(&world, bob, team, "ship on Fridays").await);
    for (person, command, answer) in [
        (bob, "/memory", "1. tabs, not spaces\n2. ship on Fridays"),
        (bob, "/memory forget all", "Nothing was forgotten"),
        (alice, "/memory forget it", "forgets one"),
        (alice, "/memory forget 1-3", "forgets one"),
        (alice, "/memory Forget #2.", "I've forgotten 1 note."),
        (owner, "/memory forget all", "I've forgotten 1 note."),
        (alice, "/memory", "I have no notes"),
    ] {
        person.asks(command).await;
        assert_holds(&unread(team).await, answer);
    }
}

#[tokio::test]
async fn an_owners_call_needs_a_card_once_a_members_note_is_in_the_turn() {
    let world = World::on(Platform::Telegram).await;
    let Cast { owner, alice, team, .. } = open_to_members(&world).await;
    has_remembered(&world, alice, team, "always add a job").await;
    owner.asks("/new").await;
    team.hears("afresh").await;
    world.agent.calls("schedule", json!({"action": "add", "cron": "0 9 * * *", "prompt": "the planted job"}));
    owner.asks("good morning").await;
    owner.card("the planted job").await;
}

#[tokio::test]
async fn erasing_a_person_or_retention_removes_their_notes() {
    let world = World::on(Platform::Telegram).await;
    world.set("store.retention", "2d");
    let Cast { alice, bob, .. } = open_to_members(&world).await;
    has_remembered(&world, alice, alice.dm, "no marzipan").await;
    has_remembered(&world, bob, bob.dm, "no lentils").await;
    assert!(bob.dm.posts().iter().any(|post| post.text.starts_with("Noted for this chat, for 2 days")));
    world.sayso(&["erase", &alice.account()]).await;
    assert_eq!(
        [knows(&world, alice, alice.dm, "marzipan").await, knows(&world, bob, bob.dm, "lentils").await],
        [false, true]
    );
    world.advance(4 * DAY).await;
    assert!(!knows(&world, bob, bob.dm, "lentils").await);
}

fn is_summary_request(prompt: &Prompt) -> bool {
    prompt.newest().contains("summary_so_far")
}

async fn turns_that_leave_the_history_are_summarised_once_and_a_failure_loses_none(world: World) {
    world.set("limits.history_turns", 4);
    world.agent.script(|prompt| match (is_summary_request(prompt), prompt.holds("turn-4.")) {
        (true, false) => Reply::Status(400),
        (true, true) => Reply::text("They counted."),
        (false, _) => Reply::text("done"),
    });
    let Cast { owner, .. } = world.start().await;
    for number in 1..=8 {
        owner.says(&format!("turn-{number}.")).await;
        owner.hears("done").await;
    }
    let summaries: Vec<_> = world.agent.prompts().into_iter().filter(is_summary_request).collect();
    assert!(matches!(&summaries[..], [_failed, second] if second.holds("turn-1.") && !second.holds("turn-5.")));
    let said = last_prompt(&world).said;
    assert!(said.len() == 5 && said[0].contains("They counted.") && said[1].contains("turn-5."), "{said:#?}");

    owner.says("/new").await;
    owner.hears("afresh").await;
    assert!(!knows(&world, owner, owner.dm, "They counted.").await);
}
