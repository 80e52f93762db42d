//! Each conversation's sandbox: the name of its folder on the gateways' disks, and its saved work.

use sayso_core::id::{DiskId, RequestId, SandboxId};
use sayso_core::origin::Account;
use sayso_core::request::{Conversation, Request};
use sayso_core::time::Timestamp;

use crate::column::args;
use crate::people::linked_accounts;
use crate::row::Row;
use crate::{Queries, Result, WriteTx};

/// A conversation's sandbox.
#[derive(Clone, Debug)]
pub struct SandboxRecord {
    pub id: SandboxId,
    /// The last request that used it.
    pub request: RequestId,
    /// Its checkout's commits and uncommitted changes, as last saved.
    pub work: Option<Vec<u8>>,
    /// The disk that holds newer work, which was too large to save.
    pub disk: Option<DiskId>,
    pub used_at: Timestamp,
}

fn record(row: &mut Row) -> Result<SandboxRecord> {
    let (work, disk, used_at) = (row.get("work")?, row.get("disk")?, row.get("used_at")?);
    Ok(SandboxRecord { id: row.get("id")?, request: row.get("request")?, work, disk, used_at })
}

impl Queries {
    pub async fn sandbox(&mut self, conversation: &Conversation) -> Result<Option<SandboxRecord>> {
        let sql = "SELECT id, request, work, disk, used_at FROM sandboxes WHERE conversation = $1 AND generation = $2";
        self.fetch_optional(sql, args![conversation.id, conversation.generation], record).await
    }

    /// Returns whether anyone but this person has had a tool call or a turn in the conversation.
    pub async fn has_other_speakers(&mut self, conversation: &Conversation, account: &Account) -> Result<bool> {
        let sql = concat!(
            "SELECT COUNT(*) FROM requests r WHERE conversation = $2 AND generation = $3
             AND (state NOT IN ('refused', 'held', 'queued') OR EXISTS (SELECT 1 FROM actions WHERE request = r.id))
             AND account NOT IN ",
            linked_accounts!()
        );
        self.fetch_one(sql, args![account, conversation.id, conversation.generation], Row::scalar).await
    }

    /// Returns a sandbox that no open request needs, and that `/new` has replaced or that was last used before a time.
    /// They come in order of id, starting after `after`.
    pub async fn finished_sandbox(
        &mut self,
        used_before: Timestamp,
        after: Option<&SandboxId>,
    ) -> Result<Option<SandboxRecord>> {
        let sql = "SELECT id, request, work, disk, used_at FROM sandboxes s
                   WHERE (used_at < $1 OR generation < (SELECT generation FROM conversations WHERE conversation = s.conversation))
                   AND NOT EXISTS (SELECT 1 FROM requests WHERE conversation = s.conversation AND generation = s.generation AND ended_at IS NULL)
                   AND id > $2 ORDER BY id LIMIT 1";
        let after = after.map(ToString::to_string).unwrap_or_default();
        self.fetch_optional(sql, args![used_before, after], record).await
    }

    /// Returns the sandboxes whose files every gateway is to have deleted by now.
    pub async fn ended_sandboxes(&mut self, now: Timestamp) -> Result<Vec<SandboxId>> {
        self.fetch_all("SELECT id FROM ended_sandboxes WHERE due_at <= $1", args![now], Row::scalar).await
    }
}

impl WriteTx {
    /// Records that a request uses its conversation's sandbox, and names one if there is none.
    pub async fn use_sandbox(&mut self, request: &Request, now: Timestamp) -> Result<SandboxRecord> {
        let sql = "INSERT INTO sandboxes (conversation, generation, id, request, used_at) VALUES ($1, $2, $3, $4, $5)
                   ON CONFLICT (conversation, generation) DO UPDATE SET request = $4, used_at = $5 RETURNING id, request, work, disk, used_at";
        let conversation = request.conversation();
        self.fetch_one(
            sql,
            args![conversation.id, conversation.generation, SandboxId::random(), request.id, now],
            record,
        )
        .await
    }

    /// Replaces a sandbox's saved work, unless it has ended meanwhile.
    pub async fn save_work(&mut self, id: &SandboxId, work: Vec<u8>) -> Result<()> {
        let mut args = args![id];
        args.push(work.into());
        self.execute("UPDATE sandboxes SET work = $2, disk = NULL WHERE id = $1", args).await
    }

    /// Records that a sandbox's newest work is on one disk alone.
    pub async fn leave_work_on_disk(&mut self, id: &SandboxId, disk: &DiskId) -> Result<()> {
        self.execute("UPDATE sandboxes SET disk = $2 WHERE id = $1", args![id, disk]).await
    }

    /// Forgets a sandbox that no request has used since it was read, and returns whether it did.
    /// Its files are to be deleted at `due`.
    pub async fn end_sandbox(&mut self, sandbox: &SandboxRecord, due: Timestamp) -> Result<bool> {
        let sql = "DELETE FROM sandboxes WHERE id = $1 AND request = $2";
        let was_there = self.execute_count(sql, args![sandbox.id, sandbox.request]).await? > 0;
        if was_there {
            self.execute("INSERT INTO ended_sandboxes (id, due_at) VALUES ($1, $2)", args![sandbox.id, due]).await?;
        }
        Ok(was_there)
    }

    /// Ends each sandbox that a person has used, as it holds their attachments and transcripts.
    /// Where others have worked too, the saved work is kept under a new name, from which the checkout is rebuilt.
    pub(crate) async fn erase_sandboxes(&mut self, account: &Account) -> Result<()> {
        let sql = concat!(
            "SELECT id FROM sandboxes s WHERE EXISTS (SELECT 1 FROM requests
             WHERE conversation = s.conversation AND generation = s.generation AND account IN ",
            linked_accounts!(),
            ")"
        );
        for id in self.fetch_all::<SandboxId>(sql, args![account], Row::scalar).await? {
            self.execute(
                "INSERT INTO ended_sandboxes (id, due_at) SELECT id, used_at FROM sandboxes WHERE id = $1",
                args![id],
            )
            .await?;
            let sql = concat!(
                "DELETE FROM sandboxes WHERE id = $2 AND NOT EXISTS (SELECT 1 FROM requests
                 WHERE conversation = sandboxes.conversation AND generation = sandboxes.generation
                 AND state <> 'refused' AND account NOT IN ",
                linked_accounts!(),
                ")"
            );
            self.execute(sql, args![account, id]).await?;
            self.execute("UPDATE sandboxes SET id = $2, disk = NULL WHERE id = $1", args![id, SandboxId::random()])
                .await?;
        }
        Ok(())
    }
}
