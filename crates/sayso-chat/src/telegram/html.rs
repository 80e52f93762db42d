//! Telegram's HTML: <https://core.telegram.org/bots/api#html-style>.

use crate::markup::{Dialect, Run};

/// Invisible, and no part of a name.
const WORD_JOINER: char = '\u{2060}';

pub(super) struct Html;

impl Dialect for Html {
    const LIMIT: usize = 4096;
    const ESCAPE_WIDTH: usize = "&amp;".len();

    fn line(&self, runs: &[Run]) -> String {
        runs.iter().map(styled).collect()
    }

    fn quote(&self, markup: &str) -> String {
        tagged("blockquote", markup)
    }

    fn code_block(&self, language: &str, text: &str) -> String {
        match language {
            "" => tagged("pre", &escape(text)),
            _ => format!("<pre><code class=\"language-{language}\">{}</code></pre>", escape(text)),
        }
    }
}

fn styled(Run { text, style }: &Run) -> String {
    // Code takes no other style, and Telegram looks for no mention in it.
    if style.code && style.link.is_none() {
        return tagged("code", &escape(text));
    }
    let linked = match style.link.as_deref().map(|link| (link, link.strip_prefix("mailto:"))) {
        None => prose(text),
        Some((link, None)) => format!("<a href=\"{}\">{}</a>", escape(link).replace('"', "&quot;"), prose(text)),
        // Telegram makes its own link of a bare e-mail address.
        Some((_, Some(address))) if address == text => prose(text),
        Some((_, Some(address))) => prose(&format!("{text} ({address})")),
    };
    let tags = [(style.strike, "s"), (style.italic, "i"), (style.bold, "b")];
    tags.into_iter().filter(|(on, _)| *on).fold(linked, |inner, (_, tag)| tagged(tag, &inner))
}

fn tagged(tag: &str, inner: &str) -> String {
    format!("<{tag}>{inner}</{tag}>")
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Telegram notifies any `@name` that doesn't follow a letter or digit, however it is marked up.
fn prose(text: &str) -> String {
    let mut quiet = String::with_capacity(text.len());
    for c in text.chars() {
        let may_ping = c == '@' && !quiet.ends_with(|before: char| before.is_ascii_alphanumeric());
        quiet.push(c);
        quiet.extend(may_ping.then_some(WORD_JOINER));
    }
    escape(&quiet)
}
