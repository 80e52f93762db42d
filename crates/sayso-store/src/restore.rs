//! Telling a restored backup from a store that has been in use.

use crate::column::args;
use crate::row::Row;
use crate::{Result, StateKey, WriteTx};

/// Marks a SQLite file as a backup. Its argument is [`StateKey::Restored`].
pub(crate) const MARK_RESTORED: &str = "INSERT INTO state (name, value) VALUES ($1, '') ON CONFLICT DO NOTHING";

/// Where a store's contents came from, as a starting gateway finds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provenance {
    /// The store is as the last gateway left it.
    Live,
    /// The store is a backup, so the work that it shows as unfinished may have been done since.
    Restored,
}

impl WriteTx {
    /// Finds out whether the store is a restored backup, and marks it as live from now on.
    ///
    /// A SQLite backup carries a mark. `pg_dump` sets none, but restoring a dump gives every table a new object id.
    pub async fn take_provenance(&mut self) -> Result<Provenance> {
        let mut is_restored = self.clear_state(StateKey::Restored).await?;
        if self.is_on_postgres() {
            let sql = "SELECT CAST(CAST(CAST('requests' AS regclass) AS oid) AS TEXT)";
            let table_id: String = self.fetch_one(sql, args![], Row::scalar).await?;
            is_restored |= self.get_state(StateKey::TableId).await?.is_some_and(|known| known != table_id);
            self.set_state(StateKey::TableId, &table_id).await?;
        }
        Ok(if is_restored { Provenance::Restored } else { Provenance::Live })
    }

    /// Forgets the albums in hand and how far each platform had been read. Catching up from a backup's position would
    /// take in again the messages that have been answered since.
    pub async fn forget_intake(&mut self) -> Result<()> {
        self.execute("DELETE FROM album_parts", args![]).await?;
        self.execute("DELETE FROM state WHERE name LIKE 'adapter %'", args![]).await
    }
}
