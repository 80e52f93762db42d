//! Parses a `/guardrails` line, and keeps one while its author is asked whom a name in it stands for.

use std::time::Duration;

use sayso_core::guardrails::{Context, GuardrailsCommand, Namesakes, parse};
use sayso_core::id::random_hex;
use sayso_core::inbound::Message;
use sayso_core::origin::{Account, Chat};
use sayso_core::time::{Timestamp, after};
use sayso_store::{Readable, Result, StateKey};
use serde::{Deserialize, Serialize};

use crate::admin::typed::people_named_in;
use crate::admin::{AdminResult, Rejection};
use crate::settings::HOUR;
use crate::step::Step;

/// How long the buttons that ask whom a name stands for go on working.
const QUESTION_LIFETIME: Duration = HOUR;

/// The words after `guardrails`, with what they may refer to.
#[derive(Serialize, Deserialize)]
pub(super) struct Line {
    words: String,
    here: Option<Chat>,
    mentions: Vec<(String, Account)>,
    replied_to: Option<Account>,
}

/// A line that waits for its author to pick a person. Each author has at most one.
#[derive(Serialize, Deserialize)]
struct Suspended {
    /// The number on the question's buttons, so that a button of an earlier question can't answer this one.
    question: u32,
    line: Line,
    name: String,
    candidates: Vec<Account>,
    expires_at: Timestamp,
}

impl Line {
    pub(super) fn on_command_line(words: &str) -> Self {
        Self { words: words.to_owned(), here: None, mentions: Vec::new(), replied_to: None }
    }

    pub(super) fn in_message(words: &str, message: &Message) -> Self {
        let chat = message.origin.chat();
        let account = |user| Account { platform: chat.platform, user };
        Self {
            words: words.to_owned(),
            mentions: message.mentions.iter().map(|it| (it.text.clone(), account(it.user.clone()))).collect(),
            replied_to: message.reply_to.clone().and_then(|reply| reply.person).map(|(user, _)| account(user)),
            here: Some(chat),
        }
    }

    /// Parses the line, after looking up anyone whom it might name.
    pub(super) async fn parse(&self, step: &mut Step<impl Readable>) -> AdminResult<GuardrailsCommand> {
        let known = people_named_in(step, &self.words).await?;
        let Self { words, here, mentions, replied_to } = self;
        let context = Context {
            here: here.clone(),
            mentions: mentions.clone(),
            replied_to: replied_to.clone(),
            known,
            now: step.now,
        };
        Ok(parse(words, context).map_err(Rejection::Syntax)?)
    }
}

/// Stores a line in place of its author's last one, and returns the number for the buttons that ask about it.
pub(super) async fn suspend(step: &mut Step, author: &Account, line: Line, namesakes: &Namesakes) -> Result<u32> {
    let question = u32::from_str_radix(&random_hex(8), 16).unwrap_or_default();
    let suspended = Suspended {
        question,
        line,
        name: namesakes.word.clone(),
        candidates: namesakes.people.iter().map(|known| known.account.clone()).collect(),
        expires_at: after(step.now, QUESTION_LIFETIME),
    };
    step.tx.set_state(StateKey::SuspendedCommand(author), &serde_json::json!(suspended).to_string()).await?;
    Ok(question)
}

/// Takes back the author's line, with its name standing for `person`. Returns None if that question is not open.
pub(super) async fn resume(step: &mut Step, author: &Account, question: u32, person: Account) -> Result<Option<Line>> {
    let stored = step.tx.get_state(StateKey::SuspendedCommand(author)).await?;
    let is_answered =
        |it: &Suspended| it.question == question && step.now < it.expires_at && it.candidates.contains(&person);
    let Some(Suspended { mut line, name, .. }) =
        stored.and_then(|json| serde_json::from_str(&json).ok()).filter(is_answered)
    else {
        return Ok(None);
    };
    step.tx.clear_state(StateKey::SuspendedCommand(author)).await?;
    line.mentions.push((name, person));
    Ok(Some(line))
}
