//! Saying what is wrong with the file: the line, the cause and the corrected form.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use anyhow::{Error, anyhow};
use sayso_core::guard::mask_credentials;
use sayso_core::literal;
use sayso_core::spelling::nearest;

pub(super) struct Source<'a> {
    pub(super) path: &'a Path,
    pub(super) text: &'a str,
}

impl Source<'_> {
    pub(super) fn wrong(&self, span: Range<usize>, cause: impl Display) -> Error {
        let (number, line) = self.line_at(span.start);
        let cause = mask_credentials(&cause.to_string()).into_owned();
        anyhow!(
            "{}, line {number}: {cause}\n\n    {}",
            self.path.display(),
            literal::shorten(&literal::reveal(&shown(line)), 200)
        )
    }

    pub(super) fn unreadable(&self, error: &toml::de::Error) -> Error {
        let (span, message) = (error.span().unwrap_or_default(), error.message());
        let (_, line) = self.line_at(span.start);
        // serde writes "unknown field `x`, expected one of `a`, `b`", and the like for a variant.
        let mut names = message.split('`').skip(1).step_by(2);
        let (wrong, known): (_, Vec<_>) = (names.next().unwrap_or_default(), names.collect());
        let choices = nearest(wrong, known.iter().copied())
            .map_or_else(|| format!("here there is {}", known.join(", ")), |near| format!("write `{near}`"));
        let cause = if message.starts_with("unknown field") && is_secret(wrong) {
            "tokens and keys don't go in this file; put them in .env beside it, as in TELEGRAM_BOT_TOKEN=…".to_owned()
        } else if message.starts_with("unknown field") {
            format!("there is no key `{wrong}`; {choices}")
        } else if message.starts_with("unknown variant") {
            format!("`{wrong}` is not a choice; {choices}")
        } else if let Some(hint) = pasting_slip(line).filter(|_| toml::de::DeTable::parse(self.text).is_err()) {
            format!("{message}; {hint}")
        } else if message.starts_with("invalid type: string") && message.ends_with("a boolean") {
            "write true or false, without quotation marks".to_owned()
        } else if message.starts_with("invalid") && ["u32", "u64", "usize"].iter().any(|kind| message.ends_with(kind)) {
            let least = u8::from(message.contains("nonzero"));
            format!("write a whole number from {least} up, without quotation marks, such as 120")
        } else {
            message.to_owned()
        };
        self.wrong(span, cause)
    }

    fn line_at(&self, offset: usize) -> (usize, &str) {
        let index = self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
        (index + 1, self.text.lines().nth(index).unwrap_or_default())
    }
}

/// What comes along when a file is copied from a web page or a chat.
fn pasting_slip(line: &str) -> Option<&'static str> {
    if line.contains(['“', '”', '‘', '’']) {
        Some("TOML needs straight quotation marks (\"), and these are curly")
    } else if line.contains(|letter: char| letter.is_whitespace() && !letter.is_ascii()) {
        Some("this line holds a no-break or other special space, so type its spaces again")
    } else {
        line.trim_start().starts_with("```").then_some("remove the lines of backticks, which are Markdown")
    }
}

fn is_secret(key: &str) -> bool {
    let key = key.trim().to_lowercase();
    ["token", "key", "secret", "password"].iter().any(|word| key.ends_with(word))
}

/// The line, less anything that may be a secret.
fn shown(line: &str) -> String {
    match line.split_once(['=', ':']) {
        Some((key, value)) if is_secret(key) || (value.contains("://") && value.contains('@')) => format!("{key}= …"),
        _ => mask_credentials(line).into_owned(),
    }
}
