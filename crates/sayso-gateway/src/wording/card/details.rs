//! The lines of an action's card that say what its words don't show.

use std::path::Path;

use sayso_core::literal;
use sayso_core::outbound::Text;
use sayso_core::policy::action::{Detail, GitPush, RefUpdate};

use super::warning;
use crate::wording::{count, masked, masked_prose};

const LONGEST_NAME: usize = 300;

/// Renders the details that an approver must not miss, as warnings.
pub(super) fn warnings(details: &[Detail]) -> Text {
    let lines = details.iter().filter(|detail| is_risky(detail)).map(|detail| warning(line(detail)));
    lines.fold(Text::default(), Text::below)
}

/// Renders the other details.
pub(super) fn notes(details: &[Detail]) -> Text {
    let lines = details.iter().filter(|detail| !is_risky(detail)).map(line);
    lines.fold(Text::default(), Text::below)
}

fn is_risky(detail: &Detail) -> bool {
    match detail {
        Detail::Link { .. } | Detail::Replaces(_) => true,
        Detail::Commits(_) => false,
        Detail::Push(GitPush { update, is_forced, .. }) => *is_forced || matches!(update, RefUpdate::Delete(_)),
    }
}

fn line(detail: &Detail) -> Text {
    let path = |path: &Path| code(&path.to_string_lossy());
    let sentence = match detail {
        Detail::Commits(commits) => {
            let heading = format!("{} not yet pushed, as of now:", count(commits.len(), "commit"));
            return Text::default().plain(heading).block(masked_prose(&commits.join("\n")));
        }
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
    };
    sentence.plain(".")
}

fn code(text: &str) -> Text {
    Text::default().code(literal::shorten(&masked(text), LONGEST_NAME))
}
