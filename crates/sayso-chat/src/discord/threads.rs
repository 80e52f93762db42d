//! Opens a thread for a request, and reads what was said earlier in one.

use std::collections::HashMap;

use sayso_core::adapter::{SendError, ThreadQuery};
use sayso_core::id::ThreadId;
use sayso_core::inbound::{Inbound, Message};
use sayso_core::literal::shorten;
use serde_json::Value;
use serenity::all::{AutoArchiveDuration, ChannelId, CreateThread, GuildId, MessageId, MessageType};

use super::directory::Directory;
use super::inbound::{self, Location};
use super::mentions::Bot;
use super::rest::{Call, Rest};
use super::{errors, snowflake, wire};

/// The characters of a request that name its thread. Discord allows 100 UTF-16 units.
const NAME_LENGTH: usize = 49;

pub(super) async fn open(rest: &Rest, directory: &Directory, message: &Message) -> Result<Option<ThreadId>, SendError> {
    let Some(id) = &message.id else { return Ok(None) };
    let (channel, root): (ChannelId, MessageId) =
        (snowflake(message.origin.chat().id.as_str())?, snowflake(id.as_str())?);
    if directory.threads_refused.get(&channel).is_some() || !directory.channel(channel).await?.takes_threads {
        return Ok(None);
    }
    let words = message.content.text.split_whitespace().take(NAME_LENGTH).collect::<Vec<_>>().join(" ");
    let name = shorten(if words.is_empty() { &message.author.name } else { &words }, NAME_LENGTH);
    let thread = CreateThread::new(name).auto_archive_duration(AutoArchiveDuration::OneDay);
    let call = Call::post("channels/{}/messages/{}/threads", &[&channel, &root]).json(thread)?;
    match rest.run(call).await {
        Err(SendError::Refused(fault)) if !errors::is_thread_exists(&fault) => {
            tracing::info!(%channel, "answering in the channel, as no thread could be opened. {}", fault.cause);
            directory.threads_refused.insert(channel, ());
            Ok(None)
        }
        Ok(()) | Err(SendError::Refused(_)) => Ok(Some(ThreadId::new(id.as_str()))),
        Err(error) => Err(error),
    }
}

pub(super) async fn history(
    rest: &Rest,
    directory: &Directory,
    query: ThreadQuery<'_>,
) -> Result<Vec<Message>, SendError> {
    let ThreadQuery { origin, before, groups } = query;
    let (Some(thread), Some(guild)) = (&origin.thread, &origin.workspace) else { return Ok(Vec::new()) };
    let (thread, guild): (ChannelId, GuildId) = (snowflake(thread.as_str())?, snowflake(guild.as_str())?);
    let chat: ChannelId = snowflake(origin.chat.as_str())?;

    let call = Call::get("channels/{}/messages", &[&thread]).query("before", before).query("limit", ThreadQuery::LIMIT);
    let page: Vec<Value> = rest.fetch(call).await?;
    let is_full = page.len() >= ThreadQuery::LIMIT;
    // A thread under a message opens with a notice that holds that message.
    let unwrap = |message: wire::Message| match message.kind {
        MessageType::ThreadStarterMessage => message.referenced_message.map(|first| *first),
        _ => Some(message),
    };
    let mut earlier: Vec<_> = page.into_iter().flat_map(serde_json::from_value).filter_map(unwrap).collect();
    if is_full && earlier.iter().all(|message| message.id.get() != thread.get()) {
        let home = if directory.channel(chat).await?.takes_threads { chat } else { thread };
        let call = Call::get("channels/{}/messages/{}", &[&home, &thread]);
        match rest.fetch(call).await {
            // Not every thread has a first message.
            Err(SendError::Refused(_)) => {}
            first => earlier.push(first?),
        }
    }
    let bot = Bot { user: directory.bot().await?, role: None };
    earlier.retain(|message| inbound::is_speech(message, bot.user));
    earlier.sort_by_key(|message| message.id);

    let location = Location { guild: Some(guild), chat, thread: Some(thread), name: None };
    let (mut members, mut messages) = (HashMap::new(), Vec::new());
    for mut message in earlier {
        // History does not name an author's roles.
        if !groups.is_empty() && !message.author.bot {
            let member = match members.remove(&message.author.id) {
                Some(known) => known,
                None => directory.member(guild, message.author.id).await.ok(),
            };
            message.member = members.entry(message.author.id).or_insert(member).clone();
        }
        if let Some(Inbound::Message(message)) = inbound::message(&message, &location, bot) {
            messages.push(*message);
        }
    }
    Ok(messages)
}
