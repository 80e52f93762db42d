//! `/memory` and `/timezone`.

use sayso_core::id::NoteId;
use sayso_core::outbound::Text;
use sayso_core::role::Speaker;
use sayso_core::zone::Zone;
use sayso_store::Result;

use crate::admin::memory;
use crate::step::Step;
use crate::wording;

/// Lists this chat's notes, or forgets some.
pub(super) async fn memory(step: &mut Step, speaker: &Speaker, arguments: &str) -> Result<Text> {
    let arguments = arguments.to_lowercase();
    // Punctuation inside a word stays, so that `1-3` is not taken for the notes 1 and 3.
    let words = arguments.split(|character: char| character.is_whitespace() || character == ',');
    let words = words.map(|word| word.trim_matches(|character: char| !character.is_alphanumeric()));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let (verb, targets) = words.split_first().map_or(("list", &[][..]), |(verb, targets)| (*verb, targets));
    let ids: Option<Vec<_>> = targets.iter().map(|target| target.parse().ok().map(NoteId)).collect();
    Ok(match (verb, targets, ids) {
        ("list", [], _) => wording::memory::notes(&memory::notes(step, speaker).await?),
        ("forget", ["all" | "everything"], _) => wording::memory::forgotten(memory::forget(step, speaker, None).await?),
        ("forget", [_, ..], Some(ids)) => {
            let mut count = 0;
            for id in ids {
                count += memory::forget(step, speaker, Some(id)).await?;
            }
            wording::memory::forgotten(count)
        }
        _ => wording::memory::usage(),
    })
}

/// Shows the speaker's time zone, after setting or resetting it.
pub(super) async fn timezone(step: &mut Step, speaker: &Speaker, arguments: &str) -> Result<Text> {
    match arguments.trim_matches(|character: char| !character.is_alphanumeric()) {
        "" => {}
        name if name.eq_ignore_ascii_case("reset") => memory::set_timezone(step, speaker, None).await?,
        name => match Zone::from_typed(name) {
            Ok(zone) => memory::set_timezone(step, speaker, Some(&zone)).await?,
            Err(_) => return Ok(wording::memory::no_such_zone(Zone::of_city(name))),
        },
    }
    Ok(wording::memory::local_time(&memory::local_time(step, speaker).await?))
}
