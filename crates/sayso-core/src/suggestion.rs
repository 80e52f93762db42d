//! Rules from taps: finds the narrowest grants that would have spared the approvers their cards.
//!
//! [`History`] holds a project's decided cards. `mining` proposes rules from it, and `replay` puts each past card to the
//! functions in [`crate::policy`] again, with the proposed rule in force. [`renewal`] picks the grants to renew.

mod decision;
mod draft;
mod mining;
pub mod renewal;
mod replay;
mod scope;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use self::decision::{Case, PastDecision, Ruling};
pub use self::draft::{Draft, DraftInput, DraftState, Reading, drafted_words};
pub use crate::guardrails::Suggestion;
use crate::host::HostName;
use crate::id::ProjectName;
use crate::role::Speaker;
use crate::rule::Rule;
use crate::time::Timestamp;

/// How many approvals of one kind earn a suggestion.
pub const APPROVALS_NEEDED: usize = 5;
/// How far back decisions count.
pub const WINDOW: Duration = Duration::from_secs(30 * 86_400);

/// One project's recent decisions, with all that replaying them takes.
#[derive(Clone, Debug)]
pub struct History {
    pub project: ProjectName,
    /// Newest first. It may lack older approvals, but must hold every denial.
    pub entries: Vec<Entry>,
    /// The live rules that bind any of the entries' speakers.
    pub rules: Vec<Rule>,
    /// The project's `hosts`.
    pub listed_hosts: Vec<HostName>,
    /// Whether a judge reads rules in words. Replay then assumes that it objects to nothing that was approved.
    pub has_judge: bool,
    pub now: Timestamp,
}

/// A decision, and its requester with the rights, groups and linked accounts that they have today.
#[derive(Clone, Debug)]
pub struct Entry {
    pub decision: PastDecision,
    pub speaker: Speaker,
}
