//! What calls to models use and cost.

mod gate;
mod money;
mod price;
mod published;
mod since;

use std::iter::Sum;
use std::ops::Add;

pub use self::gate::{CallPermit, CallRefused, ModelGate, Unmetered};
pub use self::money::Money;
pub use self::price::{Price, Prices, Rates};
pub use self::since::{Since, UnreadableSince};

/// More than any one call can use. Counts are capped at this, so that a server's wrong figure can't overflow a total.
const MOST_PER_CALL: u64 = 100_000_000;

/// The tokens of one or more answers of a model. Each token is in exactly one of the three counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TokenUsage {
    /// The input that was not read from the provider's cache.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

impl TokenUsage {
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.cached).saturating_add(self.output)
    }

    /// Returns what counts towards `tokens_per_day`. A cached token costs about a tenth of another, and counts so.
    pub fn counted(self) -> u64 {
        self.input.saturating_add(self.cached / 10).saturating_add(self.output)
    }
}

/// What one call to a model used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallUsage {
    pub tokens: TokenUsage,
    /// How many of the input tokens were also written to the provider's cache, which may cost extra.
    pub cache_writes: u64,
    /// The length of a recording that is charged for by time.
    pub audio_seconds: u64,
}

impl From<TokenUsage> for CallUsage {
    fn from(tokens: TokenUsage) -> Self {
        Self { tokens, ..Self::default() }
    }
}

/// A total of calls to models.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The requests that made those calls. Each is counted with its first call.
    pub requests: u64,
    pub tokens: TokenUsage,
    /// The cost of the calls whose price was known.
    pub cost: Money,
    /// How many of the tokens were used by a model with no known price.
    pub unpriced_tokens: u64,
}

impl Usage {
    /// Prices one call.
    pub fn of_call(call: CallUsage, price: Option<&Price>) -> Self {
        let CallUsage { tokens: TokenUsage { input, cached, output }, cache_writes, audio_seconds } = call;
        let [input, cached, output, audio_seconds] =
            [input, cached, output, audio_seconds].map(|count| count.min(MOST_PER_CALL));
        let tokens = TokenUsage { input, cached, output };
        let call = CallUsage { tokens, cache_writes: cache_writes.min(input), audio_seconds };
        let cost = price.and_then(|price| price.cost(call));
        let unpriced_tokens = if cost.is_some() { 0 } else { tokens.total() };
        Self { requests: 0, tokens, cost: cost.unwrap_or_default(), unpriced_tokens }
    }

    /// Returns the cost, or None if there were calls and none of them had a price.
    pub fn known_cost(&self) -> Option<Money> {
        (self.unpriced_tokens == 0 || self.unpriced_tokens < self.tokens.total()).then_some(self.cost)
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            requests: self.requests.saturating_add(other.requests),
            tokens: TokenUsage {
                input: self.tokens.input.saturating_add(other.tokens.input),
                cached: self.tokens.cached.saturating_add(other.tokens.cached),
                output: self.tokens.output.saturating_add(other.tokens.output),
            },
            cost: self.cost + other.cost,
            unpriced_tokens: self.unpriced_tokens.saturating_add(other.unpriced_tokens),
        }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_total_has_a_cost_unless_none_of_it_was_priced() {
        let call = CallUsage::from(TokenUsage { input: 1_000, cached: 0, output: 0 });
        let (priced, unpriced) =
            (Usage::of_call(call, Price::published("gpt-5.5").as_ref()), Usage::of_call(call, None));
        let cost = Money::from_dollars(0.005);
        assert_eq!([priced, unpriced, priced + unpriced].map(|usage| usage.known_cost()), [cost, None, cost]);
        assert_eq!((priced + unpriced).unpriced_tokens, 1_000);
    }

    #[test]
    fn an_absurd_count_is_capped() {
        let tokens = TokenUsage { input: u64::MAX, cached: u64::MAX, output: u64::MAX };
        let call = CallUsage { tokens, cache_writes: u64::MAX, audio_seconds: 0 };
        let usage = Usage::of_call(call, Price::published("claude-sonnet-5").as_ref());
        assert_eq!((usage.tokens.total(), usage.cost.to_string()), (3 * MOST_PER_CALL, "$1270.00".into()));
    }
}
