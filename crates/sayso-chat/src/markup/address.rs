//! Web addresses: those that may be a link's target, and those that stand bare in prose.

use std::rc::Rc;

use url::Url;

/// A link is repeated around each piece of its text, so it has to leave room in a part.
const LINK_LIMIT: usize = 500;

/// Returns the normal form of an address, if it may be a link.
pub(super) fn link_target(address: &str) -> Option<Rc<str>> {
    let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "mailto"))?;
    (url.as_str().len() <= LINK_LIMIT).then(|| url.as_str().into())
}

/// Returns what comes before the first bare web address, the address, and what follows it.
pub(crate) fn split_at_address(text: &str) -> Option<(&str, &str, &str)> {
    let mut end = 0;
    text.split_inclusive(' ').find_map(|word| {
        end += word.len();
        let word = word.trim_start_matches(['(', '"', '\'']);
        let address = address_in(word)?;
        let (before, rest) = text.split_at(end - word.len());
        Some((before, address, rest.split_at(address.len()).1))
    })
}

/// Returns the address that a word starts with, less the punctuation of its sentence.
fn address_in(word: &str) -> Option<&str> {
    if !word.starts_with("https://") && !word.starts_with("http://") {
        return None;
    }
    let has_own_bracket = word.contains('(');
    let address = word.trim_end_matches(|c| " .,;:!?'\"".contains(c) || c == ')' && !has_own_bracket);
    (address.bytes().all(|byte| byte.is_ascii_graphic()) && link_target(address).is_some()).then_some(address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_leaves_the_punctuation_around_it() {
        for pieces in [
            ("", "http://e.test", ""),
            ("語 (", "https://e.test/a", "), then http://f.test"),
            ("see \"", "https://e.test/a_(b)", "\"."),
        ] {
            assert_eq!(split_at_address(&[pieces.0, pieces.1, pieces.2].concat()), Some(pieces));
        }
        for text in ["xhttp://e.test", "http:// e.test", &format!("http://e.test/{}", "a".repeat(LINK_LIMIT))] {
            assert_eq!(split_at_address(text), None, "{text}");
        }
    }
}
