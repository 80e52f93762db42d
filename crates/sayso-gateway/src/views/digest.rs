//! The facts of the daily digest.

use sayso_core::forge::PullRequestLink;
use sayso_core::proposal::BranchName;
use sayso_core::time::Timestamp;
use sayso_core::usage::Usage;
use sayso_store::{Ignored, Person};

use super::RuleView;

/// What has happened since the last digest, and what is about to.
pub(crate) struct DailyDigest {
    pub(crate) since: Timestamp,
    /// Those who asked for anything, dearest first.
    pub(crate) people: Vec<Outcomes>,
    /// The latest of the branches that were published.
    pub(crate) publications: Vec<Publication>,
    pub(crate) lapsing: Vec<RuleView>,
    pub(crate) lapsed: Vec<RuleView>,
    pub(crate) ignored: Vec<Ignored>,
}

/// What came of one account's requests.
pub(crate) struct Outcomes {
    pub(crate) person: Person,
    pub(crate) usage: Usage,
    pub(crate) answered: usize,
    pub(crate) failed: usize,
    pub(crate) published: usize,
    pub(crate) requests_refused: usize,
    /// Tool calls, hosts and pushes that policy refused.
    pub(crate) actions_refused: usize,
    pub(crate) cards_denied: usize,
    pub(crate) cards_expired: usize,
}

/// A branch that was published for someone.
pub(crate) struct Publication {
    pub(crate) person: Person,
    pub(crate) branch: BranchName,
    pub(crate) link: Option<PullRequestLink>,
}
