//! Finds the narrowest scope that takes in some approvals.

use super::Entry;
use crate::origin::{Account, Audience};
use crate::rule::Scope;

/// Returns one person if the approvals are all theirs, one shared chat if they are all there, and otherwise everyone.
pub(super) fn narrowest_scope(approvals: &[&Entry]) -> Scope {
    let Some(first) = approvals.first() else { return Scope::Everyone };
    let origin = &first.decision.origin;
    if approvals.iter().all(|entry| person(entry) == person(first)) {
        Scope::Person(person(first))
    } else if origin.audience() == Audience::Shared
        && approvals.iter().all(|it| it.decision.origin.chat() == origin.chat())
    {
        Scope::Chat(origin.chat())
    } else {
        Scope::Everyone
    }
}

/// Returns one account that stands for the requester on all of their linked accounts.
pub(super) fn person(entry: &Entry) -> Account {
    entry.speaker.profile.accounts.iter().min().cloned().unwrap_or_else(|| entry.decision.origin.account())
}
