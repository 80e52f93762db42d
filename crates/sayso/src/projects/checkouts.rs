//! A project's repository: its mirror, and how fresh that must be for a turn.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use sayso_core::forge::ForgeError;
use sayso_core::id::Digest;
use sayso_core::workspace::WorkspaceError;
use sayso_forge::{Head, Mirror, MirrorSettings, MirroredRepository, connect};
use sayso_sandbox::Setup;
use tokio::time::timeout;
use tracing::warn;

use crate::config::RepositoryConfig;
use crate::tls::tls;

/// How long a turn waits for a fetch before it goes on with what the mirror has.
const FETCH_PATIENCE: Duration = Duration::from_secs(10);

/// The source of one project's checkouts.
pub(super) struct Checkouts {
    pub(super) repository: Arc<MirroredRepository>,
    pub(super) setup: Option<Setup>,
}

/// Whether the mirror is known to have the remote's newest commit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Freshness {
    Fresh,
    Stale,
}

impl Checkouts {
    /// Each project has a mirror of its own, since a conversation can read all that is in it.
    pub(super) fn new(mirrors: &Path, project: &str, source: &RepositoryConfig) -> Result<Self> {
        let RepositoryConfig { remote, branch, forge, api_url, submodules, .. } = source;
        let address: String = Digest::of([remote.to_string()]).as_str().chars().take(12).collect();
        let settings =
            MirrorSettings { branch: branch.clone(), submodules: *submodules, ..MirrorSettings::new(remote.clone()) };
        let mirror = Mirror::new(&mirrors.join(format!("{project}-{address}")), settings);
        let forge = forge.map(|kind| connect(kind, remote, api_url.clone(), &tls())).transpose();
        let forge = forge.with_context(|| format!("the forge of the project {project} can't be used"))?;
        Ok(Self { repository: Arc::new(MirroredRepository { mirror, forge }), setup: None })
    }

    pub(super) fn mirror(&self) -> &Mirror {
        &self.repository.mirror
    }

    /// Fetches the newest commit. If that fails or is slow, it returns the last one known.
    pub(super) async fn fetch(&self) -> Result<(Head, Freshness), WorkspaceError> {
        let Some(known) = self.mirror().head().await else {
            return Ok((self.mirror().refresh().await.map_err(failure)?, Freshness::Fresh));
        };
        Ok(try_refresh(self.mirror()).await.map_or((known, Freshness::Stale), |head| (head, Freshness::Fresh)))
    }
}

/// Fetches the newest commit, and returns None if that fails or is slow.
pub(super) async fn try_refresh(mirror: &Mirror) -> Option<Head> {
    match timeout(FETCH_PATIENCE, mirror.refresh()).await {
        Ok(Ok(head)) => return Some(head),
        Ok(Err(error)) => warn!(%error, "could not fetch a repository, so a turn uses the last commit known"),
        Err(_) => warn!("a fetch is slow, so a turn uses the last commit known"),
    }
    None
}

/// Words a repository's error for the requester, who must see no address or path, and for the owners.
pub(super) fn failure(error: ForgeError) -> WorkspaceError {
    let summary = match &error {
        ForgeError::Empty | ForgeError::NoBranch(_) | ForgeError::TooLarge { .. } => error.to_string(),
        _ => "the project's repository could not be reached".into(),
    };
    WorkspaceError { summary, detail: error.to_string() }
}
