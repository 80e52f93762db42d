//! The Telegram adapter, on the Bot API with long polling.

mod albums;
mod api;
mod content;
mod diagnose;
mod html;
mod inbound;
mod keyboard;
mod poll;
mod rich;
mod text;
mod wire;

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use sayso_core::adapter::{
    Adapter, Capabilities, CommandInfo, DownloadError, Fault, Finding, Intake, Limits, Mark, Part, Post, Rate,
    SendError,
};
use sayso_core::claim::ClaimCode;
use sayso_core::id::{ChatId, MessageId, UserId};
use sayso_core::inbound::{Attachment, Interaction};
use sayso_core::origin::{ChannelOrigin, Place, Platform};
use sayso_core::outbound::Outbound;
use sayso_core::secret::Secret;
use serde::de::IgnoredAny;
use teloxide_core::payloads::{
    AnswerCallbackQuery, DeleteMessage, EditMessageText, GetChatMemberCount, GetFile, GetMe, SendChatAction,
    SendMessage, SetMessageReaction, SetMyCommands,
};
use teloxide_core::types::{
    self as tg, BotCommand, CallbackQueryId, ChatAction, FileId, LinkPreviewOptions, ParseMode, ReactionType,
    ReplyParameters,
};

use self::api::Api;
use self::keyboard::WithKeyboard;
use crate::cache::Cache;
use crate::{Endpoint, markup};

/// The id of a forum's General topic. Telegram refuses it on a message, and needs it on a typing sign.
const GENERAL_TOPIC: i32 = 1;
const FORUMS_REMEMBERED: usize = 1000;
const MENU_LIMIT: usize = 100;
const ANSWER_LIMIT: usize = 200;
/// An answer to a tap fades too soon for more than this to be read, so a longer one waits to be dismissed.
const GLANCE_LIMIT: usize = 60;
const NO_PREVIEW: LinkPreviewOptions = LinkPreviewOptions {
    is_disabled: true,
    url: None,
    prefer_small_media: false,
    prefer_large_media: false,
    show_above_text: false,
};

/// The adapter for one Telegram bot.
#[derive(Debug)]
pub struct Telegram {
    api: Api,
    /// Whether each group that a message came from has topics.
    is_forum: Cache<i64, bool>,
    poll_seconds: u32,
}

impl Telegram {
    /// Makes the adapter. Nothing is connected until it is needed.
    pub fn new(endpoint: Endpoint, token: Secret) -> Self {
        Self {
            api: Api::new(endpoint, token),
            is_forum: Cache::new(FORUMS_REMEMBERED, Duration::MAX),
            poll_seconds: 25,
        }
    }

    /// Sets how long Telegram may hold a poll open. One that takes half as long again is given up as hung.
    pub fn polling_for(self, seconds: u32) -> Self {
        Self { poll_seconds: seconds.max(1), ..self }
    }
}

#[async_trait]
impl Adapter for Telegram {
    fn platform(&self) -> Platform {
        Platform::Telegram
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { typed_commands_are_native: true, edits_in_place: true, ..Capabilities::default() }
    }

    fn limits(&self) -> Limits {
        // https://core.telegram.org/bots/faq#my-bot-is-hitting-limits-how-do-i-avoid-this
        let chat = |chat: &ChatId| -> &[Rate] {
            let is_group = chat.as_str().starts_with('-');
            if is_group { &const { [Rate::new(5, 5), Rate::new(20, 60)] } } else { &const { [Rate::new(5, 5)] } }
        };
        Limits { overall: &const { [Rate::new(30, 1)] }, chat, ..Limits::NONE }
    }

    async fn listen(&self, intake: Arc<dyn Intake>) -> Result<(), Fault> {
        Err(poll::until_rejected(self, &*intake).await)
    }

    async fn publish_commands(&self, commands: &[CommandInfo]) -> Result<(), SendError> {
        let menu = commands.iter().take(MENU_LIMIT).map(|command| {
            // An empty description would lose the whole menu.
            let description = if command.description.trim().is_empty() { &command.name } else { &command.description };
            BotCommand::new(&command.name, description)
        });
        Ok(self.api.run(&SetMyCommands::new(menu)).await?)
    }

    fn render(&self, message: &Outbound) -> Vec<Part> {
        markup::render_parts(&html::Html, message)
    }

    async fn direct_chat(&self, user: &UserId) -> Result<ChatId, SendError> {
        Ok(ChatId::new(user.as_str()))
    }

    async fn send(&self, post: Post<'_>) -> Result<MessageId, SendError> {
        let (chat, topic) = (chat(&post.place.chat.id)?, topic(post.place)?);
        let reply = post.reply_to.map(message).transpose()?;
        let reply = reply.map(|message| ReplyParameters::new(message).allow_sending_without_reply());
        let sent: wire::Sent = if let Some(file) = post.part.file() {
            let fields = [
                ("chat_id", Some(chat.to_string())),
                ("message_thread_id", topic.map(|topic| topic.to_string())),
                ("reply_parameters", reply.map(|reply| serde_json::json!(reply).to_string())),
            ];
            self.api.send_file(&fields, file).await?
        } else {
            let (markup, buttons) = post.part.message();
            let call = SendMessage {
                message_thread_id: topic,
                parse_mode: Some(ParseMode::Html),
                link_preview_options: Some(NO_PREVIEW),
                reply_parameters: reply,

                ..SendMessage::new(chat, markup)
            };
            self.api.call(&WithKeyboard::new(call, buttons)).await?
        };
        Ok(MessageId::new(sent.message_id.to_string()))
    }

    async fn edit(&self, place: &Place, id: &MessageId, part: &Part) -> Result<(), SendError> {
        let Part::Message { markup, buttons } = part else {
            return Err(SendError::Refused(Fault::new("A message can't become a file.", "Send the file on its own.")));
        };
        let call = EditMessageText {
            parse_mode: Some(ParseMode::Html),
            link_preview_options: Some(NO_PREVIEW),

            ..EditMessageText::new(chat(&place.chat.id)?, message(id)?, markup)
        };
        match self.api.call(&WithKeyboard::new(call, buttons)).await {
            Err(error) if !error.says("message is not modified") => Err(error.into()),
            Ok(IgnoredAny) | Err(_) => Ok(()),
        }
    }

    async fn acknowledge(&self, interaction: &Interaction, answer: Option<&Outbound>) -> Result<(), SendError> {
        let text = answer.map(|answer| clip(answer.to_string()));
        let call = AnswerCallbackQuery {
            show_alert: text.as_deref().map(|text| markup::units(text) > GLANCE_LIMIT),
            text,
            ..AnswerCallbackQuery::new(CallbackQueryId(interaction.0.expose().into()))
        };
        Ok(self.api.run(&call).await?)
    }

    async fn typing(&self, place: &Place) -> Result<(), SendError> {
        let chat = chat(&place.chat.id)?;
        let general = (self.is_forum.get(&chat.0) == Some(true)).then_some(tg::ThreadId(tg::MessageId(GENERAL_TOPIC)));
        let call = SendChatAction::new(chat, ChatAction::Typing);
        Ok(self.api.run(&SendChatAction { message_thread_id: topic(place)?.or(general), ..call }).await?)
    }

    async fn delete(&self, place: &Place, id: &MessageId) -> Result<(), SendError> {
        Ok(self.api.run(&DeleteMessage::new(chat(&place.chat.id)?, message(id)?)).await?)
    }

    async fn mark(&self, place: &Place, id: &MessageId, mark: Mark) -> Result<(), SendError> {
        let eyes = (mark == Mark::Working).then(|| ReactionType::Emoji { emoji: "👀".into() });
        let call = SetMessageReaction::new(chat(&place.chat.id)?, message(id)?);
        Ok(self.api.run(&SetMessageReaction { reaction: Some(eyes.into_iter().collect()), ..call }).await?)
    }

    async fn claim_link(&self, code: &ClaimCode) -> Option<String> {
        let bot: wire::User = self.api.call(&GetMe::new()).await.ok()?;
        Some(format!("https://t.me/{}?start={code}", bot.username?))
    }

    async fn download(&self, attachment: &Attachment, limit: u64) -> Result<Vec<u8>, DownloadError> {
        if attachment.bytes.is_some_and(|bytes| bytes > limit) {
            return Err(DownloadError::TooLarge);
        }
        if attachment.handle.as_str() == content::NO_FILE {
            return Err(DownloadError::Failed("Telegram does not give it to bots".into()));
        }
        let file: wire::Stored = self.api.call(&GetFile::new(FileId(attachment.handle.to_string()))).await?;
        self.api.download(&file.file_path, limit).await
    }

    async fn headcount(&self, origin: &ChannelOrigin) -> Result<u64, SendError> {
        Ok(self.api.call(&GetChatMemberCount::new(chat(&origin.chat)?)).await?)
    }

    async fn diagnose(&self, approvers: &[UserId]) -> Vec<Finding> {
        diagnose::run(&self.api, approvers).await
    }
}

fn number<N: FromStr>(id: &str) -> Result<N, SendError> {
    id.parse().map_err(|_| {
        let fix = "Name Telegram people and chats by number; /whoami shows it.";
        SendError::Refused(Fault::new(format!("`{id}` is not a Telegram id."), fix))
    })
}

fn chat(id: &ChatId) -> Result<tg::ChatId, SendError> {
    number(id.as_str()).map(tg::ChatId)
}

fn message(id: &MessageId) -> Result<tg::MessageId, SendError> {
    number(id.as_str()).map(tg::MessageId)
}

fn topic(place: &Place) -> Result<Option<tg::ThreadId>, SendError> {
    let id = place.thread.as_ref().map(|id| number(id.as_str())).transpose()?;
    Ok(id.filter(|id| *id != GENERAL_TOPIC).map(|id| tg::ThreadId(tg::MessageId(id))))
}

fn clip(text: String) -> String {
    if markup::units(&text) <= ANSWER_LIMIT {
        return text;
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.len_utf16();
        used < ANSWER_LIMIT
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
