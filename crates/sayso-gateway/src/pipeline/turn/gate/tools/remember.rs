//! The `remember` tool, which keeps a note for later conversations in the same chat.

use sayso_core::agent::ToolSpec;
use sayso_core::id::NoteId;
use sayso_core::policy::action::ContextTrust;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Call, ToolError, ToolResult};
use crate::admin::memory;
use crate::wording;

pub(super) const NAME: &str = "remember";
/// The most notes in one chat. Every turn in the chat is given all of them.
const MAX_NOTES: usize = 50;
const MAX_CHARACTERS: usize = 500;

/// Keeps a short note for later conversations in this chat, such as a preference or a decision. Everyone in the chat is
/// shown it. A note permits nothing.
#[derive(Deserialize, JsonSchema)]
struct Arguments {
    text: Option<String>,
    /// The id of a note to remove, or to replace by `text`.
    #[schemars(with = "Option<i64>")]
    forget: Option<NoteId>,
}

pub(super) fn spec() -> ToolSpec {
    ToolSpec::of::<Arguments>(NAME)
}

pub(super) async fn serve(call: Call<'_>) -> ToolResult {
    let Arguments { text, forget } = call.read()?;
    let text = text.filter(|text| !text.trim().is_empty());
    let words = match &text {
        Some(text) => Some(call.vetted(text, MAX_CHARACTERS).await?),
        None if forget.is_none() => return Err(ToolError("`text` is missing".to_owned())),
        None => None,
    };
    let (mut step, speaker) = call.begin_without_card().await?;
    let request = &call.gate.request;
    if let Some(id) = forget.filter(|id| id.0 > 0) {
        if memory::forget(&mut step, &speaker, Some(id)).await? == 0 {
            return call.finish(step, Err(ToolError(format!("note {id} is not here, or is someone else's")))).await;
        }
        step.tell_requester(request, wording::memory::forgotten(1)).await?;
    }
    let Some(words) = words else { return call.finish(step, Ok("It is forgotten.".to_owned())).await };
    let notes = step.tx.notes_in(&request.input.origin.chat()).await?;
    let outcome = if notes.iter().any(|note| note.words == words) {
        Ok("That is noted already.".to_owned())
    } else if notes.len() >= MAX_NOTES {
        Err(ToolError(format!("this chat has {MAX_NOTES} notes, so one must be forgotten first")))
    } else {
        let has_third_party_text = call.gate.trust(&mut step, &speaker).await? == ContextTrust::ThirdParty;
        let id = step.tx.add_note(request, &words, has_third_party_text).await?;
        let acknowledgement = wording::memory::noted(&words, step.settings.limits.retention);
        step.tell_requester(request, acknowledgement).await?;
        Ok(format!("It is kept as note {id}, and the chat has been told."))
    };
    call.finish(step, outcome).await
}
