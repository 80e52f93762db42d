//! Slack's slash commands and taps, in the gateway's terms.

use sayso_core::id::{ChatId, EventKey, MessageId, ThreadId, UserId};
use sayso_core::inbound::{Addressing, Content, Inbound, Message, Tap};
use sayso_core::origin::{Audience, SessionOrigin};
use slack_morphism::SlackTs;
use slack_morphism::events::{SlackCommandEvent, SlackInteractionActionContainer, SlackInteractionBlockActionsEvent};

use super::{Speaker, Translated, Translator, has_direct_id};
use crate::slack::responder::{Responder, Thread};
use crate::slack::text;

impl Translator<'_> {
    /// Translates a slash command into the line that one would type for it.
    pub(in crate::slack) async fn command(&self, command: SlackCommandEvent) -> Translated {
        let (channel, user) = (ChatId::new(command.channel_id.0), UserId::new(command.user_id.0));
        let typed = command.text.unwrap_or_default();
        let (Speaker { mut origin, author, in_doubt }, chat, ()) = tokio::join!(
            self.speaker(&channel, &user),
            self.directory.chat(&channel),
            self.learn_names(text::mentioned(&typed)),
        );
        // A command can be run in two people's own direct chat, which Slack does not show to the bot.
        if chat.is_im {
            origin.audience = Audience::Direct;
        }
        let (arguments, mentions) = self.read(&typed);
        let line = match (command.command.0.as_str(), arguments.trim_start_matches('/')) {
            ("/sayso", "") => "/help".to_owned(),
            ("/sayso", line) => format!("/{line}"),
            (name, _) => format!("{name} {arguments}"),
        };
        let message = Message {
            key: EventKey::new(format!("command:{}", command.trigger_id.0)),
            id: None,
            origin: SessionOrigin::Channel(origin),
            author,
            chat_name: chat.shown_name(),
            content: Content::text(line.trim_end()),
            addressing: Addressing::Mention,
            mentions,
            reply_to: None,
            album: None,
            split: None,
            delay: Default::default(),
            interaction: Some(Responder { response_url: command.response_url, thread: None }.encode()),
        };
        Translated { event: Inbound::Message(Box::new(message)), author_in_doubt: in_doubt, position: None }
    }

    /// Translates a tap on a message in the thread `root`. Returns `None` if it is not a tap on a message's button.
    pub(in crate::slack) async fn tap(
        &self,
        tap: SlackInteractionBlockActionsEvent,
        root: Option<SlackTs>,
    ) -> Option<Translated> {
        let SlackInteractionActionContainer::Message(container) = tap.container else { return None };
        let (user, channel) = (tap.user?.id, container.channel_id.or(tap.channel.map(|channel| channel.id))?);
        let (data, response_url) = (tap.actions?.into_iter().next()?.value?, tap.response_url?);
        let chat = ChatId::new(&channel.0);
        let Speaker { mut origin, author, in_doubt } = self.speaker(&chat, &UserId::new(&user.0)).await;
        if has_direct_id(&chat) {
            origin.audience = Audience::Direct;
        }
        // A card that has replies is a thread's root, and still at the top level.
        let root = root.filter(|root| *root != container.message_ts);
        origin.thread = root.as_ref().map(|root| ThreadId::new(&root.0));
        let tap = Tap {
            key: EventKey::new(format!("tap:{}", tap.trigger_id.0)),
            origin: SessionOrigin::Channel(origin),
            author,
            message: MessageId::new(container.message_ts.0),
            data,
            interaction: Responder { response_url, thread: root.map(|root| Thread { channel, root, user }) }.encode(),
        };
        Some(Translated { event: Inbound::Tap(Box::new(tap)), author_in_doubt: in_doubt, position: None })
    }
}
