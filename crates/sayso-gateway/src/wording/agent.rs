//! For the agent, as clauses.

use sayso_core::agent::AgentError;
use sayso_core::approval::CardKind;
use sayso_core::literal;
use sayso_core::secret::Secrets;
use sayso_store::{ActionRecord, ActionState};

/// Stands in the history for the reply to a message that joined a running turn.
pub(crate) const JOINED_EARLIER_TURN: &str =
    "[From the gateway: this message joined the turn before, whose reply answers it.]";
pub(crate) const WORDS_NOT_PASSED: &str = "those words would need an approver's go-ahead";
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

/// Writes what stands in the history for a turn that made these calls and gave no answer.
pub(crate) fn unanswered_turn(calls: &[ActionRecord], secrets: &Secrets) -> String {
    let lines = calls.iter().map(|ActionRecord { state, action, .. }| {
        let arguments = literal::shorten(&super::masked(&secrets.hide(action.arguments.to_string())), 200);
        let outcome = if *state == ActionState::Finished { "ran" } else { "started, with an unknown outcome" };
        format!("\n- {} {arguments}: {outcome}", super::tool(action))
    });
    format!("[From the gateway: this turn ended without an answer, after these calls.]{}", lines.collect::<String>())
}

/// Says why something that the agent had proposed was denied. None for a card that held nothing of the agent's.
pub(crate) fn denial(kind: &CardKind, reason: &str) -> Option<String> {
    let what = match kind {
        CardKind::Action { action, .. } => format!("your call of {}", action.tool),
        CardKind::Proposal { .. } => "your push, which was not published,".to_owned(),
        CardKind::File { .. } => "a file from your workspace, which was not posted,".to_owned(),
        CardKind::Reply { .. } => "your last reply, which was not posted,".to_owned(),
        _ => return None,
    };
    Some(format!("An approver denied {what} and gave this reason: {reason}"))
}
