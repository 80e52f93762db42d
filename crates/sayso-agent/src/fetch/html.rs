//! Turns a web page into text in which links can be followed.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use html2text::RcDom;
use html2text::render::TextDecorator;
use url::Url;

use super::Failure;

/// Wide enough that no address is broken across lines.
const LINE_WIDTH: usize = 10_000;
/// Browsers nest no deeper either. A much deeper tree would overflow the stack.
const MAX_DEPTH: usize = 512;
/// The parser's time grows with the square of a page's depth, which is known only afterwards.
const PARSE_TIMEOUT: Duration = Duration::from_secs(5);

/// Returns the page's words, with each link in Markdown. It blocks, and it makes nothing in the page safe.
pub(super) fn to_text(html: &str, address: &Url) -> Result<String, Failure> {
    let decorator = Markdown { base: address.clone(), open_links: Vec::new() };
    let config = html2text::config::with_decorator(decorator).raw_mode(true).allow_width_overflow();
    let config = config.unicode_strikeout(false);
    let dom = config.parse_html(TimedReader { bytes: html.as_bytes(), deadline: Instant::now() + PARSE_TIMEOUT })?;
    if is_too_deep(&dom) {
        return Err(format!("the page nests its elements more than {MAX_DEPTH} deep").into());
    }
    Ok(config.render_to_string(config.dom_to_render_tree(&dom)?, LINE_WIDTH)?.trim_end().to_owned())
}

fn is_too_deep(dom: &RcDom) -> bool {
    let mut level = vec![dom.document.clone()];
    for _ in 0..MAX_DEPTH {
        level = level.iter().flat_map(|node| node.children.borrow().clone()).collect();
    }
    !level.is_empty()
}

/// A reader that fails at a deadline, which is the only way to stop the parser.
struct TimedReader<'a> {
    bytes: &'a [u8],
    deadline: Instant,
}

impl Read for TimedReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if Instant::now() > self.deadline {
            return Err(io::Error::new(io::ErrorKind::TimedOut, "the page took too long to parse"));
        }
        self.bytes.read(buffer)
    }
}

/// Writes links in place and with absolute addresses. Footnotes would be lost when a long page is cut.
struct Markdown {
    base: Url,
    open_links: Vec<Option<Url>>,
}

impl TextDecorator for Markdown {
    type Annotation = ();

    fn decorate_link_start(&mut self, url: &str) -> (String, ()) {
        let is_elsewhere = |target: &Url| !url.starts_with('#') && !matches!(target.scheme(), "javascript" | "data");
        let target = self.base.join(url).ok().filter(is_elsewhere);
        let start = if target.is_some() { "[" } else { "" };
        self.open_links.push(target);
        (start.into(), ())
    }

    fn decorate_link_end(&mut self) -> String {
        self.open_links.pop().flatten().map(|target| format!("]({target})")).unwrap_or_default()
    }

    fn decorate_em_start(&self) -> (String, ()) {
        (String::new(), ())
    }

    fn decorate_em_end(&self) -> String {
        String::new()
    }

    fn decorate_strong_start(&self) -> (String, ()) {
        (String::new(), ())
    }

    fn decorate_strong_end(&self) -> String {
        String::new()
    }

    fn decorate_strikeout_start(&self) -> (String, ()) {
        ("~~".into(), ())
    }

    fn decorate_strikeout_end(&self) -> String {
        "~~".into()
    }

    fn decorate_code_start(&self) -> (String, ()) {
        ("`".into(), ())
    }

    fn decorate_code_end(&self) -> String {
        "`".into()
    }

    fn decorate_preformat_first(&self) {}

    fn decorate_preformat_cont(&self) {}

    fn decorate_image(&mut self, _: &str, description: &str) -> (String, ()) {
        (format!("(image: {description})"), ())
    }

    fn header_prefix(&self, level: usize) -> String {
        "#".repeat(level) + " "
    }

    fn quote_prefix(&self) -> String {
        "> ".into()
    }

    fn unordered_item_prefix(&self) -> String {
        "- ".into()
    }

    fn ordered_item_prefix(&self, number: i64) -> String {
        format!("{number}. ")
    }

    fn make_subblock_decorator(&self) -> Self {
        Self { base: self.base.clone(), open_links: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(html: &str) -> String {
        to_text(html, &"https://cafe.example/menu/today".parse().unwrap()).unwrap()
    }

    #[test]
    fn a_page_keeps_its_words_and_loses_its_code() {
        let page =
            "<h1 class=a>Menu</h1><SCRIPT>if (a<b) go()</SCRIPT><p>Fish &amp; chips, &euro;9</p><style>p{}</style>";
        assert_eq!(text(page), "# Menu\n\nFish & chips, €9");
    }

    #[test]
    fn a_link_keeps_its_target_as_an_absolute_address() {
        let page =
            r##"<a href="../wine?a=1&amp;b=2">Wine</a> <a href="#top">Top</a> <a href="javascript:go()">Go</a>"##;
        assert_eq!(text(page), "[Wine](https://cafe.example/wine?a=1&b=2) Top Go");
    }

    #[test]
    fn a_page_that_never_closes_its_tags_is_read_or_refused() {
        for tag in ["<span>", "<div>", "<b>", "<table><tr><td>", "<blockquote>"] {
            assert!(text(&format!("{}Soup", tag.repeat(100))).contains("Soup"), "{tag}");
            let error = to_text(&tag.repeat(1_000), &"https://cafe.example".parse().unwrap()).unwrap_err();
            assert_eq!(error.to_string(), "the page nests its elements more than 512 deep");
        }
    }
}
