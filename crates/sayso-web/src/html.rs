//! The small pieces of markup that many templates share. Each escapes the text that it is given.

use askama::Template;
use askama::filters::HtmlSafe;
use sayso_core::audit::AuditEvent;
use sayso_core::literal;
use sayso_core::origin::Account;
use sayso_core::outbound::{Span, Text};
use sayso_core::usage::Usage;
use sayso_gateway::admin::{Person, is_warning};
use url::form_urlencoded::byte_serialize;

/// What the colour of a badge or a notice should suggest. It is displayed as its class in the stylesheet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Intent {
    Good,
    Warn,
    Bad,
    Info,
    Neutral,
}

/// The gateway's styled text.
#[derive(Template)]
#[template(path = "parts/text.html")]
pub(crate) struct StyledText {
    lines: Vec<Text>,
}

/// A word or two on a coloured background.
#[derive(Template)]
#[template(ext = "html", source = r#"<span class="badge {{ intent }}">{{ label }}</span>"#)]
pub(crate) struct Badge {
    pub(crate) intent: Intent,
    pub(crate) label: String,
}

/// One of the console's line drawings, by name.
#[derive(Template)]
#[template(path = "parts/icon.html")]
pub(crate) struct Icon(&'static str);

impl HtmlSafe for StyledText {}
impl HtmlSafe for Badge {}
impl HtmlSafe for Icon {}

pub(crate) fn text(text: &Text) -> StyledText {
    StyledText { lines: lines(text) }
}

/// Splits a text at the line breaks between its spans. A quote, a block or a diff is a line of its own.
pub(crate) fn lines(text: &Text) -> Vec<Text> {
    let (mut lines, mut line) = (Vec::new(), Text::default());
    for span in &text.0 {
        match span {
            Span::Plain(text) if text == "\n" => lines.push(std::mem::take(&mut line)),
            span if span.is_content() => {
                lines.extend(Some(std::mem::take(&mut line)).filter(|line| !line.is_empty()));
                lines.push(Text(vec![span.clone()]));
            }
            span => line.0.push(span.clone()),
        }
    }
    lines.extend(Some(line).filter(|line| !line.is_empty()));
    lines
}

/// Renders Sayso's own sentences, which have code between backticks.
pub(crate) fn prose(sentences: &str) -> StyledText {
    let pieces = sentences.split('`').zip([Span::Plain, Span::Code].into_iter().cycle());
    text(&Text(pieces.map(|(piece, span)| span(piece.to_owned())).collect()))
}

pub(crate) fn icon(name: &'static str) -> Icon {
    Icon(name)
}

impl FromIterator<Text> for StyledText {
    fn from_iter<I: IntoIterator<Item = Text>>(lines: I) -> Self {
        Self { lines: lines.into_iter().collect() }
    }
}

impl StyledText {
    pub(crate) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }
}

impl Badge {
    pub(crate) fn new(intent: Intent, label: impl ToString) -> Self {
        Self { intent, label: label.to_string() }
    }
}

/// Labels an audit event, in the colour of what it means for the person concerned.
pub(crate) fn event(event: &AuditEvent) -> Badge {
    use AuditEvent::*;
    let intent = match event {
        RequestAllowed | ActionAllowed | ProposalAllowed | CardApproved | RequestAnswered | Published => Intent::Good,
        RequestHeld | RequestParked | ReplyHeld | ActionHeld | ProposalHeld | FileHeld | ActionUnknown => Intent::Warn,
        RequestRefused | ActionRefused | ProposalRefused | CommandRefused | ClaimRefused | TapRefused | CardDenied
        | RequestFailed | PublishFailed | SendFailed | Blocked => Intent::Bad,
        RuleMade | RuleRevoked | RoleGiven | Unblocked | Paused | Resumed | GroupJoined | GroupLeft => Intent::Info,
        _ => Intent::Neutral,
    };
    Badge::new(intent, label(&event.to_string()))
}

/// Writes a name such as `card_raised` as "Card raised".
pub(crate) fn label(name: &str) -> String {
    let mut letters = name.chars().map(|letter| if letter == '_' { ' ' } else { letter });
    let first = letters.next().map(|letter| letter.to_ascii_uppercase());
    first.into_iter().chain(letters).collect()
}

/// Returns a person's name, or their account if no name is known.
pub(crate) fn name(person: &Person) -> String {
    person.name.as_deref().map_or_else(|| person.account.to_string(), literal::name)
}

/// Returns the address of a person's page.
pub(crate) fn person_address(account: &Account) -> String {
    let segment: String = byte_serialize(account.to_string().as_bytes()).collect();
    format!("/people/{}", segment.replace('+', "%20"))
}

/// Writes a whole number with commas between its thousands.
pub(crate) fn number(value: impl ToString) -> String {
    let digits = value.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Writes a number with its noun, such as "1 file" or "1,200 lines".
pub(crate) fn count(value: impl ToString, noun: &str) -> String {
    let value = number(value);
    format!("{value} {noun}{}", if value == "1" { "" } else { "s" })
}

/// Writes what some work cost, or a dash if its model has no price.
pub(crate) fn cost(usage: &Usage) -> String {
    usage.known_cost().map_or_else(|| "–".to_owned(), |cost| cost.to_string())
}

/// Writes the tokens that some work used, and their cost if it is known.
pub(crate) fn spending(usage: &Usage) -> String {
    let tokens = count(usage.tokens.total(), "token");
    usage.known_cost().map_or_else(|| tokens.clone(), |cost| format!("{tokens} · {cost}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_span_lets_markup_through() {
        let planted = "<b>\"&";
        let inline = Text::default().plain(planted).bold(planted).code(planted).link(planted, "javascript:alert(1)");
        let shown = text(&inline.block(planted).quote(planted).diff(planted).field(planted, planted)).to_string();
        assert!(!shown.contains("javascript"), "{shown}");
        assert_eq!(shown.matches("&#60;b&#62;&#34;&#38;").count(), 9, "{shown}");
    }

    #[test]
    fn only_the_gateways_own_mark_makes_a_line_a_warning() {
        let card = Text::default().plain("⚠ ").bold("Changes CI").line().plain("Alice asks:").quote("⚠ ").plain("\n");
        let shown: Vec<_> = lines(&card).iter().map(|line| (line.to_string(), is_warning(line))).collect();
        let expected = [("⚠ Changes CI", true), ("Alice asks:", false), ("⚠ ", false), ("", false)];
        assert_eq!(shown, expected.map(|(line, is_warning)| (line.to_owned(), is_warning)));
    }

    #[test]
    fn numbers_are_grouped_and_nouns_agree() {
        assert_eq!(
            [count(1, "file"), count(999, "file"), count(1_234_567, "line")],
            ["1 file", "999 files", "1,234,567 lines"]
        );
    }
}
