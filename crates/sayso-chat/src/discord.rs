//! The Discord adapter: serenity's ids and request builders sent through reqwest, and a gateway socket.

mod buckets;
mod compose;
mod connection;
mod content;
mod dialect;
mod directory;
mod errors;
mod event;
mod feed;
mod files;
mod inbound;
mod interaction;
mod mentions;
mod rest;
mod resume;
mod setup;
mod socket;
mod state;
mod threads;
mod wire;

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::try_join_all;
use sayso_core::adapter::{
    Adapter, Capabilities, CommandInfo, DownloadError, Fault, Finding, Intake, Limits, Mark, Part, Post, Rate,
    SendError, ThreadQuery, Threading,
};
use sayso_core::id::{ChatId, MessageId, PlatformGroupId, ThreadId, UserId};
use sayso_core::inbound::{Attachment, Interaction, Message};
use sayso_core::origin::{ChannelOrigin, Place, Platform};
use sayso_core::outbound::Outbound;
use sayso_core::secret::Secret;

use serenity::all as api;
use tokio::sync::mpsc;
use url::Url;

use self::dialect::Markdown;
use self::directory::Directory;
use self::feed::Feed;
use self::interaction::{InteractionToken, Interactions};
use self::rest::{Call, Rest};
use self::socket::Socket;
use self::state::StateStore;
use self::wire::Identified;
use crate::retry::retry_until_refused;
use crate::{Endpoint, markup};

/// How many events may wait for the gateway. Past that the socket is left unread, and resumes if Discord drops it.
const BACKLOG: usize = 2048;
/// Discord allows 50 calls a second, look-ups included. Limits on one chat come in its response headers.
const OVERALL_RATE: Rate = Rate::new(40, 1);

/// The adapter for one Discord bot.
pub struct Discord {
    rest: Arc<Rest>,
    directory: Directory,
    interactions: Interactions,
    handshake_deadline: Duration,
}

impl Discord {
    /// Makes the adapter. Nothing is connected until it is needed.
    pub fn new(endpoint: Endpoint, token: Secret) -> Self {
        let rest = Arc::new(Rest::new(endpoint, token));
        let (directory, interactions) = (Directory::new(rest.clone()), Interactions::new(rest.clone()));
        Self { rest, directory, interactions, handshake_deadline: Duration::from_secs(10) }
    }

    /// Sets the longest silence before a session is under way. After that, heartbeats find a dead connection.
    pub fn with_handshake_deadline(self, handshake_deadline: Duration) -> Self {
        Self { handshake_deadline, ..self }
    }

    /// Returns the page that adds the bot to a server, with only the permissions that Sayso uses.
    pub async fn invite_link(&self) -> Result<Url, Fault> {
        setup::invite_link(self.directory.application_id().await.map_err(errors::of)?)
    }
}

#[async_trait]
impl Adapter for Discord {
    fn platform(&self) -> Platform {
        Platform::Discord
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { threading: Threading::OnRequest, edits_in_place: true, ..Capabilities::default() }
    }

    fn limits(&self) -> Limits {
        Limits { overall: &[OVERALL_RATE], ..Limits::NONE }
    }

    async fn listen(&self, intake: Arc<dyn Intake>) -> Result<(), Fault> {
        let bot = retry_until_refused(&*intake, errors::of, || self.directory.bot()).await?;
        let state = StateStore::new(&*intake, bot, self.rest.api_url());
        let feed = Feed::open(self, &*intake, &state, bot).await;
        let (events, backlog) = mpsc::channel(BACKLOG);
        let (arrivals, waiting) = mpsc::unbounded_channel();
        let socket = Socket {
            rest: &self.rest,
            intake: &*intake,
            state: &state,
            events,
            arrivals,
            handshake_deadline: self.handshake_deadline,
        };
        let session = feed.session();
        tokio::select! {
            fault = socket.keep_connected(session) => Err(fault),
            () = feed.run(backlog) => Ok(()),
            () = self.interactions.defer_overdue(waiting) => Ok(()),
        }
    }

    async fn publish_commands(&self, commands: &[CommandInfo]) -> Result<(), SendError> {
        let application = self.directory.application_id().await?;
        let menu: Vec<_> = commands.iter().map(setup::command).collect();
        self.rest.run(Call::put("applications/{}/commands", &[&application]).json(menu)?).await
    }

    fn render(&self, message: &Outbound) -> Vec<Part> {
        markup::render_parts(&Markdown, message)
    }

    async fn direct_chat(&self, user: &UserId) -> Result<ChatId, SendError> {
        Ok(ChatId::new(self.directory.direct_chat(snowflake(user.as_str())?).await?.to_string()))
    }

    async fn send(&self, post: Post<'_>) -> Result<MessageId, SendError> {
        let channel = channel_of(post.place)?;
        let call = Call::post("channels/{}/messages", &[&channel]).json(compose::message(channel, post))?;
        let sent: Identified<api::MessageId> = self.rest.fetch(call.with_file_of(post.part)).await?;
        Ok(MessageId::new(sent.id.to_string()))
    }

    async fn edit(&self, place: &Place, message: &MessageId, part: &Part) -> Result<(), SendError> {
        let message: api::MessageId = snowflake(message.as_str())?;
        let call = Call::patch("channels/{}/messages/{}", &[&channel_of(place)?, &message]);
        self.rest.run(call.json(compose::edit(part))?.with_file_of(part)).await
    }

    async fn acknowledge(&self, interaction: &Interaction, answer: Option<&Outbound>) -> Result<(), SendError> {
        let parts = answer.map(|answer| self.render(answer)).unwrap_or_default();
        self.interactions.answer(&InteractionToken::read(interaction)?, &parts).await
    }

    async fn typing(&self, place: &Place) -> Result<(), SendError> {
        let call = Call::post("channels/{}/typing", &[&channel_of(place)?]);
        self.rest.run(call).await
    }

    async fn delete(&self, place: &Place, message: &MessageId) -> Result<(), SendError> {
        let message: api::MessageId = snowflake(message.as_str())?;
        self.rest.run(Call::delete("channels/{}/messages/{}", &[&channel_of(place)?, &message])).await
    }

    async fn mark(&self, place: &Place, message: &MessageId, mark: Mark) -> Result<(), SendError> {
        const REACTION: &str = "channels/{}/messages/{}/reactions/👀/@me";
        // The message that a thread was opened under stays in the channel. A forum post's first is in the post.
        let chat = snowflake(place.chat.id.as_str())?;
        let is_in_chat =
            self.capabilities().opens_thread(place, Some(message)) && self.directory.channel(chat).await?.takes_threads;
        let channel = if is_in_chat { chat } else { channel_of(place)? };
        let message: api::MessageId = snowflake(message.as_str())?;
        let call = if mark == Mark::Working { Call::put } else { Call::delete };
        let call = call(REACTION, &[&channel, &message]);
        self.rest.run(call).await
    }

    async fn open_thread(&self, message: &Message) -> Result<Option<ThreadId>, SendError> {
        threads::open(&self.rest, &self.directory, message).await
    }

    async fn thread_history(&self, query: ThreadQuery<'_>) -> Result<Vec<Message>, SendError> {
        threads::history(&self.rest, &self.directory, query).await
    }

    async fn download(&self, attachment: &Attachment, limit: u64) -> Result<Vec<u8>, DownloadError> {
        files::download(&self.rest, attachment, limit).await
    }

    /// Counts the whole guild, as Discord lists a channel's readers only to bots with a further privileged intent.
    async fn headcount(&self, origin: &ChannelOrigin) -> Result<u64, SendError> {
        let guild = origin.workspace.as_ref().map_or("", |guild| guild.as_str());
        self.directory.headcount(snowflake(guild)?).await
    }

    async fn platform_groups_held(
        &self,
        authors: &[&ChannelOrigin],
        among: &[PlatformGroupId],
    ) -> Result<Vec<Vec<PlatformGroupId>>, SendError> {
        let held = async |origin: &&ChannelOrigin| {
            let Some(guild) = &origin.workspace else { return Ok(Vec::new()) };
            let roles =
                match self.directory.member(snowflake(guild.as_str())?, snowflake(origin.author.as_str())?).await {
                    // Discord refuses the lookup for someone who has left.
                    Err(SendError::Refused(_)) => Vec::new(),
                    member => member?.roles,
                };
            Ok(roles
                .iter()
                .map(|role| PlatformGroupId::new(role.to_string()))
                .filter(|role| among.contains(role))
                .collect())
        };
        try_join_all(authors.iter().map(held).collect::<Vec<_>>()).await
    }

    async fn diagnose(&self, approvers: &[UserId]) -> Vec<Finding> {
        setup::diagnose(self, approvers).await
    }
}

fn snowflake<Id: FromStr>(text: &str) -> Result<Id, SendError> {
    text.parse().map_err(|_| SendError::Refused(errors::not_an_id(text)))
}

/// Returns the channel to post in. To Discord a thread is a channel of its own.
fn channel_of(place: &Place) -> Result<api::ChannelId, SendError> {
    snowflake(place.thread.as_ref().map_or(place.chat.id.as_str(), |thread| thread.as_str()))
}
