//! Colours a diff's syntax, and marks the words that changed within a line.
//!
//! Grammars are regular expressions, which hostile text can make slow. So one page is highlighted at a time, on
//! another thread and against a deadline, and a visitor never waits long for it.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use quick_cache::sync::Cache;
use similar::{ChangeTag, TextDiff};
use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};
use tokio::sync::Mutex;

use super::patch::{Row, RowKind, Style, Token};
use super::{Content, FileDiff};

/// How long a page waits for its colours. After that it is served plain, and its script fetches them.
const PATIENCE: Duration = Duration::from_millis(250);
/// How long the work on one page may go on. Rows that it has not reached stay plain.
const TIME_LIMIT: Duration = Duration::from_secs(10);
/// Longer rows stay plain, since the deadline is checked only between rows.
const LONGEST_HIGHLIGHTED: usize = 400;
/// How many inserted rows are tried as the new version of a deleted one.
const LOOK_AHEAD: usize = 6;
const CACHED_PAGES: usize = 8;

/// The grammars' scopes that have a colour. The first that fits counts.
const SCOPES: [(&str, Option<Token>); 11] = [
    ("comment", Some(Token::Comment)),
    ("string", Some(Token::String)),
    ("constant", Some(Token::Constant)),
    ("keyword.operator", None),
    ("keyword", Some(Token::Keyword)),
    ("storage", Some(Token::Keyword)),
    ("entity", Some(Token::Name)),
    ("support.function", Some(Token::Name)),
    ("variable.function", Some(Token::Name)),
    ("markup.heading", Some(Token::Name)),
    ("meta.interpolation", None),
];

type Job = Shared<BoxFuture<'static, Arc<[FileDiff]>>>;

/// Highlights pages in the background, and keeps the latest few.
#[derive(Clone)]
pub(crate) struct Highlighter {
    jobs: Arc<Cache<String, Job>>,
    /// Held by the job that is running.
    running: Arc<Mutex<()>>,
}

/// The files of a page, with or without their colours.
pub(crate) struct Highlighted {
    pub(crate) files: Arc<[FileDiff]>,
    /// Whether the colours are still being worked out.
    pub(crate) is_pending: bool,
}

impl Default for Highlighter {
    fn default() -> Self {
        Self { jobs: Arc::new(Cache::new(CACHED_PAGES)), running: Arc::default() }
    }
}

impl Highlighter {
    /// Returns the files with their colours, if those are ready soon. `address` names the page, whose diff never changes.
    pub(crate) async fn highlight(&self, address: &str, files: Vec<FileDiff>) -> Highlighted {
        let plain = Arc::<[FileDiff]>::from(files);
        let job = self.jobs.get(address).unwrap_or_else(|| {
            let job = self.start(plain.clone());
            self.jobs.insert(address.to_owned(), job.clone());
            job
        });
        match tokio::time::timeout(PATIENCE, job).await {
            Ok(files) => Highlighted { files, is_pending: false },
            Err(_) => Highlighted { files: plain, is_pending: true },
        }
    }

    fn start(&self, plain: Arc<[FileDiff]>) -> Job {
        let (running, mut files) = (self.running.clone(), plain.to_vec());
        let task = tokio::spawn(async move {
            let _running = running.lock().await;
            let work = move || {
                highlight_all(&mut files, Instant::now() + TIME_LIMIT);
                files
            };
            tokio::task::spawn_blocking(work).await.ok()
        });
        task.map(|files| files.ok().flatten().map_or(plain, Arc::from)).boxed().shared()
    }
}

pub(super) fn highlight_all(files: &mut [FileDiff], deadline: Instant) {
    // Compiled grammars take tens of megabytes, so they are loaded for each page and not kept.
    let syntaxes = two_face::syntax::extra_newlines();
    let scopes: Vec<_> = SCOPES.iter().filter_map(|(name, token)| Some((Scope::new(name).ok()?, *token))).collect();
    for file in files {
        let Content::Rows(rows) = &mut file.content else { continue };
        let name = file.path.rsplit('/').next().unwrap_or_default();
        let extension = name.rsplit('.').next().unwrap_or_default();
        let syntax = [name, extension].into_iter().find_map(|name| syntaxes.find_syntax_by_extension(name));
        for row in rows.iter_mut().filter(|row| row.text.len() <= LONGEST_HIGHLIGHTED) {
            row.styles = vec![Style::default(); row.text.len()];
        }
        mark_changed_words(rows, deadline);
        if let Some(syntax) = syntax {
            Grammar { syntaxes: &syntaxes, syntax, scopes: &scopes }.colour(rows, deadline);
        }
    }
}

/// The grammar of one file.
struct Grammar<'a> {
    syntaxes: &'a SyntaxSet,
    syntax: &'a SyntaxReference,
    scopes: &'a [(Scope, Option<Token>)],
}

impl Grammar<'_> {
    /// Colours each hunk as two texts, the old and the new, so that neither side's open quote leaks into the other.
    fn colour(&self, rows: &mut [Row], deadline: Instant) {
        for hunk in rows.split_mut(|row| row.kind == RowKind::Note) {
            for other_side in [RowKind::Insert, RowKind::Delete] {
                let (mut parser, mut stack) = (ParseState::new(self.syntax), ScopeStack::new());
                for row in hunk.iter_mut().filter(|row| row.kind != other_side && row.styles.len() == row.text.len()) {
                    if Instant::now() >= deadline || self.colour_row(row, &mut parser, &mut stack).is_none() {
                        return;
                    }
                }
            }
        }
    }

    fn colour_row(&self, row: &mut Row, parser: &mut ParseState, stack: &mut ScopeStack) -> Option<()> {
        let line = format!("{}\n", row.text);
        let operations = parser.parse_line(&line, self.syntaxes).ok()?;
        for (range, operation) in ScopeRangeIterator::new(&operations, &line) {
            stack.apply(operation).ok()?;
            let known = |scope: &Scope| self.scopes.iter().find(|(known, _)| known.is_prefix_of(*scope));
            let token = stack.as_slice().iter().rev().find_map(known).and_then(|(_, token)| *token);
            styles_in(row, range).for_each(|style| style.token = token);
        }
        Some(())
    }
}

/// Pairs each deleted row with the next inserted one that resembles it, and marks where the two differ.
fn mark_changed_words(rows: &mut [Row], deadline: Instant) {
    for run in rows.chunk_by_mut(|above, row| {
        above.kind == row.kind || (above.kind, row.kind) == (RowKind::Delete, RowKind::Insert)
    }) {
        let deleted = run.iter().take_while(|row| row.kind == RowKind::Delete).count();
        let (old_rows, new_rows) = run.split_at_mut(deleted);
        let mut unpaired = 0;
        for old in old_rows.iter_mut().filter(|row| !row.styles.is_empty()) {
            let mut candidates = new_rows.iter_mut().skip(unpaired).take(LOOK_AHEAD);
            let is_pair = |new: &mut Row| Instant::now() < deadline && mark_if_alike(old, new, deadline).is_some();
            unpaired += candidates.position(is_pair).map_or(0, |skipped| skipped + 1);
        }
    }
}

/// Marks the words in which two rows differ. Returns None, and marks nothing, if they have too little in common.
fn mark_if_alike(old: &mut Row, new: &mut Row, deadline: Instant) -> Option<()> {
    if new.styles.is_empty() {
        return None;
    }
    let (old_text, new_text) = (old.text.clone(), new.text.clone());
    let (old_words, new_words) = (words(&old_text), words(&new_text));
    let diff = TextDiff::configure().deadline(deadline).diff_slices(&old_words, &new_words);
    // Spaces are not counted, or any two lines with the same indentation would be alike.
    let length = |text: &str| text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count();
    let same = diff.iter_all_changes().filter(|change| change.tag() == ChangeTag::Equal);
    if 2 * same.map(|change| length(change.value())).sum::<usize>() < length(&old_text).max(length(&new_text)) {
        return None;
    }
    for (row, own, other) in [(old, ChangeTag::Delete, ChangeTag::Insert), (new, ChangeTag::Insert, ChangeTag::Delete)]
    {
        let mut start = 0;
        for change in diff.iter_all_changes().filter(|change| change.tag() != other) {
            let end = start + change.value().len();
            styles_in(row, start..end).for_each(|style| style.is_changed = change.tag() == own);
            start = end;
        }
    }
    Some(())
}

/// Splits a line of code into its names and numbers, and the single characters between them.
fn words(line: &str) -> Vec<&str> {
    let ends_word = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let pieces = line.split_inclusive(ends_word).flat_map(|piece| {
        let (word, mark) = piece.split_at(piece.trim_end_matches(ends_word).len());
        [word, mark]
    });
    pieces.filter(|piece| !piece.is_empty()).collect()
}

fn styles_in(row: &mut Row, bytes: Range<usize>) -> impl Iterator<Item = &mut Style> {
    row.styles.iter_mut().take(bytes.end).skip(bytes.start)
}
