//! The gateway's own copy of a repository.

mod fetch;
mod publish;
mod submodules;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sayso_core::forge::ForgeError;
use sayso_core::proposal::{BranchName, CommitId};
use tempfile::TempDir;

pub use self::submodules::Submodule;
use crate::git::{self, Git, blocking, local};
use crate::remote::Remote;

const DEFAULT_MAX_BYTES: u64 = 4 << 30;
/// A scratch repository this old was left by a crash.
const SCRATCH_LIFETIME: Duration = Duration::from_secs(24 * 3_600);
pub(crate) const HEADS: &str = "refs/heads/";

/// Object ids by the full name of their ref.
pub(crate) type Refs = BTreeMap<String, CommitId>;

/// What to mirror.
#[derive(Clone, Debug)]
pub struct MirrorSettings {
    pub remote: Remote,
    /// The project's branch, or None for the remote's default.
    pub branch: Option<BranchName>,
    /// Whether the submodules of that branch are mirrored too.
    pub submodules: bool,
    /// A repository that takes more disk than this is refused.
    pub max_bytes: u64,
}

impl MirrorSettings {
    /// Follows the remote's default branch, without submodules, up to 4 GB.
    pub fn new(remote: Remote) -> Self {
        Self { remote, branch: None, submodules: false, max_bytes: DEFAULT_MAX_BYTES }
    }
}

/// The newest commit of the project's branch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    pub branch: BranchName,
    pub commit: CommitId,
    /// The submodules at that commit, if they are mirrored. A parent comes before those within it.
    pub submodules: Vec<Submodule>,
}

/// The remote's refs at one moment.
#[derive(Debug)]
pub(crate) struct Snapshot {
    pub head: Head,
    pub default: Option<BranchName>,
    pub refs: Refs,
    /// The branches of a local repository that are not mirrored.
    pub hidden: Refs,
}

impl Snapshot {
    pub(crate) fn tip(&self, branch: &BranchName) -> Option<&CommitId> {
        self.refs.get(&format!("{HEADS}{branch}"))
    }

    /// Lists the branches that change only through a pull request.
    pub(crate) fn protected(&self) -> impl Iterator<Item = &BranchName> {
        [&self.head.branch].into_iter().chain(&self.default)
    }

    pub(crate) fn check_unprotected(&self, branch: &BranchName) -> Result<(), ForgeError> {
        if self.protected().any(|protected| protected.as_str().eq_ignore_ascii_case(branch.as_str())) {
            return Err(ForgeError::Invalid(format!("`{branch}` changes only through a pull request")));
        }
        Ok(())
    }
}

/// A bare copy of one repository. It never drops an object, so checkouts may borrow from it. Cloning it is cheap.
#[derive(Clone)]
pub struct Mirror(Arc<Shared>);

struct Shared {
    settings: MirrorSettings,
    folder: PathBuf,
    repository: PathBuf,
    /// When the last refresh began, and how it ended.
    refreshed: tokio::sync::Mutex<Option<(Instant, Refreshed)>>,
    latest: Mutex<Option<Arc<Snapshot>>>,
    /// The branches that Sayso is known to have published, which a local repository does not hide.
    published: Mutex<BTreeSet<BranchName>>,
}

type Refreshed = Result<Arc<Snapshot>, ForgeError>;

impl Mirror {
    /// Names a mirror in `folder`, which is for this repository alone. Nothing is fetched until [`Mirror::refresh`].
    pub fn new(folder: &Path, settings: MirrorSettings) -> Self {
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.into());
        let (repository, refreshed) = (folder.join("mirror.git"), tokio::sync::Mutex::default());
        Self(Arc::new(Shared {
            settings,
            folder,
            repository,
            refreshed,
            latest: Mutex::default(),
            published: Mutex::default(),
        }))
    }

    /// Returns the bare repository, to be mounted read-only. The rest of the folder holds other conversations' pushes.
    pub fn path(&self) -> &Path {
        &self.0.repository
    }

    pub fn remote(&self) -> &Remote {
        &self.0.settings.remote
    }

    /// Fetches what is new. Callers that wait together share one fetch, which carries on if they give up.
    pub async fn refresh(&self) -> Result<Head, ForgeError> {
        Ok(self.refresh_snapshot().await?.head.clone())
    }

    /// Returns the head as it was last fetched, even before a restart, without asking the remote.
    pub async fn head(&self) -> Option<Head> {
        Some(self.stored_snapshot().await.ok()?.head.clone())
    }

    /// Tells whether the branch keeps files in Git LFS, which stay pointers in a checkout.
    pub async fn uses_lfs(&self, head: &Head) -> Result<bool, ForgeError> {
        let search = ["grep", "--quiet", "filter=lfs", head.commit.as_str(), "--", "*.gitattributes"];
        Ok(Git::new(self.path(), search).output().await?.end == git::End::Success)
    }

    pub(crate) async fn refresh_snapshot(&self) -> Refreshed {
        let (asked, shared) = (Instant::now(), self.0.clone());
        let refreshing = tokio::spawn(async move {
            let mut refreshed = shared.refreshed.lock().await;
            if let Some((_, outcome)) = refreshed.as_ref().filter(|(began, _)| *began > asked) {
                return outcome.clone();
            }
            let (began, outcome) = (Instant::now(), shared.update().await);
            *refreshed = Some((began, outcome.clone()));
            outcome
        });
        refreshing.await.map_err(local)?
    }

    pub(crate) async fn stored_snapshot(&self) -> Refreshed {
        if let Some(latest) = self.0.latest.lock().clone() {
            return Ok(latest);
        }
        let mut snapshot = fetch::stored(self.path(), &self.0.settings).await?;
        if self.0.settings.submodules {
            snapshot.head.submodules = submodules::update(self.path(), &self.0.settings, &snapshot.head).await?;
        }
        Ok(self.0.latest.lock().get_or_insert(Arc::new(snapshot)).clone())
    }

    pub(crate) fn note_published(&self, branches: impl IntoIterator<Item = BranchName>) {
        self.0.published.lock().extend(branches);
    }

    /// Makes a temporary repository that borrows the mirror's objects, so that unapproved ones never enter the mirror.
    pub(crate) async fn scratch(&self, head: &Head) -> Result<TempDir, ForgeError> {
        let (parent, objects) = (self.0.folder.join("scratch"), self.path().join("objects"));
        let scratch = blocking(move || {
            std::fs::create_dir_all(&parent)?;
            for entry in std::fs::read_dir(&parent)?.flatten() {
                let age =
                    entry.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|at| at.elapsed().ok());
                if age.is_some_and(|age| age > SCRATCH_LIFETIME) {
                    // Another task may be removing it too.
                    let _ = std::fs::remove_dir_all(entry.path());
                }
            }
            let scratch = TempDir::new_in(parent)?;
            std::fs::create_dir_all(scratch.path().join("objects/info"))?;
            std::fs::write(scratch.path().join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
            Ok(scratch)
        })
        .await?;
        git::init(scratch.path(), &head.commit).await?;
        Ok(scratch)
    }
}

impl Shared {
    async fn update(&self) -> Refreshed {
        // `sayso doctor` may refresh the same folder as a running gateway.
        let folder = self.folder.clone();
        let _lock = blocking(move || {
            std::fs::create_dir_all(&folder)?;
            let file = std::fs::File::create(folder.join("lock"))?;
            file.lock().map(|()| file)
        })
        .await?;
        let published = self.published.lock().clone();
        let mut snapshot = fetch::update(&self.repository, &self.settings, &published).await?;
        if self.settings.submodules {
            snapshot.head.submodules = submodules::update(&self.repository, &self.settings, &snapshot.head).await?;
        }
        Ok(self.latest.lock().insert(Arc::new(snapshot)).clone())
    }
}
