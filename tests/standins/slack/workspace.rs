//! What Slack remembers: people, messages, and the envelopes that nobody has acknowledged.

use std::collections::{HashMap, VecDeque};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::Instant;

use crate::standins::{CAST, Room, Who};

pub(crate) const HOME: &str = "T0HOME";
pub(crate) const BOT_USER: &str = "U0SAYSO";
pub(crate) const TEAM: &str = "C0TEAM";
/// Answers there count as being in [`Room::Team`].
pub(crate) const GROUP_DM: &str = "C0GROUPDM";
/// The root of [`Room::Thread`].
pub(crate) const THREAD: &str = "1700000000.000100";
pub(super) const OTHER_CHANNEL: &str = "C0OTHER";
pub(super) const BOT: &str = "B0SAYSO";
pub(super) const APP: &str = "A0SAYSO";

/// How a method fails for as long as it is in [`Workspace::failures`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum Failure {
    Code(&'static str),
    Status(u16),
    NoAnswer,
}

#[derive(Debug)]
pub(crate) struct Envelope {
    pub(super) frame: Value,
    /// Who tapped or ran a command.
    pub(super) author: Option<Who>,
    /// The socket that it last went to, and when.
    pub(super) sent: Option<(u64, Instant)>,
}

#[derive(Debug, Default)]
pub(crate) struct Workspace {
    /// People from another workspace, met in a shared channel.
    pub(crate) visitors: Vec<Who>,
    pub(crate) time_zones: HashMap<Who, &'static str>,
    pub(crate) user_groups: HashMap<&'static str, Vec<Who>>,
    /// Of the manifest's scopes, those that the app lacks.
    pub(crate) missing_scopes: Vec<&'static str>,
    pub(crate) failures: HashMap<&'static str, Failure>,
    /// What the next sockets say in place of hello.
    pub(crate) greetings: VecDeque<Value>,
    pub(crate) unacknowledged: Vec<Envelope>,
    /// The open sockets, oldest first, each with its serial number.
    pub(crate) sockets: Vec<(u64, UnboundedSender<Value>)>,
    /// Sockets that have gone dead without closing.
    pub(crate) dead_sockets: Vec<u64>,
    /// People's files: how Slack describes each, and its content.
    pub(crate) files: HashMap<String, (Value, Vec<u8>)>,
    pub(crate) socket_url: String,
    pub(crate) pings: usize,
    /// The method of each call so far.
    pub(super) calls: Vec<String>,
    pub(super) url: String,
    pub(crate) history: Vec<Value>,
    /// The bot's files: none until the content arrives.
    pub(super) uploads: HashMap<String, Option<String>>,
    serial: u64,
}

impl Workspace {
    pub(super) fn found(&mut self, url: &str) {
        self.url = url.into();
        self.socket_url = format!("{}/link?ticket=1", url.replacen("http", "ws", 1));
        self.history.push(json!({"channel": TEAM, "user": user_of(Who::Bob), "ts": THREAD, "text": "a thread"}));
    }

    pub(super) fn serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub(super) fn stamp(&mut self) -> String {
        format!("{}.{:06}", SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs(), self.serial())
    }

    pub(crate) fn message(&self, ts: &str) -> Option<&Value> {
        self.history.iter().find(|message| message["ts"] == ts)
    }

    pub(crate) fn calls_of(&self, method: &str) -> usize {
        self.calls.iter().filter(|call| *call == method).count()
    }

    /// Adds a message to its chat and returns its `ts`. A mention outside a direct chat raises two events.
    pub(super) fn publish(&mut self, mut message: Value) -> String {
        if let Some(root) = self.history.iter_mut().find(|root| root["ts"] == message["thread_ts"]) {
            root["thread_ts"] = root["ts"].clone();
            root["latest_reply"] = message["ts"].clone();
            message["parent_user_id"] = root["user"].clone();
        }
        let kind = match message["channel"].as_str().unwrap() {
            GROUP_DM => "mpim",
            channel if channel.starts_with('D') => "im",
            _ => "channel",
        };
        self.raise(merged(message.clone(), json!({"type": "message", "channel_type": kind})));
        if kind != "im" && message["text"].as_str().unwrap_or_default().contains(&format!("<@{BOT_USER}>")) {
            self.raise(merged(message.clone(), json!({"type": "app_mention"})));
        }
        let ts = message["ts"].as_str().unwrap().to_owned();
        self.history.push(message);
        ts
    }

    /// Sends an event that no history keeps. In a shared channel the outer team is the author's, not the app's.
    pub(crate) fn raise(&mut self, event: Value) {
        let team = event["user"].as_str().map_or(HOME, |user| self.team_of(user));
        let payload = json!({
            "type": "event_callback", "event_id": format!("Ev{}", self.serial()), "api_app_id": APP, "team_id": team,
            "authorizations": [{"team_id": HOME, "user_id": BOT_USER, "is_bot": true}], "event": event,
        });
        self.dispatch("events_api", payload, None);
    }

    pub(super) fn team_of(&self, user: &str) -> &'static str {
        if self.visitors.iter().any(|&visitor| user_of(visitor) == user) { "T0ABROAD" } else { HOME }
    }

    pub(crate) fn dispatch(&mut self, kind: &str, payload: Value, author: Option<Who>) {
        let frame = json!({"envelope_id": format!("envelope-{}", self.serial()), "type": kind, "payload": payload});
        self.unacknowledged.push(Envelope { frame, author, sent: None });
        self.send(|envelope| envelope.sent.is_none());
    }

    /// Does at once what Slack does when an acknowledgement is overdue.
    pub(crate) fn redeliver(&mut self) {
        self.send(|_| true);
    }

    pub(super) fn send(&mut self, due: impl Fn(&Envelope) -> bool) {
        let Some((socket, frames)) = self.sockets.last() else { return };
        for envelope in self.unacknowledged.iter_mut().filter(|envelope| due(envelope)) {
            let attempt = envelope.frame["retry_attempt"].as_u64().map_or(0, |earlier| earlier + 1);
            envelope.frame["retry_attempt"] = attempt.into();
            envelope.sent = Some((*socket, Instant::now()));
            frames.send(envelope.frame.clone()).unwrap_or_default();
        }
    }

    /// Sends a control frame on the newest socket.
    pub(crate) fn announce(&self, frame: Value) {
        self.sockets.last().unwrap().1.send(frame).unwrap();
    }
}

/// The app is installed from the manifest that Sayso ships.
pub(super) fn manifest() -> Value {
    serde_json::from_str(sayso_chat::slack::MANIFEST).unwrap()
}

pub(super) fn user_of(who: Who) -> String {
    format!("U0{who:?}").to_uppercase()
}

pub(super) fn who_is(user: &str) -> Option<Who> {
    CAST.into_iter().find(|&who| user_of(who) == user)
}

pub(super) fn name_of(user: &str) -> String {
    who_is(user).map_or("Sayso".into(), |who| format!("{who:?}"))
}

pub(super) fn channel_of(room: Room) -> String {
    match room {
        Room::Team | Room::Thread => TEAM.into(),
        Room::OtherChannel => OTHER_CHANNEL.into(),
        Room::Dm(who) => user_of(who).replacen('U', "D", 1),
    }
}

pub(super) fn room_of(channel: &str, thread: Option<&str>) -> Option<Room> {
    match channel {
        TEAM if thread == Some(THREAD) => Some(Room::Thread),
        TEAM | GROUP_DM => Some(Room::Team),
        OTHER_CHANNEL => Some(Room::OtherChannel),
        _ => CAST.into_iter().map(Room::Dm).find(|&room| channel_of(room) == channel),
    }
}

/// A null among `fields` takes that field away.
pub(super) fn merged(mut object: Value, fields: Value) -> Value {
    let (Value::Object(into), Value::Object(fields)) = (&mut object, fields) else { panic!("not objects") };
    into.extend(fields);
    into.retain(|_, value| !value.is_null());
    object
}
