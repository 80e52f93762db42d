//! GitLab's REST API: <https://docs.gitlab.com/api/rest/>.

use async_trait::async_trait;
use reqwest::Method;
use sayso_core::forge::{
    Comment, CommentKind, Draft, FailedCheck, Forge, ForgeError, Issue, IssueState, MissingRight, PullRequest,
    PullRequestLink, PullRequestStatus,
};
use sayso_core::proposal::CommitId;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::{Client, Listing, encode, optional};
use super::text;
use super::upsert::upsert;

/// A merge request is a draft for as long as its title starts with this.
const DRAFT_PREFIX: &str = "Draft: ";
/// The access level of the Developer role, the lowest that may push.
const DEVELOPER: u64 = 30;

/// One project on GitLab.
pub(super) struct GitLab {
    pub client: Client,
}

/// An issue, and the part of a merge request that is like one.
#[derive(Deserialize)]
struct Item {
    iid: u64,
    web_url: String,
    state: String,
    title: String,
    description: Option<String>,
    author: User,
}

#[derive(Deserialize)]
struct User {
    username: String,
}

#[derive(Deserialize)]
struct MergeRequest {
    #[serde(flatten)]
    item: Item,
    #[serde(default)]
    draft: bool,
    source_branch: String,
    target_branch: String,
    source_project_id: Option<u64>,
    target_project_id: Option<u64>,
    sha: Option<CommitId>,
    /// Lists leave it out.
    head_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    status: String,
    web_url: Option<String>,
    sha: Option<CommitId>,
    r#ref: Option<String>,
}

impl Pipeline {
    /// Returns whether it may have run for this commit. Just after a push, a merge request still names the last one's.
    fn is_for(&self, tip: &CommitId) -> bool {
        // A pipeline for the merged result runs on a commit of GitLab's own making.
        let is_merged_result = |name: &str| name.starts_with("refs/merge-requests/") && !name.ends_with("/head");
        self.sha.as_ref().is_none_or(|sha| sha == tip) || self.r#ref.as_deref().is_some_and(is_merged_result)
    }
}

#[derive(Deserialize)]
struct Job {
    name: String,
    #[serde(default)]
    allow_failure: bool,
    failure_reason: Option<String>,
    web_url: Option<String>,
}

#[derive(Deserialize)]
struct Note {
    body: String,
    author: User,
    /// GitLab wrote it, to record an event.
    system: bool,
    /// Only the project's members may see it.
    confidential: Option<bool>,
    position: Option<Position>,
}

#[derive(Deserialize)]
struct Position {
    new_path: String,
    new_line: Option<u64>,
    old_line: Option<u64>,
}

#[derive(Deserialize)]
struct Token {
    scopes: Vec<String>,
}

impl Item {
    fn state(&self) -> IssueState {
        match self.state.as_str() {
            "merged" => IssueState::Merged,
            "closed" => IssueState::Closed,
            // A merge request is `locked` while it is being merged.
            _ => IssueState::Open,
        }
    }

    fn link(self) -> PullRequestLink {
        PullRequestLink { number: self.iid, url: self.web_url }
    }
}

impl Note {
    fn into_comment(self) -> Option<Comment> {
        let kind = match (self.system, self.position) {
            _ if self.confidential == Some(true) => return None,
            (true, _) if self.body.starts_with("approved this merge request") => CommentKind::Approval,
            (true, _) if self.body.starts_with("requested changes") => CommentKind::ChangesRequested,
            (true, _) => return None,
            (false, Some(at)) => CommentKind::Inline { path: at.new_path, line: at.new_line.or(at.old_line) },
            (false, None) => CommentKind::Discussion,
        };
        Some(Comment { author: self.author.username, body: self.body, kind })
    }
}

impl GitLab {
    async fn update_existing(&self, draft: &Draft) -> Result<Option<PullRequestLink>, ForgeError> {
        let path = format!("/merge_requests?state=all&source_branch={}", encode(draft.branch.as_str()));
        let listing: Listing<MergeRequest> = self.client.list(&path).await?;
        let is_open = |request: &MergeRequest| request.item.state() == IssueState::Open;
        let own = listing.items.into_iter().filter(|request| request.source_project_id == request.target_project_id);
        let own = own.filter(|request| is_open(request) || text::is_for(request.item.description.as_deref(), draft));
        let Some(request) = own.min_by_key(|request| !is_open(request)) else { return Ok(None) };
        if is_open(&request) && text::is_ours(request.item.description.as_deref()) {
            let title = format!("{}{}", if request.draft { DRAFT_PREFIX } else { "" }, text::title(draft));
            let words = json!({"title": title, "description": text::body(draft)});
            self.client.send::<Item>(Method::PUT, &format!("/merge_requests/{}", request.item.iid), &words).await?;
        }
        Ok(Some(request.item.link()))
    }

    async fn read(&self, collection: &str, item: Item) -> Result<Issue, ForgeError> {
        let path = format!("/{collection}/{}/notes?order_by=created_at&sort=asc", item.iid);
        let Listing { items, truncated } = self.client.list(&path).await?;
        let (state, comments) = (item.state(), items.into_iter().filter_map(Note::into_comment).collect());
        let Item { web_url: url, title, description, author, .. } = item;
        Ok(Issue {
            url,
            state,
            author: author.username,
            title,
            body: description.unwrap_or_default(),
            comments,
            truncated,
        })
    }

    async fn failed_jobs(&self, pipeline: Option<Pipeline>) -> Result<Vec<FailedCheck>, ForgeError> {
        let Some(pipeline) = pipeline.filter(|pipeline| pipeline.status == "failed") else { return Ok(Vec::new()) };
        let jobs = optional(self.client.list::<Job>(&format!("/pipelines/{}/jobs?scope=failed", pipeline.id)).await)?;
        let jobs = jobs.into_iter().flat_map(|listing| listing.items).filter(|job| !job.allow_failure);
        let check = |job: Job| FailedCheck {
            name: job.name,
            summary: job.failure_reason.unwrap_or_default(),
            url: job.web_url,
        };
        let mut failed: Vec<_> = jobs.map(check).collect();
        // A pipeline also fails through its configuration, a child pipeline or an outside service.
        if failed.is_empty() {
            failed.push(FailedCheck { name: "pipeline".into(), summary: String::new(), url: pipeline.web_url });
        }
        Ok(failed)
    }
}

#[async_trait]
impl Forge for GitLab {
    async fn open_pull_request(&self, draft: &Draft) -> Result<PullRequestLink, ForgeError> {
        let fields = json!({
            "title": format!("{DRAFT_PREFIX}{}", text::title(draft)), "description": text::body(draft),
            "source_branch": draft.branch, "target_branch": draft.base,
        });
        let create = async { self.client.send(Method::POST, "/merge_requests", &fields).await.map(Item::link) };
        upsert(|| self.update_existing(draft), create).await
    }

    async fn read_issue(&self, number: u64) -> Result<Issue, ForgeError> {
        self.read("issues", self.client.get(&format!("/issues/{number}")).await?).await
    }

    async fn read_pull_request(&self, number: u64) -> Result<PullRequest, ForgeError> {
        let request: MergeRequest = self.client.get(&format!("/merge_requests/{number}")).await?;
        Ok(PullRequest {
            discussion: self.read("merge_requests", request.item).await?,
            branch: request.source_branch,
            base: request.target_branch,
            failed_checks: self.failed_jobs(request.head_pipeline).await?,
        })
    }

    async fn poll(&self, number: u64) -> Result<PullRequestStatus, ForgeError> {
        let request: MergeRequest = self.client.get(&format!("/merge_requests/{number}")).await?;
        let state = request.item.state();
        let tip =
            request.sha.ok_or_else(|| ForgeError::Unreachable("GitLab is still preparing the merge request".into()))?;
        let pipeline = request.head_pipeline.filter(|pipeline| state == IssueState::Open && pipeline.is_for(&tip));
        let failed_checks = self.failed_jobs(pipeline).await?;
        Ok(PullRequestStatus { state, tip, failed_checks })
    }

    async fn missing_rights(&self) -> Result<Vec<MissingRight>, ForgeError> {
        let mut missing = Vec::new();
        let token: Option<Token> = match self.client.get("//personal_access_tokens/self").await {
            // GitLab answers 400 to an OAuth token, whose scopes can't be read here.
            Err(ForgeError::Rejected(_)) => None,
            answer => optional(answer)?,
        };
        if token.is_some_and(|token| !token.scopes.iter().any(|scope| scope == "api" || scope == "granular")) {
            return Ok(vec![MissingRight { right: "api", needed_to: "publish branches and open merge requests" }]);
        }
        let project: Value = self.client.get("").await?;
        let level = |source| project.pointer(&format!("/permissions/{source}/access_level"))?.as_u64();
        if level("project_access").max(level("group_access")).is_some_and(|level| level < DEVELOPER) {
            missing.push(MissingRight {
                right: "The Developer role",
                needed_to: "publish branches and open merge requests",
            });
        }
        Ok(missing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_commits_pipeline_is_not_the_tips() {
        let (old, new) = ("a".repeat(40), "b".repeat(40));
        let tip: CommitId = serde_json::from_value(json!(new)).unwrap();
        for (sha, name, expected) in [
            (&new, "sayso/1", true),
            (&old, "sayso/1", false),
            (&old, "refs/merge-requests/1/head", false),
            (&old, "refs/merge-requests/1/merge", true),
        ] {
            let pipeline = json!({"id": 1, "status": "failed", "sha": sha, "ref": name});
            assert_eq!(serde_json::from_value::<Pipeline>(pipeline).unwrap().is_for(&tip), expected, "{sha} {name}");
        }
    }
}
