//! Events on their way in.

use sayso_core::id::{AlbumId, EventKey};
use sayso_core::inbound::Message;
use sayso_core::origin::Platform;
use sayso_core::time::Timestamp;

use crate::column::args;
use crate::connection::Row;
use crate::{Result, Tx};

impl Tx {
    /// False if the event has been taken before.
    pub async fn take_event(&mut self, platform: Platform, key: &EventKey, now: Timestamp) -> Result<bool> {
        let sql = "INSERT INTO inbox (event, taken_at) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.change(sql, args![format!("{platform}:{key}"), now]).await
    }

    /// The album is due once its last part is.
    pub async fn add_album_part(&mut self, album: &AlbumId, message: &Message, due_at: Timestamp) -> Result<()> {
        let album = format!("{} {} {album}", message.origin.account(), message.origin.place());
        self.run("UPDATE album_parts SET due_at = $2 WHERE album = $1", args![album, due_at]).await?;
        self.run("INSERT INTO album_parts (album, message, due_at) VALUES ($1, $2, $3)", args![album, message, due_at]).await.map(drop)
    }

    /// Removes one album that is due, and returns its parts in order; none if none is.
    pub async fn take_due_album(&mut self, now: Timestamp) -> Result<Vec<Message>> {
        let sql = "DELETE FROM album_parts WHERE album = (SELECT album FROM album_parts WHERE due_at <= $1 ORDER BY id LIMIT 1) RETURNING id, message";
        let mut parts: Vec<(i64, Message)> = self.all(sql, args![now], |row: &mut Row| Ok((row.next()?, row.next()?))).await?;
        parts.sort_by_key(|(id, _)| *id);
        Ok(parts.into_iter().map(|(_, message)| message).collect())
    }
}
