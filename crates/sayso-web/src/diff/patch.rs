//! Reads git's unified diff into files and numbered rows.

use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use diffy::{Line, Patch};
use sayso_core::literal;

const FILE_HEADER: &str = "diff --git ";
/// The parser holds all of a file's lines at once, so a longer patch is shown without line numbers.
const LONGEST_PARSED: usize = 1 << 20;
/// A longer line goes on in further rows, so that a page of rows has a bounded size.
const LONGEST_ROW: usize = 1_000;

/// The part of a diff that changes one file.
pub(super) struct FilePatch<'a> {
    pub(super) path: String,
    /// The text from the first `@@` on.
    pub(super) hunks: &'a str,
}

/// What a row is. It is displayed as its class in the stylesheet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum RowKind {
    Context,
    Insert,
    Delete,
    /// A hunk's header, or a remark of git's.
    Note,
}

/// A kind of source code that has a colour of its own. It is displayed as its class in the stylesheet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Token {
    Comment,
    String,
    Constant,
    Keyword,
    Name,
}

/// How a piece of a row is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Style {
    pub(crate) token: Option<Token>,
    /// Whether it is one of the words that differ from the line that this one replaces.
    pub(crate) is_changed: bool,
}

/// One row of a diff's table.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub(crate) kind: RowKind,
    pub(crate) old_number: Option<usize>,
    pub(crate) new_number: Option<usize>,
    /// Whether it goes on with the line of the row above.
    pub(crate) is_continued: bool,
    pub(super) text: String,
    /// The style of each byte of the text. It is empty until the row is highlighted.
    pub(super) styles: Vec<Style>,
}

impl Row {
    fn new(kind: RowKind, text: &str) -> Self {
        let text = text.strip_suffix('\n').unwrap_or(text).to_owned();
        Self { kind, old_number: None, new_number: None, is_continued: false, text, styles: Vec::new() }
    }

    /// Splits the text where its style changes.
    pub(crate) fn pieces(&self) -> Vec<(Style, String)> {
        let mut pieces: Vec<(Style, String)> = Vec::new();
        for (index, letter) in self.text.char_indices() {
            let style = self.styles.get(index).copied().unwrap_or_default();
            match pieces.last_mut() {
                Some((last, text)) if *last == style => text.push(letter),
                _ => pieces.push((style, letter.into())),
            }
        }
        pieces
    }

    /// Breaks a long row into several.
    fn wrapped(mut self) -> impl Iterator<Item = Self> {
        let (whole, mut start) = (std::mem::take(&mut self.text), Some(0));
        std::iter::from_fn(move || {
            let from = start?;
            let end = whole.floor_char_boundary(from + LONGEST_ROW);
            start = (end < whole.len()).then_some(end);
            let row = Self { text: whole.get(from..end)?.to_owned(), ..self.clone() };
            (self.old_number, self.new_number, self.is_continued) = (None, None, true);
            Some(row)
        })
    }
}

/// Splits a diff at its file headers. No file's content can pass for one, since git puts a mark before each line.
pub(super) fn split(diff: &str) -> Vec<FilePatch<'_>> {
    let (mut patches, mut rest) = (Vec::new(), diff);
    let next_header = format!("\n{FILE_HEADER}");
    while !rest.is_empty() {
        let (file, after) = rest.split_at(rest.find(&next_header).map_or(rest.len(), |newline| newline + 1));
        let (header, hunks) = file.split_at(file.find("\n@@").map_or(file.len(), |newline| newline + 1));
        patches.push(FilePatch { path: path_in(header), hunks });
        rest = after;
    }
    patches
}

/// Returns the path that a file's header names, or else the header's first line.
fn path_in(header: &str) -> String {
    let Some(Ok(patch)) = PatchSet::parse(header, ParseOptions::gitdiff()).next() else {
        return header.lines().next().unwrap_or_default().trim_start_matches(FILE_HEADER).to_owned();
    };
    let path = match patch.operation() {
        FileOperation::Rename { to, .. } | FileOperation::Copy { to, .. } => to.as_ref(),
        FileOperation::Create(path) | FileOperation::Delete(path) | FileOperation::Modify { modified: path, .. } => {
            path.split_once('/').map_or(path.as_ref(), |(_side, path)| path)
        }
    };
    // Git writes unusual characters as escapes, which have only now been decoded.
    literal::reveal(path)
}

impl FilePatch<'_> {
    /// Returns a run of the file's rows. Hunks that can't be parsed, as when they are cut short, are still shown.
    pub(super) fn rows(&self, skip: usize, take: usize) -> Vec<Row> {
        let rows: Box<dyn Iterator<Item = Row>> = match numbered_rows(self.hunks) {
            Some(rows) => Box::new(rows.into_iter()),
            None => Box::new(self.hunks.split_terminator('\n').map(unnumbered_row)),
        };
        rows.flat_map(Row::wrapped).skip(skip).take(take).collect()
    }
}

fn numbered_rows(hunks: &str) -> Option<Vec<Row>> {
    if hunks.len() > LONGEST_PARSED {
        return None;
    }
    let mut rows = Vec::new();
    for hunk in Patch::from_str(hunks).ok()?.hunks() {
        let (old, new, context) = (hunk.old_range(), hunk.new_range(), hunk.function_context().unwrap_or_default());
        rows.push(Row::new(RowKind::Note, format!("@@ -{old} +{new} @@ {}", context.trim()).trim_end()));
        let (mut old, mut new) = (old.start()..usize::MAX, new.start()..usize::MAX);
        for line in hunk.lines() {
            let (kind, text, old_number, new_number) = match *line {
                Line::Context(text) => (RowKind::Context, text, old.next(), new.next()),
                Line::Delete(text) => (RowKind::Delete, text, old.next(), None),
                Line::Insert(text) => (RowKind::Insert, text, None, new.next()),
            };
            rows.push(Row { old_number, new_number, ..Row::new(kind, text) });
            rows.extend((!text.ends_with('\n')).then(|| Row::new(RowKind::Note, "\\ No newline at end of file")));
        }
    }
    // An approver must see every line, so a parse that skipped any is not used.
    (rows.len() == hunks.split_terminator('\n').count()).then_some(rows)
}

fn unnumbered_row(line: &str) -> Row {
    match line.split_at_checked(1) {
        Some(("+", text)) => Row::new(RowKind::Insert, text),
        Some(("-", text)) => Row::new(RowKind::Delete, text),
        Some((" ", text)) => Row::new(RowKind::Context, text),
        _ => Row::new(RowKind::Note, line),
    }
}
