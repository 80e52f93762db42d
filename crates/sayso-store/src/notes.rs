//! Small values and counters that outlive a restart.

use std::time::Duration;

use sayso_core::origin::{Account, Platform};
use sayso_core::time::{Timestamp, after};

use crate::column::args;
use crate::row::Row;
use crate::{Lane, Queries, Result, WriteTx};

#[derive(Clone, Copy, Debug, strum::Display)]
pub enum StateKey<'a> {
    #[strum(to_string = "paused")]
    Paused,
    #[strum(to_string = "tainted-remotes")]
    TaintedRemotes,
    #[strum(to_string = "exam {judge}")]
    Exam { judge: &'a str },
    #[strum(to_string = "adapter {platform} {key}")]
    Adapter { platform: Platform, key: &'a str },
}

/// Something that may happen only so often.
#[derive(Clone, Copy, Debug, strum::Display)]
pub enum RateLimitKey<'a> {
    #[strum(to_string = "sweep")]
    Sweep,
    #[strum(to_string = "claim {0}")]
    ClaimAttempt(&'a Account),
    #[strum(to_string = "wrong-claim")]
    WrongClaim,
    #[strum(to_string = "first-contacts")]
    FirstContacts,
    #[strum(to_string = "first-contact {0}")]
    FirstContact(&'a Account),
    #[strum(to_string = "merge-proposals")]
    MergeProposals,
    #[strum(to_string = "merge-proposal {0} {1}")]
    MergeProposal(&'a Account, &'a Account),
    #[strum(to_string = "told {0} {1}")]
    Told(&'a Account, &'a str),
    #[strum(to_string = "command {0}")]
    Command(&'a Account),
    #[strum(to_string = "command-in-public {0}")]
    CommandInPublic(&'a Account),
    #[strum(to_string = "unreachable {0}")]
    Unreachable(&'a Lane),
    #[strum(to_string = "agent-failure")]
    AgentFailure,
}

impl Queries {
    pub async fn get_state(&mut self, note: StateKey<'_>) -> Result<Option<String>> {
        self.maybe("SELECT value FROM notes WHERE name = $1", args![note.to_string()], Row::next).await
    }

    /// When the tally's window closes, if it is open.
    pub async fn rate_window_end(&mut self, count_hit: RateLimitKey<'_>, now: Timestamp) -> Result<Option<Timestamp>> {
        self.maybe(
            "SELECT ends_at FROM tallies WHERE name = $1 AND ends_at > $2",
            args![count_hit.to_string(), now],
            Row::next,
        )
        .await
    }
}

impl WriteTx {
    /// False if it held that value already.
    pub async fn set_state(&mut self, note: StateKey<'_>, value: &str) -> Result<bool> {
        let sql = "INSERT INTO notes (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2 WHERE notes.value <> $2";
        self.change(sql, args![note.to_string(), value.to_owned()]).await
    }

    pub async fn clear_state(&mut self, note: StateKey<'_>) -> Result<bool> {
        self.change("DELETE FROM notes WHERE name = $1", args![note.to_string()]).await
    }

    /// Counts one more, and returns how many that makes since the window opened. The first opens it.
    pub async fn count_hit(&mut self, count_hit: RateLimitKey<'_>, window: Duration, now: Timestamp) -> Result<u32> {
        let sql = "INSERT INTO tallies (name, times, ends_at) VALUES ($1, 1, $3) ON CONFLICT (name) DO UPDATE SET
                   times = CASE WHEN tallies.ends_at > $2 THEN tallies.times + 1 ELSE 1 END,
                   ends_at = CASE WHEN tallies.ends_at > $2 THEN tallies.ends_at ELSE $3 END RETURNING times";
        self.one(sql, args![count_hit.to_string(), now, after(now, window)], Row::next).await
    }

    /// Counts it as having happened once, in a window that ends at `ends_at`.
    pub async fn restart_rate_window(&mut self, count_hit: RateLimitKey<'_>, ends_at: Timestamp) -> Result<()> {
        let sql = "INSERT INTO tallies (name, times, ends_at) VALUES ($1, 1, $2) ON CONFLICT (name) DO UPDATE SET times = 1, ends_at = $2";
        self.run(sql, args![count_hit.to_string(), ends_at]).await
    }
}
