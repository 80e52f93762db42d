//! People with no role.

use sayso_core::origin::Platform;
use serde_json::json;

use super::{HOLDING, notes, with_files};
use crate::standins::{Room, Say, Who, discord, slack, telegram};
use crate::world::{Cast, World, everywhere};

everywhere!(
    a_guest_costs_nothing,
    with_no_roles_everyone_is_a_guest,
    admitting_a_chat_lets_its_people_ask_there_and_nowhere_else,
    a_member_cannot_admit_anyone,
    a_guests_words_reach_the_agent_only_as_an_approved_quote,
);

async fn a_guest_costs_nothing(world: World) {
    let Cast { owner, stranger, team, .. } = world.start().await;
    stranger.says("a guests words").await;
    stranger.asks(with_files("a guests words", &[notes()])).await;
    stranger.says("/help").await;
    assert_eq!(stranger.runs(team, "/guardrails admit here").await, "");
    team.standin.transcript().read(|transcript| {
        assert!(
            transcript.posts.is_empty() && transcript.typing.is_empty() && transcript.downloads.is_empty(),
            "{transcript:#?}"
        );
    });
    assert_eq!(world.turns(), 0);
    assert!(!world.has_stored("a guests words"));

    owner.says(&format!("/guardrails why {}", stranger.account())).await;
    owner.dm.hears_only("Stranger").await;
}

async fn with_no_roles_everyone_is_a_guest(world: World) {
    ["owner", "trusted", "member"].iter().for_each(|role| world.role(role, &[]));
    let Cast { owner, .. } = world.start().await;
    owner.says("hello").await;
    owner.hears_nothing().await;
}

async fn admitting_a_chat_lets_its_people_ask_there_and_nowhere_else(world: World) {
    let Cast { owner, stranger, team, thread, .. } = world.start().await;
    // Discord shows the answer to its author alone.
    if !owner.runs(team, "/guardrails admit here").await.contains("Done: admit") {
        team.hears_only("Done: admit").await;
    }
    for (chat, question) in [(team, "what is the plan?"), (thread, "and after that?")] {
        stranger.asks_in(chat, question).await;
        chat.hears_only(HOLDING).await;
        owner.card(question).await;
    }
    stranger.says("and here?").await;
    stranger.hears_nothing().await;
}

async fn a_member_cannot_admit_anyone(world: World) {
    let Cast { alice, stranger, team, .. } = world.start().await;
    alice.asks("/guardrails admit here").await;
    team.hears_only("guardrails.manage").await;
    stranger.asks("what is the plan?").await;
    team.hears_nothing().await;
}

async fn a_guests_words_reach_the_agent_only_as_an_approved_quote(world: World) {
    let Cast { owner, alice, stranger, thread, .. } = world.start().await;
    let remark = stranger.says_in(thread, "a guests words").await;
    owner.asks_in(thread, "what is the plan?").await;
    thread.hears("done").await;
    assert!(!world.last_prompt().holds("a guests words"));

    alice.asks_in(thread, Say { reply_to: Some(remark), .."is that so?".into() }).await;
    let card = owner.card("a guests words").await;
    assert!(card.text.contains("Stranger"), "{}", card.text);
    owner.taps(&card, "Approve").await;
    thread.hears("done").await;
    assert!(world.last_prompt().holds("a guests words") && world.last_prompt().holds("third_party_material"));
}

#[tokio::test]
async fn a_name_gives_no_role() {
    let world = World::across(&[Platform::Telegram, Platform::Discord]).await;
    world.start().await;
    let room = Room::Dm(Who::Stranger);
    let from = json!({"id": 5, "is_bot": false, "first_name": "Owner", "username": "1"});
    world.telegram.push_message(Who::Stranger, room, json!({"text": "hello", "from": from}));
    let [own, owners] = [Who::Stranger, Who::Owner].map(discord::user_id);
    let author = json!({"id": own, "username": owners, "global_name": "Owner", "discriminator": "0", "avatar": null});
    world.discord.say_with(Who::Stranger, room, "hello".into(), json!({"author": author}));
    for platform in [Platform::Telegram, Platform::Discord] {
        world.cast_on(platform).stranger.hears_nothing().await;
    }
}

#[tokio::test]
async fn an_anonymous_admin_is_nobody_even_in_an_admitted_group() {
    let world = World::on(Platform::Telegram).await;
    world.set("roles.member.match", "telegram:*");
    let program = world.start_program().await;
    let Cast { owner, team, .. } = world.cast();
    let from = json!({"id": 1_087_968_824, "is_bot": true, "first_name": "Group"});
    let group = json!({"id": telegram::TEAM, "type": "supergroup", "title": "The team"});
    world.telegram.push_message(Who::Owner, Room::Team, json!({"text": "/whoami", "from": from, "sender_chat": group}));
    let log = program.logs("denied by permissions").await;
    assert!(log.contains("anonymous") && log.contains(&team.match_rule()), "{log}");
    owner.asks("what is the plan?").await;
    assert_eq!(team.hears("").await.text, "done");
}

#[tokio::test]
async fn a_discord_role_admits_its_holders_in_its_own_guild() {
    let world = World::on(Platform::Discord).await;
    world.set("roles.member.match", format!("discord:{} role:77", discord::GUILD));
    world.discord.give_role(Who::Alice, "77");
    let Cast { owner, alice, bob, team, other_channel, .. } = world.start().await;
    for (person, chat) in [(bob, team), (alice, other_channel), (alice, alice.dm)] {
        person.asks_in(chat, "what is the plan?").await;
        chat.hears_nothing().await;
    }
    alice.asks("what is the plan?").await;
    team.hears_only(HOLDING).await;
    owner.card("what is the plan?").await;
}

#[tokio::test]
async fn a_slack_workspace_or_user_group_admits_no_outsider() {
    for rule in [format!("slack:{}", slack::HOME), format!("slack:{} group:S0CREW", slack::HOME)] {
        let world = World::on(Platform::Slack).await;
        world.set("roles.member.match", rule);
        world.slack.workspace().change(|workspace| {
            workspace.visitors.push(Who::Stranger);
            workspace.user_groups.insert("S0CREW", vec![Who::Alice]);
        });
        let Cast { owner, alice, stranger, team, .. } = world.start().await;
        stranger.asks("what is the plan?").await;
        team.hears_nothing().await;
        alice.asks("what is the plan?").await;
        team.hears_only(HOLDING).await;
        owner.card("what is the plan?").await;
    }
}
