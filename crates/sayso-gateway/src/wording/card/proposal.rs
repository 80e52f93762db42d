//! A proposal's card: its warnings, its branch and pull request, its commits and files, and the diff.

use sayso_core::outbound::Text;
use sayso_core::policy::proposal::HoldReason;
use sayso_core::proposal::{BranchUpdate, Commit, Concern, FileChange, FileKind, LineCounts, Proposal};
use sayso_core::request::Request;
use sayso_store::ProposalContent;

use super::{headline, objection, one_line, warning};
use crate::wording::{count, masked_data, masked_prose, prose};

/// The most warnings that get a line of their own. The others are listed together.
const MOST_WARNINGS: usize = 3;

pub(crate) fn proposal(request: &Request, content: &ProposalContent, why: &HoldReason) -> Text {
    let ProposalContent { facts, pull_request } = content;
    let mut text = warnings(&facts.concerns).below(headline(request, prose("wants to ").then(outcome(facts))));
    match why {
        HoldReason::Words(why) => text = text.below(objection("its description or a commit message", why)),
        HoldReason::OthersBranch => text = text.below(warning(prose("They did not publish that branch."))),
        HoldReason::Concern | HoldReason::NoRule => {}
    }
    if let Some(words) = pull_request {
        text = text.line().plain("Draft pull request into ").code(one_line(facts.base.as_str())).plain(":");
        text = text.quote(masked_prose(format!("{}\n{}", words.title, words.body).trim()));
    }
    let subject = |commit: &Commit| format!("{:.7} {}", commit.id, masked_prose(commit.subject()));
    if facts.commits.is_empty() {
        text = text.line().plain("No new commits. It is at ").code(format!("{:.7}", facts.tip)).plain(".");
    } else {
        let subjects: Vec<_> = facts.commits.iter().map(subject).collect();
        text = text.line().plain(format!("{}:", count(subjects.len(), "commit"))).block(subjects.join("\n"));
    }
    if !facts.files.is_empty() {
        let counts = || facts.files.iter().filter_map(|change| change.lines);
        let (added, removed): (u64, u64) = (counts().map(|it| it.added).sum(), counts().map(|it| it.removed).sum());
        let files: Vec<_> = facts.files.iter().map(file).collect();
        let heading = format!("{}, +{added} −{removed}:", count(files.len(), "file"));
        text = text.line().plain(heading).block(files.join("\n"));
    }
    if !facts.diff.is_empty() {
        text = text.diff(masked_data(&without_repeated_headers(&facts.diff)));
    }
    // The lines of a message are indented, so that none can pass for another commit.
    let whole =
        |commit: &Commit| format!("{:.7} {}", commit.id, masked_prose(commit.message.trim()).replace('\n', "\n  "));
    let long: Vec<_> = facts.commits.iter().filter(|commit| commit.message.trim().contains('\n')).map(whole).collect();
    if long.is_empty() { text } else { text.line().plain("Commit messages in full:").block(long.join("\n")) }
}

fn warnings(concerns: &[Concern]) -> Text {
    let first = concerns.iter().take(MOST_WARNINGS).map(|concern| warning(describe_concern(concern)));
    let text = first.fold(Text::default(), Text::below);
    let others: Vec<_> =
        concerns.iter().skip(MOST_WARNINGS).map(|concern| describe_concern(concern).to_string()).collect();
    if others.is_empty() {
        return text;
    }
    let heading = Text::default().plain(format!("{}:", count(others.len(), "more warning")));
    text.below(warning(heading)).block(others.join("\n"))
}

fn outcome(facts: &Proposal) -> Text {
    let verb = match facts.update {
        _ if facts.previous.as_ref() == Some(&facts.tip) => prose("set the pull request of "),
        BranchUpdate::Creates => prose("publish the new branch "),
        BranchUpdate::ExtendsOwn => prose("add to their branch "),
        BranchUpdate::RewritesOwn => prose("").bold("rewrite").plain(" their branch "),
        BranchUpdate::ExtendsOthers => prose("add to ").bold("someone else's").plain(" branch "),
    };
    verb.code(one_line(facts.branch.as_str()))
}

/// Drops the lines of each file's header that repeat its first line or the list of files, or that give object ids.
fn without_repeated_headers(diff: &str) -> String {
    const REPEATED: [&str; 5] = ["index ", "--- ", "+++ ", "new file mode ", "deleted file mode "];
    let mut is_in_header = false;
    let kept = diff.trim_end_matches('\n').split('\n').filter(|line| {
        // A line of a file starts with a sign or a space, so it can neither open a header nor be in one.
        is_in_header = line.starts_with("diff --git ") || (is_in_header && !line.starts_with("@@"));
        !(is_in_header && REPEATED.iter().any(|start| line.starts_with(start)))
    });
    kept.collect::<Vec<_>>().join("\n")
}

/// Says what a concern is about, with no warning sign.
pub(crate) fn describe_concern(concern: &Concern) -> Text {
    match concern {
        Concern::Secret { commit, path } => {
            let text = Text::default().bold("Seems to hold a secret").plain(": commit ").code(format!("{commit:.7}"));
            match path {
                Some(path) => text.plain(", in ").code(one_line(path)),
                None => text.plain(", in its message"),
            }
        }
        Concern::Ci { path } => Text::default().bold("Changes CI").plain(": ").code(one_line(path)),
        Concern::AgentInstructions { path } => {
            Text::default().bold("Changes agent instructions").plain(": ").code(one_line(path))
        }
        Concern::DropsOthersCommits => Text::default().bold("Drops commits that someone else added to the branch"),
        Concern::TooLargeToCheck => Text::default().bold("Too large to show whole, or to scan for secrets"),
    }
}

/// Says whether a file is new or deleted, and what kind it is if that is unusual. It is None for an ordinary edit.
pub fn describe_file_kind(change: &FileChange) -> Option<String> {
    let kind = |kind| match kind {
        FileKind::Regular => "file",
        FileKind::Executable => "executable",
        FileKind::Symlink => "symbolic link",
        FileKind::Submodule => "submodule",
    };
    match (change.before, change.after) {
        (None, Some(after)) => Some(format!("new {}", kind(after))),
        (Some(_), None) => Some("deleted".to_owned()),
        (Some(before), Some(after)) if before != after => Some(format!("{} becomes {}", kind(before), kind(after))),
        (_, Some(after @ (FileKind::Symlink | FileKind::Submodule))) => Some(kind(after).to_owned()),
        _ => None,
    }
}

fn file(change: &FileChange) -> String {
    let mut notes = vec![match change.lines {
        Some(LineCounts { added, removed }) => format!("+{added} −{removed}"),
        None => "binary".to_owned(),
    }];
    notes.extend(describe_file_kind(change));
    notes.extend(change.renamed_from.as_ref().map(|old| format!("was {}", one_line(old))));
    format!("{} ({})", one_line(&change.path), notes.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_of_a_file_is_dropped_as_a_header() {
        let (first, hunk) = ("diff --git a/x b/x", "@@ -1 +1 @@\n--- a/y\n+++ b/y");
        let diff = format!("{first}\nindex 1..2 100644\n--- a/x\n+++ b/x\n{hunk}\n");
        assert_eq!(without_repeated_headers(&diff.repeat(2)), format!("{first}\n{hunk}\n{first}\n{hunk}"));
    }
}
