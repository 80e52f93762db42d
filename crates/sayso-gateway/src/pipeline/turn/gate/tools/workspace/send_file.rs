//! The `send_file` tool.

use sayso_core::agent::ToolSpec;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Call, ToolError, ToolResult};
use crate::files::{MAX_FILE_BYTES, OutgoingFile};
use crate::wording;

pub(super) const NAME: &str = "send_file";
const FILES_PER_TURN: usize = 5;

/// Sends a file from the workspace to this chat, along with your answer. Pictures are shown as pictures.
#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
}

pub(super) fn spec() -> ToolSpec {
    ToolSpec::of::<Arguments>(NAME)
}

pub(super) async fn serve(call: Call<'_>) -> ToolResult {
    let Arguments { path } = call.read()?;
    call.permit_without_card().await?;
    let bytes = call.workspace()?.read_file(&path, MAX_FILE_BYTES).await.map_err(|error| ToolError(error.summary))?;
    if bytes.is_empty() {
        return Err(ToolError(wording::file::EMPTY.into()));
    }
    let file = OutgoingFile::new(wording::file::name(&path), bytes, &call.gate.turns.services.settings().secrets);
    let mut files = call.gate.requested.files.lock();
    files.retain(|earlier| *earlier != file);
    if files.len() == FILES_PER_TURN {
        return Err(ToolError(wording::file::too_many(FILES_PER_TURN)));
    }
    files.push(file);
    Ok(wording::file::QUEUED.into())
}
