//! Gitea's API: <https://docs.gitea.com/api>.

use async_trait::async_trait;
use reqwest::Method;
use sayso_core::forge::{
    Draft, Forge, ForgeError, Issue, IssueState, MissingRight, PullRequest, PullRequestLink, PullRequestStatus,
};
use serde_json::json;

use super::client::{Client, Listing, is_denied};
use super::common::{self, Pull, Remark, Repository};
use super::text;
use super::upsert::upsert;

/// A pull request is a draft for as long as its title starts with this.
const DRAFT_PREFIX: &str = "WIP: ";

/// One repository on Gitea.
pub(super) struct Gitea {
    pub client: Client,
}

impl Gitea {
    /// Gitea cannot filter by branch, so this looks through the open pull requests and those that ended last.
    async fn update_existing(&self, draft: &Draft) -> Result<Option<PullRequestLink>, ForgeError> {
        let mut pulls = self.client.list("/pulls?state=open&sort=recentupdate").await?.items;
        pulls.extend(self.client.get::<Vec<Pull>>("/pulls?state=closed&sort=recentupdate&limit=50").await?);
        let Some(pull) = Pull::find(pulls, draft) else { return Ok(None) };
        let title = format!("{}{}", if pull.draft { DRAFT_PREFIX } else { "" }, text::title(draft));
        pull.update(&self.client, &title, draft).await.map(Some)
    }
}

#[async_trait]
impl Forge for Gitea {
    async fn open_pull_request(&self, draft: &Draft) -> Result<PullRequestLink, ForgeError> {
        let title = format!("{DRAFT_PREFIX}{}", text::title(draft));
        let fields = json!({"title": title, "body": text::body(draft), "head": draft.branch, "base": draft.base});
        let create = async { self.client.send(Method::POST, "/pulls", &fields).await.map(Pull::link) };
        upsert(|| self.update_existing(draft), create).await
    }

    async fn read_issue(&self, number: u64) -> Result<Issue, ForgeError> {
        common::read_issue(&self.client, number).await
    }

    async fn read_pull_request(&self, number: u64) -> Result<PullRequest, ForgeError> {
        let pull = Pull::get(&self.client, number).await?;
        let reviews: Listing<Remark> = self.client.list(&format!("/pulls/{number}/reviews")).await?;
        let mut inline = Vec::new();
        for review in reviews.items.iter().filter(|review| review.comments_count > 0 && !review.is_pending()) {
            inline.push(self.client.list(&format!("/pulls/{number}/reviews/{}/comments", review.id)).await?);
        }
        let failed = common::failed_statuses(&self.client, &pull.tip()?).await?;
        pull.read(&self.client, [reviews].into_iter().chain(inline).collect(), failed).await
    }

    async fn poll(&self, number: u64) -> Result<PullRequestStatus, ForgeError> {
        let pull = Pull::get(&self.client, number).await?;
        match pull.item.state() {
            IssueState::Open => pull.status(common::failed_statuses(&self.client, &pull.tip()?).await?),
            IssueState::Closed | IssueState::Merged => pull.status(Vec::new()),
        }
    }

    /// An empty POST is refused either way, and the status tells whether for its content or for the token.
    async fn missing_rights(&self) -> Result<Vec<MissingRight>, ForgeError> {
        let client = &self.client;
        let repository: Repository = client.get("").await?;
        let cannot_write = is_denied(client.send(Method::POST, "/pulls", &json!({})).await)?;
        let rights = [
            (repository.forbids_pushing(), "Write access for its account", "publish branches"),
            (cannot_write, "write:repository", "publish branches and open pull requests"),
            (is_denied(client.get("/issues?limit=1").await)?, "read:issue", "read issues and comments"),
        ];
        Ok(rights
            .into_iter()
            .filter_map(|(lacks, right, needed_to)| lacks.then_some(MissingRight { right, needed_to }))
            .collect())
    }
}
