//! Turns what the gateway says into parts that fit a platform.
//!
//! Markdown and [`Text`] both become a list of [`Line`]s. One splitter divides that list, and a platform's
//! [`Dialect`] writes it. Lengths are taken from the written markup, so a dialect may escape as it likes.

mod document;
mod markdown;
mod split;
#[cfg(test)]
mod tests;

pub(crate) use document::Run;
use document::{Kind, Line};
use sayso_core::adapter::Part;
use sayso_core::outbound::{Card, Outbound, Text};

/// Anything longer goes as a file.
const MAX_PARTS: usize = 6;
const BEFORE_FOOTER: &str = "\n\n";
/// How much of a card's first line is repeated above buttons that come apart from its body.
const LEAD_LIMIT: usize = 400;

/// One platform's markup. What a method returns must stand alone, with all that it opens closed.
pub(crate) trait Dialect {
    /// The UTF-16 units of markup that one message holds.
    const LIMIT: usize;
    /// The most units that one unit of plain text becomes when it is escaped. It sizes the room kept for a footer.
    const ESCAPE_WIDTH: usize;

    /// One line, which may be empty. A run is never empty and holds no `\n`, but may begin or end with a space.
    fn line(&self, runs: &[Run]) -> String;

    /// Quotes lines that [`Self::line`] wrote, joined by `\n`.
    fn quote(&self, markup: &str) -> String;

    /// Shows `text` verbatim. `language` is empty or a short word that needs no escaping.
    fn code_block(&self, language: &str, text: &str) -> String;
}

/// A reply or notice with nothing to show has no parts.
pub(crate) fn draw<D: Dialect>(dialect: &D, message: &Outbound) -> Vec<Part> {
    let (pages, name, source) = match message {
        Outbound::Card(card) => return draw_card(dialect, card),
        Outbound::Reply(source) => {
            (paginate(dialect, source, || markdown::parse(source)), "reply.md", source.to_owned())
        }
        Outbound::Notice(text) => {
            let source = text.to_string();
            (paginate(dialect, &source, || document::from_text(text)), "message.txt", source)
        }
    };
    match pages {
        Some(pages) => pages.into_iter().map(without_buttons).collect(),
        None => vec![Part::File { name: name.into(), text: source }],
    }
}

/// Markdown in one piece, for a screen with no limit.
pub(crate) fn whole_markdown(dialect: &impl Dialect, source: &str) -> String {
    render(dialect, &markdown::parse(source))
}

pub(crate) fn whole_text(dialect: &impl Dialect, text: &Text) -> String {
    render(dialect, &document::from_text(text))
}

/// The length that platforms limit.
pub(crate) fn units(text: &str) -> usize {
    text.chars().map(char::len_utf16).sum()
}

/// None if it should go as a file. Checking the source first bounds the work that any message can cause.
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

fn draw_card<D: Dialect>(dialect: &D, card: &Card) -> Vec<Part> {
    let body_room = D::LIMIT.saturating_sub(Card::FOOTER_LIMIT * D::ESCAPE_WIDTH + BEFORE_FOOTER.len());
    let source = card.body.to_string();
    let (mut parts, mut markup) = match paginate(dialect, &source, || document::from_text(&card.body)) {
        Some(mut pages) => {
            let last = pages.pop_if(|last| units(last) <= body_room);
            let last = last.unwrap_or_else(|| pointer(dialect, &card.body, "All of it is shown above."));
            (pages.into_iter().map(without_buttons).collect(), last)
        }
        None => (
            vec![Part::File { name: "card.txt".into(), text: source }],
            pointer(dialect, &card.body, "All of it is in the file above, card.txt."),
        ),
    };
    let footer = footer(dialect, &card.footer, D::LIMIT.saturating_sub(units(&markup) + BEFORE_FOOTER.len()));
    if !footer.is_empty() {
        markup.extend([BEFORE_FOOTER, &footer]);
    }
    parts.push(Part::Message { markup, buttons: card.buttons.clone() });
    parts
}

/// Stands in for a body that was sent ahead of its buttons.
fn pointer(dialect: &impl Dialect, body: &Text, direction: &str) -> String {
    let lead = document::from_text(body).into_iter().take(1).collect();
    let direction = whole_text(dialect, &Text::default().plain(direction));
    format!("{}\n{direction}", shortened(dialect, lead, LEAD_LIMIT))
}

/// Gives up its styles before any of its words.
fn footer(dialect: &impl Dialect, footer: &Text, room: usize) -> String {
    let styled = whole_text(dialect, footer);
    if units(&styled) <= room {
        return styled;
    }
    shortened(dialect, document::from_text(&Text::default().plain(footer)), room)
}

fn shortened(dialect: &impl Dialect, lines: Vec<Line>, room: usize) -> String {
    let whole = render(dialect, &lines);
    if units(&whole) <= room {
        return whole;
    }
    split::beginning(dialect, &lines, room.saturating_sub(1)) + "…"
}

fn render(dialect: &impl Dialect, lines: &[Line]) -> String {
    let joined =
        |lines: &[Line], write: &dyn Fn(&Line) -> String| lines.iter().map(write).collect::<Vec<_>>().join("\n");
    let prose = |lines| joined(lines, &|line| dialect.line(&line.runs));
    let blocks = lines.chunk_by(|one, next| one.kind == next.kind).filter_map(|block| {
        Some(match &block.first()?.kind {
            Kind::Prose => prose(block),
            Kind::Quote => dialect.quote(&prose(block)),
            Kind::Code { language, .. } => dialect.code_block(language, &joined(block, &Line::text)),
        })
    });
    blocks.collect::<Vec<_>>().join("\n")
}
