//! Decided cards, from which rules are suggested, and the words that the judge has drafted for such rules.

use sayso_core::id::{CardId, Digest, ProjectName};
use sayso_core::origin::Chat;
use sayso_core::suggestion::{Case, Draft, DraftState, PastDecision, Ruling};
use sayso_core::time::Timestamp;

use crate::column::{args, json_columns, text_columns};
use crate::row::Row;
use crate::{Queries, Result, WriteTx};

text_columns!(Ruling);
json_columns!(Case, DraftState);

macro_rules! decisions {
    ($rest:literal) => {
        concat!("SELECT request, origin, asked_for, ruling, decided_at FROM decisions WHERE ", $rest)
    };
}

fn decision(row: &mut Row) -> Result<PastDecision> {
    Ok(PastDecision {
        request: row.get("request")?,
        origin: row.get("origin")?,
        case: row.get("asked_for")?,
        ruling: row.get("ruling")?,
        decided_at: row.get("decided_at")?,
    })
}

impl Queries {
    /// Returns how a card was decided, if that is on record.
    pub async fn decision(&mut self, card: &CardId) -> Result<Option<PastDecision>> {
        Ok(self.fetch_decodable(decisions!("card = $1"), args![card], decision).await?.pop())
    }

    /// Returns up to `count` of a project's approvals since a time, newest first.
    pub async fn approvals(
        &mut self,
        project: &ProjectName,
        since: Timestamp,
        count: u32,
    ) -> Result<Vec<PastDecision>> {
        let sql =
            decisions!("project = $1 AND ruling = 'approved' AND decided_at > $2 ORDER BY decided_at DESC LIMIT $3");
        self.fetch_decodable(sql, args![project, since, count], decision).await
    }

    /// Returns all of a project's denials since a time. It fails on one that can't be read, so that none is overlooked.
    pub async fn denials(&mut self, project: &ProjectName, since: Timestamp) -> Result<Vec<PastDecision>> {
        let sql = decisions!("project = $1 AND ruling = 'denied' AND decided_at > $2 ORDER BY decided_at DESC");
        self.fetch_all(sql, args![project, since], decision).await
    }

    /// Counts a project's approvals of one kind since a time, but no further than `limit`.
    pub async fn count_approvals(
        &mut self,
        project: &ProjectName,
        kind: &Digest,
        since: Timestamp,
        limit: usize,
    ) -> Result<usize> {
        let sql = "SELECT COUNT(*) FROM (SELECT 1 FROM decisions
                   WHERE project = $1 AND kind = $2 AND decided_at > $3 AND ruling = 'approved' LIMIT $4) AS found";
        self.fetch_one(sql, args![project, kind, since, limit], Row::scalar).await
    }

    /// Returns the latest draft for each chat of a project.
    pub async fn drafts(&mut self, project: &ProjectName) -> Result<Vec<Draft>> {
        let draft = |row: &mut Row| {
            Ok(Draft { chat: row.get("chat")?, state: row.get("state")?, started_at: row.get("started_at")? })
        };
        self.fetch_decodable(
            "SELECT chat, state, started_at FROM rule_drafts WHERE project = $1",
            args![project],
            draft,
        )
        .await
    }
}

impl WriteTx {
    /// Records how a card was decided.
    pub async fn add_decision(&mut self, card: &CardId, decision: &PastDecision) -> Result<()> {
        let sql = "INSERT INTO decisions (card, request, account, project, origin, kind, asked_for, ruling, decided_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)";
        let PastDecision { request, origin, case, ruling, decided_at } = decision;
        let (account, project, kind) = (origin.account(), origin.project(), decision.kind());
        self.execute(sql, args![card, request, account, project, origin, kind, case, ruling, decided_at]).await
    }

    /// Makes a decision due for a look at the rules that it may earn.
    pub async fn schedule_follow_up(&mut self, card: &CardId, now: Timestamp) -> Result<()> {
        self.execute("UPDATE decisions SET due_at = $2 WHERE card = $1", args![card, now]).await
    }

    /// Returns the cards of up to `count` decisions that are due for that look, which are then no longer due.
    pub async fn take_due_follow_ups(&mut self, now: Timestamp, count: u32) -> Result<Vec<CardId>> {
        let sql = "UPDATE decisions SET due_at = NULL
                   WHERE card IN (SELECT card FROM decisions WHERE due_at <= $1 ORDER BY due_at LIMIT $2) RETURNING card";
        self.fetch_decodable(sql, args![now, count], Row::scalar).await
    }

    /// Stores a new draft in place of the chat's last one. Returns false if that is not the one started at `replaces`.
    pub async fn start_draft(
        &mut self,
        project: &ProjectName,
        draft: &Draft,
        replaces: Option<Timestamp>,
    ) -> Result<bool> {
        let sql = "INSERT INTO rule_drafts (project, chat, state, started_at) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (project, chat) DO UPDATE SET state = $3, started_at = $4 WHERE rule_drafts.started_at = $5";
        self.execute_any(sql, args![project, draft.chat, draft.state, draft.started_at, replaces]).await
    }

    /// Stores what came of a draft, unless it has been replaced or erased meanwhile.
    pub async fn finish_draft(
        &mut self,
        project: &ProjectName,
        chat: &Chat,
        started_at: Timestamp,
        state: &DraftState,
    ) -> Result<()> {
        let sql = "UPDATE rule_drafts SET state = $4 WHERE project = $1 AND chat = $2 AND started_at = $3";
        self.execute(sql, args![project, chat, started_at, state]).await
    }
}
