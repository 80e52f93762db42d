//! A stand-in for Discord: version 10 of its REST API and gateway, and its file server.

mod interactions;
mod markdown;
mod objects;
mod rest;
mod socket;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::{any, get};
pub(crate) use objects::{APPLICATION, BOT, BOT_ROLE, GUILD, channel_id, user_id};
use sayso_core::origin::Platform;
use serde_json::{Value, json};
pub(crate) use socket::ConnectionFault;

use super::{Post, Room, Say, Server, StandIn, Transcript, Upload, Watched, Who};

pub(crate) const TOKEN: &str = "OTAwMDAwMDAwMDAwMDAwOTAw.stand1.not-a-real-discord-token-at-all";

/// The first millisecond of 2015, from which Discord's ids count.
const EPOCH_MS: u128 = 1_420_070_400_000;

/// What only Discord keeps. Tests read the counts, and set the switches.
#[derive(Debug, Default)]
pub(crate) struct World {
    /// Each REST call, as `GET /users/@me`.
    pub(crate) calls: Vec<String>,
    pub(crate) identifies: usize,
    /// The sequence number that each attempt to resume began after.
    pub(crate) resumes: Vec<u64>,
    pub(crate) heartbeats: usize,
    /// Roles in the team's guild.
    pub(crate) roles: HashMap<Who, Vec<String>>,
    /// For the next connections, in order.
    pub(crate) connection_faults: VecDeque<ConnectionFault>,
    pub(crate) content_intent_off: bool,
    /// Whether the bot may open threads. One that was invited by an earlier version may not.
    pub(crate) may_open_threads: bool,
    /// The threads that the bot has opened, by the id that each shares with its message. They count as [`Room::Team`].
    pub(crate) threads: HashMap<String, String>,
    /// Fields to put over the application's own.
    pub(crate) application: Option<Value>,
    pub(crate) heartbeat_ms: Option<u64>,
    pub(crate) identifies_spent: u64,
    /// Whether a post is answered with headers that say that its bucket is now empty.
    pub(crate) last_in_bucket: bool,
    pub(crate) globally_limited: bool,
    /// How many of the next reads fail with a server error.
    pub(crate) failing_reads: usize,
    /// A link to a file works only on the day that it was signed.
    pub(crate) day: u32,
    pub(crate) commands: Vec<Value>,
    pub(crate) url: String,
    last_id: u64,
    deleted_channels: Vec<String>,
    history: Vec<Value>,
    files: HashMap<String, Upload>,
    nonces: HashMap<String, Value>,
    interactions: HashMap<String, interactions::Pending>,
    session: Option<socket::Session>,
}

impl World {
    fn snowflake(&mut self) -> String {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis();
        self.last_id = (self.last_id + 1).max(u64::try_from((now - EPOCH_MS) << 22).unwrap());
        self.last_id.to_string()
    }

    fn find(&self, id: &str) -> Option<&Value> {
        self.history.iter().find(|message| message["id"] == id)
    }

    /// Files a message, and tells the bot of it. Only the event names the guild and the author's roles.
    fn announce(&mut self, who: Option<Who>, room: Room, mut message: Value) {
        self.history.push(message.clone());
        if let Some(guild) = objects::guild_of(room) {
            message["guild_id"] = guild.into();
            message["member"] = self.member(who, guild);
        }
        let message = self.signed(message);
        self.dispatch("MESSAGE_CREATE", message);
    }

    fn compose(&mut self, who: Who, room: Room, say: Say) -> Value {
        let mut text = say.text;
        let mut mentions = Vec::new();
        if let Some(named) = say.naming {
            text = text.replace("{}", &format!("<@{}>", user_id(named)));
            mentions.push(objects::user(named));
        }
        if say.to_bot {
            text = format!("<@{BOT}> {text}");
            mentions.push(objects::bot());
        }
        let mut message = objects::message(&self.snowflake(), room, objects::user(who), text.trim());
        if let Some(id) = say.reply_to {
            let earlier = self.find(&id).cloned();
            // A reply pings the earlier author unless its sender turns that off.
            mentions.extend(earlier.iter().map(|earlier| earlier["author"].clone()));
            message["type"] = 19.into();
            message["message_reference"] = json!({"type": 0, "message_id": id, "channel_id": channel_id(room)});
            message["referenced_message"] = earlier.into();
        }
        if let Some(words) = say.forwarding {
            message["message_reference"] = json!({"type": 1, "message_id": "77", "channel_id": "78"});
            message["message_snapshots"] = json!([{"message": objects::snapshot(&words)}]);
            message["flags"] = (1 << 14).into();
        }
        if say.files.iter().any(|file| file.media_type == "audio/ogg") {
            message["flags"] = (1 << 13).into();
        }
        message["mentions"] = mentions.into();
        message["attachments"] = say.files.into_iter().map(|file| self.attach(file)).collect();
        message
    }

    fn attach(&mut self, file: Upload) -> Value {
        let id = self.snowflake();
        let attachment =
            json!({"id": id, "filename": file.name, "content_type": file.media_type, "size": file.bytes.len()});
        self.files.insert(id, file);
        attachment
    }

    /// The message with today's links to its files.
    fn signed(&self, mut message: Value) -> Value {
        if message["referenced_message"].is_object() {
            message["referenced_message"] = self.signed(message["referenced_message"].take());
        }
        for attachment in message["attachments"].as_array_mut().unwrap() {
            let link = format!("{}/attachments/{}?ex={}", self.url, attachment["id"].as_str().unwrap(), self.day);
            attachment["proxy_url"] = link.as_str().into();
            attachment["url"] = link.into();
        }
        message
    }
}

#[derive(Clone, Debug, Default)]
struct Shared {
    transcript: Arc<Watched<Transcript>>,
    world: Arc<Watched<World>>,
}

impl Shared {
    fn routes(&self, url: &str) -> Router {
        self.world.change(|world| world.url = url.to_owned());
        Router::new()
            .route("/socket/", get(socket::open))
            .route("/resume/", get(socket::open))
            .route("/attachments/{id}", get(rest::download))
            .fallback(any(rest::serve))
            .layer(DefaultBodyLimit::max(10 << 20))
            .with_state(self.clone())
    }
}

#[derive(Debug)]
pub(crate) struct Discord {
    shared: Shared,
    server: Server,
}

impl Discord {
    pub(crate) async fn start() -> Self {
        let shared = Shared::default();
        Self { server: Server::start(|url| shared.routes(url)).await, shared }
    }

    pub(crate) async fn start_tls() -> Self {
        let shared = Shared::default();
        Self { server: Server::start_tls(|url| shared.routes(url)).await, shared }
    }

    pub(crate) fn world(&self) -> &Watched<World> {
        &self.shared.world
    }

    /// Gives someone a role in the team's guild.
    pub(crate) fn give_role(&self, who: Who, role: &str) {
        self.world().change(|world| world.roles.entry(who).or_default().push(role.to_owned()));
    }

    /// Drops the connection and its session, as Discord does after a few minutes without a client.
    pub(crate) fn forget_session(&self) {
        self.world().change(|world| world.session = None);
    }

    /// Closes the connection with a code. The session stays.
    pub(crate) fn close(&self, code: u16) {
        self.world().read(|world| world.push(socket::closing(code)));
    }

    /// Sends the client a frame that is no event.
    pub(crate) fn signal(&self, frame: &str) {
        self.world().read(|world| world.push(frame.into()));
    }

    pub(crate) fn dispatch(&self, name: &str, data: Value) {
        self.world().change(|world| world.dispatch(name, data));
    }

    /// As [`StandIn::say`], with the fields of `changes` put over the message's own.
    pub(crate) fn say_with(&self, who: Who, room: Room, say: Say, changes: Value) -> String {
        self.world().change(|world| {
            let message = objects::merged(world.compose(who, room, say), changes);
            let id = message["id"].as_str().unwrap().to_owned();
            world.announce(Some(who), room, message);
            id
        })
    }
}

#[async_trait]
impl StandIn for Discord {
    fn platform(&self) -> Platform {
        Platform::Discord
    }

    fn transcript(&self) -> &Arc<Watched<Transcript>> {
        &self.shared.transcript
    }

    fn api_url(&self) -> String {
        self.server.url.clone()
    }

    fn tokens(&self) -> Vec<(&'static str, &'static str)> {
        vec![("DISCORD_BOT_TOKEN", TOKEN)]
    }

    fn user_id(&self, who: Who) -> String {
        user_id(who)
    }

    fn match_rule(&self, room: Room) -> String {
        let channel = channel_id(if room == Room::Thread { Room::Team } else { room });
        format!("discord:{}/{channel}", objects::guild_of(room).expect("a shared room"))
    }

    async fn say(&self, who: Who, room: Room, say: Say) -> String {
        self.say_with(who, room, say, json!({}))
    }

    async fn native_command(&self, who: Who, room: Room, line: &str) {
        let (name, words) = line.trim_start_matches('/').split_once(' ').unwrap_or((line.trim_start_matches('/'), ""));
        let listed = |world: &World| world.commands.iter().find(|command| command["name"] == name).cloned();
        let command = self.world().until("the command to be in the menu", listed).await;
        self.world().change(|world| world.run_command(who, room, &command, words));
    }

    async fn press(&self, who: Who, post: &Post, data: &str) {
        self.world().change(|world| world.press(who, post, data));
    }

    /// Discord's events are not acknowledged, but the bot does ask after a channel that it doesn't know. By the second
    /// time, it has finished with the batch that held the first.
    async fn drained(&self) {
        for _ in 0..2 {
            let question = self.world().change(|world| {
                let id = world.snowflake();
                let message = objects::message(&id, Room::Team, objects::user(Who::Robot), "barrier");
                world
                    .dispatch("MESSAGE_CREATE", objects::merged(message, json!({"channel_id": id, "guild_id": GUILD})));
                world.deleted_channels.push(id.clone());
                format!("GET /channels/{id}")
            });
            self.world().until(&question, |world| world.calls.contains(&question).then_some(())).await;
        }
    }
}
