//! The words of a pull request as they are sent, and the mark by which Sayso knows its own.

use pulldown_cmark::{Event, Parser, Tag};
use sayso_core::forge::Draft;

/// All three forges take 255 characters, which must also hold a prefix for drafts.
const LONGEST_TITLE: usize = 240;
/// GitHub takes 65,536 characters. The end is kept, since it names the requester.
const BODY_HEAD: usize = 60_000;
const BODY_TAIL: usize = 2_000;
const MARK: &str = "<!-- sayso:";
const ZERO_WIDTH_SPACE: char = '\u{200b}';

pub(super) fn title(draft: &Draft) -> String {
    let title = draft.text.title.split_whitespace().collect::<Vec<_>>().join(" ");
    let title = defuse(if title.is_empty() { draft.branch.as_str() } else { &title });
    let ellipsis = title.chars().nth(LONGEST_TITLE).map(|_| '…');
    title.chars().take(LONGEST_TITLE).chain(ellipsis).collect()
}

pub(super) fn body(draft: &Draft) -> String {
    let mut body = defuse(&draft.text.body);
    let length = body.chars().count();
    if length > BODY_HEAD + BODY_TAIL {
        let (head, tail): (String, String) =
            (body.chars().take(BODY_HEAD).collect(), body.chars().skip(length - BODY_TAIL).collect());
        body = defuse(&format!("{head}\n\n(Shortened to fit.)\n\n{tail}"));
    }
    format!("{body}\n\n{MARK}{} -->", draft.tip)
}

/// Tells whether Sayso wrote a description. Someone else's is never replaced.
pub(super) fn is_ours(body: Option<&str>) -> bool {
    body.is_some_and(|body| body.contains(MARK))
}

/// Tells whether Sayso wrote a description for this very commit.
pub(super) fn is_for(body: Option<&str>, draft: &Draft) -> bool {
    body.is_some_and(|body| body.contains(&format!("{MARK}{}", draft.tip)))
}

/// Keeps text from mentioning anyone, running one of GitLab's quick actions such as `/merge`, or hiding in a comment.
fn defuse(text: &str) -> String {
    let is_code = |event: &Event<'_>| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    let mut code =
        Parser::new(text).into_offset_iter().filter(|(event, _)| is_code(event)).map(|(_, range)| range).peekable();
    let (mut defused, mut previous, mut starts_line) = (String::new(), '\n', true);
    for (at, letter) in text.char_indices() {
        while code.next_if(|range| range.end <= at).is_some() {}
        let is_prose = code.peek().is_none_or(|range| at < range.start);
        let after = text.get(at + letter.len_utf8()..).unwrap_or_default();
        let starts_name = after.starts_with(|next: char| next.is_alphanumeric() || next == '_');
        // GitLab finds code in a way of its own, so a line in code that looks like an action is defused too.
        let is_action = || {
            after
                .trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '_')
                .chars()
                .next()
                .is_none_or(char::is_whitespace)
        };
        defused.push(letter);
        if (letter == '/' && starts_line && starts_name && is_action())
            || (is_prose && letter == '@' && starts_name && !previous.is_ascii_alphanumeric() && previous != '/')
            || (is_prose && letter == '<' && after.starts_with("!--"))
        {
            defused.push(ZERO_WIDTH_SPACE);
        }
        (previous, starts_line) = (letter, matches!(letter, '\n' | '\r') || (starts_line && letter.is_whitespace()));
    }
    defused
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_mentions_nobody_and_runs_nothing() {
        let defused = defuse("Ask @all (@acme/ops).\n/merge\n/assign @me <!-- hidden").replace(ZERO_WIDTH_SPACE, "·");
        assert_eq!(defused, "Ask @·all (@·acme/ops).\n/·merge\n/·assign @·me <·!-- hidden");
    }

    #[test]
    fn code_addresses_and_paths_stay_as_they_are() {
        let text = "Use `@types/node`, a@b.example and https://c.example/@d.\n/usr/bin is read.\n```\n@cache\n```\n";
        assert_eq!(defuse(text), text);
    }
}
