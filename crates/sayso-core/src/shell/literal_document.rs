//! Reads `"$(cat <<'EOF' … EOF)"` as the plain text that it is. Coding agents pass every commit message this way.

use std::borrow::Cow;

use super::here_document::Quoting;

/// Replaces each such substitution with its text in single quotes.
///
/// The line is returned unchanged if it has any other here-document, or one that some shell might end elsewhere.
pub(super) fn inline_literal_documents(text: &str) -> Cow<'_, str> {
    if text.contains("<<") { inline(text).map_or(Cow::Borrowed(text), Cow::Owned) } else { Cow::Borrowed(text) }
}

fn inline(mut rest: &str) -> Option<String> {
    let (mut inlined, mut quoting) = (String::new(), Quoting::default());
    while let Some((line, after)) = rest.split_once('\n') {
        if quoting.follow(rest.get(..=line.len())?).is_none() {
            inlined.extend([line, "\n"]);
            rest = after;
            continue;
        }
        let (start, tag) = opening(line).filter(|_| quoting.is_in_quoted_substitution())?;
        let (body, after) = after.split_once(&format!("\n{tag}\n"))?;
        if body.lines().any(|line| line.trim_start().starts_with(tag)) || may_close_substitution(body) {
            return None;
        }
        inlined.extend([start, "'", &body.trim_end_matches('\n').replace('\'', r"'\''"), "'"]);
        rest = after.trim_start_matches([' ', '\t']).strip_prefix(")\"")?;
        // A `#` right after the closing quote is part of the word, but would start a comment on a line of its own.
        if rest.starts_with('#') {
            return None;
        }
        quoting = Quoting::default();
    }
    Some(inlined + rest)
}

/// Splits a line that ends in `"$(cat <<'TAG'` into what comes before that, and the tag.
fn opening(line: &str) -> Option<(&str, &str)> {
    let (start, operator) = line.rsplit_once("\"$(cat ").filter(|(start, _)| !start.ends_with(['\\', '$']))?;
    let word = operator.trim_matches(' ').strip_prefix("<<")?.trim_start_matches(' ');
    let tag = ['\'', '"'].into_iter().find_map(|mark| word.strip_prefix(mark)?.strip_suffix(mark))?;
    (!tag.is_empty() && tag.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')).then_some((start, tag))
}

/// Returns whether the body has a stray `)` with shell syntax after it.
/// Bash 3 finds the end of a substitution by counting parentheses, so it would act on that syntax.
fn may_close_substitution(body: &str) -> bool {
    let (mut depth, mut is_closed) = (0_usize, false);
    body.chars().any(|letter| {
        match letter {
            '(' => depth += 1,
            ')' if depth == 0 => is_closed = true,
            ')' => depth -= 1,
            // An opening parenthesis near one of these may be quoted or in a comment, and so not count.
            '\'' | '"' | '`' | '#' | '\n' => depth = 0,
            '\\' => is_closed = true,
            _ => {}
        }
        is_closed && matches!(letter, '"' | '$' | '`')
    })
}
