//! What a model charges.

use std::collections::BTreeMap;

use super::{CallUsage, Money};
use crate::id::ProjectName;

const TOKENS_PER_RATE: u128 = 1_000_000;
const SECONDS_PER_RATE: u128 = 60;

/// What a model charges for a million tokens of each kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rates {
    pub input: Money,
    pub cached: Money,
    /// For input that is written to the cache, in place of `input`.
    pub cache_write: Money,
    pub output: Money,
}

/// How a model's calls are charged for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Price {
    Tokens(Rates),
    /// A call whose prompt has more than `threshold` tokens is charged wholly at the `long` rates.
    Tiered {
        short: Rates,
        threshold: u64,
        long: Rates,
    },
    /// For each minute of a recording.
    Minutes(Money),
}

/// The price of each model that is configured, where it is known.
#[derive(Clone, Debug, Default)]
pub struct Prices {
    pub agents: BTreeMap<ProjectName, Price>,
    pub judge: Option<Price>,
    pub transcriber: Option<Price>,
}

impl Price {
    /// Returns the cost of a call, or None if the server did not report what it is charged by.
    pub(super) fn cost(&self, CallUsage { tokens, cache_writes, audio_seconds }: CallUsage) -> Option<Money> {
        let rates = match *self {
            Self::Minutes(rate) => {
                return (audio_seconds > 0).then(|| charge(&[(audio_seconds, rate)], SECONDS_PER_RATE));
            }
            Self::Tiered { threshold, long, .. } if tokens.input.saturating_add(tokens.cached) > threshold => long,
            Self::Tiered { short: rates, .. } | Self::Tokens(rates) => rates,
        };
        let items = [
            (tokens.input.saturating_sub(cache_writes), rates.input),
            (cache_writes, rates.cache_write),
            (tokens.cached, rates.cached),
            (tokens.output, rates.output),
        ];
        Some(charge(&items, TOKENS_PER_RATE))
    }
}

/// Adds up counts at their rates, each of which is for `per` units.
fn charge(items: &[(u64, Money)], per: u128) -> Money {
    let total: u128 = items.iter().map(|(count, rate)| u128::from(*count) * u128::from(rate.nanodollars())).sum();
    Money::from_nanodollars(u64::try_from(total.div_ceil(per)).unwrap_or(u64::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::usage::TokenUsage;

    #[test]
    fn each_kind_of_token_is_charged_at_its_own_rate() {
        let call = |input, cache_writes, cached, output| CallUsage {
            tokens: TokenUsage { input, cached, output },
            cache_writes,
            audio_seconds: 0,
        };
        for (model, call, dollars) in [
            ("claude-sonnet-5", call(3_000, 2_000, 10_000, 500), Some(0.002 + 0.005 + 0.002 + 0.005)),
            ("gpt-5.5", call(72_000, 0, 200_000, 1_000), Some(0.36 + 0.1 + 0.03)),
            ("gpt-5.5", call(73_000, 0, 200_000, 1_000), Some(0.73 + 0.2 + 0.045)),
            ("gpt-5-nano", call(0, 0, 1, 0), Some(5e-9)),
            ("whisper-1", CallUsage { audio_seconds: 90, ..call(0, 0, 0, 20) }, Some(0.009)),
            ("whisper-1", call(0, 0, 0, 20), None),
        ] {
            assert_eq!(Price::published(model).unwrap().cost(call), dollars.and_then(Money::from_dollars), "{model}");
        }
    }
}
