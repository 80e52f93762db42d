//! The error for a line that can't be parsed.

use crate::origin::Account;

/// Why a line can't be parsed, in whole sentences with code between backticks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct GrammarError {
    message: String,
    namesakes: Option<Namesakes>,
}

/// The people who have a name that a line used. Anyone can take a name, so its author must say whom they mean.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Namesakes {
    /// The name exactly as it stands in the line, so that it can be given back as a mention.
    pub word: String,
    pub people: Vec<KnownPerson>,
}

/// Someone on record whom a word of the line may name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KnownPerson {
    pub account: Account,
    pub name: String,
    pub handle: Option<String>,
}

impl GrammarError {
    /// Returns the people to choose from, if the line failed on a name.
    pub fn namesakes(&self) -> Option<&Namesakes> {
        self.namesakes.as_ref()
    }

    pub(super) fn about(namesakes: Namesakes, message: String) -> Self {
        Self { message, namesakes: Some(namesakes) }
    }

    /// Appends to the message.
    pub(super) fn followed_by(mut self, more: &str) -> Self {
        self.message.push_str(more);
        self
    }
}

pub(super) type Parsed<T> = Result<T, GrammarError>;

pub(super) fn reject<T>(why: impl Into<String>) -> Parsed<T> {
    Err(GrammarError { message: why.into(), namesakes: None })
}
