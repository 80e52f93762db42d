//! The document model: a flat list of lines, so that it can be cut anywhere and nothing recurses.

use std::rc::Rc;

use sayso_core::outbound::{Span, Text};

use super::address::link_target;

/// The most characters of a value that stands beside its label. A longer one goes below it.
const LONGEST_INLINE_VALUE: usize = 60;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Line {
    pub(super) kind: Kind,
    pub(super) runs: Vec<Run>,
}

/// Neighbouring lines of one kind are drawn as one block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Prose,
    Quote,
    Code {
        /// Keeps two blocks in a row apart.
        serial: usize,
        language: Rc<str>,
    },
}

/// A stretch of text in one style.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub(crate) text: String,
    pub(crate) style: Style,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Style {
    pub(crate) bold: bool,
    pub(crate) italic: bool,
    pub(crate) strike: bool,
    pub(crate) code: bool,
    /// An `http`, `https` or `mailto` address of at most 500 ASCII characters.
    pub(crate) link: Option<Rc<str>>,
}

impl Run {
    /// Says whether the text is its link's own address, which then need not be shown again.
    pub(crate) fn shows_its_link(&self) -> bool {
        let address = self.style.link.as_deref().map(|link| link.trim_start_matches("mailto:").trim_end_matches('/'));
        address == Some(self.text.trim_end_matches('/'))
    }
}

impl Line {
    pub(super) fn new(kind: Kind) -> Self {
        Self { kind, runs: Vec::new() }
    }

    /// Appends text, which must hold no line break.
    pub(super) fn push(&mut self, text: &str, style: &Style) {
        match self.runs.last_mut() {
            Some(last) if last.style == *style => last.text.push_str(text),
            _ if text.is_empty() => {}
            _ => self.runs.push(Run { text: text.into(), style: style.clone() }),
        }
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        self.runs.iter().map(|run| run.text.as_str())
    }

    /// Returns the length in characters.
    pub(super) fn length(&self) -> usize {
        self.texts().map(|text| text.chars().count()).sum()
    }

    pub(super) fn chars(&self) -> impl Iterator<Item = char> {
        self.texts().flat_map(str::chars)
    }

    pub(super) fn is_blank(&self) -> bool {
        self.chars().all(char::is_whitespace)
    }

    /// Returns up to `count` characters, after the first `skip`.
    pub(super) fn slice(&self, mut skip: usize, mut count: usize) -> Self {
        let mut slice = Self::new(self.kind.clone());
        for run in &self.runs {
            if count == 0 {
                break;
            }
            let mut chars = run.text.chars();
            skip -= chars.by_ref().take(skip).count();
            let rest = chars.as_str();
            count -= chars.by_ref().take(count).count();
            slice.push(rest.split_at(rest.len() - chars.as_str().len()).0, &run.style);
        }
        slice
    }
}

pub(super) fn push_code_block(lines: &mut Vec<Line>, language: &str, text: &str) {
    let kind = Kind::Code { serial: lines.len(), language: language.into() };
    lines.extend(text.split('\n').map(|text| {
        let mut line = Line::new(kind.clone());
        line.push(text, &Style::default());
        line
    }));
}

pub(super) fn from_text(text: &Text) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut open: Option<Line> = None;
    for span in &text.0 {
        let (text, style) = match span {
            Span::Plain(text) => (text, Style::default()),
            Span::Bold(text) => (text, Style { bold: true, ..Style::default() }),
            Span::Code(text) => (text, Style { code: true, ..Style::default() }),
            Span::Link { label, url } => match link_target(url) {
                None => (url, Style::default()),
                link => (label, Style { link, ..Style::default() }),
            },
            Span::Block(_) | Span::Quote(_) | Span::Diff(_) | Span::Field { .. } => {
                lines.extend(open.take().filter(|line| !line.runs.is_empty()));
                push_content(&mut lines, span);
                continue;
            }
        };
        for (breaks, piece) in text.split('\n').enumerate() {
            if breaks > 0 {
                lines.extend(open.take());
            }
            open.get_or_insert_with(|| Line::new(Kind::Prose)).push(piece, &style);
        }
    }
    lines.extend(open);
    lines
}

fn push_content(lines: &mut Vec<Line>, span: &Span) {
    match span {
        Span::Quote(text) => push_quote(lines, text),
        Span::Diff(text) => push_code_block(lines, "diff", text),
        Span::Field { label, value } => {
            let is_short = !value.contains('\n') && value.chars().nth(LONGEST_INLINE_VALUE).is_none();
            let mut line = Line::new(Kind::Prose);
            line.push(&format!("{label}:"), &Style { bold: true, ..Style::default() });
            if is_short {
                line.push(" ", &Style::default());
                line.push(value, &Style { code: true, ..Style::default() });
            }
            lines.push(line);
            if !is_short {
                push_quote(lines, value);
            }
        }
        other => push_code_block(lines, "", &other.to_string()),
    }
}

/// Adds someone's words as a quotation, which wraps on a phone, or as a code block if a quotation could alter them.
/// Outside code, platforms turn addresses, commands and mentions into links, and may drop indentation.
fn push_quote(lines: &mut Vec<Line>, text: &str) {
    let is_prose = |line: &str| {
        !line.starts_with([' ', '/']) && !line.contains(['@', '\t']) && !line.contains("://") && !line.contains(" /")
    };
    if text.trim().is_empty() || !text.split('\n').all(is_prose) {
        return push_code_block(lines, "", text);
    }
    lines.extend(text.split('\n').map(|text| {
        let mut line = Line::new(Kind::Quote);
        line.push(text, &Style::default());
        line
    }));
}
