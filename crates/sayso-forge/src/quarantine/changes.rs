//! Reads the changed files from `git diff-tree -z --raw --numstat`.

use sayso_core::proposal::{FileChange, FileKind, LineCounts};

/// Git prints every file's modes and paths first, and then every file's counts in the same order.
pub(super) fn parse(listing: &str) -> Vec<FileChange> {
    let mut fields = listing.split('\0').peekable();
    let mut files = Vec::new();
    while let Some(summary) = fields.next_if(|field| field.starts_with(':')) {
        let mut words = summary.trim_start_matches(':').split(' ');
        let (before, after) = (words.next().and_then(kind), words.next().and_then(kind));
        let is_renamed = words.next_back().is_some_and(|status| status.starts_with('R'));
        let renamed_from = is_renamed.then(|| fields.next()).flatten().map(String::from);
        let Some(path) = fields.next() else { break };
        files.push(FileChange { path: path.into(), renamed_from, before, after, lines: None });
    }
    for file in &mut files {
        let mut counts = fields.next().unwrap_or_default().split('\t').map(|count| count.parse().ok());
        let (added, removed) = (counts.next().flatten(), counts.next().flatten());
        file.lines = added.zip(removed).map(|(added, removed)| LineCounts { added, removed });
        if file.renamed_from.is_some() {
            // Both of its paths follow as fields of their own.
            fields.nth(1);
        }
    }
    files
}

fn kind(mode: &str) -> Option<FileKind> {
    match mode {
        "000000" => None,
        "100755" => Some(FileKind::Executable),
        "120000" => Some(FileKind::Symlink),
        "160000" => Some(FileKind::Submodule),
        _ => Some(FileKind::Regular),
    }
}
