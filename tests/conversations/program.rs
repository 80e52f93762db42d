//! The real program: its terminal chat, signals, logs and files.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use sayso_core::origin::Platform;

use super::HOLDING;
use crate::operations::assert_in_order;
use crate::world::{Cast, Process, World, everywhere};

everywhere!(a_newcomer_claims_the_bot_and_approves_a_first_card, a_rejected_token_is_named_and_never_printed);

/// No configuration, token or key.
async fn bare() -> World {
    let world = World::across(&[]).await;
    world.env("OPENAI_API_KEY", "");
    std::fs::remove_file(world.folder().join("sayso.toml")).unwrap();
    world
}

async fn open_chat(world: &World) -> Process {
    let program = world.spawn(&["chat"]);
    program.prints("Welcome").await;
    program
}

async fn chat(world: &World, lines: &str) -> String {
    let mut program = open_chat(world).await;
    program.types(lines).await;
    let ended = program.ended().await;
    assert_eq!(ended.code, Some(0), "{}", ended.err);
    ended.out
}

#[tokio::test]
async fn the_terminal_shows_the_whole_gate_with_nothing_set_up() {
    let lines = "mine\n/as alice hers\n/tap 4\n/as alice hers\n/as bob his\n/tap 2\n/reply not today";
    let out = chat(&bare().await, lines).await;
    let alice = ["Alice asks", "[1] Approve", "› /tap 4", "You said: hers", "› /as", "You said: hers"];
    let bob = ["Bob asks", "wasn't approved", "Owner says why"];
    assert_in_order(&out, &[&["You said: mine"][..], &alice, &bob].concat());
    assert!(!out.contains("You said: his"), "{out}");
}

#[tokio::test]
async fn a_terminal_card_is_shown_again_at_the_next_start() {
    let world = bare().await;
    assert!(!chat(&world, "/as alice hers").await.contains("You said"));
    assert_in_order(&chat(&world, "/tap 1").await, &["Alice asks", "You said: hers"]);
}

#[tokio::test]
async fn a_deputy_who_is_played_in_the_terminal_gets_the_waiting_card() {
    let out = chat(&bare().await, "/as alice hers\n/guardrails deputy terminal:bob for 3d").await;
    assert_in_order(&out, &["made you a deputy", "Card → Bob", "hers"]);
}

#[tokio::test]
async fn only_its_owner_can_read_the_store() {
    let world = bare().await;
    let mut program = open_chat(&world).await;
    program.types("hello").await;
    program.prints("You said: hello").await;
    for name in ["sayso.db", "sayso.db-wal", "sayso.db-shm"] {
        assert_eq!(world.folder().join(name).metadata().unwrap().permissions().mode() & 0o777, 0o600, "{name}");
    }
}

#[tokio::test]
async fn a_second_gateway_on_one_sqlite_store_exits_saying_so() {
    let world = bare().await;
    let mut first = open_chat(&world).await;
    let second = world.sayso(&["chat"]).await;
    assert!(second.code == Some(1) && second.err.to_lowercase().contains("another"), "{second:#?}");
    first.types("hello").await;
    first.prints("You said: hello").await;
}

async fn a_newcomer_claims_the_bot_and_approves_a_first_card(world: World) {
    ["owner", "trusted", "member"].iter().for_each(|role| world.role(role, &[]));
    let program = world.start_program().await;
    let Cast { owner, alice, team, .. } = world.cast();
    alice.asks("too early").await;
    let log = program.logs("denied by permissions (channel.respond)").await;
    assert!(log.contains(&alice.account()), "{log}");

    owner.says(log.split_whitespace().find(|word| word.starts_with("claim-")).unwrap()).await;
    owner.hears("now an owner").await;
    owner.asks("/guardrails admit here").await;
    team.hears("member").await;
    alice.asks("what is the plan?").await;
    team.hears(HOLDING).await;
    owner.decides("what is the plan?", "Approve").await;
    team.hears("done").await;

    program.signal(Signal::TERM);
    let ended = program.ended().await;
    assert_eq!(ended.code, Some(0));
    let private = team.standin.tokens().into_iter().map(|(_, token)| token).chain(["too early", "what is the plan?"]);
    private.for_each(|text| assert!(!ended.err.contains(text), "{text} is in {}", ended.err));
}

async fn a_rejected_token_is_named_and_never_printed(world: World) {
    let standin = world.standin(world.platform());
    let (name, token) = standin.tokens()[0];
    world.env(name, &format!("{token}-revoked"));
    let ended = world.sayso(&["run"]).await;
    assert!(ended.code == Some(1) && ended.err.contains(name) && !ended.err.contains(token), "{ended:#?}");
    standin.transcript().change(|transcript| transcript.refused.clear());
}

#[tokio::test]
async fn sigterm_lets_a_running_turn_finish() {
    let world = World::on(Platform::Telegram).await;
    let program = world.start_program().await;
    let Cast { owner, .. } = world.cast();
    world.hold_agent();
    owner.says("something slow").await;
    world.agent.asked("something slow").await;
    program.signal(Signal::TERM);
    world.release_agent().await;
    assert_eq!(program.ended().await.code, Some(0));
    owner.dm.hears_only("done").await;
}

#[tokio::test]
async fn a_platform_that_is_down_names_its_switch_while_the_others_run() {
    let world = World::across(&[Platform::Telegram, Platform::Discord]).await;
    world.discord.world().change(|discord| discord.content_intent_off = true);
    let program = world.spawn(&["run"]);
    program.logs("Message Content Intent").await;
    let Cast { owner, .. } = world.cast();
    owner.says("what is the plan?").await;
    owner.hears("done").await;
}
