//! The fields that Sayso reads of Discord's objects.
//!
//! serenity's own models require fields that Discord's OpenAPI description makes optional, and refuse a whole message
//! over one of them. These ignore what they don't need.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;
use serenity::all::{
    ApplicationFlags, ApplicationId, AttachmentId, ChannelId, ChannelType, GuildId, InteractionContext, InteractionId,
    InteractionType, MessageFlags, MessageId, MessageType, RoleId, StickerId, UserId, WebhookId,
};

/// An object of which only the id matters.
#[derive(Deserialize)]
pub(super) struct Identified<Id> {
    pub(super) id: Id,
}

#[derive(Deserialize)]
pub(super) struct User {
    pub(super) id: UserId,
    #[serde(default)]
    pub(super) username: String,
    pub(super) global_name: Option<String>,
    #[serde(default)]
    pub(super) bot: bool,
    #[serde(default)]
    pub(super) system: bool,
    /// Discord adds this to a user who is mentioned in a guild.
    pub(super) member: Option<Member>,
}

/// A user's name and roles in one guild.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Member {
    pub(super) nick: Option<String>,
    pub(super) roles: Vec<RoleId>,
}

#[derive(Deserialize)]
pub(super) struct Channel {
    pub(super) id: ChannelId,
    #[serde(rename = "type")]
    pub(super) kind: ChannelType,
    pub(super) name: Option<String>,
    pub(super) parent_id: Option<ChannelId>,
}

#[derive(Deserialize)]
pub(super) struct Guild {
    pub(super) id: GuildId,
    #[serde(default)]
    pub(super) channels: Vec<Channel>,
    #[serde(default)]
    pub(super) threads: Vec<Channel>,
}

#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) id: MessageId,
    pub(super) channel_id: ChannelId,
    pub(super) guild_id: Option<GuildId>,
    #[serde(default, rename = "type")]
    pub(super) kind: MessageType,
    pub(super) author: User,
    pub(super) member: Option<Member>,
    pub(super) webhook_id: Option<WebhookId>,
    pub(super) message_reference: Option<Reference>,
    pub(super) referenced_message: Option<Box<Message>>,
    #[serde(default)]
    pub(super) message_snapshots: Vec<Snapshot>,
    #[serde(flatten)]
    pub(super) body: Body,
    timestamp: Option<String>,
}

impl Message {
    /// Returns when it was sent, in seconds since the Unix epoch, or zero if that is not known.
    pub(super) fn sent_at(&self) -> u64 {
        let time = self.timestamp.as_deref().and_then(|time| time.parse::<sayso_core::time::Timestamp>().ok());
        time.and_then(|time| time.timestamp().try_into().ok()).unwrap_or_default()
    }
}

/// What a message holds, which is also what survives forwarding.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Body {
    pub(super) content: String,
    pub(super) mentions: Vec<User>,
    pub(super) attachments: Vec<File>,
    pub(super) sticker_items: Vec<Sticker>,
    pub(super) flags: Option<MessageFlags>,
    pub(super) embeds: Value,
    pub(super) components: Value,
    pub(super) poll: Value,
}

#[derive(Deserialize)]
pub(super) struct Reference {
    pub(super) message_id: Option<MessageId>,
}

/// A copy of a forwarded message.
#[derive(Deserialize)]
pub(super) struct Snapshot {
    #[serde(default)]
    pub(super) message: Body,
}

#[derive(Deserialize)]
pub(super) struct File {
    pub(super) id: AttachmentId,
    pub(super) url: String,
    pub(super) filename: Option<String>,
    pub(super) content_type: Option<String>,
    pub(super) size: Option<u64>,
    pub(super) waveform: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Sticker {
    pub(super) id: StickerId,
    pub(super) name: Option<String>,
}

/// A tap or a slash command.
#[derive(Deserialize)]
pub(super) struct Interaction {
    pub(super) id: InteractionId,
    pub(super) application_id: ApplicationId,
    pub(super) token: String,
    #[serde(rename = "type")]
    pub(super) kind: InteractionType,
    pub(super) context: Option<InteractionContext>,
    pub(super) guild_id: Option<GuildId>,
    pub(super) channel_id: Option<ChannelId>,
    pub(super) channel: Option<Channel>,
    /// Who acted, in a guild.
    pub(super) member: Option<InteractionMember>,
    /// Who acted, outside a guild.
    pub(super) user: Option<User>,
    pub(super) message: Option<Identified<MessageId>>,
    #[serde(default)]
    pub(super) data: InteractionData,
}

#[derive(Deserialize)]
pub(super) struct InteractionMember {
    pub(super) user: User,
    #[serde(flatten)]
    pub(super) member: Member,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct InteractionData {
    pub(super) custom_id: String,
    pub(super) name: String,
    pub(super) options: Vec<Value>,
    pub(super) resolved: Resolved,
}

/// The people that a command's options name.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Resolved {
    pub(super) users: HashMap<UserId, User>,
    pub(super) members: HashMap<UserId, Member>,
}

#[derive(Deserialize)]
pub(super) struct Application {
    pub(super) id: ApplicationId,
    #[serde(default)]
    pub(super) name: String,
    pub(super) flags: Option<ApplicationFlags>,
    pub(super) interactions_endpoint_url: Option<String>,
    pub(super) approximate_guild_count: Option<u64>,
}
