//! A stand-in for Telegram: what people do is here, and what the bot may do is in `bot_api`.

mod bot_api;
mod html;

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use sayso_core::origin::Platform;
use serde_json::{Value, json};

use super::{CAST, Post, Room, Say, Server, StandIn, Transcript, Upload, Watched, Who};

pub(crate) const TOKEN: &str = "900:FAKE-telegram-token";
pub(crate) const BOT: i64 = 900;
pub(crate) const HANDLE: &str = "demo_bot";
/// The team chat's id at first, and after [`Telegram::migrate_team`].
pub(crate) const TEAM: i64 = -1005;
pub(crate) const MIGRATED_TEAM: i64 = -1009;
/// The id of `Room::Thread`, a topic that the bot made.
pub(crate) const TOPIC: i64 = 40;
const OTHER_CHANNEL: i64 = -1006;

/// What becomes of a call in place of its answer.
#[derive(Clone, Debug)]
pub(crate) enum Trouble {
    Error(u16, &'static str),
    /// An error page from something in front of the Bot API.
    Page(u16),
    Silence,
}

#[derive(Debug, Default)]
pub(crate) struct State {
    /// Every call, with its method in lower case.
    pub(crate) calls: Vec<(String, Value)>,
    /// For the next calls of these methods, in order.
    pub(crate) troubles: Vec<(&'static str, Trouble)>,
    pub(crate) unconfirmed: Vec<Value>,
    /// Stays until a poll names another list. Empty allows all.
    pub(crate) allowed_updates: Vec<String>,
    pub(crate) webhook: Option<&'static str>,
    /// What `getMe` reports; every message is delivered all the same.
    pub(crate) privacy_mode: bool,
    migrated: bool,
    serial: i64,
    polls: usize,
    /// Whether the last poll ran its full time, so that one with no offset comes from the same client.
    idled: bool,
    messages: HashMap<i64, Value>,
    files: HashMap<String, Upload>,
    unanswered_taps: HashMap<String, Who>,
}

#[derive(Clone, Default)]
struct Shared {
    state: Arc<Watched<State>>,
    transcript: Arc<Watched<Transcript>>,
}

pub(crate) struct Telegram {
    shared: Shared,
    server: Server,
}

impl Telegram {
    pub(crate) async fn start() -> Self {
        let shared = Shared::default();
        Self { server: Server::start(|_| bot_api::routes(shared.clone())).await, shared }
    }

    pub(crate) async fn start_tls() -> Self {
        let shared = Shared::default();
        Self { server: Server::start_tls(|_| bot_api::routes(shared.clone())).await, shared }
    }

    pub(crate) fn state(&self) -> &Watched<State> {
        &self.shared.state
    }

    /// Queues any update, such as `{"edited_message": …}`, and numbers it.
    pub(crate) fn push(&self, update: Value) {
        self.state().change(|state| state.push(update));
    }

    /// Sends a message made of `fields`, which may also replace the usual ones. Returns its id.
    pub(crate) fn push_message(&self, who: Who, room: Room, fields: Value) -> String {
        self.push_messages(who, room, [fields]).remove(0)
    }

    /// Sends several messages so that one poll gets them all.
    pub(crate) fn push_messages(&self, who: Who, room: Room, all: impl IntoIterator<Item = Value>) -> Vec<String> {
        self.state().change(|state| {
            let push = |fields| {
                let message = state.record(user(who), room, fields);
                state.push(json!({ "message": message }));
                message["message_id"].to_string()
            };
            all.into_iter().map(push).collect()
        })
    }

    /// Adds a message with buttons that the bot posted before the test began.
    pub(crate) fn plant_post(&self, room: Room, id: i64, buttons: Vec<(String, String)>) -> Post {
        let text = "an earlier message";
        self.state().change(|state| {
            let message = json!({ "message_id": id, "date": 1, "from": bot(), "chat": state.chat(room), "text": text });
            state.messages.insert(id, message);
        });
        let post =
            Post { id: id.to_string(), room, text: text.into(), buttons, pings: false, raw: json!({ "text": text }) };
        self.transcript().change(|transcript| transcript.posts.push(post.clone()));
        post
    }

    /// Gives the team chat a new id, as becoming a supergroup does, and announces that in the old chat and the new.
    pub(crate) fn migrate_team(&self) {
        self.push_message(Who::Owner, Room::Team, json!({ "migrate_to_chat_id": MIGRATED_TEAM }));
        self.migrate_team_unannounced();
        self.push_message(Who::Owner, Room::Team, json!({ "migrate_from_chat_id": TEAM }));
    }

    /// As if the announcements had expired: only a send to the old id tells the bot.
    pub(crate) fn migrate_team_unannounced(&self) {
        self.state().change(|state| state.migrated = true);
    }

    /// The fields that carry a file, which can then be fetched.
    fn attach(&self, upload: Upload) -> Value {
        let id = format!("file-{}", self.state().change(State::next_id));
        let file = json!({ "file_id": id, "file_unique_id": id, "file_size": upload.bytes.len() });
        let with = |more| merged(file.clone(), more);
        let fields = match upload.media_type {
            "audio/ogg" => json!({ "voice": with(json!({ "duration": 1, "mime_type": "audio/ogg" })) }),
            image if image.starts_with("image/") => {
                let thumbnail = json!({ "file_id": "thumbnail", "file_unique_id": "t", "width": 90, "height": 60 });
                json!({ "photo": [thumbnail, with(json!({ "width": 900, "height": 600 }))] })
            }
            other => json!({ "document": with(json!({ "file_name": upload.name, "mime_type": other })) }),
        };
        self.state().change(|state| state.files.insert(id, upload));
        fields
    }
}

#[async_trait]
impl StandIn for Telegram {
    fn platform(&self) -> Platform {
        Platform::Telegram
    }

    fn transcript(&self) -> &Arc<Watched<Transcript>> {
        &self.shared.transcript
    }

    fn api_url(&self) -> String {
        self.server.url.clone()
    }

    fn tokens(&self) -> Vec<(&'static str, &'static str)> {
        vec![("TELEGRAM_BOT_TOKEN", TOKEN)]
    }

    fn user_id(&self, who: Who) -> String {
        id_of(who).to_string()
    }

    fn match_rule(&self, room: Room) -> String {
        format!("telegram:{}", self.state().read(|state| state.chat(room))["id"])
    }

    /// A forward holds no words of the sender's, so as in Telegram's apps those go first, as a message of their own.
    async fn say(&self, who: Who, room: Room, say: Say) -> String {
        let (text, entities) = compose(&say);
        let mut fields = match (say.files.is_empty(), text.is_empty()) {
            (_, true) => json!({}),
            (true, _) => json!({ "text": text, "entities": entities }),
            (false, _) => json!({ "caption": text, "caption_entities": entities }),
        };
        if let Some(id) = say.reply_to {
            let mut answered = self.state().read(|state| state.messages[&id.parse().unwrap()].clone());
            answered.as_object_mut().unwrap().remove("reply_to_message");
            fields["reply_to_message"] = answered;
        }
        let album = (say.files.len() > 1).then(|| self.state().change(State::next_id).to_string());
        let mut messages: Vec<_> = say.files.into_iter().map(|upload| self.attach(upload)).collect();
        messages.iter_mut().filter(|_| album.is_some()).for_each(|message| message["media_group_id"] = json!(album));
        match messages.first_mut() {
            Some(first) => *first = merged(first.take(), fields),
            None => messages.extend((!text.is_empty()).then_some(fields)),
        }
        let source = json!({ "type": "hidden_user", "date": 1, "sender_user_name": "Someone" });
        messages.extend(say.forwarding.map(|text| json!({ "text": text, "forward_origin": source })));
        let date = super::now().timestamp() + self.state().change(State::next_id) * 10;
        let messages = messages.into_iter().map(|fields| merged(fields, json!({ "date": date })));
        self.push_messages(who, room, messages).remove(0)
    }

    async fn native_command(&self, who: Who, room: Room, line: &str) {
        let (command, arguments) = line.split_at(line.find(' ').unwrap_or(line.len()));
        let text = if matches!(room, Room::Dm(_)) { line.into() } else { format!("{command}@{HANDLE}{arguments}") };
        self.say(who, room, Say { text, ..Say::default() }).await;
    }

    async fn press(&self, who: Who, post: &Post, data: &str) {
        self.state().change(|state| {
            let id = state.next_id().to_string();
            let message = &state.messages[&post.id.parse().unwrap()];
            let query = json!({ "id": id, "from": user(who), "message": message, "chat_instance": "1", "data": data });
            state.unanswered_taps.insert(id, who);
            state.push(json!({ "callback_query": query }));
        });
    }

    async fn drained(&self) {
        self.state().until("every update to be confirmed", |state| state.unconfirmed.is_empty().then_some(())).await;
    }
}

impl State {
    fn next_id(&mut self) -> i64 {
        self.serial += 1;
        100 + self.serial
    }

    fn push(&mut self, mut update: Value) {
        if self.allowed_updates.is_empty() || self.allowed_updates.iter().any(|kind| update.get(kind).is_some()) {
            update["update_id"] = self.next_id().into();
            self.unconfirmed.push(update);
        }
    }

    fn chat(&self, room: Room) -> Value {
        let team = if self.migrated { MIGRATED_TEAM } else { TEAM };
        match room {
            Room::Team | Room::Thread => {
                json!({ "id": team, "type": "supergroup", "title": "The team", "is_forum": true })
            }
            Room::OtherChannel => json!({ "id": OTHER_CHANNEL, "type": "group", "title": "Other" }),
            Room::Dm(who) => json!({ "id": id_of(who), "type": "private", "first_name": format!("{who:?}") }),
        }
    }

    fn record(&mut self, from: Value, room: Room, fields: Value) -> Value {
        let (id, chat) = (self.next_id(), self.chat(room));
        // Messages are far apart in time, unless a test gives them dates.
        let mut message =
            json!({ "message_id": id, "date": super::now().timestamp() + id * 10, "from": from, "chat": chat });
        if room == Room::Thread {
            let topic = json!({ "name": "Plans", "icon_color": 0 });
            let creation =
                json!({ "message_id": TOPIC, "date": 1, "from": bot(), "chat": chat, "forum_topic_created": topic });
            let marks = json!({ "message_thread_id": TOPIC, "is_topic_message": true, "reply_to_message": creation });
            message = merged(message, marks);
        } else if let Some(answered) = fields.get("reply_to_message").filter(|_| room == Room::Team) {
            message["message_thread_id"] = answered["message_id"].clone();
        }
        let message = merged(message, fields);
        self.messages.insert(id, message.clone());
        message
    }
}

/// The text and its entities.
fn compose(say: &Say) -> (String, Vec<Value>) {
    let entity =
        |kind, before: &str, text: &str| json!({ "type": kind, "offset": units(before), "length": units(text) });
    let (mut text, mut entities) = (String::new(), Vec::new());
    if say.to_bot {
        entities.push(entity("mention", "", &format!("@{HANDLE}")));
        text = format!("@{HANDLE} ");
    }
    if say.text.starts_with('/') {
        entities.push(entity("bot_command", &text, say.text.split_whitespace().next().unwrap()));
    }
    match say.naming.zip(say.text.split_once("{}")) {
        Some((who, (before, after))) => {
            let name = format!("{who:?}");
            text += before;
            entities.push(merged(entity("text_mention", &text, &name), json!({ "user": user(who) })));
            text.extend([&name, after]);
        }
        None => text += &say.text,
    }
    (text.trim_end().into(), entities)
}

fn id_of(who: Who) -> i64 {
    (1..).zip(CAST).find(|(_, member)| *member == who).unwrap().0
}

fn user(who: Who) -> Value {
    let name = format!("{who:?}");
    let username = format!("{}_example", name.to_lowercase());
    json!({ "id": id_of(who), "is_bot": who == Who::Robot, "first_name": name, "username": username })
}

fn bot() -> Value {
    json!({ "id": BOT, "is_bot": true, "first_name": "Demo", "username": HANDLE })
}

/// A null in `more` removes the field.
fn merged(mut object: Value, more: Value) -> Value {
    let fields = object.as_object_mut().unwrap();
    fields.extend(more.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    object
}

fn units(text: &str) -> usize {
    text.encode_utf16().count()
}
