//! Guessing what was meant.

/// Returns the candidate closest to `word`, if it is close enough to be a slip.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.to_lowercase().chars().take(64).collect();
    let slips = word.chars().count().div_ceil(4).min(3);
    let scored = candidates.into_iter().map(|known| (strsim::osa_distance(&word, &known.to_lowercase()), known));
    scored.filter(|(distance, _)| *distance <= slips).min().map(|(_, known)| known)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_corrected_and_another_word_is_not() {
        let known = ["card_ttl", "grant_ttl", "chats"];
        assert_eq!(nearest("card_tll", known), Some("card_ttl"));
        assert_eq!(nearest("CHAST", known), Some("chats"));
        assert_eq!(nearest("timeout", known), None);
    }
}
