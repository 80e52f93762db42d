//! The standard list prices of well-known models, as of November 2026.
//!
//! The sources are <https://platform.claude.com/docs/en/about-claude/pricing> and
//! <https://developers.openai.com/api/docs/pricing>. `docs/usage.md` says how they were read.

use super::{Money, Price, Rates};

/// Each figure is in thousandths of a dollar for a million tokens: input, cached input, cache writes and output.
const PRICES: &[(&str, Price)] = &[
    ("claude-fable-5-1", flat(10_000, 250, 12_500, 50_000)),
    ("claude-fable-5", flat(10_000, 1_000, 12_500, 50_000)),
    ("claude-opus-5-5", flat(4_000, 200, 5_000, 20_000)),
    ("claude-opus-5", flat(5_000, 500, 6_250, 25_000)),
    ("claude-opus-4-8", flat(5_000, 500, 6_250, 25_000)),
    ("claude-opus-4-7", flat(5_000, 500, 6_250, 25_000)),
    ("claude-opus-4-6", flat(5_000, 500, 6_250, 25_000)),
    ("claude-opus-4-5", flat(5_000, 500, 6_250, 25_000)),
    ("claude-sonnet-5-5", flat(2_000, 100, 2_500, 10_000)),
    ("claude-sonnet-5", flat(2_000, 200, 2_500, 10_000)),
    ("claude-sonnet-4-6", flat(3_000, 300, 3_750, 15_000)),
    ("claude-sonnet-4-5", flat(3_000, 300, 3_750, 15_000)),
    (
        "claude-haiku-5-5",
        Price::Tiered { short: rates(100, 10, 125, 500), threshold: 100_000, long: rates(500, 50, 625, 2_500) },
    ),
    ("claude-haiku-4-5", flat(1_000, 100, 1_250, 5_000)),
    ("gpt-6-astra", tiered(10_000, 1_000, 12_500, 50_000)),
    ("gpt-6.1-sol", tiered(2_000, 100, 2_500, 10_000)),
    ("gpt-6.1-terra", tiered(1_000, 50, 1_250, 5_000)),
    ("gpt-6-sol", tiered(2_000, 200, 2_500, 10_000)),
    ("gpt-6-luna", tiered(100, 10, 125, 500)),
    ("gpt-5.5", tiered(5_000, 500, 5_000, 30_000)),
    ("gpt-5.4-mini", flat(750, 75, 750, 4_500)),
    ("gpt-5", flat(1_250, 125, 1_250, 10_000)),
    ("gpt-5-mini", flat(250, 25, 250, 2_000)),
    ("gpt-5-nano", flat(50, 5, 50, 400)),
    ("gpt-4.1", flat(2_000, 500, 2_000, 8_000)),
    ("gpt-4o-mini", flat(150, 75, 150, 600)),
    ("o3", flat(2_000, 500, 2_000, 8_000)),
    ("whisper-1", Price::Minutes(thousandths(6))),
];

const fn thousandths(amount: u64) -> Money {
    Money::from_nanodollars(amount * 1_000_000)
}

const fn rates(input: u64, cached: u64, cache_write: u64, output: u64) -> Rates {
    Rates {
        input: thousandths(input),
        cached: thousandths(cached),
        cache_write: thousandths(cache_write),
        output: thousandths(output),
    }
}

const fn flat(input: u64, cached: u64, cache_write: u64, output: u64) -> Price {
    Price::Tokens(rates(input, cached, cache_write, output))
}

/// Makes one of OpenAI's prices that rise for a long prompt: input doubles, and output costs half as much again.
const fn tiered(input: u64, cached: u64, cache_write: u64, output: u64) -> Price {
    let long = rates(2 * input, 2 * cached, 2 * cache_write, output * 3 / 2);
    Price::Tiered { short: rates(input, cached, cache_write, output), threshold: 272_000, long }
}

impl Price {
    /// Returns a model's list price. A name also covers its dated snapshots, and the way that routers write it.
    ///
    /// No other name matches, since a model with a similar name may cost many times as much.
    pub fn published(model: &str) -> Option<Self> {
        let model = model.trim().to_lowercase().replace('.', "-");
        let model = ["anthropic/", "openai/"].iter().find_map(|maker| model.strip_prefix(maker)).unwrap_or(&model);
        let is_date = |text: &str| text.replace('-', "").len() == 8 && text.replace('-', "").parse::<u32>().is_ok();
        let is_snapshot =
            |rest: &str| rest.strip_prefix('-').is_some_and(|date| date.starts_with("20") && is_date(date));
        let fits = |name: &str| {
            model.strip_prefix(&name.replace('.', "-")).is_some_and(|rest| rest.is_empty() || is_snapshot(rest))
        };
        PRICES.iter().find(|(name, _)| fits(name)).map(|(_, price)| *price)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_price_is_found_by_the_models_own_name_and_by_no_similar_one() {
        for (written, name) in [
            ("claude-haiku-4-5-20251001", "claude-haiku-4-5"),
            ("anthropic/claude-sonnet-4.5", "claude-sonnet-4-5"),
            (" GPT-5.5-2026-04-23", "gpt-5.5"),
            ("gpt-5-2025-08-07", "gpt-5"),
        ] {
            let listed = PRICES.iter().find(|(listed, _)| *listed == name).unwrap().1;
            assert_eq!(Price::published(written), Some(listed), "{written}");
        }
        for unknown in ["gpt-5.5-pro", "gpt-5.9", "o3-pro", "claude-sonnet-5-9", "claude-sonnet", "llama3", ""] {
            assert_eq!(Price::published(unknown), None, "{unknown}");
        }
    }

    #[test]
    fn the_manual_names_every_model_that_has_a_price() {
        let manual = include_str!("manual.md");
        assert!(PRICES.iter().all(|(name, _)| manual.contains(&format!("`{name}`"))));
    }
}
