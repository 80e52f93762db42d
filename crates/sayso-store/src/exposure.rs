//! Where guarded turns have written, and which requests have taken in other people's text.

use sayso_core::id::RequestId;
use sayso_core::policy::exposure::SharedPlace;

use crate::column::args;
use crate::{Queries, Result, WriteTx};

/// The place's key in the key-value table.
fn key(place: &SharedPlace) -> String {
    format!("guarded-write {place}")
}

impl Queries {
    /// Returns whether a guarded turn has ever written in a place.
    pub async fn has_guarded_write(&mut self, place: &SharedPlace) -> Result<bool> {
        Ok(self.fetch_optional("SELECT 1 FROM state WHERE name = $1", args![key(place)], |_| Ok(())).await?.is_some())
    }
}

impl WriteTx {
    /// Records that a guarded turn may have written in a place.
    pub async fn add_guarded_write(&mut self, place: &SharedPlace) -> Result<()> {
        let sql = "INSERT INTO state (name, value) VALUES ($1, '') ON CONFLICT (name) DO NOTHING";
        self.execute(sql, args![key(place)]).await
    }

    /// Records that a request's turn has left other people's text in its conversation.
    pub async fn mark_third_party_text(&mut self, request: RequestId) -> Result<()> {
        self.execute("UPDATE requests SET has_third_party_text = 1 WHERE id = $1", args![request]).await
    }
}
