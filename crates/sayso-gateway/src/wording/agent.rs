//! For the agent, as clauses.

use sayso_core::agent::AgentError;

pub(crate) const TURN_IS_OVER: &str = "the turn is over";
pub(crate) const UNCHECKED: &str = "the gateway could not check what it would touch";
pub(crate) const STORE_FAILED: &str = "the gateway could not use its store";

pub(crate) fn panicked() -> AgentError {
    AgentError {
        summary: "something went wrong in Sayso itself".to_owned(),
        detail: "a panic, which the log shows".to_owned(),
    }
}

pub(crate) fn not_done(why: &str) -> String {
    format!("Not done: {why}.")
}
