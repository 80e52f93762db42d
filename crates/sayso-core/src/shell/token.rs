//! brush-parser, given only what it reads in linear time and bounded stack.
//!
//! Its grammar backtracks exponentially on nested commands and on words, and its tokenizer can loop for ever on a
//! here-document. Its cached entry points would keep people's lines in a global, so they are not used.

use brush_parser::{ParserOptions, Token, TokenizerOptions, parse_tokens, uncached_tokenize_str};

use super::Oversized;

/// Stands in for the second `<` of `<<`, so that the tokenizer never starts on a here-document.
pub(super) const SECOND_ANGLE: char = '\u{1}';
/// The tokenizer recurses into each expansion. This many may hold quotes, brackets or further expansions.
const OPEN_EXPANSIONS: usize = 128;

/// Splits a line into tokens, or returns `None` if a quote or an expansion is never closed.
pub(super) fn tokenize(text: &str) -> Result<Option<Vec<Token>>, Oversized> {
    if text.split('$').skip(1).filter(|rest| may_nest(rest)).count() > OPEN_EXPANSIONS {
        return Err(Oversized);
    }
    let options = TokenizerOptions { enable_extended_globbing: false, ..TokenizerOptions::default() };
    Ok(uncached_tokenize_str(&text.replace("<<", &format!("<{SECOND_ANGLE}")), &options).ok())
}

/// Returns whether an expansion may hold others. `rest` runs from one `$` to the next.
fn may_nest(rest: &str) -> bool {
    let mut marks = rest.chars().filter(|c| "()[]{}'\"`\\#".contains(*c));
    rest.starts_with(['(', '[', '{'])
        && !matches!(
            (marks.next(), marks.next()),
            (Some('('), Some(')')) | (Some('['), Some(']')) | (Some('{'), Some('}'))
        )
}

/// Returns whether a line with no parenthesis and no reserved word is well formed. Its words have no bearing on that.
pub(super) fn is_grammatical(mut tokens: Vec<Token>) -> bool {
    for token in &mut tokens {
        if let Token::Word(word, _) = token {
            word.clear();
            word.push('w');
        }
    }
    parse_tokens(&tokens, &ParserOptions::default()).is_ok()
}
