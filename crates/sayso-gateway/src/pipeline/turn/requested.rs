//! What a turn's tools ask to have done once the turn has ended.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use sayso_core::forge::repository::Push;
use sayso_core::proposal::{BranchName, PullRequestText};

use crate::files::OutgoingFile;

/// What a turn's tools have asked for so far.
#[derive(Default)]
pub(super) struct Requested {
    pub(super) pull_requests: Mutex<BTreeMap<BranchName, PullRequestText>>,
    /// An earlier turn's push, for which this turn asks for a pull request.
    pub(super) earlier: Mutex<Option<Push>>,
    pub(super) files: Mutex<Vec<OutgoingFile>>,
}
