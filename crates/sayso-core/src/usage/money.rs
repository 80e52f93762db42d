//! Amounts of money.

use std::fmt;
use std::ops::Add;

use serde::{Deserialize, Serialize};

const PER_DOLLAR: u64 = 1_000_000_000;
const PER_CENT: u64 = PER_DOLLAR / 100;

/// An amount of US dollars, held as a whole number of billionths so that the cost of a single token is exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Money(u64);

impl Money {
    /// The most that a price or a limit may be, in dollars.
    pub const MOST_DOLLARS: f64 = 1e6;

    pub const fn from_nanodollars(nanodollars: u64) -> Self {
        Self(nanodollars)
    }

    pub const fn nanodollars(self) -> u64 {
        self.0
    }

    /// Converts a figure that someone wrote. Returns None unless it is from zero to [`Self::MOST_DOLLARS`].
    pub fn from_dollars(dollars: f64) -> Option<Self> {
        (0.0..=Self::MOST_DOLLARS).contains(&dollars).then(|| Self((dollars * PER_DOLLAR as f64).round() as u64))
    }

    /// Returns the amount in dollars, for output. Do no sums with it.
    pub fn dollars(self) -> f64 {
        self.0 as f64 / PER_DOLLAR as f64
    }
}

impl Add for Money {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

/// Shows dollars and cents. An amount under a cent gets two more places, so that it never reads as nothing.
impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if (1..PER_CENT).contains(&self.0) {
            return write!(f, "$0.{:04}", self.0.div_ceil(PER_CENT / 100));
        }
        let cents = self.0.saturating_add(PER_CENT / 2) / PER_CENT;
        write!(f, "${}.{:02}", cents / 100, cents % 100)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_is_shown_to_the_cent_and_a_small_one_is_not_shown_as_nothing() {
        for (dollars, shown) in
            [(0.0, "$0.00"), (1e-9, "$0.0001"), (0.0042, "$0.0042"), (0.01, "$0.01"), (1.9, "$1.90"), (9.995, "$10.00")]
        {
            assert_eq!(Money::from_dollars(dollars).unwrap().to_string(), shown);
        }
        for dollars in [-0.01, f64::NAN, f64::INFINITY, 1e7] {
            assert_eq!(Money::from_dollars(dollars), None);
        }
    }
}
