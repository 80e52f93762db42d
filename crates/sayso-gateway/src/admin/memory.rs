//! A person's own settings and notes. Anyone who is admitted may use these, for themselves and the chat that they are in.

use sayso_core::id::NoteId;
use sayso_core::permission::Permission;
use sayso_core::role::Speaker;
use sayso_core::zone::{LocalTime, Zone};
use sayso_store::{Note, Result};

use crate::step::Step;

/// Lists the notes of the speaker's chat.
pub(crate) async fn notes(step: &mut Step, speaker: &Speaker) -> Result<Vec<Note>> {
    step.tx.notes_in(&speaker.origin.chat()).await
}

/// Forgets one note of the speaker's chat, or all, and returns how many. Other people's take `session.admin`.
pub(crate) async fn forget(step: &mut Step, speaker: &Speaker, only: Option<NoteId>) -> Result<usize> {
    let mut notes = notes(step, speaker).await?;
    let may_forget = |note: &Note| speaker.is(&note.author) || speaker.rights.has(&Permission::SESSION_ADMIN);
    notes.retain(|note| only.is_none_or(|id| id == note.id) && may_forget(note));
    for note in &notes {
        step.tx.remove_note(note.id).await?;
    }
    Ok(notes.len())
}

/// Sets the speaker's time zone, or goes back to their platform's or the default.
pub(crate) async fn set_timezone(step: &mut Step, speaker: &Speaker, zone: Option<&Zone>) -> Result<()> {
    step.tx.set_timezone(&speaker.origin.account(), zone.map(Zone::name)).await
}

/// Returns the time in the speaker's zone.
pub(crate) async fn local_time(step: &mut Step, speaker: &Speaker) -> Result<LocalTime> {
    let name = step.tx.timezone_of(&speaker.origin.account()).await?;
    Ok(step.settings.zone_or_default(name.as_deref()).at(step.now))
}
