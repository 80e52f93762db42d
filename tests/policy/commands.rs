//! The command gate, custom commands and reloading.

use std::fs::File;
use std::io::Read;

use rustix::process::Signal;
use sayso_core::origin::Platform;
use serde_json::Value;

use super::{Outcome, answer, hides, order, outcome, rule, shows, world};
use crate::standins::{Say, StandIn, Who};
use crate::world::{Cast, MINUTE, World, everywhere};

everywhere!(a_command_needs_its_permission_and_never_reaches_the_agent, a_custom_command_gets_its_words_as_arguments);

async fn a_command_needs_its_permission_and_never_reaches_the_agent(world: World) {
    let Cast { owner, alice, stranger, .. } = world.start().await;
    rule(&world, "allow everyone anything").await;
    shows(&answer(alice, "/reload").await, "session.admin");
    shows(&answer(alice, "/stauts").await, "Did you mean /status?");
    hides(&answer(alice, "/help").await, "/guardrails");
    assert_eq!(answer(stranger, "/help").await, "");
    assert!(world.agent.prompts().is_empty());

    owner.says(Say { forwarding: Some("/guardrails pause".into()), ..Say::default() }).await;
    owner.hears("done").await;
    assert_eq!(outcome(alice, "one").await, Outcome::Answered);
}

/// `/show` prints each argument in brackets, and `/open` does so for anyone.
fn add_commands(world: &World) {
    for name in ["show", "open"] {
        world.set(&format!("commands.custom.{name}.command"), vec!["printf", "[%s]"]);
        world.set(&format!("commands.custom.{name}.accepts_args"), true);
    }
    world.set("commands.custom.open.require_auth", false);
}

async fn a_custom_command_gets_its_words_as_arguments(world: World) {
    add_commands(&world);
    let Cast { admin, alice, team, .. } = world.start().await;
    shows(&answer(admin, "/show “two words” $HOME; *").await, "[two words][$HOME;][*]");
    shows(&answer(alice, "/show one").await, "session.admin");
    alice.asks("/open one").await;
    team.hears("[one]").await;
}

#[tokio::test]
async fn a_custom_command_has_no_secrets_and_says_when_it_fails() {
    let world = world().await;
    world.set("commands.custom.vars.command", vec!["env"]);
    world.set("commands.custom.fail.command", vec!["false"]);
    let Cast { owner, .. } = world.start().await;
    let variables = answer(owner, "/vars").await;
    shows(&variables, "SAYSO_ROLE=owner");
    hides(&variables, "TELEGRAM_BOT_TOKEN");
    shows(&answer(owner, "/vars -i").await, "takes nothing after it");
    shows(&answer(owner, "/fail").await, "/fail failed");
}

#[tokio::test]
async fn a_pause_or_a_prohibition_of_anything_stops_custom_commands() {
    for line in ["pause", "deny everyone anything"] {
        let world = world().await;
        add_commands(&world);
        let Cast { owner, alice, .. } = world.start().await;
        world.guardrails(line).await;
        shows(&answer(alice, "/open one").await, "Sorry");
        shows(&answer(owner, "/open one").await, "[one]");
    }
}

#[tokio::test]
async fn the_authorizers_only_narrow() {
    let world = world().await;
    add_commands(&world);
    let Cast { owner, alice, bob, .. } = world.start().await;
    let listed = vec![format!("telegram:* author:{}", world.telegram.user_id(Who::Alice))];
    for (allow_from, access_groups, when_off, expected) in [
        (&listed, true, "allow", [true, true, false]),
        (&Vec::new(), true, "configured", [true, false, false]),
        (&listed, false, "allow", [true, true, true]),
        (&listed, false, "deny", [false, false, false]),
        (&listed, false, "configured", [true, true, false]),
        (&Vec::new(), false, "configured", [true, true, true]),
    ] {
        world.set("commands.allow_from", allow_from.clone());
        world.set("commands.access_groups", access_groups);
        world.set("commands.when_off", when_off);
        world.reload().await.unwrap();
        for (person, may) in [owner, alice, bob].into_iter().zip(expected) {
            let words = answer(person, "/whoami").await;
            assert_eq!(words.contains(&person.account()), may, "{allow_from:?}, {access_groups}, {when_off}: {words}");
        }
        shows(&order(alice, "pause").await, "guardrails.manage");
        shows(&answer(bob, "/open one").await, "[one]");
    }
}

#[tokio::test]
async fn with_text_off_only_the_menu_works() {
    for platform in [Platform::Slack, Platform::Discord] {
        let world = World::on(platform).await;
        world.set("commands.text", false);
        let Cast { owner, team, .. } = world.start().await;
        shows(&answer(owner, "/whoami").await, "Typed commands are off");
        shows(&owner.runs(team, "/whoami").await, "You are");
        assert!(world.agent.prompts().is_empty());
    }
}

#[tokio::test]
async fn a_reload_applies_roles_at_once_and_keeps_the_old_ones_if_it_is_wrong() {
    let world = world().await;
    let Cast { owner, admin, alice, stranger, .. } = world.start().await;
    alice.says("what is the plan?").await;
    let card = owner.card("what is the plan?").await;
    world.role("member", &[Who::Stranger]);
    shows(&answer(admin, "/reload").await, "is reloaded");
    owner.taps(&card, "Approve").await;
    assert!(world.agent.prompts().is_empty());
    assert_eq!([outcome(alice, "one").await, outcome(stranger, "two").await], [Outcome::Ignored, Outcome::Held]);

    world.role("member", &[Who::Alice]);
    world.set("approvals.card_tll", "1h");
    shows(&answer(admin, "/reload").await, "card_ttl");
    assert_eq!([outcome(alice, "three").await, outcome(stranger, "four").await], [Outcome::Ignored, Outcome::Held]);
}

#[tokio::test]
async fn a_hang_up_reloads() {
    let world = world().await;
    let (program, stranger) = (world.start_program().await, world.cast().stranger);
    world.role("member", &[Who::Stranger]);
    program.signal(Signal::HUP);
    program.logs("the configuration is reloaded").await;
    stranger.says("/whoami").await;
    stranger.hears("with the role member").await;
}

#[tokio::test]
async fn a_reload_that_would_leave_no_owner_is_refused() {
    let world = world().await;
    let Cast { owner, admin, .. } = world.start().await;
    std::fs::write(world.folder().join("sayso.toml"), "").unwrap();
    shows(&answer(owner, "/reload").await, "no owner");
    world.set("roles.owner.match", vec!["slack:* author:U0AAAAAAA"]);
    shows(&world.reload().await.unwrap_err(), "no owner");
    world.role("owner", &[Who::Owner]);
    world.set("roles.owner.permissions", vec!["approval.decide"]);
    shows(&world.reload().await.unwrap_err(), "no owner");
    shows(&answer(owner, "/whoami").await, "with the role owner");

    // An owner whom the store names is enough.
    world.guardrails(&format!("admit {} as owner", admin.account())).await;
    world.set("roles.owner.permissions", Value::Null);
    world.role("owner", &[]);
    shows(&answer(admin, "/reload").await, "is reloaded");
    assert_eq!(answer(owner, "/whoami").await, "");
}

/// Makes a named pipe in the configuration's folder.
fn named_pipe(world: &World, name: &str) -> std::path::PathBuf {
    let path = world.folder().join(name);
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    path
}

/// Runs blocking work on a thread of its own, and fails if it takes too long.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, result) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(work()).ok());
    tokio::time::timeout(crate::standins::PATIENCE, result).await.expect("the work to end").unwrap()
}

#[tokio::test]
async fn a_reload_that_waits_for_the_disk_holds_up_nobody() {
    let world = world().await;
    let Cast { owner, alice, .. } = world.start().await;
    let pipe = named_pipe(&world, ".env");
    owner.sends(owner.dm, "/reload").await;
    // This returns once the gateway has opened the file, whose reading then lasts until it is closed here.
    let writer = blocking(move || File::create(pipe).unwrap()).await;
    alice.sends(alice.dm, "/whoami").await;
    alice.hears("You are").await;
    drop(writer);
    owner.hears("is reloaded").await;
}

#[tokio::test]
async fn a_custom_command_that_runs_too_long_is_ended_with_all_that_it_started() {
    let world = world().await;
    // Every process holds the pipe open, so it ends only when the last of them has.
    let pipe = named_pipe(&world, "alive");
    let script = "exec 3>alive; sleep 600 & (setsid sh -c 'echo >&3; exec sleep 600' &); sleep 600";
    world.set("commands.custom.slow.command", vec!["sh", "-c", script]);
    let Cast { owner, .. } = world.start().await;
    owner.sends(owner.dm, "/slow").await;
    let mut alive =
        blocking(move || File::open(pipe).inspect(|mut pipe| pipe.read_exact(&mut [0]).unwrap()).unwrap()).await;
    world.clock.advance(MINUTE);
    owner.hears("it took over a minute").await;
    assert_eq!(blocking(move || alive.read(&mut [0]).unwrap()).await, 0);
}

#[tokio::test]
async fn a_custom_command_that_prints_too_much_is_ended_and_one_that_succeeds_may_leave_a_server() {
    let world = world().await;
    let (request, reply) = (named_pipe(&world, "request"), named_pipe(&world, "reply"));
    world.set("commands.custom.flood.command", vec!["yes"]);
    world.set(
        "commands.custom.serve.command",
        vec!["sh", "-c", "(read line <request; echo $line >reply) >/dev/null 2>&1 &"],
    );
    let Cast { owner, .. } = world.start().await;
    shows(&answer(owner, "/flood").await, "it printed over 100000 bytes");
    shows(&answer(owner, "/serve").await, "is done");
    blocking(move || std::fs::write(request, "ping\n").unwrap()).await;
    assert_eq!(blocking(move || std::fs::read_to_string(reply).unwrap()).await, "ping\n");
}

#[tokio::test]
async fn a_slash_command_is_answered_in_place_and_to_its_caller_alone() {
    for platform in [Platform::Slack, Platform::Discord] {
        let world = World::on(platform).await;
        add_commands(&world);
        let Cast { owner, alice, team, .. } = world.start().await;
        let id = rule(&world, "deny everyone tool web_fetch").await;
        alice.asks("what is the plan?").await;
        team.hears("needs a go-ahead").await;
        owner.card("what is the plan?").await;

        shows(&alice.runs(team, "/open one").await, "[one]");
        shows(&alice.runs(team, "/status").await, "what is the plan?");
        for (line, expected) in [
            ("list".to_owned(), id.as_str()),
            ("people".to_owned(), "Alice"),
            ("pending".to_owned(), "what is the plan?"),
            ("why 1".to_owned(), "waiting on its card"),
            (format!("test {} hello", alice.account()), "would raise a card"),
            ("list".to_owned(), id.as_str()),
        ] {
            shows(&owner.runs(team, &format!("/guardrails {line}")).await, expected);
        }
        let listing = team.standin.transcript().read(|transcript| transcript.private_posts.last().cloned()).unwrap();
        shows(&owner.taps(&listing, &format!("Revoke {id}")).await, "Done: revoke");
        for chat in [team, owner.dm, alice.dm] {
            chat.hears_nothing().await;
        }
    }
}
