//! The tool calls of each request: one-use grants, remembered denials, and what has run.

use sayso_core::action::Action;
use sayso_core::id::{ActionId, RequestId};

use crate::column::{args, text_columns};
use crate::row::Row;
use crate::{Queries, Record, Result, WriteTx};

/// How far a tool call has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum ActionState {
    /// On a card.
    Asked,
    /// Approved, and not yet used.
    Granted,
    Denied,
    /// Its card expired with no decision.
    Expired,
    /// Its outcome is unknown until it has finished.
    Started,
    Finished,
}

text_columns!(ActionState);

/// A tool call of a request, with its state.
#[derive(Clone, Debug)]
pub struct ActionRecord {
    pub state: ActionState,
    pub action: Action,
}

impl Queries {
    /// Returns the state of each time that the request made exactly this call.
    pub async fn action_states(&mut self, request: RequestId, action: &Action) -> Result<Vec<ActionState>> {
        self.fetch_all(
            "SELECT state FROM actions WHERE request = $1 AND digest = $2",
            args![request, action.digest()],
            Row::scalar,
        )
        .await
    }

    /// Counts a request's calls that are in a state.
    pub async fn count_actions(&mut self, request: RequestId, state: ActionState) -> Result<u32> {
        self.fetch_one(
            "SELECT COUNT(*) FROM actions WHERE request = $1 AND state = $2",
            args![request, state],
            Row::scalar,
        )
        .await
    }

    /// Returns a request's calls, oldest first.
    pub async fn actions_of(&mut self, request: RequestId) -> Result<Vec<ActionRecord>> {
        let record = |row: &mut Row| {
            row.belongs_to(Record::Request(row.get("request")?));
            Ok(ActionRecord { state: row.get("state")?, action: row.get("action")? })
        };
        self.fetch_all(
            "SELECT request, state, action FROM actions WHERE request = $1 ORDER BY id",
            args![request],
            record,
        )
        .await
    }
}

impl WriteTx {
    /// Records a call of a request.
    pub async fn add_action(&mut self, request: RequestId, action: &Action, state: ActionState) -> Result<ActionId> {
        let sql = "INSERT INTO actions (request, digest, action, state) VALUES ($1, $2, $3, $4) RETURNING id";
        self.fetch_one(sql, args![request, action.digest(), action, state], Row::scalar).await
    }

    /// Changes the state of exactly this call, and returns its id if the request had it in the state `from`.
    pub async fn move_action(
        &mut self,
        request: RequestId,
        action: &Action,
        from: ActionState,
        to: ActionState,
    ) -> Result<Option<ActionId>> {
        let sql = "UPDATE actions SET state = $4 WHERE request = $1 AND digest = $2 AND state = $3 RETURNING id";
        self.fetch_optional(sql, args![request, action.digest(), from, to], Row::scalar).await
    }

    /// Records that a started call has finished.
    pub async fn finish_action(&mut self, id: ActionId) -> Result<()> {
        self.execute("UPDATE actions SET state = 'finished' WHERE id = $1 AND state = 'started'", args![id]).await
    }
}
