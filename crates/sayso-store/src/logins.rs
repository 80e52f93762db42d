//! The console's sign-in links and logins, each known only by the digest of its secret.

use sayso_core::id::Digest;
use sayso_core::origin::{Account, SessionOrigin};
use sayso_core::time::Timestamp;

use crate::column::{args, text_columns};
use crate::people::linked_accounts;
use crate::row::Row;
use crate::{Queries, Result, WriteTx};

/// The most links, and the most logins, that one account has. A new one ends the oldest.
const MOST_PER_ACCOUNT: u32 = 20;

/// What a secret is good for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum LoginKind {
    /// It can be exchanged, once, for a browser's login.
    Link,
    Browser,
}

text_columns!(LoginKind);

impl Queries {
    /// Returns whom a live link or login stands for.
    pub async fn login(&mut self, kind: LoginKind, digest: &Digest, now: Timestamp) -> Result<Option<SessionOrigin>> {
        let sql = "SELECT origin FROM logins WHERE digest = $1 AND kind = $2 AND expires_at > $3";
        Ok(self.fetch_decodable(sql, args![digest, kind, now], Row::scalar).await?.pop())
    }

    /// Returns a value that differs after any decision or outgoing message, whichever process made it.
    pub async fn revision(&mut self) -> Result<(i64, i64)> {
        let sql = "SELECT COALESCE((SELECT MAX(id) FROM audit), 0) AS decided,
                          COALESCE((SELECT MAX(id) FROM outbox), 0) AS sent";
        self.fetch_one(sql, args![], |row| Ok((row.get("decided")?, row.get("sent")?))).await
    }
}

impl WriteTx {
    /// Stores a link or a login for the person at an origin.
    pub async fn add_login(
        &mut self,
        kind: LoginKind,
        digest: &Digest,
        origin: &SessionOrigin,
        expires_at: Timestamp,
    ) -> Result<()> {
        let sql = "DELETE FROM logins WHERE account = $1 AND kind = $2 AND digest NOT IN
                   (SELECT digest FROM logins WHERE account = $1 AND kind = $2 ORDER BY expires_at DESC LIMIT $3)";
        self.execute(sql, args![origin.account(), kind, MOST_PER_ACCOUNT - 1]).await?;
        let sql = "INSERT INTO logins (digest, kind, account, origin, expires_at) VALUES ($1, $2, $3, $4, $5)";
        self.execute(sql, args![digest, kind, origin.account(), origin, expires_at]).await
    }

    /// Ends one link or login. Returns false if it had ended already.
    pub async fn end_login(&mut self, digest: &Digest) -> Result<bool> {
        self.execute_any("DELETE FROM logins WHERE digest = $1", args![digest]).await
    }

    /// Ends the links and logins of all of a person's accounts. Returns false if there were none.
    pub async fn end_logins_of(&mut self, account: &Account) -> Result<bool> {
        self.execute_any(concat!("DELETE FROM logins WHERE account IN ", linked_accounts!()), args![account]).await
    }

    /// Ends everyone's links and logins.
    pub async fn end_all_logins(&mut self) -> Result<()> {
        self.execute("DELETE FROM logins", args![]).await
    }
}
