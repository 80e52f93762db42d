//! Lays a proposal's diff out by file, with what is risky first and what is huge folded.
//!
//! A diff comes from the sandbox and may be megabytes long. So the work here is linear in its length, a page holds a
//! bounded part of it, and every line can be reached on some page. Call it off the runtime's thread.

mod highlight;
mod patch;

use std::collections::{BTreeSet, HashMap};

use sayso_core::proposal::{Concern, FileChange, LineCounts, Proposal};
use sayso_gateway::admin::describe_file_kind;

pub(crate) use self::highlight::{Highlighted, Highlighter};
use self::patch::FilePatch;
pub(crate) use self::patch::Row;
use crate::paging::Position;

const FILES_PER_PAGE: usize = 100;
const ROWS_PER_PAGE: usize = 1_000;
/// A file that is larger than this is folded.
const LARGEST_OPEN_FILE: Size = Size { lines: 500, bytes: 50_000 };
/// Once the open files of a page add up to this, the rest are folded.
const LARGEST_PAGE: Size = Size { lines: 2_000, bytes: 200_000 };

#[derive(Clone, Copy)]
struct Size {
    lines: usize,
    bytes: usize,
}

/// Why a file deserves a closer look, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
pub(crate) enum Risk {
    #[strum(to_string = "Seems to hold a secret")]
    Secret,
    #[strum(to_string = "CI")]
    Ci,
    #[strum(to_string = "Agent instructions")]
    AgentInstructions,
}

/// What a page shows of a file's changes.
#[derive(Clone, Debug)]
pub(crate) enum Content {
    Rows(Vec<Row>),
    /// It is too long for this page. The number is the file's place in the diff, which names its own page.
    Folded {
        number: usize,
        lines: usize,
    },
    /// It is binary, or only its name or mode changed.
    NoLines,
    /// The diff was cut short before it.
    Missing,
}

/// One changed file.
#[derive(Clone, Debug)]
pub(crate) struct FileDiff {
    pub(crate) path: String,
    pub(crate) risks: BTreeSet<Risk>,
    /// What else happens to it, such as "New" or "Was src/old.rs".
    pub(crate) notes: Vec<String>,
    pub(crate) lines: Option<LineCounts>,
    pub(crate) content: Content,
}

/// One page of a diff.
pub(crate) struct DiffPage {
    pub(crate) files: Vec<FileDiff>,
    pub(crate) has_more: bool,
}

/// Lists a page of a proposal's files, and opens as many of them as fit.
pub(crate) fn overview(proposal: &Proposal, position: Position) -> DiffPage {
    let (facts, patches) = (Facts::of(proposal), patch::split(&proposal.diff));
    let in_diff: BTreeSet<_> = patches.iter().map(|patch| patch.path.as_str()).collect();
    let missing = proposal.files.iter().map(|file| file.path.as_str()).filter(|path| !in_diff.contains(path));
    let mut entries: Vec<_> =
        patches.iter().enumerate().map(|(number, patch)| (patch.path.as_str(), Some((number, patch)))).collect();
    entries.extend(missing.map(|path| (path, None)));
    entries.sort_by_cached_key(|(path, _)| facts.risks(path).first().map_or((1, None), |risk| (0, Some(*risk))));

    let mut room = LARGEST_PAGE;
    let mut rest = entries.into_iter().skip(position.skipped(FILES_PER_PAGE));
    let files = rest.by_ref().take(FILES_PER_PAGE).map(|(path, patch)| {
        facts.file(path, patch.map_or(Content::Missing, |(number, patch)| open_if_it_fits(number, patch, &mut room)))
    });
    DiffPage { files: files.collect(), has_more: rest.next().is_some() }
}

/// Returns a page of the rows of one file, or None if the diff has no such file or page.
pub(crate) fn single_file(proposal: &Proposal, number: usize, position: Position) -> Option<DiffPage> {
    let patch = patch::split(&proposal.diff).into_iter().nth(number)?;
    let mut rows = patch.rows(position.skipped(ROWS_PER_PAGE), ROWS_PER_PAGE + 1);
    let has_more = rows.len() > ROWS_PER_PAGE;
    rows.truncate(ROWS_PER_PAGE);
    (!rows.is_empty())
        .then(|| DiffPage { files: vec![Facts::of(proposal).file(&patch.path, Content::Rows(rows))], has_more })
}

fn open_if_it_fits(number: usize, patch: &FilePatch<'_>, room: &mut Size) -> Content {
    let size = Size { lines: patch.hunks.lines().count(), bytes: patch.hunks.len() };
    let fits = |limit: Size| size.lines <= limit.lines && size.bytes <= limit.bytes;
    if size.lines == 0 {
        Content::NoLines
    } else if fits(LARGEST_OPEN_FILE) && fits(*room) {
        *room = Size { lines: room.lines - size.lines, bytes: room.bytes - size.bytes };
        Content::Rows(patch.rows(0, usize::MAX))
    } else {
        Content::Folded { number, lines: size.lines }
    }
}

/// What a proposal says of its files, by path.
struct Facts<'a> {
    changes: HashMap<&'a str, &'a FileChange>,
    risks: HashMap<&'a str, BTreeSet<Risk>>,
}

impl<'a> Facts<'a> {
    fn of(proposal: &'a Proposal) -> Self {
        let mut risks = HashMap::<_, BTreeSet<_>>::new();
        for concern in &proposal.concerns {
            let (path, risk) = match concern {
                Concern::Secret { path: Some(path), .. } => (path, Risk::Secret),
                Concern::Ci { path } => (path, Risk::Ci),
                Concern::AgentInstructions { path } => (path, Risk::AgentInstructions),
                Concern::Secret { path: None, .. } | Concern::DropsOthersCommits | Concern::TooLargeToCheck => continue,
            };
            risks.entry(path.as_str()).or_default().insert(risk);
        }
        Self { changes: proposal.files.iter().map(|file| (file.path.as_str(), file)).collect(), risks }
    }

    /// Returns a file's risks, with those of the path that it was renamed from.
    fn risks(&self, path: &str) -> BTreeSet<Risk> {
        let old_path = self.changes.get(path).and_then(|change| change.renamed_from.as_deref());
        [path].into_iter().chain(old_path).filter_map(|path| self.risks.get(path)).flatten().copied().collect()
    }

    fn file(&self, path: &str, content: Content) -> FileDiff {
        let change = self.changes.get(path);
        FileDiff {
            path: one_line(path),
            risks: self.risks(path),
            notes: change.map(|change| notes(change)).unwrap_or_default(),
            lines: change.and_then(|change| change.lines),
            content,
        }
    }
}

fn notes(change: &FileChange) -> Vec<String> {
    let what = describe_file_kind(change);
    let renamed = change.renamed_from.as_deref().map(|old| format!("was {}", one_line(old)));
    what.into_iter().chain(change.lines.is_none().then(|| "binary".to_owned())).chain(renamed).collect()
}

fn one_line(path: &str) -> String {
    path.replace('\n', "⟨U+000A⟩")
}

#[cfg(test)]
mod tests;
