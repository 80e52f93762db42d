//! Discord's Markdown. A backslash makes any punctuation literal, except inside code, a link's label or an address.

use crate::markup::{Dialect, Run, Style, join_lines};

const FENCE: &str = "```";
/// Keeps the marks that end one style apart from those that begin the next.
const ZERO_WIDTH_SPACE: char = '\u{200b}';

pub(super) struct Markdown;

impl Dialect for Markdown {
    const LIMIT: usize = 2000;
    const ESCAPE_WIDTH: usize = 2;

    fn line(&self, runs: &[Run], out: &mut String) {
        let mut closing_mark = None;
        for (position, run) in runs.iter().enumerate() {
            let start = out.len();
            styled(run, position + 1 == runs.len(), out);
            if closing_mark.is_some_and(|mark| out.split_at(start).1.starts_with(mark)) {
                out.insert(start, ZERO_WIDTH_SPACE);
            }
            let is_marked = is_code_span(run) || marks(&run.style).next().is_some();
            closing_mark = out.chars().next_back().filter(|last| is_marked && "*~`".contains(*last));
        }
    }

    fn quote(&self, markup: &str) -> String {
        format!("> {}", markup.replace('\n', "\n> "))
    }

    fn code_block(&self, language: &str, text: &str) -> String {
        if text.contains(FENCE) {
            // Any fence ends a block, and none can be escaped in one. A quotation keeps every character.
            let mut escaped = String::new();
            join_lines(text.split('\n'), &mut escaped, |line, out| escape(line, true, out));
            return self.quote(&escaped);
        }
        // A block with nothing in it would run on to the next one.
        let filler = if text.trim_matches(['\n', '\r']).is_empty() { " " } else { "" };
        format!("{FENCE}{language}\n{text}{filler}\n{FENCE}")
    }
}

/// Returns a style's marks, outermost first.
fn marks(style: &Style) -> impl DoubleEndedIterator<Item = &'static str> {
    // Marks inside code would close a style around it.
    let marks = [(style.strike, "~~"), (style.bold, "**"), (style.italic, "*")];
    marks.into_iter().filter(|(on, _)| *on && !style.code).map(|(_, mark)| mark)
}

/// Says whether a run can be a code span. Code that holds a backtick is written as escaped text.
fn is_code_span(run: &Run) -> bool {
    run.style.code && !run.text.contains('`')
}

fn styled(run: &Run, ends_line: bool, out: &mut String) {
    if is_code_span(run) {
        return linked(run, out, |out| out.extend(["`", &run.text, "`"]));
    }
    if marks(&run.style).next().is_none() && run.style.link.is_none() {
        return escape(&run.text, ends_line, out);
    }
    // Italics may not begin or end with a space.
    let words = run.text.trim();
    let Some((before, after)) = run.text.split_once(words).filter(|_| !words.is_empty()) else {
        return out.push_str(&run.text);
    };
    out.push_str(before);
    out.extend(marks(&run.style));
    linked(run, out, |out| escape(words, false, out));
    out.extend(marks(&run.style).rev());
    out.push_str(after);
}

fn linked(run: &Run, out: &mut String, write_label: impl FnOnce(&mut String)) {
    let Some(link) = run.style.link.as_deref() else { return write_label(out) };
    let mut label = String::new();
    write_label(&mut label);
    let target = link.replace('(', "%28").replace(')', "%29").replace('*', "%2A").replace('\\', "%5C");
    match link.strip_prefix("mailto:") {
        Some(_) if run.shows_its_link() => out.push_str(&label),
        Some(address) => {
            out.extend([&label, " ("]);
            escape(address, false, out);
            out.push(')');
        }
        None if run.shows_its_link() => out.extend(["<", &target, ">"]),
        // Discord would show a label's backslashes, and won't mask a link with a label that is an address.
        None if label.contains(['\\', '[', ']']) || label.contains("://") => out.extend([&label, " (<", &target, ">)"]),
        None => out.extend(["[", &label, "](<", &target, ">)"]),
    }
}

/// Escapes text. Unless the text `ends_line`, markup may follow it with no space between.
fn escape(text: &str, ends_line: bool, out: &mut String) {
    let mut opens_line = true;
    for piece in text.split_inclusive([' ', '\t', '\r']) {
        let word = piece.trim_end_matches([' ', '\t', '\r']);
        if !is_plain_address(word) {
            escape_word(word, opens_line, out);
        } else if ends_line || word != piece {
            out.push_str(word);
        } else {
            let address = word.trim_start_matches(is_opening_mark);
            out.extend([word.strip_suffix(address).unwrap_or_default(), "<", address, ">"]);
        }
        out.push_str(piece.split_at(word.len()).1);
        opens_line = piece.ends_with('\r') || opens_line && word.is_empty();
    }
}

fn escape_word(word: &str, opens_line: bool, out: &mut String) {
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
        if special {
            out.push('\\');
        }
        out.push(c);
    }
}

fn is_opening_mark(c: char) -> bool {
    matches!(c, '(' | '"' | '\'')
}

/// Says whether a word is an address that can't close a style around it, and so can stay an unescaped link.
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
