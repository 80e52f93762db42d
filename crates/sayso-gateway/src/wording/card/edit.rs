//! Turns the arguments of an agent's editing tools into a diff.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::arguments::Arguments;

/// The names that agents give to the text that an edit replaces, and to its replacement.
const REPLACEMENTS: [(&str, &str); 4] =
    [("old_text", "new_text"), ("old_string", "new_string"), ("oldString", "newString"), ("oldText", "newText")];
const WHOLE_FILE: &str = "content";
const CONTEXT_LINES: usize = 2;
/// How long the search for the shortest diff may hold the runtime's thread. The diff is then longer, and still right.
const SEARCH_TIME: Duration = Duration::from_millis(20);

/// What an edit does to one file.
pub(super) struct Edit {
    pub(super) reach: Reach,
    pub(super) diff: String,
    pub(super) added: usize,
    pub(super) removed: usize,
}

/// How much of a file an edit sets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    WholeFile,
    Part,
}

impl Edit {
    /// Takes an edit out of a call's arguments, if they hold one that changes something.
    pub(super) fn take(arguments: &mut Arguments) -> Option<Self> {
        let replacement = REPLACEMENTS.iter().find_map(|&(old, new)| {
            Some((Self::between(arguments.text(old)?, arguments.text(new)?, Reach::Part), vec![old, new]))
        });
        let whole = || Some((Self::between("", arguments.text(WHOLE_FILE)?, Reach::WholeFile), vec![WHOLE_FILE]));
        let (edit, keys) = replacement.or_else(whole).filter(|(edit, _)| !edit.diff.is_empty())?;
        keys.into_iter().for_each(|key| arguments.remove(key));
        Some(edit)
    }

    fn between(old: &str, new: &str, reach: Reach) -> Self {
        // Most replacements are fragments with no final line break. It is only pointed out where it is a change.
        let ends_differ = !old.is_empty() && !new.is_empty() && old.ends_with('\n') != new.ends_with('\n');
        let [old, new] = [old, new].map(|text| match text {
            _ if ends_differ || text.is_empty() || text.ends_with('\n') => text.to_owned(),
            _ => format!("{text}\n"),
        });
        let [old, new] = [&old, &new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let diff = TextDiff::configure().timeout(SEARCH_TIME).diff_slices(&old, &new);
        let (mut lines, mut added, mut removed) = (Vec::new(), 0, 0);
        for group in diff.grouped_ops(CONTEXT_LINES) {
            if !lines.is_empty() {
                lines.push("@@".to_owned());
            }
            for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
                added += usize::from(change.tag() == ChangeTag::Insert);
                removed += usize::from(change.tag() == ChangeTag::Delete);
                let line = change.value().to_string();
                lines.push(match line.strip_suffix('\n') {
                    Some(line) => format!("{}{line}", change.tag()),
                    None => format!("{}{line}\n\\ No line break at the end", change.tag()),
                });
            }
        }
        Self { reach, diff: lines.join("\n"), added, removed }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_change_shows_with_a_little_context() {
        for (old, new, expected) in [
            ("tea 3", "tea 4", "-tea 3\n+tea 4"),
            ("a", "a\nb", " a\n+b"),
            ("a\n", "a", "-a\n+a\n\\ No line break at the end"),
            ("", "a\r\n\n", "+a\r\n+"),
            ("a\n1\n2\n3\n4\n5\nb", "A\n1\n2\n3\n4\n5\nB", "-a\n+A\n 1\n 2\n@@\n 4\n 5\n-b\n+B"),
            ("same", "same", ""),
        ] {
            assert_eq!(Edit::between(old, new, Reach::Part).diff, expected);
        }
    }
}
