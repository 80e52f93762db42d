//! The calls and the JSON that GitHub and Gitea have in common.

use reqwest::Method;
use sayso_core::forge::{
    Comment, CommentKind, Draft, FailedCheck, ForgeError, Issue, IssueState, PullRequest, PullRequestLink,
    PullRequestStatus,
};
use sayso_core::proposal::CommitId;
use serde::Deserialize;
use serde_json::json;

use super::client::{Client, Listing, optional};
use super::text;

/// An issue, and the part of a pull request that is one.
#[derive(Deserialize)]
pub(super) struct Item {
    pub number: u64,
    html_url: String,
    state: String,
    title: String,
    body: Option<String>,
    user: Option<User>,
    merged_at: Option<String>,
    /// What an issue says of the pull request that it is.
    pull_request: Option<Merge>,
}

#[derive(Deserialize)]
struct Merge {
    merged_at: Option<String>,
}

#[derive(Deserialize)]
struct User {
    login: String,
}

/// A pull request.
#[derive(Deserialize)]
pub(super) struct Pull {
    #[serde(flatten)]
    pub item: Item,
    #[serde(default)]
    pub draft: bool,
    pub head: Side,
    base: Side,
}

/// One end of a pull request.
#[derive(Deserialize)]
pub(super) struct Side {
    #[serde(rename = "ref")]
    name: String,
    /// Gitea keeps the branch's name here once the branch is deleted.
    label: Option<String>,
    pub sha: String,
    repo: Option<Repository>,
}

/// A repository, and what the token's account may do there.
#[derive(Deserialize)]
pub(super) struct Repository {
    id: u64,
    pub default_branch: Option<String>,
    permissions: Option<Permissions>,
}

#[derive(Deserialize)]
struct Permissions {
    push: bool,
}

impl Repository {
    pub(super) fn forbids_pushing(&self) -> bool {
        self.permissions.as_ref().is_some_and(|permissions| !permissions.push)
    }
}

/// A comment, a review, or a remark on a line.
#[derive(Deserialize)]
pub(super) struct Remark {
    pub id: u64,
    user: Option<User>,
    body: Option<String>,
    state: Option<String>,
    path: Option<String>,
    line: Option<u64>,
    original_line: Option<u64>,
    /// Gitea's name for the line. On GitHub it counts the lines of the diff instead.
    position: Option<u64>,
    #[serde(default)]
    pub comments_count: u64,
    #[serde(alias = "submitted_at")]
    created_at: Option<String>,
}

impl Remark {
    /// Tells whether this is a review that its author has not sent yet.
    pub(super) fn is_pending(&self) -> bool {
        self.state.as_deref() == Some("PENDING")
    }

    fn into_comment(self) -> Option<Comment> {
        let kind = match (self.path, self.state.as_deref()) {
            (Some(path), _) => CommentKind::Inline {
                path,
                line: self.line.or(self.original_line).or(self.position).filter(|line| *line > 0),
            },
            (_, Some("PENDING")) => return None,
            (_, Some("APPROVED")) => CommentKind::Approval,
            (_, Some("CHANGES_REQUESTED" | "REQUEST_CHANGES")) => CommentKind::ChangesRequested,
            _ => CommentKind::Discussion,
        };
        let body = self.body.unwrap_or_default();
        (kind != CommentKind::Discussion || !body.is_empty()).then(|| Comment { author: login(self.user), body, kind })
    }
}

fn login(user: Option<User>) -> String {
    user.map_or_else(|| "a deleted account".into(), |user| user.login)
}

impl Item {
    pub(super) fn state(&self) -> IssueState {
        let merged_at = self.merged_at.as_ref().or(self.pull_request.as_ref().and_then(|pull| pull.merged_at.as_ref()));
        match (self.state.as_str(), merged_at) {
            ("open", _) => IssueState::Open,
            (_, Some(_)) => IssueState::Merged,
            (_, None) => IssueState::Closed,
        }
    }

    /// Adds the discussion, and merges it with `reviews` in order of time.
    async fn read(self, client: &Client, reviews: Vec<Listing<Remark>>) -> Result<Issue, ForgeError> {
        let discussion = client.list(&format!("/issues/{}/comments", self.number)).await?;
        let truncated = discussion.truncated || reviews.iter().any(|listing| listing.truncated);
        let mut remarks: Vec<Remark> =
            [discussion].into_iter().chain(reviews).flat_map(|listing| listing.items).collect();
        remarks.sort_by(|a, b| a.created_at.cmp(&b.created_at));
        let (state, comments) = (self.state(), remarks.into_iter().filter_map(Remark::into_comment).collect());
        let Self { html_url: url, title, body, user, .. } = self;
        Ok(Issue { url, state, author: login(user), title, body: body.unwrap_or_default(), comments, truncated })
    }
}

impl Pull {
    pub(super) async fn get(client: &Client, number: u64) -> Result<Self, ForgeError> {
        client.get(&format!("/pulls/{number}")).await
    }

    pub(super) fn link(self) -> PullRequestLink {
        PullRequestLink { number: self.item.number, url: self.item.html_url }
    }

    /// Finds the branch's open pull request, or else an ended one that was opened for this very commit.
    pub(super) fn find(pulls: Vec<Self>, draft: &Draft) -> Option<Self> {
        let id = |side: &Side| side.repo.as_ref().map(|repository| repository.id);
        let branch = Some(draft.branch.as_str());
        let own = pulls.into_iter().filter(|pull| {
            id(&pull.head) == id(&pull.base)
                && [Some(pull.head.name.as_str()), pull.head.label.as_deref()].contains(&branch)
        });
        let own =
            own.filter(|pull| pull.item.state() == IssueState::Open || text::is_for(pull.item.body.as_deref(), draft));
        own.min_by_key(|pull| pull.item.state() != IssueState::Open)
    }

    /// Gives the pull request new words, if it is open and Sayso's own.
    pub(super) async fn update(
        self,
        client: &Client,
        title: &str,
        draft: &Draft,
    ) -> Result<PullRequestLink, ForgeError> {
        if self.item.state() == IssueState::Open && text::is_ours(self.item.body.as_deref()) {
            let words = json!({"title": title, "body": text::body(draft)});
            client.send::<Self>(Method::PATCH, &format!("/pulls/{}", self.item.number), &words).await?;
        }
        Ok(self.link())
    }

    pub(super) async fn read(
        self,
        client: &Client,
        reviews: Vec<Listing<Remark>>,
        failed_checks: Vec<FailedCheck>,
    ) -> Result<PullRequest, ForgeError> {
        let discussion = self.item.read(client, reviews).await?;
        Ok(PullRequest { discussion, branch: self.head.name, base: self.base.name, failed_checks })
    }

    pub(super) fn tip(&self) -> Result<CommitId, ForgeError> {
        self.head.sha.parse().map_err(|_| ForgeError::Invalid("the forge names no commit for the pull request".into()))
    }

    pub(super) fn status(&self, failed_checks: Vec<FailedCheck>) -> Result<PullRequestStatus, ForgeError> {
        Ok(PullRequestStatus { state: self.item.state(), tip: self.tip()?, failed_checks })
    }
}

pub(super) async fn read_issue(client: &Client, number: u64) -> Result<Issue, ForgeError> {
    client.get::<Item>(&format!("/issues/{number}")).await?.read(client, Vec::new()).await
}

#[derive(Deserialize)]
struct CombinedStatus {
    statuses: Option<Vec<Status>>,
}

#[derive(Deserialize)]
struct Status {
    #[serde(alias = "status")]
    state: String,
    context: String,
    description: Option<String>,
    target_url: Option<String>,
}

/// Lists the commit's statuses whose latest state is a failure.
pub(super) async fn failed_statuses(client: &Client, commit: &CommitId) -> Result<Vec<FailedCheck>, ForgeError> {
    let path = format!("/commits/{commit}/status");
    let statuses = client.list_within(&path, |page: CombinedStatus| page.statuses.unwrap_or_default()).await;
    let statuses = optional(statuses)?.into_iter().flat_map(|listing| listing.items);
    let failed = statuses.filter(|status| matches!(status.state.as_str(), "failure" | "error"));
    let check = |Status { context, description, target_url, .. }| FailedCheck {
        name: context,
        summary: description.unwrap_or_default(),
        url: target_url.filter(|url| !url.is_empty()),
    };
    Ok(failed.map(check).collect())
}
