//! What a deputy is told when their rule starts and ends.

use sayso_core::id::ProjectName;
use sayso_core::origin::SessionOrigin;
use sayso_core::outbound::Text;
use sayso_core::time::Timestamp;
use sayso_store::Person;

use super::policy::{in_project, term};
use super::{prose, who};

pub(crate) fn started(by: &Person, project: Option<&ProjectName>, expiry: Option<Timestamp>, now: Timestamp) -> Text {
    let opening = if by.account == SessionOrigin::Tui.account() { prose("The owner") } else { who(by) };
    opening.plain(" made you a deputy").then(in_project(project)).then(term(expiry, now)).then(prose(
        ".\nYou get other people's cards here, and may approve or deny them, or allow a task for an hour. \
         `/guardrails pending` lists those that wait.",
    ))
}

pub(crate) fn lapsed(project: Option<&ProjectName>) -> Text {
    prose("Your time as a deputy").then(in_project(project)).plain(" is over.")
}

pub(crate) fn revoked(project: Option<&ProjectName>) -> Text {
    prose("The rule that made you a deputy").then(in_project(project)).plain(" was revoked.")
}

pub(crate) fn copy_closed() -> Text {
    prose("You no longer decide this card. It waits for another approver.")
}
