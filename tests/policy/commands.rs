//! The command gate, custom commands and reloading.

use rustix::process::Signal;

use super::*;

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
    assert_eq!(fate(alice, "one").await, Fate::Answered);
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
    alice.runs(team, "/open one").await;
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
            assert_eq!(words.starts_with("You are"), may, "{allow_from:?}, {access_groups}, {when_off}: {words}");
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
    assert_eq!([fate(alice, "one").await, fate(stranger, "two").await], [Fate::Ignored, Fate::Held]);

    world.role("member", &[Who::Alice]);
    world.set("approvals.card_tll", "1h");
    shows(&answer(admin, "/reload").await, "card_ttl");
    assert_eq!([fate(alice, "three").await, fate(stranger, "four").await], [Fate::Ignored, Fate::Held]);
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
