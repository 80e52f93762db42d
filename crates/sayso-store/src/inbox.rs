//! Events on their way in.

use sayso_core::id::{AlbumId, EventKey};
use sayso_core::inbound::Message;
use sayso_core::origin::Platform;
use sayso_core::time::Timestamp;

use crate::column::args;
use crate::row::Row;
use crate::{Record, Result, WriteTx};

/// The messages of an album that has stopped growing.
pub struct Album {
    /// The parts, in order.
    pub parts: Vec<Message>,
    /// Whether any part was addressed to the bot.
    pub is_engaged: bool,
    /// The first part's row, which is quarantined if the album can't be dealt with.
    pub record: Record,
}

impl WriteTx {
    /// Records an event as received. Returns false if it has been received before.
    pub async fn record_event_once(&mut self, platform: Platform, key: &EventKey, now: Timestamp) -> Result<bool> {
        let sql = "INSERT INTO inbox (event, taken_at) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.execute_any(sql, args![format!("{platform}:{key}"), now]).await
    }

    /// Stores one message of an album, and makes the whole album due at `due_at`.
    pub async fn add_album_part(&mut self, message: &Message, is_engaged: bool, due_at: Timestamp) -> Result<()> {
        let id = message.album.as_ref().map_or("", AlbumId::as_str);
        let album = format!("{} {} {id}", message.origin.account(), message.origin.place());
        self.execute("UPDATE album_parts SET due_at = $2 WHERE album = $1", args![album, due_at]).await?;
        let sql = "INSERT INTO album_parts (album, message, engaged, due_at) VALUES ($1, $2, $3, $4)";
        self.execute(sql, args![album, message, is_engaged, due_at]).await
    }

    /// Removes one album that is due.
    /// One that is due over a minute from now was stored before the clock was set back, and is due too.
    pub async fn take_due_album(&mut self, now: Timestamp) -> Result<Option<Album>> {
        let sql = "DELETE FROM album_parts WHERE album = (SELECT album FROM album_parts WHERE due_at <= $1 OR due_at > $1 + 60000 ORDER BY id LIMIT 1)
                   RETURNING id, message, engaged";
        let part = |row: &mut Row| Ok((row.id(Record::AlbumPart)?, row.get("message")?, row.get("engaged")?));
        let mut parts: Vec<(i64, Message, bool)> = self.fetch_all(sql, args![now], part).await?;
        parts.sort_by_key(|(id, ..)| *id);
        let is_engaged = parts.iter().any(|(.., is_engaged)| *is_engaged);
        let record = parts.first().map(|(id, ..)| Record::AlbumPart(*id));
        let parts = parts.into_iter().map(|(_, message, _)| message).collect();
        Ok(record.map(|record| Album { parts, is_engaged, record }))
    }
}
