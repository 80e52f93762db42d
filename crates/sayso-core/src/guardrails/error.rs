//! The error for a line that can't be parsed.

/// Why a line can't be parsed, in whole sentences with code between backticks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct GrammarError(String);

pub(super) type Parsed<T> = Result<T, GrammarError>;

pub(super) fn reject<T>(why: impl Into<String>) -> Parsed<T> {
    Err(GrammarError(why.into()))
}
