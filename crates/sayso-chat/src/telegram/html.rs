//! Telegram's HTML: <https://core.telegram.org/bots/api#html-style>.

use url::{Host, Url};

use crate::markup::{Dialect, Run, escape_html, split_at_address};

/// Invisible, and no part of a name.
const WORD_JOINER: char = '\u{2060}';

pub(super) struct Html;

impl Dialect for Html {
    const LIMIT: usize = 4096;
    const ESCAPE_WIDTH: usize = "&amp;".len();

    fn line(&self, runs: &[Run], out: &mut String) {
        runs.iter().for_each(|run| styled(run, out));
    }

    fn quote(&self, markup: &str) -> String {
        ["<blockquote>", markup, "</blockquote>"].concat()
    }

    fn code_block(&self, language: &str, text: &str) -> String {
        let (mut block, closing) = match language {
            "" => ("<pre>".into(), "</pre>"),
            _ => (format!("<pre><code class=\"language-{language}\">"), "</code></pre>"),
        };
        escape_html(text, &mut block);
        block + closing
    }
}

fn styled(run: &Run, out: &mut String) {
    let Run { text, style } = run;
    // Code takes no other style, and Telegram looks for no mention in it.
    if style.code && style.link.is_none() {
        out.push_str("<code>");
        escape_html(text, out);
        return out.push_str("</code>");
    }
    let tags = [(style.bold, "b"), (style.italic, "i"), (style.strike, "s")];
    let tags = tags.into_iter().filter_map(|(on, tag)| on.then_some(tag));
    tags.clone().for_each(|tag| out.extend(["<", tag, ">"]));
    match style.link.as_deref().map(|link| (link, link.strip_prefix("mailto:"))) {
        None => prose(text, out),
        Some((link, None)) if is_linkable(link) => anchor(link, text, out),
        Some((link, None)) if !run.shows_its_link() => quiet(&format!("{text} ({link})"), out),
        Some((_, None)) => quiet(text, out),
        // Telegram makes its own link of a bare e-mail address.
        Some(_) if run.shows_its_link() => quiet(text, out),
        Some((_, Some(address))) => quiet(&format!("{text} ({address})"), out),
    }
    tags.rev().for_each(|tag| out.extend(["</", tag, ">"]));
}

/// Writes plain text. Telegram links bare web addresses by itself, but one that [`quiet`] alters would lead astray.
fn prose(mut text: &str, out: &mut String) {
    if text.contains('@') {
        while let Some((before, address, after)) = split_at_address(text) {
            quiet(before, out);
            if address.contains('@') {
                anchor(address, address, out)
            } else {
                escape_html(address, out)
            }
            text = after;
        }
    }
    quiet(text, out);
}

/// Says whether Telegram keeps a link. It silently drops one whose host has no dot, such as `localhost`.
fn is_linkable(link: &str) -> bool {
    Url::parse(link).is_ok_and(|url| !matches!(url.host(), Some(Host::Domain(name)) if !name.contains('.')))
}

fn anchor(link: &str, label: &str, out: &mut String) {
    out.push_str("<a href=\"");
    escape_html(&link.replace('"', "%22"), out);
    out.push_str("\">");
    quiet(label, out);
    out.push_str("</a>");
}

/// Writes text that pings nobody. Telegram notifies any `@name` that doesn't follow a letter or digit.
fn quiet(text: &str, out: &mut String) {
    for piece in text.split_inclusive('@') {
        escape_html(piece, out);
        if piece.strip_suffix('@').is_some_and(|before| !before.ends_with(|c: char| c.is_ascii_alphanumeric())) {
            out.push(WORD_JOINER);
        }
    }
}
