//! A line, taken a word at a time from either end.

/// Opening and closing marks, as keyboards and phones type them.
const QUOTES: [(&[char], &[char]); 3] =
    [(&['"', '“', '”', '„'], &['"', '”', '“']), (&['\'', '‘', '’'], &['\'', '’']), (&['«'], &['»'])];

#[derive(Clone, Copy, Debug)]
pub(super) struct Words<'a>(&'a str);

impl<'a> Words<'a> {
    pub(super) fn new(line: &'a str) -> Self {
        Self(line.trim())
    }

    pub(super) fn rest(self) -> &'a str {
        self.0
    }

    /// Takes `prefix` off the front, if it stands there as whole words.
    pub(super) fn strip(&mut self, prefix: &str) -> bool {
        let rest = self.0.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace));
        rest.inspect(|rest| *self = Self::new(rest)).is_some()
    }

    pub(super) fn peek(mut self) -> Option<&'a str> {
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

/// What stands between one pair of quotation marks around the whole text.
pub(super) fn quoted(text: &str) -> Option<&str> {
    let inside = |(open, close): (&[char], &[char])| text.strip_prefix(open)?.strip_suffix(close);
    QUOTES.into_iter().find_map(inside).filter(|inner| !inner.contains(['"', '“', '”'])).map(str::trim)
}

/// A word without the quotation marks, backticks or closing punctuation that came with it.
pub(super) fn bare(word: &str) -> &str {
    let word = word.trim_end_matches(['.', ',']);
    quoted(word).unwrap_or(word).trim_matches('`')
}
