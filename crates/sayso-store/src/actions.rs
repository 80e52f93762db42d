//! The tool calls of each request: one-use grants, remembered denials, and what has run.

use sayso_core::action::Action;
use sayso_core::id::{ActionId, RequestId};

use crate::column::args;
use crate::row::Row;
use crate::{Queries, Record, Result, WriteTx};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum ActionState {
    /// On a card.
    Asked,
    /// Approved, and not yet used.
    Granted,
    Denied,
    /// Its outcome is unknown until it has finished.
    Started,
    Finished,
}

#[derive(Clone, Debug)]
pub struct ActionRecord {
    pub state: ActionState,
    pub action: Action,
}

impl Queries {
    /// The state of each time that the request made this very call.
    pub async fn action_states(&mut self, request: RequestId, action: &Action) -> Result<Vec<ActionState>> {
        self.all(
            "SELECT state FROM actions WHERE request = $1 AND digest = $2",
            args![request, action.digest()],
            Row::next,
        )
        .await
    }

    pub async fn count_actions(&mut self, request: RequestId, state: ActionState) -> Result<u32> {
        self.one("SELECT COUNT(*) FROM actions WHERE request = $1 AND state = $2", args![request, state], Row::next)
            .await
    }

    pub async fn actions_of(&mut self, request: RequestId) -> Result<Vec<ActionRecord>> {
        let record = |row: &mut Row| {
            row.id(Record::Request)?;
            Ok(ActionRecord { state: row.next()?, action: row.next()? })
        };
        self.all("SELECT request, state, action FROM actions WHERE request = $1 ORDER BY id", args![request], record)
            .await
    }
}

impl WriteTx {
    pub async fn add_action(&mut self, request: RequestId, action: &Action, state: ActionState) -> Result<ActionId> {
        let sql = "INSERT INTO actions (request, digest, action, state) VALUES ($1, $2, $3, $4) RETURNING id";
        self.one(sql, args![request, action.digest(), action, state], Row::next).await
    }

    /// Moves this very call on, if the request has it in the state `from`.
    pub async fn move_action(
        &mut self,
        request: RequestId,
        action: &Action,
        from: ActionState,
        to: ActionState,
    ) -> Result<Option<ActionId>> {
        let sql = "UPDATE actions SET state = $4 WHERE request = $1 AND digest = $2 AND state = $3 RETURNING id";
        self.maybe(sql, args![request, action.digest(), from, to], Row::next).await
    }

    pub async fn finish_action(&mut self, id: ActionId) -> Result<()> {
        self.run("UPDATE actions SET state = 'finished' WHERE id = $1 AND state = 'started'", args![id]).await
    }
}
