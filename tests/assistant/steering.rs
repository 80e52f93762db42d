//! A person's next message joins their running turn.

use super::*;
use crate::world::Person;

everywhere!(
    a_correction_reaches_the_next_request_and_one_reply_answers_both,
    a_bare_thanks_raises_no_card,
    neither_another_persons_message_nor_a_held_one_joins_a_turn,
    a_correction_is_judged_and_the_vet_reads_the_reply_against_both_messages
);

/// Has someone start a turn, and keeps the model from answering.
async fn begin(world: &World, person: Person<'_>, chat: Chat<'_>) {
    world.hold_agent();
    person.asks_in(chat, "paint it red").await;
    world.agent.asked("paint it red").await;
}

fn a_step() -> Reply {
    Reply::call("remind", json!({}))
}

/// Reads a chat, and returns the agent's replies in it.
async fn replies(chat: Chat<'_>) -> Vec<String> {
    chat.news().await.into_iter().map(|post| post.text).filter(|text| text.starts_with("done")).collect()
}

async fn a_correction_reaches_the_next_request_and_one_reply_answers_both(world: World) {
    world.agent.replies([a_step(), Reply::text("done")]);
    let Cast { alice, .. } = open_to_members(&world).await;
    begin(&world, alice, alice.dm).await;
    alice.says("no, blue").await;
    world.release_agent().await;
    assert_holds(world.agent.prompts()[1].newest(), "no, blue");
    assert_eq!((replies(alice.dm).await, world.agent.prompts().len()), (vec!["done".to_owned()], 2));

    alice.says("and now?").await;
    alice.hears("done").await;
    assert_holds(&last_prompt(&world).said[1], "no, blue");
}

#[tokio::test]
async fn a_correction_gets_its_own_turn_if_the_first_ends_before_it_or_fails() {
    for script in [[Reply::text("done"), Reply::text("done")], [a_step(), Reply::Status(400)]] {
        let world = World::on(Platform::Telegram).await;
        let [first, second] = script;
        let fails = matches!(second, Reply::Status(_));
        world.agent.replies([first, second, Reply::text("done")]);
        let Cast { owner, alice, .. } = open_to_members(&world).await;
        begin(&world, alice, alice.dm).await;
        alice.says("no, blue").await;
        world.release_agent().await;
        let prompt = last_prompt(&world);
        assert!(prompt.newest().contains("no, blue") && prompt.results.is_empty());
        assert_eq!(replies(alice.dm).await.len(), if fails { 1 } else { 2 });
        assert_eq!(unread(owner.dm).await.contains("The agent failed"), fails);
    }
}

async fn neither_another_persons_message_nor_a_held_one_joins_a_turn(world: World) {
    world.agent.replies([a_step(), Reply::text("done")]);
    let Cast { owner, alice, thread, .. } = world.start().await;
    alice.asks_in(thread, "paint it red").await;
    world.hold_agent();
    owner.decides("paint it red", "Approve").await;
    alice.asks_in(thread, "no, blue").await;
    owner.asks_in(thread, "green, surely").await;
    world.release_agent().await;
    owner.card("no, blue").await;
    let prompts = world.agent.prompts();
    assert!(!prompts[1].holds("green") && prompts.iter().all(|prompt| !prompt.holds("no, blue")));
    assert_eq!(replies(thread).await.len(), 2);
}

async fn a_correction_is_judged_and_the_vet_reads_the_reply_against_both_messages(world: World) {
    world.use_judge();
    let made = world.guardrails("allow everyone questions about paint").await;
    let rule = made.split(|c: char| !c.is_ascii_hexdigit()).find(|word| word.len() == 8).unwrap().to_owned();
    world.judge.script(move |prompt| match prompt.newest() {
        asked if asked.contains("paint it") && !asked.contains("pony") => Reply::verdict("allow", Some(&rule)),
        _ => Reply::verdict("ask", None),
    });
    world.agent.replies([a_step(), Reply::text("done")]);
    let Cast { owner, alice, .. } = world.start().await;
    world.hold_agent();
    alice.sends(alice.dm, "paint it red").await;
    world.agent.asked("paint it red").await;
    alice.says("buy a pony").await;
    alice.says("no, paint it blue").await;
    world.release_agent().await;

    owner.card("buy a pony").await;
    alice.hears("done").await;
    let prompt = last_prompt(&world);
    assert!(prompt.holds("paint it blue") && !prompt.holds("pony"));
    assert_holds(world.judge.prompts().pop().unwrap().newest(), r"paint it red\n\nno, paint it blue");
}

async fn a_bare_thanks_raises_no_card(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("Thank you!").await;
    assert_eq!([unread(owner.dm).await, unread(alice.dm).await], ["", ""]);
    alice.says("Thanks! Now the shed").await;
    owner.card("Now the shed").await;
}
