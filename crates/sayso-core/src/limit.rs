//! The limits on what one person may ask for.

use serde::{Deserialize, Serialize};

/// A limit that a request or a card would exceed, with the limit's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExceededLimit {
    Characters(usize),
    OpenRequests(u32),
    RequestsPerHour(u32),
    TokensPerDay(u64),
    PendingCards(u32),
}
