//! Looks for secrets in what each commit adds.

use sayso_core::guard::{Guard, on_reply};
use sayso_core::proposal::{CommitId, Concern};
use sayso_core::secret::Secrets;

/// Scans the output of `git log -c --patch --format=raw`. Messages are indented and file lines are marked, so a line that
/// starts with `commit` or `diff` is git's own.
pub(super) fn scan(log: &str, secrets: &Secrets) -> Vec<Concern> {
    let mut found = Vec::new();
    let (mut commit, mut path, mut text) = (None::<CommitId>, None::<String>, String::new());
    // The mark of an added line in the present hunk, which in a merge has a plus sign for each parent.
    let mut added = None::<String>;
    for line in log.split('\n').chain(["diff --end"]) {
        let next_commit = line.strip_prefix("commit ").and_then(|id| id.parse().ok());
        let next_file = line.strip_prefix("diff --");
        if next_commit.is_some() || next_file.is_some() {
            if let Some(commit) = commit.clone().filter(|_| holds_secret(&text, secrets)) {
                found.push(Concern::Secret { commit, path: path.take() });
            }
            // A file's name is published too. The header's own line names it exactly, if the file has any content.
            (text, path, added) =
                (format!("{line}\n"), next_file.and_then(|names| names.rsplit(" b/").next()).map(String::from), None);
            commit = next_commit.or(commit);
        } else if path.is_some() && line.starts_with("@@") {
            added = Some("+".repeat(line.bytes().take_while(|byte| *byte == b'@').count() - 1));
        } else if let Some(mark) = &added {
            text.extend(line.strip_prefix(mark.as_str()).into_iter().flat_map(|line| [line, "\n"]));
        } else if path.is_none() {
            text.extend([line, "\n"]);
        } else if let Some(name) = line.strip_prefix("+++ b/") {
            path = Some(name.trim_end_matches('\t').into());
        }
    }
    found
}

fn holds_secret(text: &str, secrets: &Secrets) -> bool {
    on_reply(text, &[]).contains(&Guard::OutboundSecret) || secrets.hide(text.into()) != text
}
