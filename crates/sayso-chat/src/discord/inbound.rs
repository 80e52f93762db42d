//! Discord's messages and interactions in the gateway's terms.

use sayso_core::id::{ChatId, EventKey, MessageId, PlatformGroupId, ThreadId, UserId, WorkspaceId};
use sayso_core::inbound::{
    Addressing, Attachment, Author, AuthorKind, Content, Inbound, Message, Quote, QuoteKind, Replied, Tap,
};
use sayso_core::origin::{Audience, ChannelOrigin, Platform, SessionOrigin};
use serenity::all as api;

use super::interaction::InteractionToken;
use super::mentions::{Bot, PlainText, to_plain_text};
use super::{content, files, wire};
use crate::clock;

/// Where something was said.
pub(super) struct Location {
    pub(super) guild: Option<api::GuildId>,
    /// For a thread, its parent.
    pub(super) chat: api::ChannelId,
    pub(super) thread: Option<api::ChannelId>,
    pub(super) name: Option<String>,
}

impl Location {
    fn chat_name(&self) -> Option<String> {
        self.name.as_ref().map(|name| format!("#{name}"))
    }
}

/// A user, as the guild at hand knows them.
struct Speaker<'a> {
    user: &'a wire::User,
    nick: Option<&'a str>,
    roles: &'a [api::RoleId],
}

impl<'a> Speaker<'a> {
    fn new(user: &'a wire::User, member: Option<&'a wire::Member>) -> Self {
        let nick = member.and_then(|member| member.nick.as_deref());
        Self { user, nick, roles: member.map_or(&[], |member| &member.roles) }
    }

    fn name(&self) -> String {
        self.nick.or(self.user.global_name.as_deref()).unwrap_or(&self.user.username).to_owned()
    }

    fn author(&self) -> Author {
        let kind = if self.user.bot || self.user.system { AuthorKind::Bot } else { AuthorKind::Human };
        Author { kind, name: self.name(), handle: Some(self.user.username.clone()), email: None, time_zone: None }
    }

    fn origin(&self, location: &Location, audience: Audience) -> SessionOrigin {
        let workspace = location.guild.map(|guild| WorkspaceId::new(guild.to_string()));
        SessionOrigin::Channel(ChannelOrigin {
            platform: Platform::Discord,
            chat: ChatId::new(location.chat.to_string()),
            thread: location.thread.map(|thread| ThreadId::new(thread.to_string())),
            audience,
            author: UserId::new(self.user.id.to_string()),
            author_workspace: workspace.clone(),
            workspace,
            platform_groups: self.roles.iter().map(|role| PlatformGroupId::new(role.to_string())).collect(),
            placement: None,
        })
    }
}

/// Says whether someone else wrote a message. The bot's own posts and Discord's notes of pins and joins don't count.
pub(super) fn is_speech(message: &wire::Message, bot: api::UserId) -> bool {
    message.author.id != bot && matches!(message.kind, api::MessageType::Regular | api::MessageType::InlineReply)
}

/// Translates a message. Returns `None` if there is nothing in it.
pub(super) fn message(message: &wire::Message, location: &Location, bot: Bot) -> Option<Inbound> {
    // The embeds beside a person's words are previews of links, which they did not write.
    let are_previews = !message.body.content.is_empty() && !message.author.bot;
    let embeds = if are_previews { Vec::new() } else { content::embeds(&message.body.embeds) };
    let PlainText { text, mentions, names_bot } = words(&message.body, embeds, bot);
    let earlier = message.referenced_message.as_deref().filter(|_| message.kind == api::MessageType::InlineReply);
    let replies_to_bot = earlier.is_some_and(|earlier| earlier.author.id == bot.user);
    let quoted = earlier.filter(|_| !replies_to_bot);
    let mut attachments = files::attachments(message);
    attachments.extend(quoted.into_iter().flat_map(files::attachments).map(Attachment::quoted));
    let content = Content { text, quote: quote(message, quoted, bot), attachments };
    if content.is_empty() {
        return None;
    }
    let speaker = Speaker::new(&message.author, message.member.as_ref());
    let mut author = speaker.author();
    if message.webhook_id.is_some() {
        author.kind = AuthorKind::Bot;
    }
    // Bots are never in group DMs.
    let audience = if location.guild.is_some() { Audience::Shared } else { Audience::Direct };
    Some(Inbound::Message(Box::new(Message {
        key: EventKey::new(format!("message:{}", message.id)),
        id: Some(MessageId::new(message.id.to_string())),
        origin: speaker.origin(location, audience),
        author,
        chat_name: location.chat_name(),
        content,
        addressing: match (names_bot, replies_to_bot) {
            (true, _) => Addressing::Mention,
            (false, true) => Addressing::ReplyToBot,
            (false, false) => Addressing::Nobody,
        },
        mentions,
        reply_to: replied(message, bot),
        album: None,
        split: None,
        delay: clock::since(message.sent_at()),
        interaction: None,
    })))
}

/// Returns a message's text, followed by the given lines of its embeds and by its components and poll.
fn words(body: &wire::Body, embeds: Vec<String>, bot: Bot) -> PlainText {
    let lines = [vec![body.content.clone()], embeds, content::components(&body.components), content::poll(&body.poll)];
    to_plain_text(&lines.concat().join("\n"), bot, |id| {
        let user = body.mentions.iter().find(|user| user.id == id)?;
        Some(Speaker::new(user, user.member.as_ref()).name())
    })
}

fn replied(message: &wire::Message, bot: Bot) -> Option<Replied> {
    let reference = message.message_reference.as_ref().filter(|_| message.kind == api::MessageType::InlineReply)?;
    let earlier = message.referenced_message.as_deref();
    let author = earlier.map(|earlier| &earlier.author).filter(|author| !author.bot);
    let own_post = earlier.filter(|earlier| earlier.author.id == bot.user).map(|own| quoted_words(&own.body, bot));
    Some(Replied {
        message: MessageId::new(reference.message_id?.to_string()),
        person: author.map(|author| (UserId::new(author.id.to_string()), Speaker::new(author, None).name())),
        own_post: own_post.filter(|text| !text.is_empty()),
    })
}

fn quote(message: &wire::Message, earlier: Option<&wire::Message>, bot: Bot) -> Option<Quote> {
    if let Some(text) = forwarded(message, bot) {
        return Some(Quote { kind: QuoteKind::Forward, author: None, text });
    }
    let earlier = earlier?;
    if let Some(text) = forwarded(earlier, bot) {
        return Some(Quote { kind: QuoteKind::Reply, author: None, text });
    }
    let text = Some(quoted_words(&earlier.body, bot)).filter(|text| !text.is_empty());
    let text = text.or_else(|| files::attachments(earlier).first().map(|file| format!("[{}]", file.kind)))?;
    Some(Quote { kind: QuoteKind::Reply, author: Some(Speaker::new(&earlier.author, None).name()), text })
}

/// Returns the words that a message forwards. Discord doesn't say who wrote them.
fn forwarded(message: &wire::Message, bot: Bot) -> Option<String> {
    let copies: Vec<_> = message.message_snapshots.iter().map(|copy| quoted_words(&copy.message, bot)).collect();
    (!copies.is_empty()).then(|| copies.join("\n\n"))
}

fn quoted_words(body: &wire::Body, bot: Bot) -> String {
    words(body, content::embeds(&body.embeds), bot).text
}

/// Translates a tap or a slash command. Returns `None` if it names no user, or a tap names no message.
pub(super) fn interaction(
    interaction: &wire::Interaction,
    token: &InteractionToken,
    location: &Location,
    bot: Bot,
) -> Option<Inbound> {
    let speaker = match &interaction.member {
        Some(in_guild) => Speaker::new(&in_guild.user, Some(&in_guild.member)),
        None => Speaker::new(interaction.user.as_ref()?, None),
    };
    // An app that someone added to their own account can be run in their chats with other people.
    let alone = location.guild.is_none() && interaction.context.is_none_or(|it| it == api::InteractionContext::BotDm);
    let origin = speaker.origin(location, if alone { Audience::Direct } else { Audience::Shared });
    let (key, author) = (EventKey::new(format!("interaction:{}", token.id)), speaker.author());
    if interaction.kind == api::InteractionType::Component {
        let message = MessageId::new(interaction.message.as_ref()?.id.to_string());
        let data = interaction.data.custom_id.clone();
        return Some(Inbound::Tap(Box::new(Tap { key, origin, author, message, data, interaction: token.write() })));
    }
    let PlainText { text, mentions, .. } = command_line(&interaction.data, bot);
    Some(Inbound::Message(Box::new(Message {
        key,
        id: None,
        origin,
        author,
        chat_name: location.chat_name(),
        content: Content::text(text),
        addressing: Addressing::Mention,
        mentions,
        reply_to: None,
        album: None,
        split: None,
        delay: Default::default(),
        interaction: Some(token.write()),
    })))
}

/// Writes a command as if typed. Discord doesn't promise to name the people in an option, so an id may have to do.
fn command_line(command: &wire::InteractionData, bot: Bot) -> PlainText {
    let words = command.options.iter().find_map(|option| option["value"].as_str()).unwrap_or_default();
    let resolved = &command.resolved;
    to_plain_text(&format!("/{} {words}", command.name), bot, |id| {
        let speaker = resolved.users.get(&id).map(|user| Speaker::new(user, resolved.members.get(&id)));
        Some(speaker.map_or_else(|| id.to_string(), |speaker| speaker.name()))
    })
}
