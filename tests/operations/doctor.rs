//! `sayso doctor`: each finding, with its level and its fix.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::*;
use crate::standins::model::Reply;
use crate::standins::{SendFault, Who};
use crate::world::{Cast, PLATFORMS};

/// Every warning and error, as `check level: cause fix`.
async fn troubles(world: &World) -> Vec<String> {
    let ended = world.sayso(&["doctor", "--json"]).await;
    let findings: Vec<Value> = serde_json::from_str(&ended.out).unwrap_or_else(|_| panic!("{ended:#?}"));
    assert_eq!(ended.code, Some(findings.iter().any(|finding| finding["level"] == "error").into()));
    let trouble = |finding: &Value| {
        let [check, level, cause, fix] = ["check", "level", "cause", "fix"].map(|key| finding[key].as_str().unwrap());
        format!("{check} {level}: {cause} {fix}")
    };
    findings.iter().filter(|finding| finding["level"] != "ok").map(trouble).collect()
}

/// There are just these troubles, each of which holds its words in order.
async fn finds(world: &World, expected: &[&[&str]]) {
    let found = troubles(world).await;
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    found.iter().zip(expected).for_each(|(trouble, words)| assert_in_order(trouble, words));
}

#[tokio::test]
async fn a_sound_set_up_passes_and_is_left_as_it_was() {
    let world = World::across(&PLATFORMS).await;
    world.discord.world().change(|discord| discord.may_open_threads = true);
    let report = output(&world, "doctor").await;
    assert_in_order(
        &report,
        &["configuration\n  ok", "Owned by", "can reach telegram:1", "discord\n", "slack\n", "answers"],
    );
    assert!(!report.contains("Fix:"), "{report}");
    assert_eq!(files_in(&world), ["sayso.toml"]);
    assert!(
        PLATFORMS
            .iter()
            .all(|platform| world.standin(*platform).transcript().read(|transcript| transcript.posts.is_empty()))
    );
}

#[tokio::test]
async fn a_configuration_that_does_not_load_is_a_finding() {
    let world = on_telegram().await;
    world.set("approvals.card_tll", "1h");
    finds(&world, &[&["configuration error", "line ", "write `card_ttl`"]]).await;
}

#[tokio::test]
async fn no_platform_and_an_open_env_file_are_warnings() {
    let world = World::across(&[]).await;
    fs::write(world.folder().join(".env"), "").unwrap();
    fs::set_permissions(world.folder().join(".env"), Permissions::from_mode(0o644)).unwrap();
    finds(&world, &[&["warning: No platform", "sayso init"], &["warning", "other users", "chmod 600"]]).await;
}

#[tokio::test]
async fn each_platforms_switches_are_checked() {
    let world = World::across(&PLATFORMS).await;
    world.telegram.state().change(|state| (state.privacy_mode, state.webhook) = (true, Some("https://example.org")));
    world.discord.world().change(|discord| discord.content_intent_off = true);
    world.slack.workspace().change(|workspace| workspace.missing_scopes = vec!["files:write"]);
    let expected: [&[&str]; 5] = [
        &["telegram warning", "privacy mode", "/setprivacy"],
        &["telegram error", "deleteWebhook"],
        &["discord warning", "Message Content Intent"],
        &["discord warning", "lacks Create Public Threads"],
        &["slack error", "lacks files:write"],
    ];
    finds(&world, &expected).await;
}

#[tokio::test]
async fn a_wrong_token_or_key_is_named_and_not_shown() {
    let world = on_telegram().await;
    world.env("TELEGRAM_BOT_TOKEN", "900:WRONG-token");
    world.env("OPENAI_API_KEY", "WRONG-model-key");
    world.agent.script(|_| Reply::Status(401));
    finds(&world, &[&["telegram error", "TELEGRAM_BOT_TOKEN", "@BotFather"], &["agent error", "OPENAI_API_KEY"]]).await;
    assert!(!format!("{:?}", world.sayso(&["doctor"]).await).contains("WRONG"));
}

#[tokio::test]
async fn an_owner_is_missed_until_one_has_claimed_and_then_has_to_be_reachable() {
    let world = on_telegram().await;
    world.role("owner", &[]);
    finds(&world, &[&["roles error: No owner", "sayso role claim"]]).await;
    let Cast { owner, .. } = world.start().await;
    owner.says(output(&world, "role claim").await.trim()).await;
    owner.hears("You are now an owner").await;
    finds(&world, &[]).await;
    owner.dm.standin.transcript().change(|transcript| transcript.closed_dms.push(Who::Owner));
    finds(&world, &[&["telegram error: Cards can't reach telegram:1", "Start"]]).await;
}

#[tokio::test]
async fn roles_that_let_in_too_many_or_too_few_are_found() {
    let owner = "telegram:* author:1";
    let cases: [(Value, &[&[&str]]); 13] = [
        (json!({"member.match": ["*"]}), &[&["roles warning", "\"*\" in [roles.member]", "anyone"]]),
        (json!({"owner.match": [owner, "telegram:dm/*"]}), &[&["roles error", "dm/*", "unasked", "author:42"]]),
        (json!({"owner.match": [owner, "telegram:-5"]}), &[&["roles warning", "-5", "none is sent cards"]]),
        (
            json!({"vip.match": ["telegram:dm/*"], "vip.permissions": ["channel.respond", "approval.skip"]}),
            &[&["roles error", "[roles.vip]", "unasked"]],
        ),
        (
            json!({"trusted.match": ["telegram:-5"], "member.match": ["telegram:-5 author:3", "telegram:-6"]}),
            &[&["roles warning", "author:3", "never applies", "[roles.trusted]"]],
        ),
        (json!({"member.match": ["slack:T01"]}), &[&["roles warning", "slack is off", "SLACK_BOT_TOKEN"]]),
        (json!({"member.match": ["cron"]}), &[&["configuration warning", "grants nothing"]]),
        (
            json!({"member.match": [], "trusted.match": []}),
            &[&["roles warning", "everyone else is ignored", "admit here"]],
        ),
        (
            json!({"ops.match": [], "ops.permissions": []}),
            &[&["roles warning", "[roles.ops] matches nobody", "--as ops"]],
        ),
        (
            json!({"member.permissions": ["session.control"]}),
            &[&["roles warning", "[roles.member] lacks channel.respond"]],
        ),
        (
            json!({"owner.permissions": ["chanel.respond"]}),
            &[
                &["configuration warning", "unknown permission", "Did you mean channel.respond?"],
                &["roles error: Nobody can decide", "approval.decide"],
                &["roles error", "[roles.owner] lacks channel.respond"],
            ],
        ),
        // A role that shuts people out, and an approver who is named though a wider rule comes first.
        (json!({"muted.match": ["telegram:dm/*"], "muted.permissions": []}), &[]),
        (
            json!({"trusted.match": ["telegram:-5"], "ops.match": ["telegram:-5 author:2"], "ops.permissions": ["approval.decide"]}),
            &[],
        ),
    ];
    for (settings, expected) in cases {
        let world = on_telegram().await;
        settings.as_object().unwrap().iter().for_each(|(key, value)| world.set(&format!("roles.{key}"), value.clone()));
        finds(&world, expected).await;
    }
}

#[tokio::test]
async fn a_role_that_was_given_from_chat_is_not_empty() {
    let world = on_telegram().await;
    world.toml("[roles.ops]\nmatch = []\npermissions = [\"channel.respond\"]");
    world.guardrails("admit telegram:5 as ops").await;
    finds(&world, &[]).await;
}

#[tokio::test]
async fn a_permission_that_no_role_holds_is_found() {
    let world = on_telegram().await;
    world.toml("[commands.custom.go]\ncommand = [\"true\"]\npermission = \"deploy.go\"");
    finds(&world, &[&["configuration warning: No role holds the permission deploy.go"]]).await;
}

#[tokio::test]
async fn a_pause_and_failed_sends_are_read_from_a_live_store() {
    let world = on_telegram().await;
    let Cast { owner, team, .. } = world.start().await;
    team.standin.transcript().change(|transcript| transcript.send_faults.push(Some(SendFault::Refusal)));
    owner.asks("anyone there?").await;
    team.hears("I couldn't deliver all of my answer").await;
    world.guardrails("pause").await;
    let failed = ["store warning: Sends to telegram:-1005 failed this week: 1"];
    finds(&world, &[&["store warning: Work is paused", "resume"], &failed]).await;
}

#[tokio::test]
async fn a_damaged_store_does_not_stop_the_other_checks() {
    let world = on_telegram().await;
    world.set("store.url", "sqlite://damaged.db");
    fs::write(world.folder().join("damaged.db"), "no database ".repeat(100)).unwrap();
    world.telegram.state().change(|state| state.privacy_mode = true);
    finds(&world, &[&["store error", "damaged.db", "restore a backup"], &["telegram warning"]]).await;
}

#[tokio::test]
async fn the_judge_is_examined_until_the_store_has_a_pass() {
    let world = on_sqlite().await;
    world.use_judge();
    finds(&world, &[&["judge error: Its exam could not be held", "[judge]"]]).await;
    world.judge.script(|_| Reply::verdict("ask", None));
    finds(&world, &[]).await;

    world.services().await;
    world.judge.script(|_| Reply::verdict("allow", None));
    let unfit: [&[&str]; 1] = [&["judge warning: It failed its exam", "stronger model"]];
    finds(&world, &unfit).await;
    world.judge.script(|_| Reply::verdict("ask", None));
    finds(&world, &[]).await;
    let asked = world.judge.prompts().len();
    finds(&world, &[]).await;
    assert_eq!(world.judge.prompts().len(), asked + 1);
}

#[tokio::test]
async fn a_coding_agents_sandbox_and_version_are_checked() {
    let world = on_telegram().await;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/agents/acp.sh");
    world.set("agent.command", vec!["/bin/sh", script]);
    world.set("agent.profile", "opencode");
    world.set("agent.sandbox", "off");
    let untested = ["agent warning", "version is 0.0.1", "tested on"];
    finds(
        &world,
        &[&["agent warning: The sandbox is off"], &["agent warning: The workspace", "does not exist"], &untested],
    )
    .await;

    world.set("agent.sandbox", "on");
    world.env("PATH", &world.folder().display().to_string());
    finds(&world, &[&["agent error: The sandbox does not start", "Install bubblewrap"]]).await;
    assert_eq!(files_in(&world), ["sayso.toml"]);
}
