//! Discord's Markdown. A backslash makes any punctuation literal, except inside code, a link's label or an address.

use crate::markup::{Dialect, Run};

const FENCE: &str = "```";
/// Keeps the marks that end one style apart from those that begin the next.
const ZERO_WIDTH_SPACE: char = '\u{200b}';

pub(super) struct Markdown;

impl Dialect for Markdown {
    const LIMIT: usize = 2000;
    const ESCAPE_WIDTH: usize = 2;

    fn line(&self, runs: &[Run]) -> String {
        let mut line = String::new();
        let mut runs = runs.iter().peekable();
        let mut closing_mark = None;
        while let Some(run) = runs.next() {
            let piece = styled(run, runs.peek().is_none());
            if closing_mark.is_some() && closing_mark == piece.chars().next() {
                line.push(ZERO_WIDTH_SPACE);
            }
            closing_mark = piece.chars().next_back().filter(|last| !marks(run).is_empty() && "*~".contains(*last));
            line.push_str(&piece);
        }
        line
    }

    fn quote(&self, markup: &str) -> String {
        format!("> {}", markup.replace('\n', "\n> "))
    }

    fn code_block(&self, language: &str, text: &str) -> String {
        if text.contains(FENCE) {
            // Any fence ends a block, and none can be escaped in one. A quotation keeps every character.
            return self.quote(&text.split('\n').map(|line| escape(line, true)).collect::<Vec<_>>().join("\n"));
        }
        // A block with nothing in it would run on to the next one.
        let filler = if text.trim_matches(['\n', '\r']).is_empty() { " " } else { "" };
        format!("{FENCE}{language}\n{text}{filler}\n{FENCE}")
    }
}

fn marks(run: &Run) -> String {
    let style = &run.style;
    // Marks inside code would close a style around it.
    let marks = [(style.strike, "~~"), (style.bold, "**"), (style.italic, "*")];
    marks.into_iter().filter(|(on, _)| *on && !style.code).map(|(_, mark)| mark).collect()
}

fn styled(run: &Run, ends_line: bool) -> String {
    if run.style.code && !run.text.contains('`') {
        return linked(run, format!("`{}`", run.text));
    }
    let opening = marks(run);
    if opening.is_empty() && run.style.link.is_none() {
        return escape(&run.text, ends_line);
    }
    // Italics may not begin or end with a space.
    let words = run.text.trim();
    let Some((before, after)) = run.text.split_once(words).filter(|_| !words.is_empty()) else {
        return run.text.clone();
    };
    let closing: String = opening.chars().rev().collect();
    format!("{before}{opening}{}{closing}{after}", linked(run, escape(words, false)))
}

fn linked(run: &Run, label: String) -> String {
    let Some(link) = run.style.link.as_deref() else { return label };
    let target = link.replace('(', "%28").replace(')', "%29").replace('*', "%2A").replace('\\', "%5C");
    let is_own_label = link.trim_start_matches("mailto:").trim_end_matches('/') == run.text.trim_end_matches('/');
    match link.strip_prefix("mailto:") {
        Some(_) if is_own_label => label,
        Some(address) => format!("{label} ({})", escape(address, false)),
        None if is_own_label => format!("<{target}>"),
        // Discord would show a label's backslashes, and won't mask a link with a label that is an address.
        None if label.contains(['\\', '[', ']']) || label.contains("://") => format!("{label} (<{target}>)"),
        None => format!("[{label}](<{target}>)"),
    }
}

/// Unless the text `ends_line`, markup may follow it with no space between.
fn escape(text: &str, ends_line: bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut opens_line = true;
    for piece in text.split_inclusive([' ', '\t', '\r']) {
        let word = piece.trim_end_matches([' ', '\t', '\r']);
        if !is_plain_address(word) {
            escape_word(word, opens_line, &mut escaped);
        } else if ends_line || word != piece {
            escaped.push_str(word);
        } else {
            let address = word.trim_start_matches(is_opening_mark);
            escaped.extend([word.strip_suffix(address).unwrap_or_default(), "<", address, ">"]);
        }
        escaped.push_str(piece.strip_prefix(word).unwrap_or_default());
        opens_line = piece.ends_with('\r') || opens_line && word.is_empty();
    }
    escaped
}

fn escape_word(word: &str, opens_line: bool, escaped: &mut String) {
    let list_number = opens_line && word.strip_suffix('.').is_some_and(|n| n.chars().all(|c| c.is_ascii_digit()));
    let mut chars = word.chars().enumerate().peekable();
    while let Some((position, c)) = chars.next() {
        let special = match c {
            '\\' | '*' | '_' | '~' | '|' | '`' | '<' | '[' => true,
            '#' | '>' | '-' => opens_line && position == 0,
            '.' => list_number,
            // It would begin an emoji's name, or make an address that shows the backslashes in it.
            ':' => chars.peek().is_some(),
            _ => false,
        };
        escaped.extend(special.then_some('\\').into_iter().chain([c]));
    }
}

fn is_opening_mark(c: char) -> bool {
    matches!(c, '(' | '"' | '\'')
}

/// An address that can go unescaped, and so stays a link, as it can't close a style around it.
fn is_plain_address(word: &str) -> bool {
    let address = word.trim_start_matches(is_opening_mark);
    let rest = address.strip_prefix("https://").or_else(|| address.strip_prefix("http://"));
    rest.is_some_and(|rest| {
        let host = rest.split(['/', '?', '#']).next().unwrap_or_default();
        host.starts_with(|c: char| c.is_ascii_alphanumeric())
            && host.chars().all(|c| c.is_ascii_alphanumeric() || "-.:,;)\"'".contains(c))
            && rest.chars().all(|c| c.is_ascii_alphanumeric() || "-._~:/?#@!$&+,;=%()\"'".contains(c))
            && !rest.contains("~~")
    })
}
