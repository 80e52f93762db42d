//! Discord's messages and interactions in the gateway's terms.

use sayso_core::id::{ChatId, EventKey, MessageId, PlatformGroupId, ThreadId, UserId, WorkspaceId};
use sayso_core::inbound::{Addressing, Author, AuthorKind, Content, Inbound, Message, Quote, QuoteKind, Replied, Tap};
use sayso_core::origin::{Audience, ChannelOrigin, Platform, SessionOrigin};
use serenity::all as api;

use super::files;
use super::interaction::Ticket;
use super::mentions::{Bot, Spelt, spell};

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
    user: &'a api::User,
    nick: Option<&'a str>,
    roles: &'a [api::RoleId],
}

impl<'a> Speaker<'a> {
    fn new(user: &'a api::User, member: Option<&'a api::PartialMember>) -> Self {
        let nick = member.and_then(|member| member.nick.as_deref());
        Self { user, nick, roles: member.map_or(&[], |member| &member.roles) }
    }

    fn name(&self) -> String {
        self.nick.or(self.user.global_name.as_deref()).unwrap_or(&self.user.name).to_owned()
    }

    fn author(&self) -> Author {
        let kind = if self.user.bot || self.user.system { AuthorKind::Bot } else { AuthorKind::Human };
        Author { kind, name: self.name(), handle: Some(self.user.name.clone()), email: None }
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
        })
    }
}

/// False for the bot's own posts, and for Discord's notes of pins, joins and new threads.
pub(super) fn is_speech(message: &api::Message, bot: api::UserId) -> bool {
    message.author.id != bot && matches!(message.kind, api::MessageType::Regular | api::MessageType::InlineReply)
}

/// None if there is nothing in it.
pub(super) fn message(message: &api::Message, location: &Location, bot: Bot) -> Option<Inbound> {
    let Spelt { text, mentions, names_bot } = spell_among(&message.content, &message.mentions, bot);
    let earlier = message.referenced_message.as_deref().filter(|_| message.kind == api::MessageType::InlineReply);
    let replies_to_bot = earlier.is_some_and(|earlier| earlier.author.id == bot.user);
    let quote = quote(message, earlier.filter(|_| !replies_to_bot), bot);
    let content = Content { text, quote, attachments: files::attachments(message) };
    if content.is_empty() {
        return None;
    }
    let speaker = Speaker::new(&message.author, message.member.as_deref());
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
        reply_to: replied(message),
        album: None,
        interaction: None,
    })))
}

fn spell_among(text: &str, mentioned: &[api::User], bot: Bot) -> Spelt {
    spell(text, bot, |id| {
        let user = mentioned.iter().find(|user| user.id == id)?;
        Some(Speaker::new(user, user.member.as_deref()).name())
    })
}

fn replied(message: &api::Message) -> Option<Replied> {
    let reference = message.message_reference.as_ref().filter(|_| message.kind == api::MessageType::InlineReply)?;
    let author = message.referenced_message.as_ref().map(|earlier| &earlier.author).filter(|author| !author.bot);
    Some(Replied {
        message: MessageId::new(reference.message_id?.to_string()),
        person: author.map(|author| (UserId::new(author.id.to_string()), Speaker::new(author, None).name())),
    })
}

fn quote(message: &api::Message, earlier: Option<&api::Message>, bot: Bot) -> Option<Quote> {
    if let Some(text) = forwarded(message, bot) {
        return Some(Quote { kind: QuoteKind::Forward, author: None, text });
    }
    let earlier = earlier?;
    if let Some(text) = forwarded(earlier, bot) {
        return Some(Quote { kind: QuoteKind::Reply, author: None, text });
    }
    let text = words(&earlier.content, &earlier.mentions, &earlier.embeds, bot);
    let author = Some(Speaker::new(&earlier.author, None).name());
    (!text.is_empty()).then_some(Quote { kind: QuoteKind::Reply, author, text })
}

/// Discord doesn't say who wrote a forwarded message.
fn forwarded(message: &api::Message, bot: Bot) -> Option<String> {
    message.message_snapshots.first().map(|copy| words(&copy.content, &copy.mentions, &copy.embeds, bot))
}

/// Other bots often say all that they have to say in an embed.
fn words(content: &str, mentioned: &[api::User], embeds: &[api::Embed], bot: Bot) -> String {
    if !content.is_empty() {
        return spell_among(content, mentioned, bot).text;
    }
    let lines = embeds.iter().flat_map(|embed| [embed.title.as_deref(), embed.description.as_deref()]);
    lines.flatten().collect::<Vec<_>>().join("\n")
}

/// A tap or a slash command.
pub(super) struct Act<'a> {
    pub(super) ticket: Ticket,
    pub(super) guild: Option<api::GuildId>,
    pub(super) channel_id: api::ChannelId,
    pub(super) channel: Option<&'a api::PartialChannel>,
    context: Option<api::InteractionContext>,
    user: &'a api::User,
    member: Option<&'a api::Member>,
    deed: Deed<'a>,
}

enum Deed<'a> {
    Command(&'a api::CommandData),
    Tap { message: api::MessageId, data: &'a str },
}

impl<'a> Act<'a> {
    pub(super) fn of(interaction: &'a api::Interaction) -> Option<Self> {
        let ticket = Ticket::of(interaction)?;
        let (guild, channel_id, channel, context, user, member, deed) = match interaction {
            api::Interaction::Command(it) => {
                let deed = Deed::Command(&it.data);
                (it.guild_id, it.channel_id, it.channel.as_ref(), it.context, &it.user, it.member.as_deref(), deed)
            }
            api::Interaction::Component(it) => {
                let deed = Deed::Tap { message: it.message.id, data: &it.data.custom_id };
                (it.guild_id, it.channel_id, it.channel.as_ref(), it.context, &it.user, it.member.as_ref(), deed)
            }
            _ => return None,
        };
        Some(Self { ticket, guild, channel_id, channel, context, user, member, deed })
    }

    pub(super) fn inbound(&self, location: &Location, bot: Bot) -> Inbound {
        let nick = self.member.and_then(|member| member.nick.as_deref());
        let speaker = Speaker { user: self.user, nick, roles: self.member.map_or(&[], |member| &member.roles) };
        // An app that someone added to their own account can be run in their chats with other people.
        let alone = self.guild.is_none() && self.context.is_none_or(|it| it == api::InteractionContext::BotDm);
        let origin = speaker.origin(location, if alone { Audience::Direct } else { Audience::Shared });
        let key = EventKey::new(format!("interaction:{}", self.ticket.id));
        let (author, interaction) = (speaker.author(), self.ticket.write());
        match self.deed {
            Deed::Tap { message, data } => {
                let message = MessageId::new(message.to_string());
                Inbound::Tap(Box::new(Tap { key, origin, author, message, data: data.to_owned(), interaction }))
            }
            Deed::Command(command) => {
                let Spelt { text, mentions, .. } = command_line(command, bot);
                Inbound::Message(Box::new(Message {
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
                    interaction: Some(interaction),
                }))
            }
        }
    }
}

/// Discord doesn't promise to name the people mentioned in a string option, so an id may have to do.
fn command_line(command: &api::CommandData, bot: Bot) -> Spelt {
    let words = command.options.iter().find_map(|option| option.value.as_str()).unwrap_or_default();
    let resolved = &command.resolved;
    spell(&format!("/{} {words}", command.name), bot, |id| {
        let speaker = resolved.users.get(&id).map(|user| Speaker::new(user, resolved.members.get(&id)));
        Some(speaker.map_or_else(|| id.to_string(), |speaker| speaker.name()))
    })
}
