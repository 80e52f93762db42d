//! Reads lines as people type them, with the quotation marks and punctuation that phones add.

use crate::literal::is_invisible;

/// Opening and closing marks, as keyboards and phones type them.
const QUOTES: [(&[char], &[char]); 3] =
    [(&['"', '“', '”', '„'], &['"', '”', '“']), (&['\'', '‘', '’'], &['\'', '’']), (&['«'], &['»'])];

/// A line that is taken a word at a time, from either end.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Words<'a>(&'a str);

impl<'a> Words<'a> {
    pub(crate) fn new(line: &'a str) -> Self {
        Self(line.trim_matches(|c: char| c.is_whitespace() || is_invisible(c)))
    }

    pub(crate) fn rest(self) -> &'a str {
        self.0
    }

    /// Takes `prefix` off the front, if it stands there as whole words.
    pub(crate) fn strip(&mut self, prefix: &str) -> bool {
        let rest = self
            .0
            .strip_prefix(prefix)
            .map(|rest| rest.trim_start_matches(|c: char| is_closing(c) && !c.is_whitespace()));
        let rest = rest.filter(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace));
        rest.inspect(|rest| *self = Self::new(rest)).is_some()
    }

    /// Skips any leading words that are only punctuation.
    pub(crate) fn skip_punctuation(&mut self) {
        while self.peek().is_some_and(|word| trim_closing(word).trim_matches('-').is_empty()) {
            self.next();
        }
    }

    pub(crate) fn peek(mut self) -> Option<&'a str> {
        self.next()
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let (word, rest) = self.0.split_once(char::is_whitespace).unwrap_or((self.0, ""));
        *self = Self::new(rest);
        Some(word).filter(|word| !word.is_empty())
    }
}

impl<'a> DoubleEndedIterator for Words<'a> {
    fn next_back(&mut self) -> Option<&'a str> {
        let (rest, word) = self.0.rsplit_once(char::is_whitespace).unwrap_or(("", self.0));
        *self = Self::new(rest);
        Some(word).filter(|word| !word.is_empty())
    }
}

/// Returns what stands between one pair of quotation marks around the whole text.
pub(crate) fn quoted(text: &str) -> Option<&str> {
    let inside = |(open, close): (&[char], &[char])| text.strip_prefix(open)?.strip_suffix(close);
    QUOTES.into_iter().find_map(inside).filter(|inner| !inner.contains(['"', '“', '”'])).map(str::trim)
}

/// Returns a word without the quotation marks, backticks or closing punctuation that came with it.
pub(crate) fn bare(word: &str) -> &str {
    let word = trim_closing(word);
    trim_closing(quoted(word).unwrap_or(word).trim_matches('`'))
}

/// Returns a text without the punctuation, emoji and spaces at its end. Quotation marks stay.
pub(crate) fn trim_closing(text: &str) -> &str {
    text.trim_end_matches(is_closing)
}

fn is_closing(letter: char) -> bool {
    let is_quote = QUOTES.iter().any(|(open, close)| open.contains(&letter) || close.contains(&letter));
    letter.is_whitespace() || ".,;:!?".contains(letter) || !(letter.is_ascii() || letter.is_alphanumeric() || is_quote)
}
