//! Fits a card to a platform and a phone. A long card is one short message, after one file that has all of it.

use sayso_core::adapter::Part;
use sayso_core::outbound::{Card, Span, Text};

use super::document::{Line, from_text};
use super::{Dialect, paginate, render, split, units, whole_text, without_buttons};

const BEFORE_FOOTER: &str = "\n\n";
/// How much of a listing's first line is repeated above buttons that come apart from it.
const LEAD_LIMIT: usize = 400;
/// The most rows on a phone of a body that is shown whole. It is generous, because opening a file takes longer than
/// scrolling.
const TALLEST_WHOLE: usize = 36;
/// The most rows of a body that has been cut.
const TALLEST_ABRIDGED: usize = 28;
const FILE_NAME: &str = Card::FILE_NAME;

/// Renders a card. The last part has the footer and the buttons, and the others don't depend on either.
pub(super) fn parts<D: Dialect>(dialect: &D, card: &Card) -> Vec<Part> {
    let room = D::LIMIT.saturating_sub(Card::FOOTER_LIMIT * D::ESCAPE_WIDTH + BEFORE_FOOTER.len());
    let (mut parts, mut markup) = if card.body.0.iter().any(Span::is_content) {
        abridge(dialect, &card.body, room)
    } else {
        spread(dialect, &card.body, room)
    };
    let footer = footer(dialect, &card.footer, D::LIMIT.saturating_sub(units(&markup) + BEFORE_FOOTER.len()));
    if !footer.is_empty() {
        markup.extend([BEFORE_FOOTER, &footer]);
    }
    parts.push(Part::Message { markup, buttons: card.buttons.clone() });
    parts
}

/// Renders a body whole if it is short. Otherwise its content is cut, and a file has all of it.
fn abridge(dialect: &impl Dialect, body: &Text, room: usize) -> (Vec<Part>, String) {
    let fitted = |text: &Text, rows: usize, room: usize| {
        (text.rows() <= rows).then(|| whole_text(dialect, text)).filter(|markup| units(markup) <= room)
    };
    if let Some(markup) = fitted(body, TALLEST_WHOLE, room) {
        return (Vec::new(), markup);
    }
    let note = whole_text(dialect, &Card::cut_short());
    let room = room.saturating_sub(units(&note) + 1);
    let short = body.abridged(|text| fitted(text, TALLEST_ABRIDGED, room).is_some());
    (vec![file(body)], format!("{}\n{note}", shortened(dialect, &from_text(&short), room)))
}

/// Renders a body that has no content to cut, such as a listing, in as many messages as it takes.
fn spread(dialect: &impl Dialect, body: &Text, room: usize) -> (Vec<Part>, String) {
    let pointer = |direction: &str| {
        let lead: Vec<_> = from_text(body).into_iter().take(1).collect();
        format!("{}\n{}", shortened(dialect, &lead, LEAD_LIMIT), whole_text(dialect, &Text::default().plain(direction)))
    };
    match paginate(dialect, &body.to_string(), || from_text(body)) {
        Some(mut pages) => {
            let last = pages.pop_if(|last| units(last) <= room).unwrap_or_else(|| pointer("All of it is shown above."));
            (pages.into_iter().map(without_buttons).collect(), last)
        }
        None => (vec![file(body)], pointer(&format!("All of it is in {FILE_NAME}."))),
    }
}

fn file(body: &Text) -> Part {
    Part::File { name: FILE_NAME.into(), text: body.to_document() }
}

/// Renders a footer in the room that is left. It drops the styles before any of the words.
fn footer(dialect: &impl Dialect, footer: &Text, room: usize) -> String {
    let styled = whole_text(dialect, footer);
    if units(&styled) <= room {
        return styled;
    }
    shortened(dialect, &from_text(&Text::default().plain(footer)), room)
}

fn shortened(dialect: &impl Dialect, lines: &[Line], room: usize) -> String {
    let whole = render(dialect, lines);
    if units(&whole) <= room {
        return whole;
    }
    split::beginning(dialect, lines, room.saturating_sub(1)) + "…"
}
