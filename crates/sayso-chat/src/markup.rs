//! Turns what the gateway says into parts that fit a platform.
//!
//! Markdown and [`Text`] both become a list of [`Line`]s. One splitter divides that list, and a platform's
//! [`Dialect`] writes it. Lengths are taken from the written markup, so a dialect may escape as it likes.

mod address;
mod card;
mod document;
mod markdown;
mod split;
#[cfg(test)]
mod tests;

pub(crate) use address::split_at_address;
use document::{Kind, Line};
pub(crate) use document::{Run, Style};
use sayso_core::adapter::Part;
use sayso_core::outbound::{Outbound, Text};

/// Anything longer goes as a file.
const MAX_PARTS: usize = 6;

/// One platform's markup. What a method returns must stand alone, with all that it opens closed.
pub(crate) trait Dialect {
    /// The UTF-16 units of markup that one message holds.
    const LIMIT: usize;
    /// The most units that one unit of plain text becomes when it is escaped. It sizes the room kept for a footer.
    const ESCAPE_WIDTH: usize;

    /// Adds one line, which may be empty. A run is never empty and holds no `\n`, but may begin or end with a space.
    fn line(&self, runs: &[Run], out: &mut String);

    /// Quotes lines that [`Self::line`] wrote, joined by `\n`.
    fn quote(&self, markup: &str) -> String;

    /// Shows `text` verbatim. `language` is empty or a short word that needs no escaping.
    fn code_block(&self, language: &str, text: &str) -> String;
}

/// Renders a message as parts that fit the platform. A reply or notice with nothing to show has no parts.
pub(crate) fn render_parts<D: Dialect>(dialect: &D, message: &Outbound) -> Vec<Part> {
    let or_file = |pages: Option<Vec<String>>, name: &str, source: &str| match pages {
        Some(pages) => pages.into_iter().map(without_buttons).collect(),
        None => vec![Part::File { name: name.into(), text: source.into() }],
    };
    match message {
        Outbound::Card(card) => card::parts(dialect, card),
        Outbound::Reply(source) => or_file(paginate(dialect, source, || markdown::parse(source)), "reply.md", source),
        Outbound::Notice(text) => {
            let source = text.to_string();
            or_file(paginate(dialect, &source, || document::from_text(text)), "message.txt", &source)
        }
    }
}

/// Renders Markdown in one piece, for a screen with no limit.
pub(crate) fn whole_markdown(dialect: &impl Dialect, source: &str) -> String {
    render(dialect, &markdown::parse(source))
}

pub(crate) fn whole_text(dialect: &impl Dialect, text: &Text) -> String {
    render(dialect, &document::from_text(text))
}

/// Returns the length in UTF-16 units, which is what platforms limit.
pub(crate) fn units(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}

/// Adds text with the three escapes that Telegram and Slack both want.
pub(crate) fn escape_html(mut text: &str, out: &mut String) {
    while let Some(at) = text.bytes().position(|byte| matches!(byte, b'&' | b'<' | b'>')) {
        let (plain, rest) = text.split_at(at);
        let (special, rest) = rest.split_at(1);
        out.push_str(plain);
        out.push_str(match special {
            "&" => "&amp;",
            "<" => "&lt;",
            _ => "&gt;",
        });
        text = rest;
    }
    out.push_str(text);
}

/// Splits a message into pages, or returns `None` if it should go as a file. Checking its length first bounds the work.
fn paginate<D: Dialect>(dialect: &D, source: &str, parse: impl FnOnce() -> Vec<Line>) -> Option<Vec<String>> {
    if units(source) > MAX_PARTS * D::LIMIT {
        return None;
    }
    let pages: Vec<_> = split::pages(dialect, parse(), D::LIMIT).take(MAX_PARTS + 1).collect();
    (pages.len() <= MAX_PARTS).then_some(pages)
}

fn without_buttons(markup: String) -> Part {
    Part::Message { markup, buttons: Vec::new() }
}

fn render(dialect: &impl Dialect, lines: &[Line]) -> String {
    let prose = |line: &Line, out: &mut String| dialect.line(&line.runs, out);
    let verbatim = |line: &Line, out: &mut String| out.extend(line.texts());
    let mut markup = String::with_capacity(lines.iter().flat_map(Line::texts).map(str::len).sum::<usize>() * 3 / 2);
    let mut inside = String::new();
    join_lines(lines.chunk_by(|one, next| one.kind == next.kind), &mut markup, |block, out| {
        inside.clear();
        match block.first().map_or(&Kind::Prose, |line| &line.kind) {
            Kind::Prose => join_lines(block, out, prose),
            Kind::Quote => {
                join_lines(block, &mut inside, prose);
                out.push_str(&dialect.quote(&inside));
            }
            Kind::Code { language, .. } => {
                join_lines(block, &mut inside, verbatim);
                out.push_str(&dialect.code_block(language, &inside));
            }
        }
    });
    markup
}

/// Writes each item, with a line break between them.
pub(crate) fn join_lines<T>(
    items: impl IntoIterator<Item = T>,
    out: &mut String,
    mut write: impl FnMut(T, &mut String),
) {
    for (position, item) in items.into_iter().enumerate() {
        if position > 0 {
            out.push('\n');
        }
        write(item, out);
    }
}
