//! Amounts of money and prices, as people write them.

use std::fmt;

use sayso_core::usage::{Money, Price, Rates};
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer};

/// An amount of dollars, written as a number or as text such as `"$2.50"`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dollars(pub(super) Money);

impl<'de> Deserialize<'de> for Dollars {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Amount;

        impl Visitor<'_> for Amount {
            type Value = Dollars;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a number of dollars, such as 2.50")
            }

            fn visit_f64<E: de::Error>(self, dollars: f64) -> Result<Dollars, E> {
                let out_of_range = || E::custom(format!("write a number of dollars from 0 to {}", Money::MOST_DOLLARS));
                Money::from_dollars(dollars).map(Dollars).ok_or_else(out_of_range)
            }

            fn visit_i64<E: de::Error>(self, dollars: i64) -> Result<Dollars, E> {
                self.visit_f64(dollars as f64)
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Dollars, E> {
                let dollars = text.trim().trim_start_matches('$').trim().parse();
                self.visit_f64(dollars.map_err(|_| E::custom("write a number of dollars, such as 2.50"))?)
            }
        }

        from.deserialize_any(Amount)
    }
}

/// The value of `price`, in dollars for a million tokens.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "dollars for a million tokens, as in { input = 3, cached = 0.3, output = 15 }"
)]
pub(super) struct PriceTable {
    input: Dollars,
    cached: Option<Dollars>,
    cache_write: Option<Dollars>,
    output: Dollars,
}

impl From<PriceTable> for Price {
    fn from(PriceTable { input, cached, cache_write, output }: PriceTable) -> Self {
        let [cached, cache_write] = [cached, cache_write].map(|rate| rate.unwrap_or(input).0);
        Self::Tokens(Rates { input: input.0, cached, cache_write, output: output.0 })
    }
}
