//! Claim codes, by which an account takes a role without a restart.

use std::fmt;
use std::time::Duration;

use uuid::Uuid;

use crate::id::Digest;

pub const LIFETIME: Duration = Duration::from_secs(600);
pub const LENGTH: usize = "claim-XXXX-XXXX".len();

/// Thirty-two symbols, none easily taken for another.
const ALPHABET: &[u8; 32] = b"ABCDEFGHJKLMNPQRSTUVWXYZ23456789";

/// A single-use code that gives an account a role. It has forty random bits, and only its digest is stored.
#[derive(Clone, PartialEq, Eq)]
pub struct ClaimCode(String);

impl ClaimCode {
    pub fn random() -> Self {
        let bytes = Uuid::new_v4().into_bytes();
        // The middle of a version 4 UUID holds fixed bits.
        let [first, second] = [bytes.first_chunk::<4>(), bytes.last_chunk::<4>()].map(|half| {
            let symbols = half.into_iter().flatten().filter_map(|byte| ALPHABET.get(usize::from(byte % 32)));
            symbols.copied().map(char::from).collect::<String>()
        });
        Self(format!("claim-{first}-{second}"))
    }

    /// Finds a code anywhere in a message, whatever its case and whatever was copied along with it.
    pub fn find(text: &str) -> Option<Self> {
        // Every guest's message is searched, and this passes over nearly all of them quickly.
        let ends_in_claim =
            |piece: &str| piece.as_bytes().last_chunk::<5>().is_some_and(|end| end.eq_ignore_ascii_case(b"claim"));
        text.split('-').find(|piece| ends_in_claim(piece))?;
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        words.filter(|word| word.len() == LENGTH).find_map(|word| {
            let word = word.to_ascii_uppercase();
            let (first, second) = word.strip_prefix("CLAIM-")?.split_once('-')?;
            (first.len() == 4).then(|| Self(format!("claim-{first}-{second}")))
        })
    }

    pub fn digest(&self) -> Digest {
        Digest::of([&self.0])
    }
}

impl fmt::Display for ClaimCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_found_however_it_was_pasted() {
        let code = ClaimCode::random();
        for text in [
            format!("{code}"),
            format!(" `{code}`. "),
            format!("/start {code}"),
            format!("Здравствуйте, вот мой код: {code}"),
            format!("{} {code}", "語".repeat(1_000)),
            code.to_string().to_lowercase(),
        ] {
            assert_eq!(ClaimCode::find(&text).map(|found| found.digest()), Some(code.digest()), "{text}");
        }
        assert!(ClaimCode::find("what is a claim-form?").is_none());
        assert_ne!(ClaimCode::random().digest(), code.digest());
    }
}
