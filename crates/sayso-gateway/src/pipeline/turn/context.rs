//! Gathers what a turn is told of the past: its history with recent files, the summary of older turns, and the chat's notes.

use sayso_core::agent::history::{self, Window};
use sayso_core::agent::{Exchange, File, Summary};
use sayso_core::inbound::Attachment;
use sayso_core::request::Request;
use sayso_core::role::Speaker;
use sayso_core::time::before;
use sayso_core::zone::Zone;
use sayso_store::{Readable, Result, TurnContext};

use crate::services::Services;
use crate::step::Step;
use crate::wording;

/// How much of earlier turns' pictures and documents the agent is shown again, for follow-up questions.
const MAX_EARLIER_FILES: usize = 5;
const MAX_EARLIER_FILE_BYTES: u64 = 8_000_000;
/// Only the files of this many of the latest turns are shown, so that one picture is not paid for in every later turn.
const TURNS_WITH_FILES: usize = 5;

/// What a turn is told besides its request.
pub(super) struct Context {
    pub(super) zone: Zone,
    pub(super) history: Vec<Exchange>,
    pub(super) summary: Summary,
    /// The chat's notes, as a notice for the agent.
    pub(super) notes: Option<String>,
}

/// Loads the context. If a note may hold someone else's words, the request is marked as having third-party text.
pub(super) async fn load(services: &Services, request: &mut Request, speaker: &Speaker) -> Result<Context> {
    let mut step = services.read().await;
    let TurnContext { timezone, has_notes, summary } = step.tx.turn_context(request).await?;
    let limits = &step.settings.limits;
    let window = Window { turns: limits.history_turns as usize, characters: limits.history_characters };
    // Twice the window is read, since the turns that have just left it are yet to be summarised.
    let (turns, kept_since) = (limits.history_turns.saturating_mul(2), before(step.now, limits.retention));
    let mut newest_first = step.tx.history(&request.conversation(), turns, kept_since).await?;
    let summarised =
        summary.as_ref().and_then(|it| newest_first.iter().position(|turn| turn.request == it.last_request));
    newest_first.truncate(summarised.unwrap_or(usize::MAX));
    let (history, summary) = history::split(newest_first, summary.map(|summary| summary.words), window);

    let notes = if has_notes { step.tx.notes_in(&request.input.origin.chat()).await? } else { Vec::new() };
    if !request.input.has_third_party_text
        && notes.iter().any(|note| note.has_third_party_text || !speaker.is(&note.author))
    {
        let mut step = services.write().await?;
        step.tx.mark_third_party_text(request.id).await?;
        step.commit().await?;
        request.input.has_third_party_text = true;
    }
    let notes = (!notes.is_empty()).then(|| wording::memory::notes_for_agent(&notes));
    Ok(Context { zone: step.settings.zone_or_default(timezone.as_deref()), history, summary, notes })
}

impl Context {
    /// Returns the size of the files that [`Self::load_files`] would load.
    pub(super) fn file_bytes(&self) -> u64 {
        let turns = self.turns_with_files().into_iter().filter_map(|position| self.history.get(position));
        turns.map(bytes_of).sum()
    }

    /// Gives the latest turns their pictures and documents back.
    pub(super) async fn load_files(&mut self, step: &mut Step<impl Readable>) -> Result<()> {
        for position in self.turns_with_files() {
            let Some(exchange) = self.history.get_mut(position) else { continue };
            let stored = step.tx.attached_files(exchange.request).await?;
            let files = exchange.user_message.content.attachments.iter().zip(stored);
            let files = files.filter(|(attachment, _)| is_model_readable(attachment));
            exchange.files =
                files.map(|(attachment, file)| File { attachment: attachment.clone(), bytes: file.bytes }).collect();
        }
        Ok(())
    }

    /// Returns the positions in the history of the latest turns whose files fit the limits.
    fn turns_with_files(&self) -> Vec<usize> {
        let (mut count, mut bytes) = (0, 0);
        let latest = self.history.iter().enumerate().rev().take(TURNS_WITH_FILES);
        let fitting = latest.filter(|(_, exchange)| readable_attachments(exchange).next().is_some()).take_while(
            |(_, exchange)| {
                (count, bytes) = (count + readable_attachments(exchange).count(), bytes + bytes_of(exchange));
                count <= MAX_EARLIER_FILES && bytes <= MAX_EARLIER_FILE_BYTES
            },
        );
        fitting.map(|(position, _)| position).collect()
    }
}

/// Returns whether a fetched attachment is a picture or text, which are what a model reads.
fn is_model_readable(attachment: &Attachment) -> bool {
    attachment
        .media_type
        .as_deref()
        .is_some_and(|media_type| media_type.starts_with("image/") || media_type == "text/plain")
}

fn readable_attachments(exchange: &Exchange) -> impl Iterator<Item = &Attachment> {
    exchange.user_message.content.attachments.iter().filter(|attachment| is_model_readable(attachment))
}

fn bytes_of(exchange: &Exchange) -> u64 {
    readable_attachments(exchange).filter_map(|attachment| attachment.bytes).fold(0, u64::saturating_add)
}
