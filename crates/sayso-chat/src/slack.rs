//! The Slack adapter: Socket Mode to hear, and the Web API to speak.

mod api;
mod catch_up;
mod cursors;
mod diagnose;
mod directory;
mod draw;
mod fields;
mod files;
mod listen;
mod socket;
mod text;
mod translate;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use sayso_core::adapter::{
    Adapter, CommandInfo, DownloadError, Fault, Finding, Intake, Limits, Part, Post, Rate, SendError,
};
use sayso_core::id::{ChatId, MessageId, PlatformGroupId, UserId};
use sayso_core::inbound::{Attachment, Interaction};
use sayso_core::origin::{ChannelOrigin, Place, Platform};
use sayso_core::outbound::{Outbound, Text};
use sayso_core::secret::Secret;
use serde::Deserialize;
use serde_json::json;

use self::api::Api;
use self::directory::{Conversation, Directory};
use self::fields::fields;
use self::wire::{Found, Named};
use crate::Endpoint;
use crate::cache::Cache;

/// The manifest from which to create the Slack app. The file is a link to the one in `config/`, so that the crate can
/// be packaged.
pub const MANIFEST: &str = include_str!("slack/manifest.json");

const CACHE_CAPACITY: usize = 1000;
const DIRECT_CHAT_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
const HEADCOUNT_LIFE: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub struct Slack {
    api: Api,
    ping_after: Duration,
    direct_chats: Cache<UserId, ChatId>,
    headcounts: Cache<ChatId, u64>,
}

#[derive(Deserialize)]
struct Receipt {
    ts: MessageId,
}

impl Slack {
    /// The endpoint's address is normally `https://slack.com/api`. Nothing is connected until it is needed.
    pub fn new(endpoint: Endpoint, bot_token: Secret, app_token: Secret) -> Self {
        Self {
            api: Api::new(endpoint, bot_token, app_token),
            ping_after: Duration::from_secs(5),
            direct_chats: Cache::new(CACHE_CAPACITY, DIRECT_CHAT_LIFE),
            headcounts: Cache::new(CACHE_CAPACITY, HEADCOUNT_LIFE),
        }
    }

    /// Sets how often a quiet socket is pinged, and so how soon a dead one is noticed.
    pub fn pinging_every(self, ping_after: Duration) -> Self {
        Self { ping_after, ..self }
    }
}

#[async_trait]
impl Adapter for Slack {
    fn platform(&self) -> Platform {
        Platform::Slack
    }

    fn limits(&self) -> Limits {
        // Slack allows a post a second in each chat, with short bursts, and several hundred a minute in all.
        Limits { overall: &const { [Rate::new(300, 60)] }, chat: |_| &const { [Rate::new(5, 5)] } }
    }

    async fn listen(&self, intake: Arc<dyn Intake>) -> Result<(), Fault> {
        listen::listen(&self.api, &*intake, self.ping_after).await
    }

    /// Only the manifest can name commands, so `/sayso` stands for all that it doesn't.
    async fn publish_commands(&self, _: &[CommandInfo]) -> Result<(), SendError> {
        Ok(())
    }

    fn draw(&self, message: &Outbound) -> Vec<Part> {
        draw::parts(message)
    }

    async fn direct_chat(&self, user: &UserId) -> Result<ChatId, SendError> {
        let ask = async {
            let opened: Found<Named<ChatId>> = self.api.post("conversations.open", &json!({"users": user})).await?;
            Ok(opened.found.id)
        };
        self.direct_chats.get_or_ask(user.clone(), ask).await
    }

    /// Slack shows what is being answered by its thread alone, and takes no nonce.
    async fn send(&self, Post { place, part, .. }: Post<'_>) -> Result<MessageId, SendError> {
        let content = match part {
            Part::Message { markup, buttons } => draw::content(markup, buttons),
            Part::File { name, text } => return files::upload(&self.api, place, name, text).await,
        };
        let address = json!({"channel": place.chat.id, "thread_ts": place.thread});
        let inert = json!({"parse": "none", "mrkdwn": false, "unfurl_links": false, "unfurl_media": false});
        Ok(self.api.post::<Receipt>("chat.postMessage", &fields([address, content, inert])).await?.ts)
    }

    async fn edit(&self, place: &Place, message: &MessageId, part: &Part) -> Result<(), SendError> {
        let Part::Message { markup, buttons } = part else {
            let fault = Fault::new("Slack can't turn a message into a file.", "Send it as a new message.");
            return Err(SendError::Refused(fault));
        };
        // An update does not remember how its message was parsed.
        let address = json!({"channel": place.chat.id, "ts": message, "parse": "none"});
        self.api.post::<Receipt>("chat.update", &fields([address, draw::content(markup, buttons)])).await.map(drop)
    }

    /// The wait itself ended when the envelope was acknowledged.
    async fn acknowledge(&self, interaction: &Interaction, words: Option<&Text>) -> Result<(), SendError> {
        for markup in words.map(draw::whisper).unwrap_or_default() {
            let private = json!({"response_type": "ephemeral", "replace_original": false, "unfurl_links": false});
            let answer = fields([private, draw::content(&markup, &[])]);
            self.api.post_to("response address", interaction.0.expose(), |request| request.json(&answer)).await?;
        }
        Ok(())
    }

    /// Slack has no such sign for bots.
    async fn typing(&self, _: &Place) -> Result<(), SendError> {
        Ok(())
    }

    async fn download(&self, attachment: &Attachment, limit: u64) -> Result<Vec<u8>, DownloadError> {
        files::download(&self.api, attachment, limit).await
    }

    async fn headcount(&self, origin: &ChannelOrigin) -> Result<u64, SendError> {
        let ask = async {
            let query = [("channel", origin.chat.as_str()), ("include_num_members", "true")];
            let chat: Found<Conversation> = self.api.get("conversations.info", &query).await?;
            chat.found.num_members.ok_or_else(|| SendError::Transient("Slack did not count the members".into()))
        };
        self.headcounts.get_or_ask(origin.chat.clone(), ask).await
    }

    /// Each group is listed once, as Slack allows only some twenty lists a minute.
    async fn platform_groups_held(
        &self,
        authors: &[&ChannelOrigin],
        among: &[PlatformGroupId],
    ) -> Result<Vec<Vec<PlatformGroupId>>, SendError> {
        let unanswered = |_| SendError::Transient("Slack did not list a user group".into());
        let (directory, mut held) = (Directory::new(&self.api), vec![Vec::new(); authors.len()]);
        for group in among {
            for (origin, held) in authors.iter().zip(&mut held) {
                held.extend(directory.is_in(&origin.author, group).await.map_err(unanswered)?.then(|| group.clone()));
            }
        }
        Ok(held)
    }

    async fn diagnose(&self, approvers: &[UserId]) -> Vec<Finding> {
        diagnose::run(self, approvers).await
    }
}
