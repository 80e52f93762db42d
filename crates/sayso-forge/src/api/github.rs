//! GitHub's REST API: <https://docs.github.com/en/rest>.

use async_trait::async_trait;
use reqwest::Method;
use sayso_core::forge::{
    Draft, FailedCheck, Forge, ForgeError, Issue, IssueState, MissingRight, PullRequest, PullRequestLink,
    PullRequestStatus,
};
use serde::Deserialize;
use serde_json::json;

use super::client::{Client, encode, is_denied, optional};
use super::common::{self, Pull, Repository};
use super::text;
use super::upsert::upsert;

/// One repository on GitHub.
pub(super) struct GitHub {
    pub client: Client,
    pub owner: String,
}

#[derive(Deserialize)]
struct CheckRuns {
    check_runs: Vec<CheckRun>,
}

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    output: CheckOutput,
}

#[derive(Deserialize)]
struct CheckOutput {
    title: Option<String>,
    summary: Option<String>,
    #[serde(default)]
    annotations_count: u64,
}

#[derive(Deserialize)]
struct Annotation {
    path: String,
    start_line: u64,
    message: Option<String>,
}

impl From<CheckRun> for FailedCheck {
    fn from(run: CheckRun) -> Self {
        Self { name: run.name, summary: run.output.summary.or(run.output.title).unwrap_or_default(), url: run.html_url }
    }
}

impl GitHub {
    async fn update_existing(&self, draft: &Draft) -> Result<Option<PullRequestLink>, ForgeError> {
        // The filter is ignored unless it names the owner.
        let head = encode(&format!("{}:{}", self.owner, draft.branch));
        let pulls = self.client.list(&format!("/pulls?state=all&head={head}")).await?;
        let Some(pull) = Pull::find(pulls.items, draft) else { return Ok(None) };
        pull.update(&self.client, &text::title(draft), draft).await.map(Some)
    }

    async fn create(&self, draft: &Draft) -> Result<Pull, ForgeError> {
        let fields = |is_draft: bool| {
            let (title, body) = (text::title(draft), text::body(draft));
            json!({"title": title, "body": body, "head": draft.branch, "base": draft.base, "draft": is_draft})
        };
        match self.client.send(Method::POST, "/pulls", &fields(true)).await {
            // Some plans have no drafts in private repositories.
            Err(ForgeError::Rejected(reason)) if reason.contains("Draft pull requests are not supported") => {
                self.client.send(Method::POST, "/pulls", &fields(false)).await
            }
            created => created,
        }
    }

    async fn failed_runs(&self, pull: &Pull) -> Result<Vec<CheckRun>, ForgeError> {
        let path = format!("/commits/{}/check-runs", pull.tip()?);
        let runs = optional(self.client.list_within(&path, |page: CheckRuns| page.check_runs).await)?;
        let failed =
            |run: &CheckRun| matches!(run.conclusion.as_deref(), Some("failure" | "timed_out" | "startup_failure"));
        Ok(runs.into_iter().flat_map(|listing| listing.items).filter(failed).collect())
    }

    /// Adds a run's annotations, which are all that GitHub Actions says of a failure.
    async fn explain(&self, run: CheckRun) -> Result<FailedCheck, ForgeError> {
        let mut annotations: Option<Vec<Annotation>> = None;
        if run.output.annotations_count > 0 {
            annotations = optional(self.client.get(&format!("/check-runs/{}/annotations", run.id)).await)?;
        }
        let mut check = FailedCheck::from(run);
        for Annotation { path, start_line, message } in annotations.unwrap_or_default() {
            check.summary += &format!("\n{path}:{start_line}: {}", message.unwrap_or_default());
        }
        Ok(check)
    }
}

#[async_trait]
impl Forge for GitHub {
    async fn open_pull_request(&self, draft: &Draft) -> Result<PullRequestLink, ForgeError> {
        let create = async { self.create(draft).await.map(Pull::link) };
        upsert(|| self.update_existing(draft), create).await
    }

    async fn read_issue(&self, number: u64) -> Result<Issue, ForgeError> {
        common::read_issue(&self.client, number).await
    }

    async fn read_pull_request(&self, number: u64) -> Result<PullRequest, ForgeError> {
        let pull = Pull::get(&self.client, number).await?;
        let reviews = self.client.list(&format!("/pulls/{number}/reviews")).await?;
        let inline = self.client.list(&format!("/pulls/{number}/comments")).await?;
        let mut failed = common::failed_statuses(&self.client, &pull.tip()?).await?;
        for run in self.failed_runs(&pull).await? {
            failed.push(self.explain(run).await?);
        }
        pull.read(&self.client, vec![reviews, inline], failed).await
    }

    async fn poll(&self, number: u64) -> Result<PullRequestStatus, ForgeError> {
        let (pull, mut failed) = (Pull::get(&self.client, number).await?, Vec::new());
        if pull.item.state() == IssueState::Open {
            failed = common::failed_statuses(&self.client, &pull.tip()?).await?;
            failed.extend(self.failed_runs(&pull).await?.into_iter().map(FailedCheck::from));
        }
        pull.status(failed)
    }

    /// A fine-grained token cannot list its rights, so each is tried. An empty POST is refused either way, and the status
    /// tells whether for its content or for the token.
    async fn missing_rights(&self) -> Result<Vec<MissingRight>, ForgeError> {
        let (client, empty) = (&self.client, json!({}));
        let repository: Repository = client.get("").await?;
        let commit = format!("/commits/{}", encode(repository.default_branch.as_deref().unwrap_or("HEAD")));
        let cannot_push =
            repository.forbids_pushing() || is_denied(client.send(Method::POST, "/git/refs", &empty).await)?;
        let rights = [
            (cannot_push, "Contents: write", "publish branches"),
            (
                is_denied(client.send(Method::POST, "/pulls", &empty).await)?,
                "Pull requests: write",
                "open pull requests",
            ),
            (is_denied(client.get("/issues?per_page=1").await)?, "Issues: read", "read issues"),
            (
                is_denied(client.get(&format!("{commit}/check-runs")).await)?,
                "Checks: read (only a GitHub App or a classic token can have it)",
                "report failed checks",
            ),
            (
                is_denied(client.get(&format!("{commit}/status")).await)?,
                "Commit statuses: read",
                "report failed statuses",
            ),
        ];
        Ok(rights
            .into_iter()
            .filter_map(|(lacks, right, needed_to)| lacks.then_some(MissingRight { right, needed_to }))
            .collect())
    }
}
