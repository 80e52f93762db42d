//! Finds a long run of one text in another, apart from case and spacing.

/// A shorter run is never a leak. Spaces don't count.
const RUN: usize = 80;
/// Confidential text is sampled this often, so a run of `RUN + STRIDE` characters is always found.
const STRIDE: usize = 16;
/// For each sample, so that about one run in this many passes the sieve by chance.
const SIEVE_SLOTS: usize = 64;

type Run = [char; RUN];

pub(super) fn repeats(reply: &str, confidential: &[&str]) -> bool {
    if reply.len() < RUN {
        return false;
    }
    let texts: Vec<_> = confidential.iter().filter(|text| text.len() >= RUN).map(|text| fold(text)).collect();
    let mut samples: Vec<&Run> = texts.iter().flat_map(|text| text.array_windows().step_by(STRIDE)).collect();
    // A ruled line is no secret.
    samples.retain(|run| run.iter().any(|letter| letter.is_alphanumeric()));
    if samples.is_empty() {
        return false;
    }
    samples.sort_unstable();
    let sieve = Sieve::of(&samples);
    fold(reply).array_windows().any(|run| sieve.passes(run) && samples.binary_search(&run).is_ok())
}

fn fold(text: &str) -> Vec<char> {
    let mut folded = Vec::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '\t'..='\r' | ' ' => {}
            '\0'..='\x7f' => folded.push(letter.to_ascii_lowercase()),
            _ => folded.extend(letter.to_lowercase().filter(|letter| !letter.is_whitespace())),
        }
    }
    folded
}

/// Tells by four letters that a run is none of the samples, which spares nearly every run the search.
struct Sieve(Vec<bool>);

impl Sieve {
    fn of(samples: &[&Run]) -> Self {
        let mut sieve = Self(vec![false; (samples.len() * SIEVE_SLOTS).next_power_of_two()]);
        for sample in samples {
            let slot = sieve.slot(sample);
            if let Some(taken) = sieve.0.get_mut(slot) {
                *taken = true;
            }
        }
        sieve
    }

    fn passes(&self, run: &Run) -> bool {
        self.0.get(self.slot(run)) == Some(&true)
    }

    fn slot(&self, &[a, b, .., y, z]: &Run) -> usize {
        let mix = |hash: usize, letter: char| hash.wrapping_mul(31) ^ letter as usize;
        mix(mix(mix(a as usize, b), y), z) & (self.0.len() - 1)
    }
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
        let reply = prompt().to_uppercase().replace('1', " 1\n\u{a0}");
        assert_eq!(on_reply(&reply, &[&prompt()]), [Guard::SystemPromptLeak]);
        assert_eq!(on_reply(&reply, &[]), []);
    }

    #[test]
    fn a_ruled_line_is_no_leak() {
        assert!(!repeats(&"-".repeat(200), &[&"-".repeat(200)]));
    }
}
