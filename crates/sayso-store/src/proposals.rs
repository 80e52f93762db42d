//! Proposals, from their card to the end of their pull request.

use sayso_core::forge::PullRequestLink;
use sayso_core::forge::repository::PublishedBranches;
use sayso_core::id::{ProposalId, RequestId};
use sayso_core::proposal::{BranchName, CommitId, Proposal, PullRequestText};
use sayso_core::request::Conversation;
use sayso_core::time::Timestamp;
use serde::{Deserialize, Serialize};

use crate::column::{args, json_columns, text_columns};
use crate::row::Row;
use crate::{Queries, Record, Result, WriteTx};

/// How far a proposal has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum ProposalState {
    /// It was put on a card, and only that card's approval moves it on.
    Proposed,
    /// Its commits are to be published.
    Approved,
    /// Its commits are on the remote, and its pull request is to be opened.
    Pushed,
    /// Its pull request is being polled.
    Watching,
    /// Its commits are on the remote, and there is nothing more to do.
    Published,
    /// Its pull request was merged or closed.
    Ended,
    /// Its pull request has ended, and its checkout has since moved to a new branch.
    Archived,
    Failed,
}

/// What is published. It is erased once it has been, or with the text of its request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProposalContent {
    pub facts: Proposal,
    pub pull_request: Option<PullRequestText>,
}

/// The branch that a proposal is for. It holds nobody's words, and is kept so that the branch stays its conversation's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProposalTarget {
    /// The repository's address.
    pub repository: String,
    pub branch: BranchName,
    pub base: BranchName,
    pub tip: CommitId,
    pub owner: BranchOwner,
}

/// Who made a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BranchOwner {
    Conversation,
    SomeoneElse,
}

/// What is known of a proposal's progress outside.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProposalProgress {
    /// The tries that have failed for a passing reason.
    pub failures: u32,
    pub link: Option<PullRequestLink>,
    /// The commit whose failed checks the thread has been told of.
    pub failure_told: Option<CommitId>,
}

/// A stored proposal, without its content and its commits, which may be large.
#[derive(Clone, Debug)]
pub struct StoredProposal {
    pub id: ProposalId,
    pub request: RequestId,
    pub state: ProposalState,
    pub target: ProposalTarget,
    pub progress: ProposalProgress,
    /// When it came into its present state.
    pub since: Timestamp,
    /// When it is next to be worked on. While a gateway works on it, this is when that gateway's lease ends.
    pub due_at: Option<Timestamp>,
}

impl ProposalState {
    /// Tells whether the commits have reached the remote.
    pub fn is_published(self) -> bool {
        matches!(self, Self::Pushed | Self::Watching | Self::Published | Self::Ended | Self::Archived)
    }
}

text_columns!(ProposalState);
json_columns!(ProposalContent, ProposalProgress, ProposalTarget);

macro_rules! proposals {
    ($rest:expr) => {
        concat!("SELECT id, request, state, target, progress, since, due_at FROM proposals ", $rest)
    };
}

fn proposal(row: &mut Row) -> Result<StoredProposal> {
    Ok(StoredProposal {
        id: row.id(Record::Proposal)?,
        request: row.get("request")?,
        state: row.get("state")?,
        target: row.get("target")?,
        progress: row.get("progress")?,
        since: row.get("since")?,
        due_at: row.get("due_at")?,
    })
}

impl Queries {
    pub async fn proposal(&mut self, id: ProposalId) -> Result<Option<StoredProposal>> {
        self.fetch_optional(proposals!("WHERE id = $1"), args![id], proposal).await
    }

    /// Returns a conversation's proposals, newest first.
    pub async fn proposals_of(&mut self, conversation: &Conversation) -> Result<Vec<StoredProposal>> {
        let sql = proposals!("WHERE conversation = $1 AND generation = $2 ORDER BY id DESC");
        self.fetch_decodable(sql, args![conversation.id, conversation.generation], proposal).await
    }

    /// Returns up to `count` proposals that are due, earliest first.
    pub async fn due_proposals(&mut self, now: Timestamp, count: u32) -> Result<Vec<StoredProposal>> {
        self.fetch_all(proposals!("WHERE due_at <= $1 ORDER BY due_at, id LIMIT $2"), args![now, count], proposal).await
    }

    /// Returns a proposal's content, or None if it has been erased.
    pub async fn proposal_content(&mut self, id: ProposalId) -> Result<Option<ProposalContent>> {
        let sql = "SELECT content FROM proposals WHERE id = $1 AND content IS NOT NULL";
        self.fetch_optional(sql, args![id], Row::scalar).await
    }

    /// Returns a proposal's commits as a git pack, or None if they have been erased.
    pub async fn proposal_pack(&mut self, id: ProposalId) -> Result<Option<Vec<u8>>> {
        self.fetch_optional("SELECT pack FROM proposals WHERE id = $1 AND pack IS NOT NULL", args![id], Row::scalar)
            .await
    }

    /// Returns the branches that a conversation has created in the repository at this address.
    pub async fn published_branches(
        &mut self,
        conversation: &Conversation,
        address: &str,
    ) -> Result<PublishedBranches> {
        let published =
            self.proposals_of(conversation).await?.into_iter().rev().filter(|stored| stored.state.is_published());
        let targets = published.map(|stored| stored.target);
        let own = targets.filter(|target| target.repository == address && target.owner == BranchOwner::Conversation);
        Ok(own.map(|target| (target.branch, target.tip)).collect())
    }
}

impl WriteTx {
    /// Stores a proposal that has yet to be approved.
    pub async fn add_proposal(
        &mut self,
        request: RequestId,
        target: &ProposalTarget,
        content: &ProposalContent,
        pack: Vec<u8>,
        now: Timestamp,
    ) -> Result<StoredProposal> {
        let sql =
            "INSERT INTO proposals (request, conversation, generation, state, target, progress, content, since, pack)
                   SELECT id, conversation, generation, $2, $3, $4, $5, $6, $7 FROM requests WHERE id = $1
                   RETURNING id, request, state, target, progress, since, due_at";
        let (state, progress) = (ProposalState::Proposed, ProposalProgress::default());
        let mut args = args![request, state, target, progress, content, now];
        args.push(pack.into());
        self.fetch_one(sql, args, proposal).await
    }

    /// Stores a proposal's next state, progress and times. Returns false if it was no longer in the state `was`.
    pub async fn update_proposal(&mut self, stored: &StoredProposal, was: ProposalState) -> Result<bool> {
        let StoredProposal { id, state, progress, since, due_at, .. } = stored;
        let sql =
            "UPDATE proposals SET state = $3, progress = $4, since = $5, due_at = $6 WHERE id = $1 AND state = $2";
        let is_updated = self.execute_any(sql, args![id, was, state, progress, since, due_at]).await?;
        if is_updated && !matches!(state, ProposalState::Proposed | ProposalState::Approved | ProposalState::Pushed) {
            self.erase_proposal(*id).await?;
        }
        Ok(is_updated)
    }

    /// Moves the time at which a proposal is due, unless it has left the state `state`.
    pub async fn postpone_proposal(&mut self, id: ProposalId, state: ProposalState, until: Timestamp) -> Result<()> {
        self.execute("UPDATE proposals SET due_at = $3 WHERE id = $1 AND state = $2", args![id, state, until]).await
    }

    /// Erases a proposal's content and commits.
    pub async fn erase_proposal(&mut self, id: ProposalId) -> Result<()> {
        self.execute("UPDATE proposals SET content = NULL, pack = NULL WHERE id = $1", args![id]).await
    }
}
