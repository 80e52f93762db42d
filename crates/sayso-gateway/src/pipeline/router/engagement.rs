//! Whether a message is for the bot, when that takes a look at the chat.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use sayso_core::claim::ClaimCode;
use sayso_core::command::CommandLine;
use sayso_core::inbound::Message;
use sayso_core::origin::{Audience, Chat};
use sayso_core::time::{Timestamp, after, before};
use sayso_store::Result;
use tracing::debug;

use super::Router;
use crate::settings::MINUTE;

const CHATS_REMEMBERED: usize = 1_024;
/// Some platforms want an event acknowledged within three seconds.
const HEADCOUNT_DEADLINE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Addressed {
    Engaged,
    /// Not for the bot by itself, but it may hold a claim code, answer a card or belong to an album that is.
    Uncertain,
    Chatter,
}

/// For each chat, whether it holds just one person and the bot, and until when that is believed.
#[derive(Default)]
pub(crate) struct Headcounts(Mutex<HashMap<Chat, (bool, Timestamp)>>);

pub(super) async fn cue(router: &Router, message: &Message) -> Result<Addressed> {
    let engagement = &router.services.settings().engagement;
    let text = &message.content.text;
    if message.content.is_empty() {
        return Ok(Addressed::Chatter);
    }
    if engagement.is_called(message) || CommandLine::parse(text).is_some() {
        return Ok(Addressed::Engaged);
    }
    if let Some(window) = engagement.follow_up_window(message)
        && router
            .services
            .store
            .read()
            .await
            .answered_since(&message.origin, before(router.services.clock.now(), window))
            .await?
    {
        return Ok(Addressed::Engaged);
    }
    if engagement.lone_human && is_alone(router, message).await {
        return Ok(Addressed::Engaged);
    }
    let uncertain = message.album.is_some() || message.reply_to.is_some() || ClaimCode::find(text).is_some();
    Ok(if uncertain { Addressed::Uncertain } else { Addressed::Chatter })
}

async fn is_alone(router: &Router, message: &Message) -> bool {
    let (chat, now) = (message.origin.chat(), router.services.clock.now());
    let shared = message.origin.channel().filter(|origin| origin.audience == Audience::Shared);
    let Some((origin, adapter)) = shared.zip(router.platforms.adapter(chat.platform)) else { return false };
    if let Some((alone, _)) = router.headcounts.0.lock().get(&chat).filter(|(_, until)| now < *until) {
        return *alone;
    }
    let members = tokio::time::timeout(HEADCOUNT_DEADLINE, adapter.headcount(origin)).await;
    debug!(%chat, ?members, "counted heads");
    let alone = matches!(members, Ok(Ok(2)));
    let mut known = router.headcounts.0.lock();
    if known.len() >= CHATS_REMEMBERED {
        known.clear();
    }
    // Wrongly believing someone alone makes the bot butt in, so that is checked more often.
    known.insert(chat, (alone, after(now, if alone { MINUTE } else { 5 * MINUTE })));
    alone
}
