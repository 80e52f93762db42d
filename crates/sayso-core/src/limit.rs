//! The limits on what one person may ask for.

use serde::{Deserialize, Serialize};

use crate::usage::{Money, Usage};

/// A limit that a request or a card would exceed, with the limit's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExceededLimit {
    Characters(usize),
    OpenRequests(u32),
    RequestsPerHour(u32),
    TokensPerDay(u64),
    SpendPerDay(Money),
    PendingCards(u32),
}

impl ExceededLimit {
    /// Returns whether it is one of the [`DailyLimits`], which an owner can lift.
    pub fn is_daily(self) -> bool {
        matches!(self, Self::TokensPerDay(_) | Self::SpendPerDay(_))
    }
}

/// What one guarded person's calls to models may use in a day.
#[derive(Clone, Copy, Debug)]
pub struct DailyLimits {
    pub tokens: u64,
    pub spend: Option<Money>,
}

impl DailyLimits {
    /// Returns the limit that a day's usage has reached, so that one more call would exceed it.
    pub fn reached_by(self, usage: &Usage) -> Option<ExceededLimit> {
        let spend = self.spend.filter(|limit| usage.cost >= *limit).map(ExceededLimit::SpendPerDay);
        spend.or((usage.tokens.counted() >= self.tokens).then_some(ExceededLimit::TokensPerDay(self.tokens)))
    }
}
