//! Tells the messages that are for the bot from the rest of a chat.

use std::time::Duration;

use quick_cache::sync::Cache;
use sayso_core::claim::ClaimCode;
use sayso_core::command::CommandLine;
use sayso_core::inbound::Message;
use sayso_core::origin::{Audience, Chat};
use sayso_core::time::{Timestamp, after, before};
use sayso_store::Result;
use tracing::debug;

use super::Router;
use crate::policy::projects;
use crate::settings::MINUTE;

const CHATS_REMEMBERED: usize = 1_024;
/// How long to wait for a chat's member count. Some platforms want an event acknowledged within three seconds.
const HEADCOUNT_DEADLINE: Duration = Duration::from_secs(1);

/// Whether a message is for the bot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Addressed {
    Yes,
    /// Not for the bot by itself, but it may hold a claim code, answer a card or belong to an album that is.
    Perhaps,
    No,
}

/// Caches whether each shared chat holds only one person and the bot.
pub(super) struct Headcounts(Cache<Chat, Headcount>);

#[derive(Clone, Copy)]
struct Headcount {
    is_one_person: bool,
    valid_until: Timestamp,
}

impl Default for Headcounts {
    fn default() -> Self {
        Self(Cache::new(CHATS_REMEMBERED))
    }
}

/// Works out whether a message is for the bot.
pub(super) async fn addressed(router: &Router, message: &Message) -> Result<Addressed> {
    let engagement = &router.services.settings().engagement;
    let text = &message.content.text;
    if message.content.is_empty() {
        return Ok(Addressed::No);
    }
    if engagement.is_called(message) || CommandLine::parse(text).is_some() {
        return Ok(Addressed::Yes);
    }
    if let Some(window) = engagement.follow_up_window(message)
        && is_follow_up(router, message, window).await?
    {
        return Ok(Addressed::Yes);
    }
    if engagement.lone_human && is_alone(router, message).await {
        return Ok(Addressed::Yes);
    }
    let uncertain = message.album.is_some() || message.reply_to.is_some() || ClaimCode::find(text).is_some();
    Ok(if uncertain { Addressed::Perhaps } else { Addressed::No })
}

async fn is_follow_up(router: &Router, message: &Message, window: Duration) -> Result<bool> {
    let (mut step, mut origin) = (router.services.read().await, message.origin.clone());
    if step.settings.projects.are_configured() {
        let speaker = step.speaker(&origin).await?;
        origin = projects::place(&mut step, speaker).await?.origin;
    }
    step.tx.is_engaged(&origin, before(step.now, window)).await
}

/// Returns whether the chat holds only the speaker and the bot. If the platform can't say in time, it does not.
async fn is_alone(router: &Router, message: &Message) -> bool {
    let (chat, now) = (message.origin.chat(), router.services.clock.now());
    let shared = message.origin.channel().filter(|origin| origin.audience == Audience::Shared);
    let Some((origin, adapter)) = shared.zip(router.platforms.adapter(chat.platform)) else { return false };
    if let Some(known) = router.headcounts.0.get(&chat).filter(|known| now < known.valid_until) {
        return known.is_one_person;
    }
    let members = tokio::time::timeout(HEADCOUNT_DEADLINE, adapter.headcount(origin)).await;
    debug!(%chat, ?members, "counted the members");
    let is_one_person = matches!(members, Ok(Ok(2)));
    // Wrongly believing someone alone makes the bot interrupt, so that is checked more often.
    let valid_until = after(now, if is_one_person { MINUTE } else { 5 * MINUTE });
    router.headcounts.0.insert(chat, Headcount { is_one_person, valid_until });
    is_one_person
}
