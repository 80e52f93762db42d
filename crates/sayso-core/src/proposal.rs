//! A proposal: one pushed branch that waits to be published, as a card stores and shows it.

mod names;
mod paths;

use serde::{Deserialize, Serialize};

pub use self::names::{BranchName, CommitId, NameError};

/// The facts of one pushed branch, bound to commit ids.
/// All of its text was written inside the sandbox, so it must be escaped and have credentials masked where it is shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    pub branch: BranchName,
    /// The project's branch, which a pull request would merge into.
    pub base: BranchName,
    /// The commit that approval publishes.
    pub tip: CommitId,
    /// Where the remote had `branch` at the push. Publishing fails if it has moved since.
    pub previous: Option<CommitId>,
    pub update: BranchUpdate,
    /// The commits that are new to the branch, oldest first.
    pub commits: Vec<Commit>,
    /// The files of `diff`.
    pub files: Vec<FileChange>,
    /// A unified diff of what the push adds to the branch or, if it rewrites the branch, of the whole branch.
    pub diff: String,
    /// What a card must say first, the gravest first.
    pub concerns: Vec<Concern>,
}

impl Proposal {
    /// Tells whether the rule `push` may publish this with no card.
    pub fn is_routine(&self) -> bool {
        self.concerns.is_empty() && self.update != BranchUpdate::ExtendsOthers
    }
}

/// What publishing does to the branch on the remote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BranchUpdate {
    Creates,
    /// Adds commits to a branch that this conversation published.
    ExtendsOwn,
    /// Replaces commits of a branch that this conversation published.
    RewritesOwn,
    /// Adds commits to someone else's branch.
    ExtendsOthers,
}

/// One new commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    pub id: CommitId,
    /// The name that the commit claims, which proves nothing.
    pub author: String,
    pub message: String,
}

impl Commit {
    /// Returns the first line of the message.
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

/// One changed path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    pub renamed_from: Option<String>,
    /// None for a file that is added.
    pub before: Option<FileKind>,
    /// None for a file that is deleted.
    pub after: Option<FileKind>,
    /// None for a binary file.
    pub lines: Option<LineCounts>,
}

/// What a path is in git's tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    Regular,
    Executable,
    Symlink,
    Submodule,
}

/// How many lines of a file changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineCounts {
    pub added: u64,
    pub removed: u64,
}

/// A reason why a proposal needs a card whatever the rules say.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Concern {
    /// A commit seems to add a secret, even if a later one removes it. With no path, it is in the commit's message.
    Secret { commit: CommitId, path: Option<String> },
    /// A file that CI obeys is changed.
    Ci { path: String },
    /// A file that agents obey is changed.
    AgentInstructions { path: String },
    /// The rewrite drops commits that someone else added to this conversation's branch.
    DropsOthersCommits,
    /// The change is so large that the diff is cut short, or that not all of it was scanned for secrets.
    TooLargeToCheck,
}

/// The words of a pull request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequestText {
    pub title: String,
    pub body: String,
}
