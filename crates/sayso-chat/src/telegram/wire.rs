//! The fields that Sayso reads of Telegram's objects.
//!
//! teloxide's own models turn a message with one unknown entity into an empty one. These ignore what they don't know.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

#[derive(Deserialize)]
pub(super) struct Update {
    pub(super) update_id: i32,
    pub(super) message: Option<Box<Message>>,
    pub(super) callback_query: Option<Box<CallbackQuery>>,
}

#[derive(Deserialize)]
pub(super) struct CallbackQuery {
    pub(super) id: String,
    pub(super) from: User,
    pub(super) message: Option<Message>,
    pub(super) data: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) message_id: i32,
    pub(super) chat: Chat,
    pub(super) from: Option<User>,
    pub(super) sender_chat: Option<Chat>,
    pub(super) message_thread_id: Option<i32>,
    #[serde(default)]
    pub(super) is_topic_message: bool,
    #[serde(default)]
    pub(super) is_automatic_forward: bool,
    #[serde(default)]
    pub(super) date: u64,
    #[serde(flatten)]
    pub(super) body: Body,
    pub(super) forward_origin: Option<Box<Origin>>,
    pub(super) reply_to_message: Option<Box<Message>>,
    pub(super) external_reply: Option<Box<ExternalReply>>,
    pub(super) quote: Option<Excerpt>,
    pub(super) media_group_id: Option<String>,
    pub(super) forum_topic_created: Option<IgnoredAny>,
    pub(super) migrate_to_chat_id: Option<i64>,
    pub(super) migrate_from_chat_id: Option<i64>,
}

/// What a message holds. A reply to another chat's message and a poll's media have the same fields.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Body {
    #[serde(alias = "caption")]
    pub(super) text: Option<String>,
    #[serde(alias = "caption_entities")]
    pub(super) entities: Vec<Entity>,
    pub(super) rich_message: Option<Value>,
    /// One picture in several sizes.
    pub(super) photo: Vec<File>,
    pub(super) document: Option<Box<File>>,
    pub(super) animation: Option<Box<File>>,
    #[serde(alias = "voice_note")]
    pub(super) voice: Option<Box<File>>,
    pub(super) audio: Option<Box<File>>,
    pub(super) video: Option<Box<File>>,
    pub(super) video_note: Option<Box<File>>,
    pub(super) sticker: Option<Box<File>>,
    pub(super) location: Option<Location>,
    pub(super) venue: Option<Box<Venue>>,
    pub(super) contact: Option<Box<Contact>>,
    pub(super) poll: Option<Box<Poll>>,
    pub(super) checklist: Option<Box<Checklist>>,
    pub(super) dice: Option<Dice>,
    pub(super) game: Option<Box<Listing>>,
    pub(super) invoice: Option<Box<Listing>>,
    #[serde(alias = "giveaway_winners")]
    pub(super) giveaway: Option<Box<Listing>>,
    pub(super) link: Option<Link>,
    pub(super) story: Option<IgnoredAny>,
    pub(super) paid_media: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Location {
    pub(super) latitude: f64,
    pub(super) longitude: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Venue {
    pub(super) title: String,
    pub(super) address: String,
    pub(super) location: Location,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Contact {
    pub(super) first_name: String,
    pub(super) last_name: String,
    pub(super) phone_number: String,
    pub(super) vcard: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Poll {
    pub(super) question: String,
    pub(super) description: String,
    pub(super) explanation: String,
    pub(super) media: Body,
    pub(super) options: Vec<PollOption>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PollOption {
    pub(super) text: String,
    pub(super) voter_count: u64,
    pub(super) media: Body,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Checklist {
    pub(super) title: String,
    pub(super) tasks: Vec<Task>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Task {
    pub(super) text: String,
    pub(super) completion_date: u64,
    #[serde(alias = "completed_by_chat")]
    pub(super) completed_by_user: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Dice {
    pub(super) emoji: String,
    pub(super) value: u32,
}

/// A game, an invoice or a giveaway.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Listing {
    pub(super) title: String,
    #[serde(alias = "prize_description")]
    pub(super) description: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Link {
    pub(super) url: String,
}

#[derive(Deserialize)]
pub(super) struct Chat {
    #[serde(default)]
    pub(super) is_forum: bool,
    pub(super) id: i64,
    #[serde(rename = "type")]
    pub(super) kind: ChatKind,
    pub(super) title: Option<String>,
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ChatKind {
    Private,
    #[serde(other)]
    Shared,
}

#[derive(Deserialize)]
pub(super) struct User {
    pub(super) id: i64,
    #[serde(default)]
    pub(super) is_bot: bool,
    #[serde(default)]
    first_name: String,
    last_name: Option<String>,
    pub(super) username: Option<String>,
    /// Telegram gives this only for the bot itself. It is false in privacy mode.
    #[serde(default)]
    pub(super) can_read_all_group_messages: bool,
}

impl User {
    pub(super) fn name(&self) -> String {
        match &self.last_name {
            Some(last_name) => format!("{} {last_name}", self.first_name),
            None => self.first_name.clone(),
        }
    }

    pub(super) fn is_called(&self, handle: &str) -> bool {
        self.username.as_ref().is_some_and(|username| username.eq_ignore_ascii_case(handle))
    }
}

/// A marked stretch of text, measured in UTF-16 units.
#[derive(Deserialize)]
pub(super) struct Entity {
    #[serde(rename = "type")]
    pub(super) kind: EntityKind,
    pub(super) offset: usize,
    pub(super) length: usize,
    pub(super) user: Option<User>,
    pub(super) url: Option<String>,
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum EntityKind {
    Mention,
    TextMention,
    TextLink,
    #[serde(alias = "expandable_blockquote")]
    Blockquote,
    #[serde(other)]
    Other,
}

/// Whose words were forwarded, or quoted from another chat.
#[derive(Deserialize)]
pub(super) struct Origin {
    sender_user: Option<User>,
    sender_user_name: Option<String>,
    #[serde(alias = "sender_chat")]
    chat: Option<Chat>,
}

impl Origin {
    pub(super) fn name(self) -> Option<String> {
        self.sender_user.map(|user| user.name()).or(self.sender_user_name).or(self.chat.and_then(|chat| chat.title))
    }
}

#[derive(Deserialize)]
pub(super) struct ExternalReply {
    pub(super) origin: Origin,
    #[serde(flatten)]
    pub(super) body: Body,
}

#[derive(Deserialize)]
pub(super) struct Excerpt {
    pub(super) text: String,
}

#[derive(Deserialize)]
pub(super) struct File {
    pub(super) file_id: String,
    pub(super) file_name: Option<String>,
    pub(super) mime_type: Option<String>,
    pub(super) file_size: Option<u64>,
    pub(super) width: Option<u32>,
    /// What a sticker stands for.
    pub(super) emoji: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Sent {
    pub(super) message_id: i32,
}

#[derive(Deserialize)]
pub(super) struct Stored {
    pub(super) file_path: String,
}

/// The one field of `getWebhookInfo` that matters. The others may hold what another program left there.
#[derive(Deserialize)]
pub(super) struct WebhookInfo {
    #[serde(default)]
    pub(super) url: String,
}
