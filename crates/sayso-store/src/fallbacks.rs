//! What to say if work that was promised an answer gives none, as when a crash cuts it short.

use sayso_core::id::Nonce;
use sayso_core::outbound::{Destination, Text};
use sayso_core::time::Timestamp;

use crate::column::args;
use crate::{Result, WriteTx};

impl WriteTx {
    /// Stores words to send at `due_at`, unless they are cancelled first.
    pub async fn add_fallback(&mut self, to: &Destination, words: &Text, due_at: Timestamp) -> Result<Nonce> {
        let id = Nonce::random();
        let sql = "INSERT INTO fallbacks (id, destination, words, due_at) VALUES ($1, $2, $3, $4)";
        self.execute(sql, args![id, to, words, due_at]).await.map(|()| id)
    }

    /// Cancels a fallback, because the work has answered.
    pub async fn cancel_fallback(&mut self, id: &Nonce) -> Result<()> {
        self.execute("DELETE FROM fallbacks WHERE id = $1", args![id]).await
    }

    /// Removes and returns the fallbacks that are due.
    pub async fn take_due_fallbacks(&mut self, now: Timestamp) -> Result<Vec<(Destination, Text)>> {
        let sql = "DELETE FROM fallbacks WHERE due_at <= $1 RETURNING destination, words";
        self.fetch_decodable(sql, args![now], |row| Ok((row.get("destination")?, row.get("words")?))).await
    }
}
