//! People who have no role yet: who was ignored, and the codes that would let someone in.

use sayso_core::claim::ClaimCode;
use sayso_core::id::RoleName;
use sayso_core::origin::{Account, Chat};
use sayso_core::time::Timestamp;

use crate::column::args;
use crate::people::folded;
use crate::row::Row;
use crate::{Page, Queries, Result, WriteTx};

const IGNORED_KEPT: u32 = 1_000;

/// Who was dropped, and never what they said.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum DropCause {
    Guest,
    Blocked,
    Bot,
    Anonymous,
}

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
        account: row.next()?,
        name: row.next()?,
        handle: row.next()?,
        chat: row.next()?,
        cause: row.next()?,
        events: row.next()?,
        last_at: row.next()?,
    })
}

impl Queries {
    /// Newest first.
    pub async fn ignored_guests(&mut self, since: Timestamp, page: Page) -> Result<Vec<Ignored>> {
        let sql = ignored!("WHERE cause = 'guest' AND last_at > $1 ORDER BY last_at DESC LIMIT $2 OFFSET $3");
        self.all(sql, args![since, page.take, page.skip], ignored).await
    }

    pub async fn ignored(&mut self, account: &Account) -> Result<Option<Ignored>> {
        self.maybe(ignored!("WHERE account = $1"), args![account], ignored).await
    }

    pub async fn is_claim(&mut self, code: &ClaimCode, now: Timestamp) -> Result<bool> {
        self.one(
            "SELECT COUNT(*) FROM claims WHERE digest = $1 AND expires_at > $2",
            args![code.digest(), now],
            Row::next,
        )
        .await
    }
}

impl WriteTx {
    /// Adds to each account's count. Only the thousand seen last are kept.
    pub async fn note_ignored(&mut self, drops: &[Ignored]) -> Result<()> {
        let sql = "INSERT INTO ignored (account, name, handle, chat, cause, events, last_at) VALUES ($1, $2, $3, $4, $5, $6, $7)
                   ON CONFLICT (account) DO UPDATE SET name = $2, handle = $3, chat = $4, cause = $5, events = ignored.events + $6, last_at = $7";
        for drop in drops {
            self.run(
                sql,
                args![drop.account, drop.name, folded(&drop.handle), drop.chat, drop.cause, drop.events, drop.last_at],
            )
            .await?;
        }
        let sql = "DELETE FROM ignored WHERE last_at <= (SELECT last_at FROM ignored ORDER BY last_at DESC LIMIT 1 OFFSET $1)";
        self.run(sql, args![IGNORED_KEPT]).await
    }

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
        self.run(sql, args![slot, code.digest(), role, expires_at]).await
    }

    /// Uses the code up, and returns its role if it was still good.
    pub async fn take_claim(&mut self, code: &ClaimCode, now: Timestamp) -> Result<Option<RoleName>> {
        self.maybe(
            "DELETE FROM claims WHERE digest = $1 AND expires_at > $2 RETURNING role",
            args![code.digest(), now],
            Row::next,
        )
        .await
    }

    pub async fn void_start_up_claim(&mut self) -> Result<()> {
        self.run("DELETE FROM claims WHERE slot = $1", args![START_UP.to_owned()]).await
    }
}
