//! Translates Telegram's updates into the gateway's events.

use compact_str::{ToCompactString, format_compact};
use sayso_core::id::{AlbumId, ChatId, EventKey, MessageId, ThreadId, UserId};
use sayso_core::inbound::{
    Addressing, Attachment, Author, AuthorKind, Content, Inbound, Interaction, Message, Quote, QuoteKind, Replied, Tap,
};
use sayso_core::origin::{Audience, ChannelOrigin, Chat, Platform, SessionOrigin};
use sayso_core::secret::Secret;

use super::GENERAL_TOPIC;
use super::content::Extracted;
use super::text::{self, Words};
use super::wire::{self, CallbackQuery, ChatKind, Update, User};
use crate::clock;

/// Translates an update. Returns `None` for all that the gateway has no use for.
pub(super) fn update(update: Update, bot: &User) -> Option<Inbound> {
    if let Some(query) = update.callback_query {
        return tap(*query).map(|tap| Inbound::Tap(Box::new(tap)));
    }
    let message = update.message?;
    // The old group and the new supergroup each announce the move.
    let (from, to) = match (message.migrate_from_chat_id, message.migrate_to_chat_id) {
        (Some(from), _) => (from, message.chat.id),
        (_, Some(to)) => (message.chat.id, to),
        _ => return translate(*message, bot).map(|message| Inbound::Message(Box::new(message))),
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

fn translate(mut message: wire::Message, bot: &User) -> Option<Message> {
    let (author_id, author) = sender(&message).filter(|(id, _)| *id != bot.id)?;
    let own = Some(Extracted::from(std::mem::take(&mut message.body))).filter(|own| !own.is_empty())?;
    let origin = origin(&message, author_id);
    // A message in a topic that answers nothing points at the topic's creation.
    let mut answered = message.reply_to_message.take().filter(|answered| answered.forum_topic_created.is_none());
    let answered_sender = answered.as_deref().and_then(sender);
    let to_bot = answered_sender.as_ref().is_some_and(|(id, _)| *id == bot.id);

    let (mut attachments, mut own_post) = (own.attachments, None);
    let (words, quote) = if let Some(source) = message.forward_origin {
        let text = text::quoted(own.text, own.entities, bot);
        (Words::default(), Some(Quote { kind: QuoteKind::Forward, author: source.name(), text }))
    } else {
        let (source, body) = match (answered.as_deref_mut(), message.external_reply) {
            (Some(answered), _) => (answered.forward_origin.take().map(|it| *it), std::mem::take(&mut answered.body)),
            (None, Some(external)) => (Some(external.origin), external.body),
            (None, None) => Default::default(),
        };
        let author = match source {
            Some(source) => source.name(),
            None => answered_sender.as_ref().map(|(_, author)| author.name.clone()),
        };
        let earlier = Extracted::from(body);
        let mut whole = Some(text::quoted(earlier.text, earlier.entities, bot)).filter(|text| !text.is_empty());
        if to_bot {
            own_post = whole.take();
        } else {
            whole = whole.or_else(|| earlier.attachments.first().map(|file| format!("[{}]", file.kind)));
            attachments.extend(earlier.attachments.into_iter().map(Attachment::quoted));
        }
        let quoted = message.quote.map(|excerpt| excerpt.text).or(whole);
        let words = text::read(own.text, &own.entities, bot, origin.audience())?;
        (words, quoted.map(|text| Quote { kind: QuoteKind::Reply, author, text }))
    };
    let answered_person = answered_sender.filter(|(_, author)| author.kind == AuthorKind::Human);
    Some(Message {
        // Update ids start again after a quiet week, and each bot numbers its direct messages for itself.
        key: EventKey::new(format_compact!("{}:{}:{}", bot.id, message.chat.id, message.message_id)),
        id: Some(MessageId::new(message.message_id.to_compact_string())),
        origin,
        author,
        chat_name: message.chat.title,
        content: Content { text: words.text, quote, attachments },
        addressing: match (words.names_bot, to_bot) {
            (true, _) => Addressing::Mention,
            (_, true) => Addressing::ReplyToBot,
            _ => Addressing::Nobody,
        },
        mentions: words.mentions,
        reply_to: answered.map(|answered| Replied {
            message: MessageId::new(answered.message_id.to_compact_string()),
            person: answered_person.map(|(id, author)| (UserId::new(id.to_compact_string()), author.name)),
            own_post,
        }),
        album: message.media_group_id.map(AlbumId::new),
        split: None,
        delay: clock::since(message.date),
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
        placement: None,
    })
}

/// Identifies the sender. When that is a chat, `from` is a placeholder that all of Telegram shares.
fn sender(message: &wire::Message) -> Option<(i64, Author)> {
    let Some(chat) = &message.sender_chat else {
        return message.from.as_ref().map(|user| (user.id, person(user)));
    };
    let kind = if message.is_automatic_forward { AuthorKind::Bot } else { AuthorKind::Anonymous };
    let name = chat.title.clone().unwrap_or_else(|| chat.id.to_string());
    Some((chat.id, Author { kind, name, handle: None, email: None, time_zone: None }))
}

fn person(user: &User) -> Author {
    let kind = if user.is_bot { AuthorKind::Bot } else { AuthorKind::Human };
    Author { kind, name: user.name(), handle: user.username.clone(), email: None, time_zone: None }
}
