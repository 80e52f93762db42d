//! All policy, as pure functions that take the facts and the time, and return a verdict with its reasons.
//!
//! | Module | Decides |
//! |---|---|
//! | [`request`] | whether a request reaches the agent (triage) |
//! | [`action`] | whether a tool call runs (the gate) |
//! | [`proposal`] | whether a pushed branch is published with no card |
//! | [`reply`] | whether the agent's answer is posted (the vet) |
//! | [`exit`] | whether a request to a host, or a push, leaves the sandbox |
//! | [`change`] | whether a change to policy needs an owner |
//! | [`exposure`] | whether a turn has taken in other people's text |
//!
//! Grants add up, any prohibition wins, and nothing else is allowed. Where several rules would do, a verdict names the
//! one with the lowest id, so the order of the rules never matters.
//!
//! The reasons can be serialised for the audit. What a person, an agent or the judge wrote is skipped, and is empty
//! when a reason is read back.

pub mod action;
pub mod change;
pub mod exit;
pub mod exposure;
mod judged;
pub mod near_miss;
pub mod prohibition;
pub mod proposal;
pub mod reply;
pub mod request;
pub mod tool_rule;

pub use self::judged::JudgeState;
use crate::judge::WordedRule;

/// The outcome of a policy check, with a reason of type `A`, `D` or `H`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict<A, D, H> {
    Allow(A),
    Refuse(D),
    /// An approver must decide.
    Hold(H),
    /// The caller must put these rules to the judge, and check again with its answer.
    Consult(Vec<WordedRule>),
}
