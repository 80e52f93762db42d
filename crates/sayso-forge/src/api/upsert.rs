//! Opens a pull request at most once, on any forge.

use sayso_core::forge::{ForgeError, PullRequestLink};

/// Updates the branch's pull request if it has one, and otherwise creates it.
pub(super) async fn upsert<F: Future<Output = Result<Option<PullRequestLink>, ForgeError>>>(
    update_existing: impl Fn() -> F,
    create: impl Future<Output = Result<PullRequestLink, ForgeError>>,
) -> Result<PullRequestLink, ForgeError> {
    if let Some(link) = update_existing().await? {
        return Ok(link);
    }
    match create.await {
        // Another try may have opened it in the meantime.
        Err(error @ ForgeError::Rejected(_)) => update_existing().await?.ok_or(error),
        created => created,
    }
}
