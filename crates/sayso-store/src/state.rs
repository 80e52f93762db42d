//! A key-value table for small values that outlive a restart.

use sayso_core::origin::{Account, Place, Platform};

use sayso_core::id::ProjectName;

use crate::column::args;
use crate::row::Row;
use crate::{Queries, Result, WriteTx};

/// The key of a stored value.
#[derive(Clone, Copy, Debug, strum::Display)]
pub enum StateKey<'a> {
    #[strum(to_string = "paused")]
    Paused,
    /// Set in a backup, until a gateway has started on it.
    #[strum(to_string = "restored")]
    Restored,
    /// The object id that the table of requests had when a gateway last started on PostgreSQL.
    #[strum(to_string = "table-id")]
    TableId,
    /// Written only to find out whether the store takes writes.
    #[strum(to_string = "write-probe")]
    WriteProbe,
    /// When the last daily digest was made.
    #[strum(to_string = "digest")]
    Digest,
    /// Set once the cards that an earlier version saw denied are among the decisions.
    #[strum(to_string = "old-denials-recorded")]
    OldDenialsRecorded,
    #[strum(to_string = "tainted-remotes")]
    TaintedRemotes,
    /// The command that waits for its author to say whom a name in it stands for.
    #[strum(to_string = "suspended-command {0}")]
    SuspendedCommand(&'a Account),
    /// The project that was chosen for everyone in a chat or a thread.
    #[strum(to_string = "project {0}")]
    Project(&'a Place),
    /// The project that one person chose for themselves in a shared chat or thread.
    #[strum(to_string = "own-project {0} {1}")]
    OwnProject(&'a Place, &'a Account),
    /// The hosts that a project's `setup` read, and that the owners have been offered.
    #[strum(to_string = "setup-hosts {0}")]
    SetupHosts(&'a ProjectName),
    #[strum(to_string = "exam {judge}")]
    Exam { judge: &'a str },
    #[strum(to_string = "adapter {platform} {key}")]
    Adapter { platform: Platform, key: &'a str },
}

impl Queries {
    pub async fn get_state(&mut self, key: StateKey<'_>) -> Result<Option<String>> {
        self.fetch_optional("SELECT value FROM state WHERE name = $1", args![key.to_string()], Row::scalar).await
    }
}

impl WriteTx {
    /// Stores a value. Returns false if the key held that value already.
    pub async fn set_state(&mut self, key: StateKey<'_>, value: &str) -> Result<bool> {
        let sql = "INSERT INTO state (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2 WHERE state.value <> $2";
        self.execute_any(sql, args![key.to_string(), value.to_owned()]).await
    }

    /// Deletes a value. Returns false if there was none.
    pub async fn clear_state(&mut self, key: StateKey<'_>) -> Result<bool> {
        self.execute_any("DELETE FROM state WHERE name = $1", args![key.to_string()]).await
    }
}
