//! Decides whether a proposal is published with no card.

use serde::{Deserialize, Serialize};

use super::exit::{self, AllowReason, DenyReason, Exit, PolicyInput};
use crate::id::RuleId;
use crate::judge::Objection;
use crate::proposal::Proposal;
use crate::role::Speaker;
use crate::rule::Rule;
use crate::time::Timestamp;

/// Why a proposal needs a card.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HoldReason {
    /// It has a [`Concern`](crate::proposal::Concern).
    Concern,
    OthersBranch,
    /// The vet objects to its commit messages, or to the words of its pull request.
    Words(Objection),
    NoRule,
}

impl HoldReason {
    /// Returns whether the rule `push` would not have spared the card.
    pub fn always_asks(&self) -> bool {
        !matches!(self, Self::NoRule)
    }
}

/// What becomes of a proposal.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// This rule `push` covers it.
    Allow(RuleId),
    Refuse(DenyReason),
    Hold(HoldReason),
}

/// Decides a proposal. `objection` is what the vet made of its words.
pub fn decide(
    proposal: &Proposal,
    objection: Option<&Objection>,
    speaker: &Speaker,
    rules: &[Rule],
    now: Timestamp,
) -> Verdict {
    match (by_rules(speaker, rules, now), objection) {
        (exit::Verdict::Refuse(reason), _) => Verdict::Refuse(reason),
        _ if !proposal.concerns.is_empty() => Verdict::Hold(HoldReason::Concern),
        _ if !proposal.is_routine() => Verdict::Hold(HoldReason::OthersBranch),
        (_, Some(objection)) => Verdict::Hold(HoldReason::Words(objection.clone())),
        (exit::Verdict::Allow(AllowReason::Rule(rule)), None) => Verdict::Allow(rule),
        _ => Verdict::Hold(HoldReason::NoRule),
    }
}

/// Returns why nothing of this person's may be published, even if it was approved.
pub fn forbids_pushing(speaker: &Speaker, rules: &[Rule], now: Timestamp) -> Option<DenyReason> {
    match by_rules(speaker, rules, now) {
        exit::Verdict::Refuse(reason) => Some(reason),
        _ => None,
    }
}

fn by_rules(speaker: &Speaker, rules: &[Rule], now: Timestamp) -> exit::Verdict {
    exit::decide(PolicyInput { speaker, exit: Exit::Push, rules, listed_hosts: &[], is_approved: false, now })
}
