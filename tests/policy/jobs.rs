//! Scheduled jobs.

use sayso_core::origin::Platform;
use sayso_core::time::Clock;
use serde_json::{Value, json};

use super::{
    adding, agent_calls, answer, heard, hides, id_in, in_turn, notes, order, rule, shows, world, world_with_notes,
};
use crate::standins::Who;
use crate::standins::model::Reply;
use crate::world::{Cast, DAY, HOUR, MINUTE, SECOND, World};

/// For nine each morning in Tokyo, which is midnight in UTC.
fn scheduling(more: Value) -> Reply {
    let mut arguments =
        json!({"action": "add", "cron": "0 9 * * *", "timezone": "Asia/Tokyo", "prompt": "water the plants"});
    arguments.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
    Reply::call("schedule", arguments)
}

/// The agent makes this call for a person, and answers "watered" for a job.
fn agent_does(world: &World, call: Reply) {
    world.agent.script(move |prompt| match prompt.newest().contains("water the") {
        true => Reply::text("watered"),
        false => in_turn(std::slice::from_ref(&call), &prompt.results),
    });
}

/// At noon in UTC, Admin has had the job made in the team chat. Returns its id too.
async fn world_with_a_job() -> (World, String) {
    let world = world_with_notes().await;
    let to_noon = (43_200 - world.clock.now().timestamp()).rem_euclid(86_400);
    world.clock.advance(SECOND * u32::try_from(to_noon).unwrap());
    agent_does(&world, scheduling(json!({})));
    let Cast { owner, admin, team, .. } = world.start().await;
    admin.asks("schedule it").await;
    owner.decides("Asia/Tokyo", "Approve").await;
    let id = id_in(&team.hears("09:00 +09:00 (Asia/Tokyo)").await.text);
    team.hears("Answered.").await;
    (world, id)
}

#[tokio::test]
async fn a_job_runs_in_its_time_zone_and_missed_runs_are_made_up_once() {
    let (world, _) = world_with_a_job().await;
    let team = world.cast().team;
    world.advance(11 * HOUR).await;
    team.hears_nothing().await;
    world.advance(2 * HOUR).await;
    assert_eq!(heard(team).await, "watered");

    world.stop().await;
    world.clock.advance(3 * DAY);
    world.start().await;
    assert_eq!(heard(team).await, "watered");
    assert_eq!(world.agent.prompts().last().unwrap().tools.iter().filter(|tool| *tool == "schedule").count(), 0);
}

#[tokio::test]
async fn a_guarded_persons_job_expires_like_a_grant() {
    let (world, id) = world_with_a_job().await;
    world.advance(31 * DAY).await;
    shows(&heard(world.cast().team).await, &format!("job {id} has expired"));
    world.advance(DAY).await;
    world.cast().team.hears_nothing().await;
}

#[tokio::test]
async fn a_job_does_no_more_than_its_maker_could_now() {
    let (world, _) = world_with_a_job().await;
    let Cast { owner, admin, team, .. } = world.cast();
    world.role("trusted", &[]);
    world.role("member", &[Who::Admin]);
    world.reload().await.unwrap();
    world.advance(DAY).await;
    team.hears_nothing().await;
    shows(&order(owner, &format!("why {}", admin.account())).await, "no longer holds cron.schedule");

    // Nor does it rise with them.
    world.role("owner", &[Who::Owner, Who::Admin]);
    world.reload().await.unwrap();
    agent_calls(&world, [adding("milk")]);
    world.advance(DAY).await;
    owner.card("through job").await;
    admin.card("through job").await;
    assert!(notes(&world).is_empty());
}

/// Alice is trusted by `badge` alone, and has had a job made in the team chat.
async fn world_with_a_job_by(platform: Platform, platform_group: &str, give: impl FnOnce(&World)) -> World {
    let world = World::on(platform).await;
    let chat = world.cast().team.match_rule();
    world.set("roles.trusted.match", vec![format!("{chat} {platform_group}")]);
    give(&world);
    rule(&world, "allow everyone anything forever").await;
    rule(&world, "allow everyone tool schedule").await;
    agent_does(&world, scheduling(json!({})));
    let Cast { alice, team, .. } = world.start().await;
    alice.asks("schedule it").await;
    shows(&heard(team).await, "09:00 +09:00 (Asia/Tokyo)");
    world
}

/// Wherever its answers went.
fn runs(world: &World) -> usize {
    world
        .agent
        .prompts()
        .iter()
        .filter(|prompt| prompt.newest().contains("water the") && prompt.results.is_empty())
        .count()
}

#[tokio::test]
async fn a_job_waits_while_discord_cannot_say_and_stops_when_its_maker_loses_the_role() {
    let world =
        world_with_a_job_by(Platform::Discord, "role:77", |world| world.discord.give_role(Who::Alice, "77")).await;
    world.discord.world().change(|discord| discord.failing_reads = 1);
    world.advance(DAY).await;
    assert_eq!(runs(&world), 0);
    world.advance(MINUTE).await;
    assert_eq!(runs(&world), 1);

    world.discord.world().change(|discord| discord.roles.clear());
    world.advance(DAY).await;
    assert_eq!(runs(&world), 1);
    world.cast().team.hears("watered").await;
}

#[tokio::test]
async fn a_job_stops_when_its_maker_leaves_the_slack_user_group() {
    let fill =
        |world: &World, members| world.slack.workspace().change(|slack| drop(slack.user_groups.insert("S1", members)));
    let world = world_with_a_job_by(Platform::Slack, "group:S1", |world| fill(world, vec![Who::Alice])).await;
    world.advance(DAY).await;
    assert_eq!(runs(&world), 1);
    fill(&world, Vec::new());
    world.advance(DAY).await;
    assert_eq!(runs(&world), 1);
    world.cast().team.hears("watered").await;
}

#[tokio::test]
async fn jobs_that_are_due_together_have_a_slack_user_group_listed_once() {
    let fill =
        |world: &World| world.slack.workspace().change(|slack| drop(slack.user_groups.insert("S1", vec![Who::Alice])));
    let world = world_with_a_job_by(Platform::Slack, "group:S1", fill).await;
    let Cast { alice, team, .. } = world.cast();
    alice.asks("schedule it again").await;
    shows(&heard(team).await, "09:00 +09:00 (Asia/Tokyo)");
    let listings = || world.slack.workspace().read(|slack| slack.calls_of("usergroups.users.list"));
    let before = listings();
    world.advance(DAY).await;
    assert_eq!((runs(&world), listings() - before), (2, 1));
    team.hears_each(&["watered", "watered"]).await;
}

#[tokio::test]
async fn pauses_prohibitions_and_blocks_bind_a_job() {
    let (world, _) = world_with_a_job().await;
    let Cast { owner, admin, team, .. } = world.cast();
    world.guardrails("pause").await;
    world.advance(DAY).await;
    team.hears_nothing().await;

    world.guardrails("resume").await;
    rule(&world, "deny everyone gardening").await;
    world.advance(DAY).await;
    hides(&heard(team).await, "watered");
    owner.decides("water the plants", "Approve").await;
    assert_eq!(heard(team).await, "watered");

    world.guardrails(&format!("block {}", admin.account())).await;
    shows(&world.sayso(&["cron", "list"]).await.out, "There are no jobs");
}

#[tokio::test]
async fn a_job_that_runs_while_its_change_waits_is_still_changed() {
    let (world, id) = world_with_a_job().await;
    let Cast { owner, admin, team, .. } = world.cast();
    world.advance(12 * HOUR - 2 * MINUTE).await;
    agent_does(&world, scheduling(json!({"action": "change", "id": id, "cron": "0 10 * * *"})));
    admin.asks("move it").await;
    world.advance(3 * MINUTE).await;
    team.hears("watered").await;
    let card = owner.decides("Runs at 10:00, every day (Asia/Tokyo)", "Approve").await;
    shows(&card.text, "Until now it runs for Admin at 09:00, every day");
    team.hears("10:00 +09:00 (Asia/Tokyo)").await;
}

#[tokio::test]
async fn scheduling_needs_its_permissions() {
    let (world, id) = world_with_a_job().await;
    let Cast { owner, alice, .. } = world.cast();
    shows(&answer(alice, "schedule it").await, "cron.schedule");
    agent_does(&world, Reply::call("schedule", json!({"action": "remove", "id": id})));
    shows(&answer(alice, "remove it").await, "cron.modify");
    shows(&answer(owner, "remove it").await, "is removed");
    agent_does(&world, scheduling(json!({"timezone": "Tokyo"})));
    shows(&answer(owner, "schedule it").await, "no time zone");
}

#[tokio::test]
async fn a_linked_account_cannot_rewrite_an_owners_job_into_its_authority() {
    let (world, _) = world_with_a_job().await;
    let Cast { owner, admin, .. } = world.cast();
    let id = id_in(&answer(owner, "schedule it").await);
    world.guardrails(&format!("link {} {}", owner.account(), admin.account())).await;
    rule(&world, "allow everyone tool schedule").await;
    agent_does(&world, scheduling(json!({"action": "change", "id": id, "prompt": "buy a pony"})));
    shows(&answer(admin, "change it").await, "next on");
    agent_calls(&world, [adding("pony")]);
    world.advance(DAY).await;
    owner.card("Other people's words").await;
    owner.hears("through job").await;
    assert!(notes(&world).is_empty());
}

#[tokio::test]
async fn a_prompt_from_a_direct_chat_is_not_listed_in_a_shared_one() {
    let (world, _) = world_with_a_job().await;
    let Cast { owner, team, .. } = world.cast();
    agent_does(&world, scheduling(json!({"prompt": "a private thought"})));
    let id = id_in(&answer(owner, "schedule it").await);
    agent_does(&world, Reply::call("schedule", json!({"action": "list"})));
    shows(&answer(owner, "list them").await, "a private thought");
    owner.asks("list them").await;
    hides(&team.hears(&id).await.text, "a private thought");
}

#[tokio::test]
async fn the_command_line_adds_lists_and_removes_jobs() {
    let world = world().await;
    agent_does(&world, Reply::Junk);
    let chat = world.cast().team.match_rule();
    let wrong = world.sayso(&["cron", "add", "daily", "water the plants", "--chat", &chat]).await;
    assert_eq!(wrong.code, Some(1));
    shows(&wrong.err, "is no schedule");
    let adding = ["cron", "add", "0 9 * * *", "water the plants", "--chat", &chat, "--timezone", "asia/tokyo"];
    let listed = world.sayso(&adding).await.out;
    shows(&listed, "(Asia/Tokyo)");
    assert_eq!(world.sayso(&["cron", "list"]).await.out, listed);

    world.clock.advance(DAY);
    let Cast { team, .. } = world.start().await;
    team.hears("watered").await;
    assert_eq!(world.sayso(&["cron", "remove", listed.split(' ').next().unwrap()]).await.code, Some(0));
    world.advance(DAY).await;
    team.hears_nothing().await;
}
