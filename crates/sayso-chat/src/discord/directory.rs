//! What Discord knows of the bot, its channels and its guilds. A resumed session is told none of it, so events only
//! fill the caches early, and anything missing is asked for.

use std::sync::Arc;
use std::time::Duration;

use sayso_core::adapter::SendError;
use serde::Deserialize;
use serde_json::json;
use serenity::all::{ApplicationId, ChannelId, ChannelType, GuildId, RoleId, UserId};
use tokio::sync::OnceCell;

use super::rest::{Call, Rest};
use super::wire::{self, Application, Identified, Member};
use crate::cache::Cache;

const CAPACITY: usize = 4096;
const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
const REFUSAL_LIFETIME: Duration = Duration::from_secs(10 * 60);
/// No event tells the bot that someone has joined.
const HEADCOUNT_LIFETIME: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(super) struct Channel {
    pub(super) name: Option<String>,
    /// For a thread, the channel that it hangs under.
    pub(super) parent: Option<ChannelId>,
    /// Whether a thread can be opened under one of its messages.
    pub(super) takes_threads: bool,
}

impl Channel {
    /// Returns `None` for a thread that doesn't name its parent.
    fn of(channel: &wire::Channel) -> Option<Self> {
        // The parent of any other channel is its category.
        let is_thread =
            matches!(channel.kind, ChannelType::PublicThread | ChannelType::PrivateThread | ChannelType::NewsThread);
        let parent = if is_thread { Some(channel.parent_id?) } else { None };
        let takes_threads = matches!(channel.kind, ChannelType::Text | ChannelType::News);
        Some(Self { name: channel.name.clone(), parent, takes_threads })
    }
}

#[derive(Deserialize)]
struct Role {
    id: RoleId,
    tags: Option<RoleTags>,
}

#[derive(Deserialize)]
struct RoleTags {
    bot_id: Option<UserId>,
}

#[derive(Deserialize)]
struct Counts {
    approximate_member_count: u64,
}

pub(super) struct Directory {
    rest: Arc<Rest>,
    application_id: OnceCell<ApplicationId>,
    bot: OnceCell<UserId>,
    /// The channels in which the bot was lately not allowed to open a thread.
    pub(super) threads_refused: Cache<ChannelId, ()>,
    channels: Cache<ChannelId, Channel>,
    bot_roles: Cache<GuildId, Option<RoleId>>,
    direct_chats: Cache<UserId, ChannelId>,
    headcounts: Cache<GuildId, u64>,
}

impl Directory {
    pub(super) fn new(rest: Arc<Rest>) -> Self {
        Self {
            rest,
            application_id: OnceCell::new(),
            bot: OnceCell::new(),
            threads_refused: Cache::new(CAPACITY, REFUSAL_LIFETIME),
            channels: Cache::new(CAPACITY, LIFETIME),
            bot_roles: Cache::new(CAPACITY, LIFETIME),
            direct_chats: Cache::new(CAPACITY, LIFETIME),
            headcounts: Cache::new(CAPACITY, HEADCOUNT_LIFETIME),
        }
    }

    pub(super) async fn bot(&self) -> Result<UserId, SendError> {
        let fetch = || async { Ok(self.rest.fetch::<Identified<_>>(Call::get("users/@me", &[])).await?.id) };
        self.bot.get_or_try_init(fetch).await.copied()
    }

    pub(super) async fn application(&self) -> Result<Application, SendError> {
        self.rest.fetch(Call::get("applications/@me", &[])).await
    }

    pub(super) async fn application_id(&self) -> Result<ApplicationId, SendError> {
        self.application_id.get_or_try_init(|| async { Ok(self.application().await?.id) }).await.copied()
    }

    pub(super) fn cache_channel(&self, channel: &wire::Channel) {
        if let Some(known) = Channel::of(channel) {
            self.channels.insert(channel.id, known);
        }
    }

    /// Forgets the bot's role, because a bot that joins a guild again has a new role there.
    pub(super) fn forget_bot_role(&self, guild: GuildId) {
        self.bot_roles.remove(&guild);
    }

    pub(super) async fn channel(&self, id: ChannelId) -> Result<Channel, SendError> {
        let ask = async {
            let channel = Channel::of(&self.rest.fetch(Call::get("channels/{}", &[&id])).await?);
            channel.ok_or_else(|| SendError::Transient(format!("Discord named no parent for thread {id}.")))
        };
        self.channels.get_or_fetch(id, ask).await
    }

    /// Returns the role that Discord made under the bot's name, which people often mention in its place.
    pub(super) async fn bot_role(&self, guild: GuildId, bot: UserId) -> Result<Option<RoleId>, SendError> {
        let ask = async {
            let roles: Vec<Role> = self.rest.fetch(Call::get("guilds/{}/roles", &[&guild])).await?;
            let is_own = |role: &Role| role.tags.as_ref().is_some_and(|tags| tags.bot_id == Some(bot));
            Ok(roles.into_iter().find(is_own).map(|role| role.id))
        };
        self.bot_roles.get_or_fetch(guild, ask).await
    }

    pub(super) async fn member(&self, guild: GuildId, user: UserId) -> Result<Member, SendError> {
        self.rest.fetch(Call::get("guilds/{}/members/{}", &[&guild, &user])).await
    }

    pub(super) async fn direct_chat(&self, user: UserId) -> Result<ChannelId, SendError> {
        let ask = async {
            let call = Call::post("users/@me/channels", &[]).json(json!({"recipient_id": user}))?;
            Ok(self.rest.fetch::<Identified<_>>(call).await?.id)
        };
        self.direct_chats.get_or_fetch(user, ask).await
    }

    pub(super) async fn headcount(&self, guild: GuildId) -> Result<u64, SendError> {
        let ask = async {
            let call = Call::get("guilds/{}", &[&guild]).query("with_counts", true);
            Ok(self.rest.fetch::<Counts>(call).await?.approximate_member_count)
        };
        self.headcounts.get_or_fetch(guild, ask).await
    }
}
