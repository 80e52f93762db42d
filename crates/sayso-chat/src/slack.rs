//! The Slack adapter: Socket Mode to receive, and the Web API to send.
//!
//! Requests, Block Kit, taps and commands use the types of `slack-morphism`.

mod api;
mod blocks;
mod catch_up;
mod cursors;
mod diagnose;
mod directory;
mod envelope;
mod files;
mod inbound;
mod listen;
mod render;
mod responder;
mod signs;
mod socket;
mod text;
mod threads;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use sayso_core::adapter::{
    Adapter, Capabilities, CommandInfo, DownloadError, Fault, Finding, Intake, Limits, Mark, Part, Post, Rate,
    SendError, ThreadQuery, Threading,
};
use sayso_core::id::{ChatId, MessageId, PlatformGroupId, UserId};
use sayso_core::inbound::{Attachment, Interaction, Message};
use sayso_core::origin::{ChannelOrigin, Place, Platform};
use sayso_core::outbound::Outbound;
use sayso_core::secret::Secret;
use serde::{Deserialize, Serialize};
use slack_morphism::api::{
    SlackApiChatDeleteRequest, SlackApiChatPostMessageRequest, SlackApiChatUpdateRequest,
    SlackApiConversationsInfoRequest, SlackApiConversationsOpenRequest,
};

use self::api::Api;
use self::directory::{Conversation, Directory};
use self::responder::Responder;
use self::wire::{ChannelResponse, Identified, slack_id};
use crate::Endpoint;
use crate::cache::Cache;

/// The manifest from which to create the Slack app. The file is a link to the one in `config/`, so that the crate can
/// be packaged.
pub const MANIFEST: &str = include_str!("slack/manifest.json");

const CACHE_CAPACITY: usize = 1000;
const DIRECT_CHAT_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
const HEADCOUNT_LIFE: Duration = Duration::from_secs(60);

/// The adapter for one Slack app in one workspace.
#[derive(Debug)]
pub struct Slack {
    api: Arc<Api>,
    directory: Directory,
    ping_after: Duration,
    direct_chats: Cache<UserId, ChatId>,
    headcounts: Cache<ChatId, u64>,
}

#[derive(Deserialize)]
struct Receipt {
    ts: MessageId,
}

/// A `chat.postMessage` request, with the one field that the library's type lacks.
#[derive(Serialize)]
struct PostMessage {
    #[serde(flatten)]
    request: SlackApiChatPostMessageRequest,
    mrkdwn: bool,
}

impl Slack {
    /// Makes the adapter. The endpoint's address is normally `https://slack.com/api`.
    pub fn new(endpoint: Endpoint, bot_token: Secret, app_token: Secret) -> Self {
        let api = Arc::new(Api::new(endpoint, bot_token, app_token));
        Self {
            directory: Directory::new(api.clone()),
            api,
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

    fn capabilities(&self) -> Capabilities {
        Capabilities { threading: Threading::PerMessage, edits_in_place: true, ..Capabilities::default() }
    }

    fn limits(&self) -> Limits {
        // Slack allows a post a second in each chat, with short bursts, and several hundred a minute in all.
        // `chat.update` is in its third tier, of fifty calls a minute.
        Limits {
            overall: &const { [Rate::new(300, 60)] },
            edits: &const { [Rate::new(50, 60)] },
            chat: |_| &const { [Rate::new(5, 5)] },
        }
    }

    async fn listen(&self, intake: Arc<dyn Intake>) -> Result<(), Fault> {
        listen::listen(&self.api, &self.directory, &*intake, self.ping_after).await
    }

    /// Does nothing. Only the manifest can name commands, so `/sayso` stands for all that it doesn't.
    async fn publish_commands(&self, _: &[CommandInfo]) -> Result<(), SendError> {
        Ok(())
    }

    fn render(&self, message: &Outbound) -> Vec<Part> {
        render::parts(message)
    }

    async fn direct_chat(&self, user: &UserId) -> Result<ChatId, SendError> {
        let ask = async {
            let request = SlackApiConversationsOpenRequest::new().with_users(vec![slack_id(user)]);
            let opened: ChannelResponse<Identified<ChatId>> = self.api.post("conversations.open", &request).await?;
            Ok(opened.channel.id)
        };
        self.direct_chats.get_or_fetch(user.clone(), ask).await
    }

    /// Posts a part. Slack shows what is being answered by its thread alone, and takes no nonce.
    async fn send(&self, Post { place, part, .. }: Post<'_>) -> Result<MessageId, SendError> {
        if let Some(file) = part.file() {
            return files::upload(&self.api, place, file).await;
        }
        let (markup, buttons) = part.message();
        let content = render::content(markup, buttons);
        let request = SlackApiChatPostMessageRequest::new(slack_id(&place.chat.id), content)
            .opt_thread_ts(place.thread.as_ref().map(slack_id))
            .with_parse("none".into())
            .with_unfurl_links(false)
            .with_unfurl_media(false);
        Ok(self.api.post::<Receipt>("chat.postMessage", &PostMessage { request, mrkdwn: false }).await?.ts)
    }

    async fn edit(&self, place: &Place, message: &MessageId, part: &Part) -> Result<(), SendError> {
        let Part::Message { markup, buttons } = part else {
            let fault = Fault::new("Slack can't turn a message into a file.", "Send it as a new message.");
            return Err(SendError::Refused(fault));
        };
        let content = render::content(markup, buttons);
        let request = SlackApiChatUpdateRequest::new(slack_id(&place.chat.id), content, slack_id(message));
        // An update does not remember how its message was parsed.
        self.api.post::<Receipt>("chat.update", &request.with_parse("none".into())).await.map(drop)
    }

    /// Sends the answer, if any. The wait itself ended when the envelope was acknowledged.
    async fn acknowledge(&self, interaction: &Interaction, answer: Option<&Outbound>) -> Result<(), SendError> {
        let Some(answer) = answer else { return Ok(()) };
        Responder::decode(interaction)?.respond(&self.api, answer).await
    }

    /// Shows a status line in a thread. Slack has no such sign elsewhere.
    async fn typing(&self, place: &Place) -> Result<(), SendError> {
        signs::set_status(&self.api, place, signs::WORKING).await
    }

    async fn delete(&self, place: &Place, message: &MessageId) -> Result<(), SendError> {
        let request = SlackApiChatDeleteRequest::new(slack_id(&place.chat.id), slack_id(message));
        self.api.post::<Receipt>("chat.delete", &request).await.map(drop)
    }

    async fn mark(&self, place: &Place, message: &MessageId, mark: Mark) -> Result<(), SendError> {
        signs::mark(&self.api, place, message, mark).await
    }

    async fn thread_history(&self, query: ThreadQuery<'_>) -> Result<Vec<Message>, SendError> {
        threads::history(&self.api, &self.directory, query).await
    }

    async fn download(&self, attachment: &Attachment, limit: u64) -> Result<Vec<u8>, DownloadError> {
        files::download(&self.api, attachment, limit).await
    }

    async fn headcount(&self, origin: &ChannelOrigin) -> Result<u64, SendError> {
        let ask = async {
            let request = SlackApiConversationsInfoRequest::new(slack_id(&origin.chat)).with_include_num_members(true);
            let chat: ChannelResponse<Conversation> = self.api.get("conversations.info", &request).await?;
            chat.channel.num_members.ok_or_else(|| SendError::Transient("Slack did not count the members".into()))
        };
        self.headcounts.get_or_fetch(origin.chat.clone(), ask).await
    }

    /// Looks up the authors' user groups. Each is listed once, as Slack allows only some twenty lists a minute.
    async fn platform_groups_held(
        &self,
        authors: &[&ChannelOrigin],
        among: &[PlatformGroupId],
    ) -> Result<Vec<Vec<PlatformGroupId>>, SendError> {
        let unanswered = |_| SendError::Transient("Slack did not list a user group".into());
        let (directory, mut held) = (Directory::new(self.api.clone()), vec![Vec::new(); authors.len()]);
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
