//! Embeds, components and polls, and objects with only the fields that Discord promises.

use serde_json::json;

use super::*;
use crate::standins::Upload;
use crate::standins::discord::{APPLICATION, GUILD};

#[tokio::test]
async fn a_poll_is_written_out() {
    let fixture = Fixture::live().await;
    let answers = json!([{"poll_media": {"text": "Soup"}}, {"poll_media": {"text": "Pie", "emoji": {"name": "🥧"}}}]);
    let poll = json!({"poll": {"question": {"text": "Lunch?"}, "answers": answers}});
    fixture.discord.say_with(Who::Alice, Room::Team, Say::default(), poll);
    assert_eq!(fixture.message().await.content.text, "[Poll] Lunch?\n- Soup\n- 🥧 Pie");
}

#[tokio::test]
async fn a_forward_gives_its_text_embeds_and_components() {
    let fixture = Fixture::live().await;
    let original = json!({
        "content": "Alert",
        "embeds": [{"title": "Build 7", "fields": [{"name": "Failed", "value": "2"}], "footer": {"text": "main"}}],
        "components": [{"type": 17, "components": [{"type": 9, "components": [{"type": 10, "content": "See the log"}]}]}],
    });
    let forward = json!({"message_snapshots": [{"message": original}]});
    fixture.discord.say_with(Who::Alice, Room::Team, Say::default(), forward);
    assert_eq!(fixture.message().await.content.quote.unwrap().text, "Alert\nBuild 7\nFailed: 2\nmain\nSee the log");
}

#[tokio::test]
async fn a_reply_to_a_picture_brings_the_picture() {
    let fixture = Fixture::live().await;
    let files = vec![Upload { name: "cat.png", media_type: "image/png", bytes: b"12345".to_vec() }];
    let earlier = fixture.hears(Who::Bob, Room::Team, Say { files, ..Say::default() }).await.id.unwrap();
    let say = Say { reply_to: Some(earlier.to_string()), ..words("what breed?") };
    let content = fixture.hears(Who::Alice, Room::Team, say).await.content;
    assert_eq!(content.quote.unwrap().text, "[photo]");
    fixture.discord.world().change(|world| world.day += 1);
    assert_eq!(fixture.adapter.download(&content.attachments[0], 5).await.unwrap(), b"12345");
}

#[tokio::test]
async fn fields_that_discord_may_leave_out_cost_no_message_tap_or_checkup() {
    let fixture = Fixture::live().await;
    let user = json!({
        "id": user_id(Who::Alice), "username": "alice", "avatar_decoration_data": {"asset": "a", "sku_id": null},
        "collectibles": {"nameplate": {"asset": "a", "label": "", "palette": ""}},
    });
    let embeds = json!([{"type": "video", "title": "A preview", "video": {"width": 1}, "image": {}, "thumbnail": {}}]);
    fixture.discord.say_with(Who::Alice, Room::Team, words("watch this"), json!({"author": user, "embeds": embeds}));
    assert_eq!(fixture.message().await.content.text, "watch this");

    fixture.discord.dispatch(
        "INTERACTION_CREATE",
        json!({
            "id": "7", "application_id": APPLICATION, "token": "t", "type": 3, "guild_id": GUILD,
            "channel": {"id": channel_id(Room::Team), "type": 0}, "member": {"user": user, "roles": []},
            "message": {"id": "8", "embeds": embeds}, "data": {"custom_id": "ok:1", "component_type": 2},
        }),
    );
    assert!(matches!(fixture.heard.next_event().await, Inbound::Tap(tap) if tap.data == "ok:1"));

    let team = json!({"team": {"id": "9", "members": [{"user": user}]}});
    fixture.discord.world().change(|world| (world.application, world.may_open_threads) = (Some(team), true));
    let findings = fixture.adapter.diagnose(&[]).await;
    assert!(findings.iter().all(|it| matches!(it, sayso_core::adapter::Finding::Ok { .. })), "{findings:?}");
}
