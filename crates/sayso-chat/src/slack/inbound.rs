//! Slack's messages, commands and taps, in the gateway's terms.

mod interactions;

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use sayso_core::id::{ChatId, EventKey, MessageId, PlatformGroupId, ThreadId, UserId};
use sayso_core::inbound::{
    Addressing, Author, AuthorKind, Content, Inbound, Mention, Message, Quote, QuoteKind, Replied,
};
use sayso_core::origin::{Audience, ChannelOrigin, Platform, SessionOrigin};

use super::cursors::Position;
use super::directory::Directory;
use super::wire::{Event, EventKind, Installation, MessageAttachment, MessageEvent, Ts};
use super::{blocks, files, text};
use crate::cache::Cache;
use crate::clock;

/// The subtypes that someone wrote. All others are edits, deletions and notices.
const WRITTEN: [&str; 4] = ["bot_message", "file_share", "me_message", "thread_broadcast"];
/// How many of the people that one message names are looked up. The rest are shown by their ids.
const NAME_LIMIT: usize = 10;
const SLACKBOT: &str = "USLACKBOT";
/// This is longer than Slack goes on sending an event.
const KEY_LIFE: Duration = Duration::from_secs(10 * 60);
const KEY_CAPACITY: usize = 1000;

/// An event in the gateway's terms.
pub(super) struct Translated {
    pub(super) event: Inbound,
    /// Whether the author may have a workspace or a user group that the event does not show.
    pub(super) author_in_doubt: bool,
    /// Taps and commands have none, because history does not keep them.
    pub(super) position: Option<Position>,
}

/// An author in a chat. The origin is a shared chat's top level until more is known.
struct Speaker {
    origin: ChannelOrigin,
    author: Author,
    in_doubt: bool,
}

/// Lists the user groups that match rules name just now.
type GroupsInUse<'a> = dyn Fn() -> Vec<PlatformGroupId> + Sync + 'a;

/// Translates events, looking up the names that they need.
pub(super) struct Translator<'a> {
    directory: &'a Directory,
    bot: &'a Installation,
    groups_in_use: &'a GroupsInUse<'a>,
    keys: Cache<(ChatId, Ts), EventKey>,
}

impl<'a> Translator<'a> {
    pub(super) fn new(directory: &'a Directory, bot: &'a Installation, groups_in_use: &'a GroupsInUse<'a>) -> Self {
        Self { directory, bot, groups_in_use, keys: Cache::new(KEY_CAPACITY, KEY_LIFE) }
    }

    /// Says whether an event may lack its message's files. A mention raises two events, and only `message` is sure
    /// to have them.
    pub(super) fn may_lack_files(&self, event: &Event) -> bool {
        let Event { kind, channel, message } = event;
        *kind == EventKind::AppMention
            && message.files.is_empty()
            && message.edited.is_none()
            && self.keys.get(&(channel.clone(), message.ts.clone())).is_none()
    }

    pub(super) async fn event(&self, mut event: Event) -> Option<Translated> {
        // Editing a message that mentions the bot raises `app_mention` anew.
        if event.message.edited.is_some() {
            return None;
        }
        if self.may_lack_files(&event)
            && let Some(whole) = self.directory.message(&event.channel, &event.message.ts).await
        {
            event.message.files = whole.files;
        }
        self.message(event.channel, event.message).await
    }

    pub(super) async fn message(&self, chat: ChatId, posted: MessageEvent) -> Option<Translated> {
        let user = posted.user.as_ref().or(posted.bot_id.as_ref())?;
        let own = *user == self.bot.user_id || posted.bot_id == self.bot.bot_id;
        if own || posted.subtype.as_deref().is_some_and(|subtype| !WRITTEN.contains(&subtype)) {
            return None;
        }
        let direct = posted.channel_type.as_ref().map_or_else(|| has_direct_id(&chat), |kind| kind == "im");
        let shares: Vec<_> = posted.attachments.iter().filter(|it| it.is_shared_message()).collect();
        let written = blocks::message_text(&posted);
        let replied = replied_to(&chat, &posted, &shares);
        let addressing = match &replied {
            _ if text::mentioned(&written).any(|user| user == self.bot.user_id) => Addressing::Mention,
            Some((_, Some(author))) if **author == self.bot.user_id => Addressing::ReplyToBot,
            _ => Addressing::Nobody,
        };

        let (speaker, chat_name) = if posted.bot_id.is_some() || user.as_str() == SLACKBOT {
            let name = posted.username.as_deref().or(posted.bot_profile.as_ref().and_then(|it| it.name.as_deref()));
            (self.bot_speaker(&chat, user, name), None)
        } else {
            let typed_command = written.trim_start().starts_with('/');
            let chatter = !direct && !typed_command && addressing == Addressing::Nobody && replied.is_none();
            let named = replied.iter().filter_map(|(_, author)| author.cloned()).chain(text::mentioned(&written));
            let names = self.learn_names(named.filter(|named| !chatter && named != user));
            let chat_name = async { if direct { None } else { self.directory.chat(&chat).await.shown_name() } };
            let (speaker, chat_name, ()) = tokio::join!(self.speaker(&chat, user), chat_name, names);
            (speaker, chat_name)
        };
        let Speaker { mut origin, author, in_doubt } = speaker;
        origin.audience = if direct { Audience::Direct } else { Audience::Shared };
        origin.thread = posted.root().or((!direct).then_some(&posted.ts)).map(|root| ThreadId::new(&root.0));

        let (text, mentions) = self.read(&written);
        let own_post = match posted.root().filter(|_| posted.parent_user_id.as_ref() == Some(&self.bot.user_id)) {
            Some(root) if author.kind == AuthorKind::Human => {
                Some(self.read(&self.directory.root_text(&chat, root).await).0).filter(|text| !text.is_empty())
            }
            _ => None,
        };
        let shared_files = shares.iter().flat_map(|share| &share.files).map(|file| files::attachment(file).quoted());
        let attachments = posted.files.iter().map(files::attachment).chain(shared_files).collect();
        let message = Message {
            key: self.key(&chat, user, &posted),
            id: Some(MessageId::new(&posted.ts.0)),
            origin: SessionOrigin::Channel(origin),
            author,
            chat_name,
            content: Content { text, quote: self.quote(&chat, &shares), attachments },
            addressing,
            mentions,
            reply_to: replied.map(|(message, author)| Replied {
                message,
                person: author.and_then(|it| self.human(it)),
                own_post,
            }),
            album: None,
            split: None,
            delay: clock::since(posted.ts.seconds()),
            interaction: None,
        };
        let opens_thread = !direct && addressing != Addressing::Nobody;
        let position = Position { chat, root: posted.root().cloned(), ts: posted.ts, opens_thread };
        Some(Translated {
            event: Inbound::Message(Box::new(message)),
            author_in_doubt: in_doubt,
            position: Some(position),
        })
    }

    /// Returns the key of a message.
    ///
    /// Slack may send one message under two `ts`, but then with one `client_msg_id`. It may also leave that id off one
    /// of a mention's twin events, so the first key given to a `ts` stands.
    fn key(&self, chat: &ChatId, author: &UserId, posted: &MessageEvent) -> EventKey {
        let id = posted.client_msg_id.as_ref().filter(|id| !id.is_empty()).unwrap_or(&posted.ts.0);
        self.keys.get_or_insert((chat.clone(), posted.ts.clone()), || EventKey::new(format!("{chat}:{author}:{id}")))
    }

    fn bot_speaker(&self, chat: &ChatId, user: &UserId, name: Option<&str>) -> Speaker {
        let name = name.unwrap_or(user.as_str()).to_owned();
        let author = Author { kind: AuthorKind::Bot, name, handle: None, email: None, time_zone: None };
        Speaker { origin: self.origin(chat, user), author, in_doubt: false }
    }

    /// Looks up an author. The team ids in an event can be those of a shared channel's other side, so are not used.
    async fn speaker(&self, chat: &ChatId, user: &UserId) -> Speaker {
        let groups = (self.groups_in_use)();
        let memberships = join_all(groups.iter().map(|group| self.directory.is_in(user, group)));
        let (person, memberships) = tokio::join!(self.directory.person(user), memberships);
        let in_doubt = person.is_err() || memberships.iter().any(Result::is_err);
        let person = person.unwrap_or_default();
        let held = groups.into_iter().zip(memberships).filter(|(_, member)| matches!(member, Ok(true)));
        let origin = ChannelOrigin {
            author_workspace: person.workspace(&self.bot.team_id),
            platform_groups: held.map(|(group, _)| group).collect(),
            ..self.origin(chat, user)
        };
        let author = Author {
            kind: if person.is_bot { AuthorKind::Bot } else { AuthorKind::Human },
            name: person.shown_name().unwrap_or_else(|| user.to_string()),
            handle: Some(person.name.clone()).filter(|handle| !handle.is_empty()),
            email: person.profile.email.clone(),
            time_zone: person.tz.clone(),
        };
        Speaker { origin, author, in_doubt }
    }

    fn origin(&self, chat: &ChatId, author: &UserId) -> ChannelOrigin {
        ChannelOrigin {
            platform: Platform::Slack,
            workspace: Some(self.bot.team_id.clone()),
            chat: chat.clone(),
            thread: None,
            audience: Audience::Shared,
            author: author.clone(),
            author_workspace: None,
            platform_groups: Vec::new(),
            placement: None,
        }
    }

    pub(super) async fn learn_names(&self, users: impl Iterator<Item = UserId>) {
        let users: BTreeSet<_> = users.filter(|user| *user != self.bot.user_id).collect();
        join_all(users.iter().take(NAME_LIMIT).map(|user| self.directory.person(user))).await;
    }

    fn name(&self, user: &UserId) -> Option<String> {
        if *user == self.bot.user_id { Some(self.bot.user.clone()) } else { self.directory.known(user)?.shown_name() }
    }

    fn human(&self, user: &UserId) -> Option<(UserId, String)> {
        let person = self.directory.known(user).filter(|person| !person.is_bot)?;
        Some((user.clone(), person.shown_name()?))
    }

    fn read(&self, sent: &str) -> (String, Vec<Mention>) {
        text::read(sent, Some(&self.bot.user_id), |user| self.name(user))
    }

    fn quote(&self, chat: &ChatId, shares: &[&MessageAttachment]) -> Option<Quote> {
        let first = shares.first()?;
        let texts: Vec<_> = shares
            .iter()
            .map(|share| text::read(&blocks::attachment_text(share), None, |user| self.name(user)).0)
            .collect();
        Some(Quote {
            kind: if first.channel_id.as_ref() == Some(chat) { QuoteKind::Reply } else { QuoteKind::Forward },
            author: first.author_name.clone().filter(|_| shares.iter().all(|it| it.author_name == first.author_name)),
            text: texts.join("\n\n"),
        })
    }
}

/// Tells a direct chat by its id, for where Slack gives no `channel_type`. A group DM's id starts like a channel's.
fn has_direct_id(chat: &ChatId) -> bool {
    chat.as_str().starts_with('D')
}

/// Returns the thread's root, or else a message shared from the same chat, with its author.
fn replied_to<'a>(
    chat: &ChatId,
    posted: &'a MessageEvent,
    shares: &[&'a MessageAttachment],
) -> Option<(MessageId, Option<&'a UserId>)> {
    if let Some(root) = posted.root() {
        return Some((MessageId::new(&root.0), posted.parent_user_id.as_ref()));
    }
    let share = shares.first().filter(|share| share.channel_id.as_ref() == Some(chat))?;
    Some((MessageId::new(share.ts.as_str()?), share.author_id.as_ref()))
}
