//! People who have no role yet: who was ignored, and the codes that would let someone in.

use sayso_core::claim::ClaimCode;
use sayso_core::id::RoleName;
use sayso_core::origin::{Account, Chat};
use sayso_core::time::Timestamp;

use crate::column::{args, text_columns};
use crate::people::lowercased;
use crate::row::Row;
use crate::{Page, Queries, Result, WriteTx};

const IGNORED_KEPT: u32 = 1_000;

/// A sender whose messages were dropped. It never holds what they said.
#[derive(Clone, Debug)]
pub struct Ignored {
    pub account: Account,
    pub name: String,
    pub handle: Option<String>,
    pub chat: Chat,
    pub cause: DropCause,
    pub events: u64,
    pub last_at: Timestamp,
}

/// Why a sender's messages were dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum DropCause {
    Guest,
    Blocked,
    Bot,
    Anonymous,
}

text_columns!(DropCause);

/// Whether a claim code replaces an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClaimSlot {
    /// The one code that a gateway prints when it starts. The next start replaces it.
    StartUp,
    Own,
}

const START_UP: &str = "start-up";

macro_rules! ignored {
    ($rest:literal) => {
        concat!("SELECT account, name, handle, chat, cause, events, last_at FROM ignored ", $rest)
    };
}

fn ignored(row: &mut Row) -> Result<Ignored> {
    Ok(Ignored {
        account: row.get("account")?,
        name: row.get("name")?,
        handle: row.get("handle")?,
        chat: row.get("chat")?,
        cause: row.get("cause")?,
        events: row.get("events")?,
        last_at: row.get("last_at")?,
    })
}

impl Queries {
    /// Returns a page of the guests ignored since a time, newest first.
    pub async fn ignored_guests(&mut self, since: Timestamp, page: Page) -> Result<Vec<Ignored>> {
        let sql = ignored!("WHERE cause = 'guest' AND last_at > $1 ORDER BY last_at DESC LIMIT $2 OFFSET $3");
        self.fetch_decodable(sql, args![since, page.take, page.skip], ignored).await
    }

    pub async fn ignored(&mut self, account: &Account) -> Result<Option<Ignored>> {
        self.fetch_optional(ignored!("WHERE account = $1"), args![account], ignored).await
    }

    /// Returns whether a claim code is valid, without using it up.
    pub async fn is_claim(&mut self, code: &ClaimCode, now: Timestamp) -> Result<bool> {
        self.fetch_one(
            "SELECT COUNT(*) FROM claims WHERE digest = $1 AND expires_at > $2",
            args![code.digest(), now],
            Row::scalar,
        )
        .await
    }
}

impl WriteTx {
    /// Adds to each account's count of dropped messages. Only the thousand accounts seen last are kept.
    pub async fn note_ignored(&mut self, drops: &[Ignored]) -> Result<()> {
        let sql = "INSERT INTO ignored (account, name, handle, chat, cause, events, last_at) VALUES ($1, $2, $3, $4, $5, $6, $7)
                   ON CONFLICT (account) DO UPDATE SET name = $2, handle = $3, chat = $4, cause = $5, events = ignored.events + $6, last_at = $7";
        for drop in drops {
            self.execute(
                sql,
                args![
                    drop.account,
                    drop.name,
                    lowercased(&drop.handle),
                    drop.chat,
                    drop.cause,
                    drop.events,
                    drop.last_at
                ],
            )
            .await?;
        }
        let sql = "DELETE FROM ignored WHERE last_at <= (SELECT last_at FROM ignored ORDER BY last_at DESC LIMIT 1 OFFSET $1)";
        self.execute(sql, args![IGNORED_KEPT]).await
    }

    /// Stores a claim code's digest, with the role that it gives.
    pub async fn add_claim(
        &mut self,
        slot: ClaimSlot,
        code: &ClaimCode,
        role: &RoleName,
        expires_at: Timestamp,
    ) -> Result<()> {
        let slot = if slot == ClaimSlot::StartUp { START_UP.to_owned() } else { code.digest().to_string() };
        let sql = "INSERT INTO claims (slot, digest, role, expires_at) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (slot) DO UPDATE SET digest = $2, role = $3, expires_at = $4";
        self.execute(sql, args![slot, code.digest(), role, expires_at]).await
    }

    /// Uses the code up, and returns its role if it was still good.
    pub async fn take_claim(&mut self, code: &ClaimCode, now: Timestamp) -> Result<Option<RoleName>> {
        self.fetch_optional(
            "DELETE FROM claims WHERE digest = $1 AND expires_at > $2 RETURNING role",
            args![code.digest(), now],
            Row::scalar,
        )
        .await
    }

    /// Deletes the code that the last start printed.
    pub async fn void_start_up_claim(&mut self) -> Result<()> {
        self.execute("DELETE FROM claims WHERE slot = $1", args![START_UP.to_owned()]).await
    }
}
