//! Reads the causes of a library's error.

use std::error::Error;

/// Writes an error with its chain of causes.
pub fn describe(error: &(dyn Error + 'static)) -> String {
    let causes: Vec<_> = std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string).collect();
    causes.join(": ")
}

/// Returns the innermost cause of an error, which names what went wrong and holds no address.
pub fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, root_cause)
}
