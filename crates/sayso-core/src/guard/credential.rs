//! Credentials, known by their shape. One pass over the text, with no pattern to compile.

#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

use crate::secret::MASK;

/// How well-known keys start, and the fewest characters that follow.
const PREFIXES: &[(&str, usize)] = &[
    ("sk-", 20),
    ("sk_live_", 16),
    ("sk_test_", 16),
    ("rk_live_", 16),
    ("whsec_", 24),
    ("ghp_", 30),
    ("gho_", 30),
    ("ghu_", 30),
    ("ghs_", 30),
    ("ghr_", 30),
    ("github_pat_", 30),
    ("glpat-", 20),
    ("xoxb-", 20),
    ("xoxp-", 20),
    ("xoxa-", 20),
    ("xoxs-", 20),
    ("xapp-", 20),
    ("AIza", 35),
    ("GOCSPX-", 24),
    ("dop_v1_", 40),
    ("hf_", 30),
    ("gsk_", 40),
    ("xai-", 40),
    ("npm_", 36),
    ("pypi-", 50),
    (crate::console::LINK_PREFIX, 60),
];
const AWS_PREFIXES: [&str; 2] = ["AKIA", "ASIA"];
const AWS_ID_LENGTH: usize = 20;
/// How the names of variables and fields that hold secrets end.
const SECRET_NAMES: &[&str] = &[
    "password",
    "passwd",
    "secret",
    "token",
    "apikey",
    "api_key",
    "api-key",
    "secret_key",
    "access_key",
    "private_key",
];
const SHORTEST_VALUE: usize = 8;
const SHORTEST_KEY_LINE: usize = 40;

pub(super) fn is_in(text: &str) -> bool {
    find(text.as_bytes()).next().is_some()
}

/// Returns whether a word is the start of a well-known key.
pub(crate) fn starts_like_key(word: &str) -> bool {
    PREFIXES.iter().map(|(prefix, _)| prefix).chain(&AWS_PREFIXES).any(|prefix| word.starts_with(prefix))
}

/// Hides credentials for a card. An approver must see all that a text says or does, so what is hidden is one unbroken
/// token with no character that a shell acts on, and a token that reads as words or as a path stays.
pub fn mask_credentials(text: &str) -> Cow<'_, str> {
    let (mut masked, mut shown) = (String::new(), 0);
    for found in find(text.as_bytes()) {
        if let (Some(before), Some(token)) = (text.get(shown..found.start), text.get(found.clone()))
            && is_opaque(token.as_bytes())
        {
            masked.extend([before, MASK]);
            shown = found.end;
        }
    }
    if shown == 0 { Cow::Borrowed(text) } else { Cow::Owned(masked + text.get(shown..).unwrap_or_default()) }
}

fn find(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let (mut at, mut in_private_key) = (0, false);
    std::iter::from_fn(move || {
        loop {
            at += text.get(at..)?.iter().position(|byte| is_word(*byte))?;
            let (before, rest) = text.split_at_checked(at)?;
            if before.ends_with(b"\\") && matches!(rest, [b'n' | b'r' | b't', ..]) {
                at += 1;
                continue;
            }
            let (word, after) = span(rest, is_word);
            if ends_key_heading(before, word) {
                in_private_key = !in_private_key;
            }
            let found = key(word, after)
                .map(|length| at..at + length)
                .or_else(|| in_private_key.then(|| key_line(before, rest)).flatten())
                .or_else(|| value(before, word, after).map(|(start, length)| start..start + length))
                .filter(|found| text.get(found.clone()).is_some_and(|token| !is_placeholder(token)));
            at = found.as_ref().map_or(at + word.len(), |found| found.end);
            if found.is_some() {
                return found;
            }
        }
    })
}

/// Returns whether `word` ends the line that opens or closes a private key, in PEM's form or OpenPGP's.
fn ends_key_heading(before: &[u8], word: &[u8]) -> bool {
    (word.starts_with(b"KEY-----") && before.ends_with(b" PRIVATE "))
        || (word.starts_with(b"BLOCK-----") && before.ends_with(b" PRIVATE KEY "))
}

/// Returns the length of the well-known key that starts with `word`.
fn key(word: &[u8], after: &[u8]) -> Option<usize> {
    if word.len() < SHORTEST_VALUE {
        return None;
    }
    let prefixed =
        |(prefix, fewest): &(&str, usize)| word.len() >= prefix.len() + fewest && word.starts_with(prefix.as_bytes());
    if is_aws_id(word) || PREFIXES.iter().any(prefixed) {
        return Some(word.len());
    }
    let (separator, after) = after.split_first()?;
    let (second, after) = span(after, is_word);
    if *separator == b':' {
        let digits = word.strip_prefix(b"bot").unwrap_or(word);
        let telegram = digits.iter().all(u8::is_ascii_digit) && (34..=36).contains(&second.len());
        return telegram.then_some(word.len() + 1 + second.len());
    }
    let (third, _) = span(after.strip_prefix(b".").filter(|_| *separator == b'.')?, is_word);
    let jwt = word.starts_with(b"eyJ") && second.starts_with(b"eyJ") && third.len() >= 16;
    let discord = matches!((word, word.len(), second.len(), third.len()), ([b'M'..=b'O', ..], 24..=28, 6, 27..=40));
    (jwt || discord).then_some(word.len() + second.len() + third.len() + 2)
}

fn is_aws_id(word: &[u8]) -> bool {
    word.len() == AWS_ID_LENGTH
        && AWS_PREFIXES.iter().any(|prefix| word.starts_with(prefix.as_bytes()))
        && word.iter().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
}

/// Returns a line of a private key's body. Such lines have at most 76 characters.
fn key_line(before: &[u8], rest: &[u8]) -> Option<Range<usize>> {
    let lead = before.iter().rev().take(4).take_while(|byte| b"+/".contains(byte)).count();
    let length = rest.iter().take(76).take_while(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte)).count();
    let last = rest.get(..length)?.ends_with(b"=") && length >= SHORTEST_VALUE;
    (length >= SHORTEST_KEY_LINE || last).then(|| before.len() - lead..before.len() + length)
}

/// Returns the start and length of what follows `password =`, `"token":`, `Bearer` or a URL's `user:`.
fn value(before: &[u8], name: &[u8], after: &[u8]) -> Option<(usize, usize)> {
    let (gap, rest) = span(after, |byte| b" \"'\\=:".contains(&byte));
    let assigned = gap.iter().any(|byte| b"=:".contains(byte)) && SECRET_NAMES.iter().any(|end| ends_with(name, end));
    let in_url = gap == b":" && before.ends_with(b"://");
    if !(assigned || in_url || (gap == b" " && name == b"Bearer")) {
        return None;
    }
    let (value, rest) = span(rest, |byte| is_word(byte) || b"+/".contains(&byte));
    let (padding, rest) = span(rest, |byte| byte == b'=');
    // A call or a field is code, and a leading slash is a path.
    let code = matches!(rest, [b'(', ..] | [b'.', b'A'..=b'z', ..]) || value.starts_with(b"/");
    let mixed = value.iter().any(u8::is_ascii_digit) && value.iter().any(u8::is_ascii_alphabetic);
    (value.len() >= SHORTEST_VALUE && mixed && !code && (!in_url || rest.starts_with(b"@")))
        .then_some((before.len() + name.len() + gap.len(), value.len() + padding.len()))
}

fn is_placeholder(token: &[u8]) -> bool {
    let holds = |part: &[u8]| token.windows(part.len()).any(|window| window.eq_ignore_ascii_case(part));
    holds(b"xxxxxx")
        || holds(b"your_")
        || holds(b"your-")
        || !(token.iter().any(u8::is_ascii_digit) || is_opaque(token))
}

/// Returns whether much of a token can't be read: under two thirds of its letters and digits lie in something like a
/// word.
fn is_opaque(token: &[u8]) -> bool {
    let is_vowel = |byte: &u8| b"aeiouy".contains(&byte.to_ascii_lowercase());
    let same_word = |a: &u8, b: &u8| {
        (a.is_ascii_alphabetic() && b.is_ascii_lowercase()) || (a.is_ascii_uppercase() && b.is_ascii_uppercase())
    };
    let is_readable = |word: &&[u8]| {
        let one_case = !word.iter().skip(1).any(u8::is_ascii_uppercase) || !word.iter().any(u8::is_ascii_lowercase);
        let consonants = word.split(is_vowel).map(<[u8]>::len).max().unwrap_or_default();
        word.len() >= 3 && one_case && word.iter().any(is_vowel) && (1..5).contains(&consonants)
    };
    let readable: usize = token.chunk_by(same_word).filter(is_readable).map(<[u8]>::len).sum();
    is_aws_id(token) || readable * 3 < token.iter().filter(|byte| byte.is_ascii_alphanumeric()).count() * 2
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn ends_with(word: &[u8], end: &str) -> bool {
    word.rchunks(end.len()).next().is_some_and(|tail| tail.eq_ignore_ascii_case(end.as_bytes()))
}

/// Splits where `keep` first fails.
fn span(text: &[u8], keep: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !keep(*byte)).unwrap_or(text.len()))
}
