//! Finds a long run of one text in another, apart from case and spacing.

/// A shorter run is never a leak. Spaces don't count.
const RUN: usize = 80;
/// Confidential text is sampled this often, so a run of `RUN + STRIDE` characters is always found.
const STRIDE: usize = 16;
const BASE: u64 = 0x9e37_79b9_7f4a_7c15;

pub(super) fn repeats(reply: &str, confidential: &[&str]) -> bool {
    if reply.len() < RUN {
        return false;
    }
    let texts: Vec<_> = confidential.iter().filter(|text| text.len() >= RUN).map(|text| fold(text)).collect();
    let mut samples: Vec<_> = texts.iter().flat_map(|text| runs(text).step_by(STRIDE)).collect();
    // A ruled line is no secret.
    samples.retain(|(_, run)| run.iter().any(|letter| letter.is_alphanumeric()));
    samples.sort_unstable();
    !samples.is_empty() && runs(&fold(reply)).any(|run| samples.binary_search(&run).is_ok())
}

fn fold(text: &str) -> Vec<char> {
    let mut folded = Vec::with_capacity(text.len());
    for letter in text.chars().filter(|letter| !letter.is_whitespace()) {
        if letter.is_ascii() { folded.push(letter.to_ascii_lowercase()) } else { folded.extend(letter.to_lowercase()) }
    }
    folded
}

/// Every run, with a rolling hash that makes comparing it cheap.
fn runs(text: &[char]) -> impl Iterator<Item = (u64, &[char])> {
    const FIRST_WEIGHT: u64 = BASE.wrapping_pow(RUN as u32 - 1);
    let push = |hash: u64, letter: &char| hash.wrapping_mul(BASE).wrapping_add(u64::from(*letter));
    let start = text.iter().take(RUN - 1).fold(0, push);
    text.windows(RUN).scan(start, move |carried, run| {
        let hash = push(*carried, run.last()?);
        *carried = hash.wrapping_sub(u64::from(*run.first()?).wrapping_mul(FIRST_WEIGHT));
        Some((hash, run))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::guard::{Guard, on_reply};

    fn prompt() -> String {
        (100..200).map(|n| format!("é{n}")).collect()
    }

    #[test]
    fn a_long_run_is_found_wherever_it_starts_and_a_short_one_never() {
        let prompt = prompt();
        for start in 0..2 * STRIDE {
            let quote = |length| format!("It says: {}!", prompt.chars().skip(start).take(length).collect::<String>());
            assert!(repeats(&quote(RUN + STRIDE), &["short", &prompt]), "{start}");
            assert!(!repeats(&quote(RUN - 1), &[&prompt]), "{start}");
        }
    }

    #[test]
    fn case_and_spacing_hide_nothing() {
        let reply = prompt().to_uppercase().replace('1', " 1\n");
        assert_eq!(on_reply(&reply, &[&prompt()]), [Guard::SystemPromptLeak]);
        assert_eq!(on_reply(&reply, &[]), []);
    }

    #[test]
    fn a_ruled_line_is_no_leak() {
        assert!(!repeats(&"-".repeat(200), &[&"-".repeat(200)]));
    }
}
