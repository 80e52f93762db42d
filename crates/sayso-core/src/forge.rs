//! The contract between the gateway and a forge, such as GitHub, for one repository.

pub mod repository;

use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::proposal::{BranchName, CommitId, PullRequestText};

/// The kinds of forge whose APIs are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(ascii_case_insensitive)]
pub enum ForgeKind {
    GitHub,
    GitLab,
    /// Gitea, and Forgejo.
    Gitea,
}

/// One repository's issues and pull requests. All text that it returns is third-party material.
#[async_trait]
pub trait Forge: Send + Sync {
    /// Opens a draft pull request, or gives the branch's open one these words. It is safe to repeat.
    async fn open_pull_request(&self, draft: &Draft) -> Result<PullRequestLink, ForgeError>;

    async fn read_issue(&self, number: u64) -> Result<Issue, ForgeError>;

    async fn read_pull_request(&self, number: u64) -> Result<PullRequest, ForgeError>;

    /// Returns a pull request's state with as few calls as possible, for polling about once a minute.
    async fn poll(&self, number: u64) -> Result<PullRequestStatus, ForgeError>;

    /// Lists the rights that the token lacks, without changing anything on the forge.
    async fn missing_rights(&self) -> Result<Vec<MissingRight>, ForgeError>;
}

/// A pull request to open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draft {
    pub branch: BranchName,
    pub base: BranchName,
    /// The commit that was published. A repeat for the same commit opens nothing, even if the first was closed.
    pub tip: CommitId,
    pub text: PullRequestText,
}

/// Where a pull request is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequestLink {
    pub number: u64,
    pub url: String,
}

/// The state of an issue or a pull request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum IssueState {
    Open,
    Closed,
    Merged,
}

/// An issue, or the discussion of a pull request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Issue {
    pub url: String,
    pub state: IssueState,
    pub author: String,
    pub title: String,
    pub body: String,
    /// Oldest first.
    pub comments: Vec<Comment>,
    /// Whether there are more comments or reviews than were read.
    pub truncated: bool,
}

/// A comment, a review, or a remark on one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Comment {
    pub author: String,
    pub body: String,
    pub kind: CommentKind,
}

/// What a comment is part of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CommentKind {
    Discussion,
    Approval,
    ChangesRequested,
    Inline { path: String, line: Option<u64> },
}

/// A pull request, with its reviews among the comments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PullRequest {
    pub discussion: Issue,
    pub branch: String,
    pub base: String,
    pub failed_checks: Vec<FailedCheck>,
}

/// What polling learns of a pull request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullRequestStatus {
    pub state: IssueState,
    pub tip: CommitId,
    /// The failures of `tip`. They are not looked up once the pull request has ended.
    pub failed_checks: Vec<FailedCheck>,
}

/// A check or CI job that failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FailedCheck {
    pub name: String,
    pub summary: String,
    pub url: Option<String>,
}

/// A right that the token needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingRight {
    /// The right as the forge's settings name it, such as "Pull requests: write".
    pub right: &'static str,
    /// What fails without it, such as "open pull requests".
    pub needed_to: &'static str,
}

/// Why a call to a forge, or to git, failed. No variant holds the token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ForgeError {
    #[error("the repository's server could not be reached: {0}")]
    Unreachable(String),
    #[error("the forge's rate limit is used up for {} s", .0.as_secs())]
    RateLimited(Duration),
    #[error("git failed on the gateway: {0}")]
    Local(String),
    #[error("access was denied, so check the token or SSH key: {0}")]
    Denied(String),
    #[error("it does not exist, or the token may not see it: {0}")]
    NotFound(String),
    #[error("the remote refused: {0}")]
    Rejected(String),
    #[error("the repository is empty: push a first commit to it")]
    Empty,
    #[error("the repository has no branch `{0}`: set `branch` to one that it has")]
    NoBranch(String),
    #[error("{what} is larger than the limit of {} MB", .limit >> 20)]
    TooLarge { what: &'static str, limit: u64 },
    #[error("`{0}` has changed on the remote since this was pushed: fetch it, rebase and push again")]
    Moved(BranchName),
    #[error("{0}")]
    Invalid(String),
}

impl ForgeError {
    /// Tells whether the same call may succeed later with nobody's help.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::RateLimited(_) | Self::Local(_))
    }
}
