//! The two guilds, their channels and their people, as Discord describes them.

use serde_json::{Value, json};

use super::World;
use crate::standins::{CAST, Room, Who};

pub(crate) const GUILD: &str = "900000000000000500";
const OTHER_GUILD: &str = "900000000000000510";
const CATEGORY: &str = "900000000000000599";
pub(crate) const BOT: &str = "900000000000000900";
/// Differs from the bot's id, as it does for older applications.
pub(crate) const APPLICATION: &str = "900000000000000901";
/// The role that Discord makes for a bot, under the bot's name, when it joins a guild.
pub(crate) const BOT_ROLE: &str = "900000000000000902";

const LONG_AGO: &str = "2026-01-01T00:00:00.000000+00:00";

pub(crate) fn user_id(who: Who) -> String {
    format!("90000000000000010{}", who as u8)
}

pub(super) fn who_is(id: &str) -> Option<Who> {
    CAST.into_iter().find(|who| user_id(*who) == id)
}

pub(crate) fn channel_id(room: Room) -> String {
    match room {
        Room::Team => "900000000000000600".into(),
        Room::Thread => "900000000000000601".into(),
        Room::OtherChannel => "900000000000000602".into(),
        Room::Dm(who) => format!("90000000000000070{}", who as u8),
    }
}

pub(super) fn room_of(id: &str) -> Option<Room> {
    [Room::Team, Room::Thread, Room::OtherChannel]
        .into_iter()
        .chain(CAST.map(Room::Dm))
        .find(|room| channel_id(*room) == id)
}

pub(super) fn guild_of(room: Room) -> Option<&'static str> {
    match room {
        Room::Team | Room::Thread => Some(GUILD),
        Room::OtherChannel => Some(OTHER_GUILD),
        Room::Dm(_) => None,
    }
}

pub(super) fn merged(mut object: Value, changes: Value) -> Value {
    let Value::Object(changes) = changes else { panic!("{changes} is no object") };
    object.as_object_mut().unwrap().extend(changes);
    object
}

pub(super) fn user(who: Who) -> Value {
    let name = format!("{who:?}");
    json!({
        "id": user_id(who), "username": name.to_lowercase(), "global_name": name, "discriminator": "0",
        "avatar": null, "bot": who == Who::Robot,
    })
}

pub(super) fn bot() -> Value {
    json!({"id": BOT, "username": "sayso", "global_name": null, "discriminator": "4242", "avatar": null, "bot": true})
}

pub(super) fn channel(room: Room) -> Value {
    let own = match room {
        Room::Team => json!({"type": 0, "name": "team", "guild_id": GUILD, "parent_id": CATEGORY}),
        Room::OtherChannel => json!({"type": 0, "name": "other", "guild_id": OTHER_GUILD, "parent_id": null}),
        Room::Thread => json!({"type": 11, "name": "plans", "guild_id": GUILD, "parent_id": channel_id(Room::Team)}),
        Room::Dm(who) => json!({"type": 1, "recipients": [user(who)]}),
    };
    merged(json!({"id": channel_id(room), "flags": 0}), own)
}

pub(super) fn roles(guild: &str) -> Value {
    let mut roles = vec![json!({"id": guild, "name": "@everyone", "managed": false})];
    if guild == GUILD {
        roles.push(json!({"id": "55", "name": "Robot", "managed": true, "tags": {"bot_id": user_id(Who::Robot)}}));
        roles.push(json!({"id": BOT_ROLE, "name": "sayso", "managed": true, "tags": {"bot_id": BOT}}));
    }
    roles.into()
}

/// How many members a guild has, the bot included.
pub(super) fn headcount(guild: &str) -> Option<usize> {
    [(GUILD, CAST.len() + 1), (OTHER_GUILD, 2)].into_iter().find(|(id, _)| *id == guild).map(|(_, count)| count)
}

pub(super) fn guilds() -> [Value; 2] {
    [(GUILD, Room::Team, vec![channel(Room::Thread)]), (OTHER_GUILD, Room::OtherChannel, vec![])].map(
        |(id, room, threads)| {
            json!({
                "id": id, "name": "Guild", "member_count": headcount(id), "roles": roles(id),
                "channels": [channel(room)], "threads": threads,
            })
        },
    )
}

/// The part of a message that survives forwarding.
pub(super) fn snapshot(text: &str) -> Value {
    json!({
        "type": 0, "content": text, "timestamp": crate::standins::now(), "edited_timestamp": null, "flags": 0, "mentions": [],
        "mention_roles": [], "attachments": [], "embeds": [], "components": [],
    })
}

pub(super) fn message(id: &str, room: Room, author: Value, text: &str) -> Value {
    let own = json!({
        "id": id, "channel_id": channel_id(room), "author": author, "tts": false, "pinned": false,
        "mention_everyone": false,
    });
    merged(snapshot(text), own)
}

impl World {
    /// `who` is none for the bot.
    pub(super) fn member(&self, who: Option<Who>, guild: &str) -> Value {
        let roles = who.and_then(|who| self.roles.get(&who)).filter(|_| guild == GUILD).cloned().unwrap_or_default();
        json!({"roles": roles, "nick": null, "joined_at": LONG_AGO, "deaf": false, "mute": false, "flags": 0})
    }

    pub(super) fn application(&self) -> Value {
        let application = json!({
            "id": APPLICATION, "name": "Sayso", "icon": null, "description": "", "verify_key": "00",
            "bot_public": false, "bot_require_code_grant": false, "interactions_endpoint_url": null,
            "flags": if self.content_intent_off { 0 } else { 1 << 19 }, "approximate_guild_count": 2,
        });
        self.application.clone().into_iter().fold(application, merged)
    }
}
