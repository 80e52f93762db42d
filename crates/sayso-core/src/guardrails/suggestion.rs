//! A suggested rule, as a card stores it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::NewRule;
use crate::id::{Digest, RequestId};

/// A grant that Sayso offers to the owners, with what its replay showed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suggestion {
    pub rule: NewRule,
    /// How many approved cards today's rules would raise again, and would not with this one.
    pub spared: usize,
    /// How many accounts those cards were for.
    pub people: usize,
    /// The request behind the latest of those cards.
    pub latest: Option<RequestId>,
    /// For a rule in words, the denied requests that the judge found outside it. Any other counts as covered.
    pub cleared: BTreeSet<RequestId>,
}

impl Suggestion {
    /// Returns an id that is the same whenever the same rule is suggested.
    pub fn id(&self) -> Digest {
        Digest::of([self.rule.scope.to_string().as_str(), self.rule.identity().as_str()])
    }
}
