//! Rate limits: how often something has happened in its present window.

use std::time::Duration;

use sayso_core::id::{ConversationId, Digest};
use sayso_core::origin::Account;
use sayso_core::time::{Timestamp, after};

use crate::column::args;
use crate::row::Row;
use crate::{Lane, Queries, Result, WriteTx};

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
    /// An approval that opens a host to someone in a conversation, while the window is open. The digest is the subject's.
    #[strum(to_string = "open-host {0} {1} {2}")]
    OpenHost(&'a ConversationId, &'a Account, &'a Digest),
    #[strum(to_string = "command {0}")]
    Command(&'a Account),
    #[strum(to_string = "command-in-public {0}")]
    CommandInPublic(&'a Account),
    /// Someone's consent to starting a shared conversation afresh, which holds while the window is open.
    #[strum(to_string = "new-conversation {0} {1}")]
    NewConversation(&'a ConversationId, &'a Account),
    #[strum(to_string = "unreachable {0}")]
    Unreachable(&'a Lane),
    /// A rule that Sayso suggested without being asked.
    #[strum(to_string = "volunteered")]
    Volunteered,
    /// A suggestion that the owners have seen, and that is not volunteered while the window is open.
    #[strum(to_string = "suggested {0}")]
    Suggested(&'a Digest),
    /// A grant that an owner chose not to renew.
    #[strum(to_string = "left-to-lapse {0}")]
    LeftToLapse(&'a sayso_core::id::RuleId),
    /// An owner's refusal to lift someone's daily limits, which stands while the window is open.
    #[strum(to_string = "lift-denied {0}")]
    LiftDenied(&'a Account),
    #[strum(to_string = "agent-failure")]
    AgentFailure,
    #[strum(to_string = "project-fault {0}")]
    ProjectFault(&'a sayso_core::id::ProjectName),
    #[strum(to_string = "no-patch {0}")]
    NoPatch(&'a sayso_core::id::SandboxId),
    #[strum(to_string = "transcriber-failure")]
    TranscriberFailure,
    #[strum(to_string = "quarantine")]
    Quarantine,
}

impl Queries {
    /// Returns when the key's window ends, if one is open.
    pub async fn rate_window_end(&mut self, key: RateLimitKey<'_>, now: Timestamp) -> Result<Option<Timestamp>> {
        self.fetch_optional(
            "SELECT ends_at FROM rate_limits WHERE name = $1 AND ends_at > $2",
            args![key.to_string(), now],
            Row::scalar,
        )
        .await
    }
}

impl WriteTx {
    /// Counts a hit, and returns how many the window now has. The first hit opens the window.
    pub async fn count_hit(&mut self, key: RateLimitKey<'_>, window: Duration, now: Timestamp) -> Result<u32> {
        let sql = "INSERT INTO rate_limits (name, times, ends_at) VALUES ($1, 1, $3) ON CONFLICT (name) DO UPDATE SET
                   times = CASE WHEN rate_limits.ends_at > $2 THEN rate_limits.times + 1 ELSE 1 END,
                   ends_at = CASE WHEN rate_limits.ends_at > $2 THEN rate_limits.ends_at ELSE $3 END RETURNING times";
        self.fetch_one(sql, args![key.to_string(), now, after(now, window)], Row::scalar).await
    }

    /// Starts a new window that has one hit and ends at `ends_at`.
    pub async fn restart_rate_window(&mut self, key: RateLimitKey<'_>, ends_at: Timestamp) -> Result<()> {
        let sql = "INSERT INTO rate_limits (name, times, ends_at) VALUES ($1, 1, $2) ON CONFLICT (name) DO UPDATE SET times = 1, ends_at = $2";
        self.execute(sql, args![key.to_string(), ends_at]).await
    }
}
