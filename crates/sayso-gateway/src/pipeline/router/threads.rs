//! Opens a thread for a request, or quotes what was said earlier in its thread.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use sayso_core::adapter::{ThreadQuery, Threading};
use sayso_core::claim::ClaimCode;
use sayso_core::command::CommandLine;
use sayso_core::id::MessageId;
use sayso_core::inbound::{Addressing, Attachment, AttachmentKind, AuthorKind, Message, Quote, QuoteKind};
use sayso_core::literal;
use sayso_core::origin::{Account, Audience, SessionOrigin};
use sayso_core::outbound::Destination;
use sayso_store::Result;
use tokio::time::timeout;
use tracing::warn;

use crate::policy::projects;
use crate::runtime::Platforms;
use crate::services::Services;
use crate::step::Step;
use crate::wording;

/// How long to wait for the platform. Some platforms want an event acknowledged within three seconds.
const DEADLINE: Duration = Duration::from_secs(2);
/// The most characters of a thread that one request brings.
const CHARACTER_LIMIT: usize = 6_000;
/// The most characters of any one message, so that a long log leaves room for the others.
const MESSAGE_LIMIT: usize = 3_000;
const FILE_LIMIT: usize = 4;

/// The earlier messages of a request's thread, before any has been left out.
#[derive(Default)]
pub(super) enum History {
    #[default]
    None,
    Read(Vec<Message>),
    Unreadable,
}

/// Opens a thread for a request that needs one, or else reads the thread that it is in.
///
/// It calls the platform, so it runs before the transaction. It does nothing for a guest or a command.
pub(super) async fn prepare(services: &Services, platforms: &Platforms, message: &mut Message) -> Result<History> {
    let (place, text) = (message.origin.place(), &message.content.text);
    let (Some(adapter), Some(id)) = (platforms.adapter(place.chat.platform), &message.id) else {
        return Ok(History::None);
    };
    let capabilities = adapter.capabilities();
    let is_relevant = match place.thread {
        None => capabilities.threading == Threading::OnRequest && message.origin.audience() == Audience::Shared,
        Some(_) => capabilities.threading != Threading::Explicit && !capabilities.opens_thread(&place, Some(id)),
    };
    if !is_relevant || CommandLine::parse(text).is_some() || ClaimCode::find(text).is_some() {
        return Ok(History::None);
    }
    let mut step = services.read().await;
    if !step.speaker(&message.origin).await?.rights.is_admitted()
        || step.tx.was_taken(place.chat.platform, &message.key).await?
    {
        return Ok(History::None);
    }

    if let Some(origin) = message.origin.channel().filter(|_| place.thread.is_some()) {
        let groups: Vec<_> = step.settings.roles.platform_groups_in_use(origin.platform).cloned().collect();
        let read = adapter.thread_history(ThreadQuery { origin, before: id, groups: &groups });
        return Ok(match timeout(DEADLINE, read).await {
            Ok(Ok(messages)) => History::Read(messages),
            failure => {
                warn!(%place, "a thread could not be read: {:?}", failure.map(|outcome| outcome.err()));
                History::Unreadable
            }
        });
    }
    // A reply to a card stays beside the card.
    if let Some(replied) = &message.reply_to
        && step.tx.card_shown_as(&place.chat, &replied.message).await?.is_some()
    {
        return Ok(History::None);
    }
    // If no thread opens, the request is answered in the chat itself.
    let opened = timeout(DEADLINE, adapter.open_thread(message)).await;
    if let (Ok(Ok(thread)), SessionOrigin::Channel(origin)) = (opened, &mut message.origin) {
        origin.thread = thread;
    }
    Ok(History::None)
}

/// Adds to a request what the agent may see of its thread and has not seen yet, as a quote.
/// The requester is told if files or messages had to be left out.
pub(super) async fn quote(step: &mut Step, message: &mut Message, history: History) -> Result<()> {
    let earlier = match history {
        History::None => return Ok(()),
        History::Read(earlier) => unseen(step, message, earlier).await?,
        History::Unreadable => {
            add_quote(message, wording::thread::UNREADABLE.to_owned());
            return Ok(());
        }
    };
    let (content, limits) = (&message.content, &step.settings.limits);
    let used = content.text.chars().count() + content.quote.as_ref().map_or(0, |quote| quote.text.chars().count());
    let room = limits.message_characters.saturating_sub(used + wording::thread::OVERHEAD).min(CHARACTER_LIMIT);
    if earlier.is_empty() {
        return Ok(());
    }
    let requester = Destination::answering(&message.origin, message.id.as_ref());
    if room == 0 {
        return step.tell(&requester, wording::thread::no_room()).await;
    }
    let lines =
        earlier.iter().map(|message| literal::shorten(&wording::thread::line(message), MESSAGE_LIMIT.min(room)));
    let (mut text, left_out) = fit(lines.collect(), room);
    if left_out > 0 {
        step.tell(&requester, wording::thread::too_long(left_out)).await?;
    }

    let files = earlier.into_iter().flat_map(|message| message.content.attachments).map(Attachment::quoted);
    let own = &message.content.attachments;
    let files =
        files.filter(|file| matches!(file.kind, AttachmentKind::Photo | AttachmentKind::File) && !own.contains(file));
    let mut files: Vec<_> = files.collect();
    if files.len() > FILE_LIMIT {
        step.tell(&requester, wording::thread::too_many_files(FILE_LIMIT, files.len())).await?;
        text = format!("{text}\n{}", wording::thread::files_cut_at(FILE_LIMIT));
        files.truncate(FILE_LIMIT);
    }
    add_quote(message, text);
    message.content.attachments.extend(files);
    Ok(())
}

/// Keeps the messages since the agent last looked that were written by a bot or an admitted person, and were not
/// themselves meant for the bot. The thread's first message may be a guest's too, unless they are blocked.
async fn unseen(step: &mut Step, request: &Message, mut earlier: Vec<Message>) -> Result<Vec<Message>> {
    let place = request.origin.place();
    let is_first = |message: &Message| step.capabilities(&request.origin).opens_thread(&place, message.id.as_ref());
    let has_first = earlier.first().is_some_and(is_first);
    let conversation = projects::conversation_at(step, &request.origin).await?;
    let seen = match step.tx.last_message_seen(&conversation).await? {
        Some(last) => earlier.iter().position(|it| it.id.as_ref() == Some(&last)).map_or(has_first.into(), |at| at + 1),
        None => 0,
    };

    let in_thread: HashSet<_> = earlier.iter().filter_map(|message| message.id.clone()).collect();
    let (mut speakers, mut kept) = (HashMap::new(), Vec::new());
    for (position, mut message) in earlier.drain(..).enumerate().skip(seen) {
        let account = message.origin.account();
        let speaker = match speakers.remove(&account) {
            Some(known) => known,
            None => step.speaker(&message.origin).await?,
        };
        let is_bot = message.author.kind == AuthorKind::Bot;
        let may_be_read =
            !speaker.profile.blocked && (is_bot || speaker.rights.is_admitted() || (has_first && position == 0));
        speakers.insert(account, speaker);
        if may_be_read && !may_keep_quote(step, &message, &in_thread).await? {
            message.content.quote = None;
            message.content.attachments.retain(|file| !file.is_quoted);
        }
        if may_be_read && !message.content.is_empty() && (is_bot || !was_for_the_bot(step, &message).await?) {
            kept.push(message);
        }
    }
    Ok(kept)
}

/// Says whether an earlier message may bring the one that it replies to. A message of the thread is brought or left out
/// for itself, and a reply must not bring back a request or a blocked person's words.
async fn may_keep_quote(step: &mut Step, message: &Message, in_thread: &HashSet<MessageId>) -> Result<bool> {
    let is_reply = message.content.quote.as_ref().is_none_or(|quote| quote.kind == QuoteKind::Reply);
    let Some(replied) = message.reply_to.as_ref().filter(|_| is_reply) else { return Ok(true) };
    if in_thread.contains(&replied.message) {
        return Ok(false);
    }
    let Some((user, _)) = &replied.person else { return Ok(true) };
    let author = Account { user: user.clone(), ..message.origin.account() };
    let is_blocked = step.tx.account_record(&author, None).await?.profile.blocked;
    Ok(!is_blocked && !step.tx.was_request(&author, &replied.message).await?)
}

/// Says whether a message was a request or a command. It then reaches the agent through triage, or never.
async fn was_for_the_bot(step: &mut Step, message: &Message) -> Result<bool> {
    let account = message.origin.account();
    if message.addressing == Addressing::Mention || step.tx.was_taken(account.platform, &message.key).await? {
        return Ok(true);
    }
    match &message.id {
        Some(id) => step.tx.was_request(&account, id).await,
        None => Ok(false),
    }
}

/// Joins the first line and as many of the latest as fit, and returns that with how many were left out between them.
fn fit(mut lines: Vec<String>, room: usize) -> (String, usize) {
    let cost = |line: &String| line.chars().count() + 1;
    let mut left = room.checked_sub(lines.first().map_or(0, cost));
    let fitting = lines.iter().skip(1).rev().take_while(|line| {
        left = left.and_then(|left| left.checked_sub(cost(line)));
        left.is_some()
    });
    let left_out = lines.len().saturating_sub(1 + fitting.count());
    if left_out > 0 {
        lines.splice(1..=left_out, [wording::thread::left_out(left_out)]);
    }
    (lines.join("\n"), left_out)
}

fn add_quote(message: &mut Message, mut text: String) {
    if let Some(own) = message.content.quote.take() {
        // The new quote no longer says that the files were forwarded.
        if own.kind == QuoteKind::Forward {
            message.content.attachments.iter_mut().for_each(|file| file.is_quoted = true);
        }
        text = format!("{text}\n{}", wording::thread::also_quoted(&own));
    }
    message.content.quote = Some(Quote { kind: QuoteKind::Thread, author: None, text });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_thread_keeps_its_first_message_and_its_latest() {
        let lines = || ["first", "aaaaa", "bbbbb", "ccccc", "last!"].map(String::from).to_vec();
        assert_eq!(fit(lines(), 30), ("first\naaaaa\nbbbbb\nccccc\nlast!".into(), 0));
        assert_eq!(fit(lines(), 20), (format!("first\n{}\nccccc\nlast!", wording::thread::left_out(2)), 2));
        assert_eq!(fit(lines(), 1), (format!("first\n{}", wording::thread::left_out(4)), 4));
    }
}
