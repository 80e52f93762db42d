//! Translates Telegram's updates into the gateway's events.

use compact_str::{ToCompactString, format_compact};
use sayso_core::id::{AlbumId, ChatId, EventKey, FileHandle, MessageId, ThreadId, UserId};
use sayso_core::inbound::{
    Addressing, Attachment, AttachmentKind, Author, AuthorKind, Content, Inbound, Interaction, Message, Quote,
    QuoteKind, Replied, Tap,
};
use sayso_core::origin::{Audience, ChannelOrigin, Chat, Platform, SessionOrigin};
use sayso_core::secret::Secret;

use super::GENERAL_TOPIC;
use super::wire::{self, CallbackQuery, ChatKind, Update, User};
use super::words::{self, Words};

/// None for all that the gateway has no use for.
pub(super) fn update(update: Update, bot: &User) -> Option<Inbound> {
    if let Some(query) = update.callback_query {
        return tap(*query).map(|tap| Inbound::Tap(Box::new(tap)));
    }
    let heard = update.message?;
    // The old group and the new supergroup each announce the move.
    let (from, to) = match (heard.migrate_from_chat_id, heard.migrate_to_chat_id) {
        (Some(from), _) => (from, heard.chat.id),
        (_, Some(to)) => (heard.chat.id, to),
        _ => return message(*heard, bot).map(|message| Inbound::Message(Box::new(message))),
    };
    Some(Inbound::ChatMoved {
        from: Chat::new(Platform::Telegram, from.to_string()),
        to: ChatId::new(to.to_compact_string()),
    })
}

fn tap(query: CallbackQuery) -> Option<Tap> {
    let card = query.message?;
    Some(Tap {
        key: EventKey::new(format_compact!("tap:{}", query.id)),
        origin: origin(&card, query.from.id),
        author: person(&query.from),
        message: MessageId::new(card.message_id.to_compact_string()),
        data: query.data?,
        interaction: Interaction(Secret::new(query.id)),
    })
}

fn message(mut heard: wire::Message, bot: &User) -> Option<Message> {
    let (author_id, author) = sender(&heard).filter(|(id, _)| *id != bot.id)?;
    let attachment = take_attachment(&mut heard);
    let text = heard.text.take().or_else(|| attachment.is_some().then(String::new))?;
    let origin = origin(&heard, author_id);
    // A message in a topic that answers nothing points at the topic's creation.
    let mut answered = heard.reply_to_message.take().filter(|answered| answered.forum_topic_created.is_none());
    let answered_sender = answered.as_deref().and_then(sender);
    let to_bot = answered_sender.as_ref().is_some_and(|(id, _)| *id == bot.id);

    let (words, quote) = match heard.forward_origin {
        Some(source) => (Words::default(), Some(Quote { kind: QuoteKind::Forward, author: source.name(), text })),
        None => {
            let whole = answered.as_deref_mut().filter(|_| !to_bot).and_then(gist);
            let source = answered.as_mut().and_then(|answered| answered.forward_origin.take()).map(|source| *source);
            let author = match source.or(heard.external_reply.map(|reply| reply.origin)) {
                Some(source) => source.name(),
                None => answered_sender.as_ref().map(|(_, author)| author.name.clone()),
            };
            let quote = heard.quote.map(|excerpt| excerpt.text).or(whole);
            let words = words::read(text, &heard.entities, bot, origin.audience())?;
            (words, quote.map(|text| Quote { kind: QuoteKind::Reply, author, text }))
        }
    };
    let answered_person = answered_sender.filter(|(_, author)| author.kind == AuthorKind::Human);
    Some(Message {
        // Update ids start again after a quiet week, and each bot numbers its direct messages for itself.
        key: EventKey::new(format_compact!("{}:{}:{}", bot.id, heard.chat.id, heard.message_id)),
        id: Some(MessageId::new(heard.message_id.to_compact_string())),
        origin,
        author,
        chat_name: heard.chat.title,
        content: Content { text: words.text, quote, attachments: attachment.into_iter().collect() },
        addressing: match (words.names_bot, to_bot) {
            (true, _) => Addressing::Mention,
            (_, true) => Addressing::ReplyToBot,
            _ => Addressing::Nobody,
        },
        mentions: words.mentions,
        reply_to: answered.map(|answered| Replied {
            message: MessageId::new(answered.message_id.to_compact_string()),
            person: answered_person.map(|(id, author)| (UserId::new(id.to_compact_string()), author.name)),
        }),
        album: heard.media_group_id.map(AlbumId::new),
        interaction: None,
    })
}

fn origin(message: &wire::Message, author: i64) -> SessionOrigin {
    // Outside topics the same field numbers a chain of replies, which can't be written to.
    let topic = message.message_thread_id.filter(|id| message.is_topic_message && *id != GENERAL_TOPIC);
    SessionOrigin::Channel(ChannelOrigin {
        platform: Platform::Telegram,
        workspace: None,
        chat: ChatId::new(message.chat.id.to_compact_string()),
        thread: topic.map(|id| ThreadId::new(id.to_compact_string())),
        audience: if message.chat.kind == ChatKind::Private { Audience::Direct } else { Audience::Shared },
        author: UserId::new(author.to_compact_string()),
        author_workspace: None,
        platform_groups: Vec::new(),
    })
}

/// When a chat is the sender, `from` is a placeholder that all of Telegram shares.
fn sender(message: &wire::Message) -> Option<(i64, Author)> {
    let Some(chat) = &message.sender_chat else {
        return message.from.as_ref().map(|user| (user.id, person(user)));
    };
    let kind = if message.is_automatic_forward { AuthorKind::Bot } else { AuthorKind::Anonymous };
    let name = chat.title.clone().unwrap_or_else(|| chat.id.to_string());
    Some((chat.id, Author { kind, name, handle: None, email: None }))
}

fn person(user: &User) -> Author {
    let kind = if user.is_bot { AuthorKind::Bot } else { AuthorKind::Human };
    Author { kind, name: user.name(), handle: user.username.clone(), email: None }
}

/// A quoted message's words, or else what kind of thing it holds.
fn gist(message: &mut wire::Message) -> Option<String> {
    message.text.take().or_else(|| take_attachment(message).map(|attachment| format!("[{}]", attachment.kind)))
}

fn take_attachment(message: &mut wire::Message) -> Option<Attachment> {
    let photo = message.photo.drain(..).max_by_key(|size| size.width).map(Box::new);
    let candidates = [
        (AttachmentKind::Photo, photo),
        (AttachmentKind::File, message.document.take()),
        (AttachmentKind::Voice, message.voice.take()),
        (AttachmentKind::Audio, message.audio.take()),
        (AttachmentKind::Video, message.video.take().or(message.video_note.take())),
        (AttachmentKind::Sticker, message.sticker.take()),
    ];
    let (kind, file) = candidates.into_iter().find_map(|(kind, file)| Some((kind, file?)))?;
    // Telegram re-encodes every photo, and doesn't say so.
    let media_type = file.mime_type.or_else(|| (kind == AttachmentKind::Photo).then(|| "image/jpeg".into()));
    Some(Attachment {
        kind,
        name: file.file_name,
        media_type,
        bytes: file.file_size,
        handle: FileHandle::new(file.file_id),
    })
}
