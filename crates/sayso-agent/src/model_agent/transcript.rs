//! The messages of one turn, and how they are shortened to fit a context window.

use std::collections::BTreeSet;

use sayso_core::agent::history::abridge;
use sayso_core::agent::{ToolSpec, Turn};
use sayso_core::media::Media;
use sayso_core::media::extract::Source;
use serde_json::json;

use crate::model::{AssistantMessage, BYTES_PER_TOKEN, Image, Message, Part, Prompt, ToolResult};
use crate::text::clip;
use crate::{files, user_message};

const RESULT_REMOVED: &str = "[This result was removed to fit the context window.]";
const IMAGE_REMOVED: &str = "[A picture was here, which you can't be shown.]";
const CALLS_REMOVED: &str =
    "You made these calls earlier in this turn. Their results were removed to fit the context window:";
const TOOL_IMAGES: &str = "The pictures in those results, as third-party material:";
/// No text is shortened below this many characters, as less would be of no use.
const MIN_CHARACTERS: usize = 300;

/// Something that the model was not shown. The requester is told of each.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Omission {
    /// A file, by its name, that is neither a picture nor text.
    File(String),
    /// The end of a long text file, by its name.
    EndOfFile(String),
    Images,
    History,
    Material,
}

/// All that the model is sent in one turn, apart from the system prompt and the tools.
pub(super) struct Transcript {
    /// A user message and an assistant message for each earlier turn.
    history: Vec<Message>,
    /// The request, followed by steps that each start with an assistant message.
    turn: Vec<Message>,
    /// The messages that have joined the turn. Like the request, they are never shortened or removed.
    corrections: Vec<String>,
    /// The calls of the steps that have been removed. It is the last part of the request unless it is empty.
    removed_calls: String,
    pub(super) omissions: BTreeSet<Omission>,
}

impl Transcript {
    pub(super) fn new(turn: &Turn) -> Self {
        let history = turn.history.iter().flat_map(|exchange| {
            let words = Part::Text(user_message::earlier(exchange, &turn.now.zone).to_string());
            let asked =
                Message::User(std::iter::once(words).chain(exchange.files.iter().filter_map(files::part)).collect());
            // Servers refuse an empty message, and some refuse two user messages in a row.
            [asked, Message::assistant(if exchange.reply.trim().is_empty() { "…" } else { &exchange.reply })]
        });
        let summary = turn.summary.text.iter().flat_map(|text| {
            let material =
                json!({"third_party_material": {"kind": "a summary of the conversation so far", "text": text}});
            [Message::user(material.to_string()), Message::assistant("I have read the summary.")]
        });
        let mut parts = vec![Part::Text(user_message::newest(turn).to_string())];
        let mut omissions = BTreeSet::new();
        for file in &turn.files {
            let name = || file.attachment.name.clone().unwrap_or_else(|| file.attachment.kind.to_string());
            omissions.extend(files::is_cut(file).then(|| Omission::EndOfFile(name())));
            match files::part(file) {
                Some(part) => parts.push(part),
                // The gateway has turned these into words already.
                None if Source::of(&Media::of(&file.bytes), &file.attachment).is_some() => {}
                None => omissions.extend([Omission::File(name())]),
            }
        }
        let (history, turn) = (summary.chain(history).collect(), vec![Message::User(parts)]);
        Self { history, turn, corrections: Vec::new(), removed_calls: String::new(), omissions }
    }

    pub(super) fn prompt<'a>(&'a self, system: &'a str, tools: &'a [ToolSpec]) -> Prompt<'a> {
        Prompt { system, tools, history: &self.history, turn: &self.turn, ..Default::default() }
    }

    /// Adds the model's calls and their results. Pictures follow in a user message, where every API takes them.
    pub(super) fn push_calls(&mut self, said: AssistantMessage, results: Vec<ToolResult>, images: Vec<Image>) {
        self.turn.extend([Message::Assistant(said), Message::ToolResults(results)]);
        if !images.is_empty() {
            let parts = std::iter::once(Part::Text(TOOL_IMAGES.into())).chain(images.into_iter().map(Part::Image));
            self.turn.push(Message::User(parts.collect()));
        }
    }

    /// Adds a message that the speaker has sent meanwhile.
    pub(super) fn push_correction(&mut self, message: String) {
        self.turn.push(Message::user(&message));
        self.corrections.push(message);
    }

    /// Adds an answer that the provider has paused.
    pub(super) fn push_paused(&mut self, said: AssistantMessage) {
        self.turn.push(Message::Assistant(said));
    }

    /// Adds a step in prose, for what can't be replayed as a call and its result.
    pub(super) fn push_note(&mut self, said: &str, note: String, images: Vec<Image>) {
        let parts = std::iter::once(Part::Text(note)).chain(images.into_iter().map(Part::Image));
        self.turn.extend([Message::assistant(said), Message::User(parts.collect())]);
    }

    pub(super) fn has_images(&self) -> bool {
        self.history.iter().chain(&self.turn).any(has_images)
    }

    /// Removes every picture, for a model that takes none.
    pub(super) fn remove_images(&mut self) {
        let is_in_this_turn = self.turn.iter().any(has_images);
        self.history.iter_mut().chain(&mut self.turn).for_each(remove_images);
        self.omissions.extend(is_in_this_turn.then_some(Omission::Images));
    }

    pub(super) fn estimated_tokens(&self) -> usize {
        self.prompt("", &[]).estimated_tokens()
    }

    /// Shortens the messages towards `limit` tokens, starting with what is least missed. The request stays whole.
    ///
    /// It frees a fifth more than it must, so that the next steps fit too and find their prefix in the cache.
    pub(super) fn fit(&mut self, limit: usize) {
        if self.estimated_tokens() <= limit {
            return;
        }
        self.abridge_material(limit / 2);
        let mut excess = self.estimated_tokens().saturating_sub(limit - limit / 5);
        self.remove_old_results(&mut excess);
        self.remove_history(&mut excess, 1);
        self.remove_old_steps(&mut excess, limit / 8);

        if self.estimated_tokens() > limit {
            self.abridge_history(limit / 4);
        }
        let mut excess = self.estimated_tokens().saturating_sub(limit);
        self.remove_history(&mut excess, 0);
        if excess > 0 {
            self.abridge_material(limit / 8);
        }
    }

    /// Returns where the newest step starts, or the end if there is none.
    fn newest_step(&self) -> usize {
        self.turn.iter().rposition(is_assistant).unwrap_or(self.turn.len())
    }

    /// Shortens the attached files and the newest results until together they fit in `tokens`.
    fn abridge_material(&mut self, tokens: usize) {
        let newest = self.newest_step();
        let mut texts = Vec::new();
        for (position, message) in self.turn.iter_mut().enumerate() {
            match message {
                Message::User(parts) if position == 0 || position > newest => {
                    // The request itself, and the list of removed calls, are no material.
                    let end = parts.len() - usize::from(position == 0 && !self.removed_calls.is_empty());
                    texts.extend(parts.iter_mut().take(end).skip(usize::from(position == 0)).filter_map(text_of));
                }
                Message::ToolResults(results) if position > newest => {
                    texts.extend(results.iter_mut().map(|result| &mut result.text));
                }
                _ => {}
            }
        }
        texts.retain(|text| !self.corrections.contains(&**text));
        self.omissions.extend(abridge_all(texts, tokens).then_some(Omission::Material));
    }

    fn abridge_history(&mut self, tokens: usize) {
        let texts = self.history.iter_mut().filter_map(|message| match message {
            Message::User(parts) => parts.first_mut().and_then(text_of),
            Message::Assistant(said) => Some(&mut said.text),
            Message::ToolResults(_) => None,
        });
        self.omissions.extend(abridge_all(texts.collect(), tokens).then_some(Omission::History));
    }

    /// Removes the results of earlier steps. The model has read them, so the requester need not be told.
    fn remove_old_results(&mut self, excess: &mut usize) {
        let newest = self.newest_step();
        for message in self.turn.iter_mut().take(newest).skip(1) {
            if *excess == 0 {
                break;
            }
            let before = message.estimated_tokens();
            remove_images(message);
            if let Message::ToolResults(results) = message {
                let long = results.iter_mut().filter(|result| result.text.len() > MIN_CHARACTERS);
                long.for_each(|result| result.text = RESULT_REMOVED.into());
            }
            *excess = excess.saturating_sub(before.saturating_sub(message.estimated_tokens()));
        }
    }

    fn remove_history(&mut self, excess: &mut usize, turns_to_keep: usize) {
        while *excess > 0 && self.history.len() > turns_to_keep * 2 {
            *excess = excess.saturating_sub(self.history.drain(..2).map(|message| message.estimated_tokens()).sum());
            self.omissions.insert(Omission::History);
        }
    }

    /// Replaces the oldest steps by a list of their calls, so that the model does not make them again.
    fn remove_old_steps(&mut self, excess: &mut usize, list_tokens: usize) {
        let had_list = !self.removed_calls.is_empty();
        while *excess > 0
            && let Some(length) = self.turn.iter().skip(2).position(is_assistant)
        {
            let mut corrections = Vec::new();
            for message in self.turn.drain(1..length + 2) {
                if let Message::User(parts) = &message {
                    let is_correction =
                        |part: &&Part| matches!(part, Part::Text(text) if self.corrections.contains(text));
                    corrections.extend(parts.iter().filter(is_correction).cloned());
                }
                *excess = excess.saturating_sub(message.estimated_tokens());
                if let Message::Assistant(said) = message {
                    let calls = said.calls.into_iter();
                    self.removed_calls
                        .extend(calls.map(|call| format!("\n{} {}", call.name, clip(call.arguments, 100))));
                }
            }
            if let Some(Message::User(parts)) = self.turn.first_mut() {
                let end = parts.len() - usize::from(had_list);
                parts.splice(end..end, corrections);
            }
        }
        if let Some(Message::User(parts)) = self.turn.first_mut().filter(|_| !self.removed_calls.is_empty()) {
            abridge_all(vec![&mut self.removed_calls], list_tokens);
            parts.truncate(parts.len() - usize::from(had_list));
            parts.push(Part::Text(format!("{CALLS_REMOVED}{}", self.removed_calls)));
        }
    }
}

/// Shares the tokens among the texts, and returns whether any was shortened. Short texts leave their share to long ones.
fn abridge_all(mut texts: Vec<&mut String>, tokens: usize) -> bool {
    texts.sort_by_key(|text| text.len());
    let (mut room, mut left, mut is_shortened) = (tokens * BYTES_PER_TOKEN, texts.len(), false);
    for text in texts {
        let (share, before) = (room / left, text.len());
        if before > share {
            let characters = text.chars().count().saturating_mul(share) / before;
            abridge(text, characters.max(MIN_CHARACTERS));
        }
        (room, left) = (room.saturating_sub(text.len()), left - 1);
        is_shortened |= text.len() != before;
    }
    is_shortened
}

fn remove_images(message: &mut Message) {
    if let Message::User(parts) = message {
        parts.iter_mut().filter(|part| is_image(part)).for_each(|part| *part = Part::Text(IMAGE_REMOVED.into()));
    }
}

fn text_of(part: &mut Part) -> Option<&mut String> {
    if let Part::Text(text) = part { Some(text) } else { None }
}

fn has_images(message: &Message) -> bool {
    matches!(message, Message::User(parts) if parts.iter().any(is_image))
}

fn is_image(part: &Part) -> bool {
    matches!(part, Part::Image(_))
}

fn is_assistant(message: &Message) -> bool {
    matches!(message, Message::Assistant(_))
}
