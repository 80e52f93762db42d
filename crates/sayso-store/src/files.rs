//! The bytes of the files that a request brought or made.

use sayso_core::id::{FileId, RequestId};
use sayso_core::inbound::Content;

use crate::column::args;
use crate::row::Row;
use crate::{Queries, Result, WriteTx};

/// A file with its bytes.
#[derive(Clone, Debug)]
pub struct StoredFile {
    pub id: FileId,
    pub name: String,
    pub bytes: Vec<u8>,
}

fn file(row: &mut Row) -> Result<StoredFile> {
    Ok(StoredFile { id: row.get("id")?, name: row.get("name")?, bytes: row.get("bytes")? })
}

impl Queries {
    pub async fn file(&mut self, id: FileId) -> Result<Option<StoredFile>> {
        self.fetch_optional("SELECT id, name, bytes FROM files WHERE id = $1", args![id], file).await
    }

    /// Returns the files of a request's attachments, in their order. There are none until they have been fetched.
    pub async fn attached_files(&mut self, request: RequestId) -> Result<Vec<StoredFile>> {
        let sql = "SELECT id, name, bytes FROM files WHERE request = $1 AND attachment IS NOT NULL ORDER BY attachment";
        self.fetch_all(sql, args![request], file).await
    }

    /// Returns whether a request's attachments have been fetched.
    pub async fn has_attached_files(&mut self, request: RequestId) -> Result<bool> {
        let sql = "SELECT COUNT(*) FROM files WHERE request = $1 AND attachment IS NOT NULL";
        self.fetch_one(sql, args![request], Row::scalar).await
    }
}

impl WriteTx {
    /// Stores a file. `attachment` says which of the request's attachments it is, unless the request's turn made it.
    pub async fn add_file(
        &mut self,
        request: RequestId,
        attachment: Option<usize>,
        name: &str,
        bytes: Vec<u8>,
    ) -> Result<FileId> {
        let sql = "INSERT INTO files (request, attachment, name, bytes) VALUES ($1, $2, $3, $4) RETURNING id";
        let mut args = args![request, attachment, name.to_owned()];
        args.push(bytes.into());
        self.fetch_one(sql, args, Row::scalar).await
    }

    /// Replaces a request's content, once it is known which of its attachments could be fetched, and what they are.
    pub async fn set_content(&mut self, request: RequestId, content: &Content) -> Result<()> {
        self.execute("UPDATE requests SET content = $2 WHERE id = $1", args![request, content]).await
    }
}
