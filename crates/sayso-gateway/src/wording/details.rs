//! The lines of an action's card that say what its words don't show.

use std::path::Path;

use sayso_core::literal;
use sayso_core::outbound::Text;
use sayso_core::policy::action::{Detail, GitPush, RefUpdate};

use super::masked;

const LONGEST_NAME: usize = 300;

/// Gives each detail a line of its own.
pub(super) fn lines(details: &[Detail]) -> Text {
    details.iter().fold(Text::default(), |text, detail| text.then(line(detail)).plain(".\n"))
}

fn line(detail: &Detail) -> Text {
    let path = |path: &Path| code(&path.to_string_lossy());
    match detail {
        Detail::Link { written, target } => path(written).plain(" leads through a link to ").then(path(target)),
        Detail::Replaces(file) => Text::default().plain("It replaces all of the existing ").then(path(file)),
        Detail::Push(GitPush { remote, update, is_forced }) => {
            let lead = |words: &str| Text::default().plain(words);
            let text = match update {
                RefUpdate::Set { source, destination } => {
                    lead("It pushes ").then(code(source)).plain(" to ").then(code(destination)).plain(" on ")
                }
                RefUpdate::Delete(name) => Text::default().bold("It deletes ").then(code(name)).plain(" on "),
                RefUpdate::Current => lead("It pushes the current branch to "),
                RefUpdate::Many => lead("It pushes every branch or tag to "),
            };
            let text = text.then(code(remote));
            if *is_forced { text.plain(", ").bold("by force, which can discard commits there") } else { text }
        }
    }
}

fn code(text: &str) -> Text {
    Text::default().code(literal::shorten(&masked(text), LONGEST_NAME))
}
