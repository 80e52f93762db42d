//! Cards that show a message: a request, or a stranger's first words.

use sayso_core::inbound::{AttachmentKind, Content, Message, QuoteKind};
use sayso_core::literal;
use sayso_core::media::Media;
use sayso_core::outbound::Text;
use sayso_core::policy::request::HoldReason;
use sayso_core::request::Request;
use sayso_store::StoredFile;

use super::context::place;
use super::{CardBody, headline, judge_failed, one_line, sentence, size, warning};
use crate::wording::{masked_prose, prose, reason};

/// The most characters and lines of a text file that is shown whole. A longer one is sent beside the card.
const LONGEST_INLINE_FILE: usize = 600;
const MOST_INLINE_LINES: usize = 15;
/// How much of the start of a longer file is shown.
const EXCERPT_CHARACTERS: usize = 200;
const EXCERPT_LINES: usize = 5;

/// Renders a request's card. `files` are those of its attachments, in their order.
pub(crate) fn request(request: &Request, files: &[StoredFile], why: &HoldReason) -> CardBody {
    let mut lead = headline(request, prose("asks")).plain(":");
    if *why != HoldReason::NoRule {
        lead = lead.below(warning(sentence(&held_in_full(why))));
    }
    let CardBody { text, files } = content(&request.input.user_message.content, files);
    CardBody { text: lead.below(text), files }
}

/// Says why a request is held, with the judge's own words, which the audit leaves out.
pub(crate) fn held_in_full(why: &HoldReason) -> String {
    match why {
        HoldReason::JudgeUnsure { reason: words } => format!("{} ({words})", reason::held(why)),
        HoldReason::JudgeFailed(error) => judge_failed(error),
        _ => reason::held(why),
    }
}

pub(crate) fn first_contact(message: &Message) -> Text {
    let lead = Text::default().bold(literal::name(&message.author.name)).plain(", who has no role, writes:");
    let text = lead.below(content(&message.content, &[]).text);
    text.below(place(&message.origin, message.chat_name.as_deref())).line().code(message.origin.account())
}

/// Shows a message with its quote and its files.
fn content(content: &Content, files: &[StoredFile]) -> CardBody {
    let mut text = Text::default();
    if !content.text.trim().is_empty() {
        text = text.quote(masked_prose(&content.text));
    }
    if let Some(quote) = &content.quote {
        let author = quote.author.as_deref().map_or_else(|| "someone".to_owned(), literal::name);
        let heading = match quote.kind {
            QuoteKind::Reply => format!("Quoting {author}:"),
            QuoteKind::Forward => format!("Forwarded from {author}:"),
            QuoteKind::Thread => "Earlier in the thread:".to_owned(),
        };
        text = text.line().plain(heading).quote(masked_prose(&quote.text));
    }
    let mut sent_beside = Vec::new();
    for (index, attachment) in content.attachments.iter().enumerate() {
        text = text.line().plain(match attachment.kind {
            AttachmentKind::Audio => "With an audio clip".to_owned(),
            kind => format!("With a {kind}"),
        });
        text = attachment.name.iter().fold(text, |text, name| text.plain(" ").code(one_line(name)));
        text = attachment.bytes.iter().fold(text, |text, bytes| text.plain(format!(" ({})", size(*bytes))));
        let Some(file) = files.get(index) else { continue };
        text = match Media::of(&file.bytes) {
            Media::Text(words) if words.trim().is_empty() => text.plain(", which is empty"),
            Media::Text(words) if is_short(&words) => text.plain(":").block(masked_prose(words.trim_end())),
            Media::Text(words) => {
                sent_beside.push(file.id);
                text.plain(", sent whole above. It starts:").block(file_excerpt(&words))
            }
            _ => {
                sent_beside.push(file.id);
                text.plain(", sent above")
            }
        };
    }
    CardBody { text, files: sent_beside }
}

fn is_short(words: &str) -> bool {
    words.chars().nth(LONGEST_INLINE_FILE).is_none() && words.lines().nth(MOST_INLINE_LINES).is_none()
}

/// Returns a short file whole, or the start of a longer one.
pub(crate) fn file_excerpt(words: &str) -> String {
    if is_short(words) {
        return masked_prose(words.trim_end());
    }
    // More is masked than is shown, and the cut is made at a space, so that it leaves no part of a secret.
    let start = masked_prose(&words.chars().take(10 * EXCERPT_CHARACTERS).collect::<String>());
    let start: String =
        start.split_inclusive('\n').take(EXCERPT_LINES).flat_map(str::chars).take(EXCERPT_CHARACTERS).collect();
    let whole_words = start.rsplit_once(char::is_whitespace).map_or(start.as_str(), |(before, _)| before);
    format!("{whole_words}\n…")
}
