//! Rendering with Block Kit's rich text, in which no character has a meaning and so none can ping or restyle.
//!
//! The splitter works on strings, so a part is first written as text with [`Mark`]s between `<` and `>`, and `<>`
//! for a `<` of its own. Marks are JSON, so their length pays for most of what they will add to the request.

use sayso_core::adapter::Part;
use sayso_core::outbound::{Button, Outbound, Tone};
use serde::{Deserialize, Serialize};
use serde_json::json;
use slack_morphism::blocks::{
    SlackActionsBlock, SlackBlock, SlackBlockButtonElement, SlackBlockButtonStyle, SlackBlockPlainText,
    SlackRichTextBlock, SlackRichTextElement, SlackRichTextInlineElement, SlackRichTextLink, SlackRichTextPreformatted,
    SlackRichTextQuote, SlackRichTextSection, SlackRichTextStyle, SlackRichTextText,
};
use slack_morphism::{SlackMessageContent, SlackRelaxedUrl};

use crate::markup::{self, Dialect, Run, Style, split_at_address};

/// `chat.update` takes 4,000 characters of fallback text.
const FALLBACK_BYTES: usize = 4000;
/// How often one response address can be used.
const RESPONSE_LIMIT: usize = 5;

/// Sets how the text after it is drawn.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mark {
    Paragraph(Paragraph),
    Element(Element),
    Plain,
}

/// The fields of a rich text element, other than its text.
#[derive(Default, Serialize, Deserialize)]
struct Element {
    #[serde(skip_serializing_if = "Option::is_none")]
    style: Option<SlackRichTextStyle>,
    #[serde(skip_serializing_if = "Option::is_none")]
    link_to_url: Option<String>,
}

impl Element {
    fn with_text(self, text: String) -> SlackRichTextInlineElement {
        match self.link_to_url.map(|url| SlackRichTextLink::new(SlackRelaxedUrl(url))) {
            Some(link) => SlackRichTextInlineElement::Link(link.with_text(text).opt_style(self.style)),
            None => SlackRichTextInlineElement::Text(SlackRichTextText::new(text).opt_style(self.style)),
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Paragraph {
    #[serde(rename = "rich_text_section")]
    Prose,
    #[serde(rename = "rich_text_quote")]
    Quote,
    #[serde(rename = "rich_text_preformatted")]
    Code,
}

/// Escapes text. It replaces control characters, which Slack can't show and which take six times the room in JSON.
fn literal(text: &str) -> String {
    let unshowable = |c: char| c < ' ' && !matches!(c, '\t' | '\n' | '\r');
    let text = text.replace('<', "<>");
    if text.contains(unshowable) { text.replace(unshowable, "\u{fffd}") } else { text }
}

fn marked(open: &Mark, markup: &str, close: &Mark) -> String {
    format!("<{}>{markup}<{}>", json!(open), json!(close))
}

fn element(text: &str, style: &Style, link: Option<&str>) -> String {
    let [bold, italic, strike, code] =
        [style.bold, style.italic, style.strike, style.code].map(|on| on.then_some(true));
    let flags = SlackRichTextStyle { bold, italic, strike, code, ..SlackRichTextStyle::new() };
    let style = bold.or(italic).or(strike).or(code).map(|_| flags);
    if text.is_empty() || (link.is_none() && style.is_none()) {
        return literal(text);
    }
    let element = Element { style, link_to_url: link.map(|url| url.replace('<', "%3C").replace('>', "%3E")) };
    marked(&Mark::Element(element), &literal(text), &Mark::Plain)
}

pub(super) struct RichText {
    /// Slack links no address in rich text by itself.
    links_addresses: bool,
}

impl RichText {
    pub(super) fn for_message(message: &Outbound) -> Self {
        Self { links_addresses: matches!(message, Outbound::Reply(_)) }
    }
}

impl Dialect for RichText {
    /// Slack refuses blocks from about 13,000 characters, a limit that it does not document.
    const LIMIT: usize = 4000;
    const ESCAPE_WIDTH: usize = 2;

    fn line(&self, runs: &[Run], out: &mut String) {
        for Run { text, style } in runs {
            let mut text = text.as_str();
            if self.links_addresses && style.link.is_none() && !style.code {
                while let Some((before, address, after)) = split_at_address(text) {
                    out.extend([element(before, style, None), element(address, style, Some(address))]);
                    text = after;
                }
            }
            out.push_str(&element(text, style, style.link.as_deref()));
        }
    }

    fn quote(&self, markup: &str) -> String {
        marked(&Mark::Paragraph(Paragraph::Quote), markup, &Mark::Paragraph(Paragraph::Prose))
    }

    fn code_block(&self, _: &str, text: &str) -> String {
        marked(&Mark::Paragraph(Paragraph::Code), &literal(text), &Mark::Paragraph(Paragraph::Prose))
    }
}

pub(super) fn parts(message: &Outbound) -> Vec<Part> {
    markup::render_parts(&RichText::for_message(message), message)
}

/// Renders the few messages that a response address takes. It takes no file, so a longer answer is cut.
///
/// A card that is cut loses its buttons, since a tap may only cover what was shown.
pub(super) fn ephemeral(answer: &Outbound) -> Vec<SlackMessageContent> {
    let pages = parts(answer).into_iter().map(|part| match part {
        Part::Message { markup, buttons } => Some(content(&markup, &buttons)),
        Part::File { .. } | Part::Upload { .. } => None,
    });
    pages.collect::<Option<Vec<_>>>().filter(|pages| pages.len() <= RESPONSE_LIMIT).unwrap_or_else(|| {
        let beginning: Vec<_> = answer.to_string().chars().take((RESPONSE_LIMIT - 1) * RichText::LIMIT).collect();
        let pages = beginning.chunks(RichText::LIMIT).map(|page| literal(&String::from_iter(page)));
        let pages = pages.chain(["… Slack shows no more here. Sayso's command line can show it all.".to_owned()]);
        pages.map(|markup| content(&markup, &[])).collect()
    })
}

/// Builds a message's `blocks`, and the `text` that notifications and screen readers use in their place.
pub(super) fn content(markup: &str, buttons: &[Vec<Button>]) -> SlackMessageContent {
    let paragraphs = paragraphs(markup);
    let plain = paragraphs.iter().map(|(_, runs)| runs.iter().map(|(_, text)| text.as_str()).collect::<String>());
    let fallback = fallback(&plain.collect::<Vec<_>>().join("\n"));
    let paragraphs = paragraphs.into_iter().map(|(kind, runs)| {
        let runs = runs.into_iter().map(|(element, text)| element.with_text(text)).collect();
        match kind {
            Paragraph::Prose => SlackRichTextElement::Section(SlackRichTextSection::new(runs)),
            Paragraph::Quote => SlackRichTextElement::Quote(SlackRichTextQuote::new(runs)),
            Paragraph::Code => SlackRichTextElement::Preformatted(SlackRichTextPreformatted::new(runs)),
        }
    });
    let body = SlackBlock::RichText(SlackRichTextBlock::new(paragraphs.collect()));
    let rows = buttons.iter().filter(|row| !row.is_empty());
    let rows = rows.map(|row| SlackActionsBlock::new(row.iter().map(|it| button(it).into()).collect()).into());
    SlackMessageContent::new().with_text(fallback).with_blocks(std::iter::once(body).chain(rows).collect())
}

/// Parses markup into paragraphs of runs. Slack refuses an empty run or paragraph, so there are none.
fn paragraphs(markup: &str) -> Vec<(Paragraph, Vec<(Element, String)>)> {
    let mut paragraphs = Vec::new();
    let (mut kind, mut runs) = (Paragraph::Prose, Vec::new());
    let mut pieces = markup.split('<');
    let mut run = (Element::default(), pieces.next().unwrap_or_default().to_owned());
    for (mark, mut after) in pieces.filter_map(|piece| piece.split_once('>')) {
        let element = match serde_json::from_str(mark) {
            Err(_) => {
                run.1.extend(["<", after]);
                continue;
            }
            Ok(Mark::Element(element)) => element,
            Ok(Mark::Plain) => Element::default(),
            Ok(Mark::Paragraph(next)) => {
                // A paragraph starts on a line of its own, which makes the line break between two needless.
                if matches!(next, Paragraph::Prose) {
                    after = after.strip_prefix('\n').unwrap_or(after);
                } else if run.1.ends_with('\n') {
                    run.1.pop();
                }
                runs.push(std::mem::take(&mut run));
                paragraphs.push((std::mem::replace(&mut kind, next), std::mem::take(&mut runs)));
                Element::default()
            }
        };
        runs.push(std::mem::replace(&mut run, (element, after.to_owned())));
    }
    runs.push(run);
    paragraphs.push((kind, runs));
    paragraphs.retain_mut(|(_, runs)| {
        runs.retain(|(_, text)| !text.is_empty());
        !runs.is_empty()
    });
    paragraphs
}

/// Makes the fallback text. It is escaped, because Slack does look for mentions here.
fn fallback(plain: &str) -> String {
    let mut fallback = String::new();
    markup::escape_html(plain, &mut fallback);
    if fallback.len() > FALLBACK_BYTES {
        fallback.truncate(fallback.floor_char_boundary(FALLBACK_BYTES - '…'.len_utf8()));
        fallback.push('…');
    }
    fallback
}

fn button(Button { label, data, tone }: &Button) -> SlackBlockButtonElement {
    let style = match tone {
        Tone::Plain => None,
        Tone::Go => Some(SlackBlockButtonStyle::Primary),
        Tone::Stop => Some(SlackBlockButtonStyle::Danger),
    };
    SlackBlockButtonElement::new(SlackBlockPlainText::new(label.clone()).with_emoji(false).into())
        .with_action_id(data.clone().into())
        .with_value(data.clone())
        .opt_style(style)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use sayso_core::outbound::Text;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_text_can_pass_for_a_mark(words in r#"a(<|>|<>|<"plain">|<\{"paragraph":"rich_text_quote"\}>|[*_`&\\語 ]){0,20}z"#) {
            let notice = Outbound::Notice(Text::default().plain(&words).bold(&words).block(&words).plain(&words));
            let [Part::Message { markup, .. }] = &parts(&notice)[..] else { panic!("not one message") };
            let plain = json!({"type": "text", "text": words});
            let bold = json!({"type": "text", "text": words, "style": {"bold": true}});
            prop_assert_eq!(&json!(content(markup, &[]))["blocks"][0]["elements"], &json!([
                {"type": "rich_text_section", "elements": [plain, bold]},
                {"type": "rich_text_preformatted", "elements": [plain]},
                {"type": "rich_text_section", "elements": [plain]},
            ]));
        }
    }
}
