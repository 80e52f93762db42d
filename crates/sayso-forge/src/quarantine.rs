//! The repository in which one turn's pushes wait.
//!
//! Its packed refs are the remote's, and are rewritten for each connection. A push writes a loose ref, which git prefers.

mod changes;
mod facts;
mod secrets;

use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sayso_core::forge::ForgeError;
use sayso_core::forge::repository::{PublishedBranches, Push};
use sayso_core::proposal::{BranchName, CommitId};
use sayso_core::secret::Secrets;
use tempfile::TempDir;
use tokio::sync::{Mutex, OnceCell};
use tracing::warn;

use crate::git::{self, Git, blocking, local};
use crate::mirror::{HEADS, Mirror, Snapshot};

const HOOKS: [(&str, &str); 2] = [
    ("pre-receive", include_str!("quarantine/pre-receive")),
    ("post-receive", include_str!("quarantine/post-receive")),
];
const DEFAULT_MAX_BYTES: u64 = 50 << 20;
/// How many times larger than its packs a push may be once unpacked.
const MAX_EXPANSION: u64 = 5;
const MAX_COMMITS: usize = 500;
const MAX_BRANCHES: usize = 10;
const SERVICE_TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// After this long, a connection is served from what the mirror already has.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(15);

/// What a conversation brings to a turn's quarantine.
#[derive(Clone, Debug)]
pub struct QuarantineSettings {
    pub published: PublishedBranches,
    /// The gateway's own secrets, which are looked for along with all that has the shape of one.
    pub secrets: Secrets,
    /// The most that one turn may push, once compressed. The default is 50 MB.
    pub max_bytes: u64,
}

impl Default for QuarantineSettings {
    fn default() -> Self {
        Self { published: PublishedBranches::new(), secrets: Secrets::default(), max_bytes: DEFAULT_MAX_BYTES }
    }
}

/// What git asks of `origin`.
#[derive(Clone, Copy)]
pub(crate) enum Service {
    Fetch,
    FetchV2,
    Push,
}

/// One line of the log that the `post-receive` hook keeps.
pub(crate) struct Received {
    pub branch: BranchName,
    tip: CommitId,
    previous: Option<CommitId>,
}

/// One turn's pushes. The folder is made on first use, and removed on drop.
pub(crate) struct Quarantine {
    mirror: Mirror,
    settings: QuarantineSettings,
    repository: OnceCell<TempDir>,
    /// The remote's refs as they were last shown to git.
    shown: Mutex<Option<Arc<Snapshot>>>,
}

impl Quarantine {
    pub(crate) fn new(mirror: Mirror, settings: QuarantineSettings) -> Self {
        mirror.note_published(settings.published.keys().cloned());
        Self { mirror, settings, repository: OnceCell::new(), shown: Mutex::default() }
    }

    /// Brings the quarantine up to date with the remote, and returns the program that serves one connection.
    pub(crate) async fn prepare(&self, service: Service) -> Result<Git, ForgeError> {
        let mut shown = self.shown.lock().await;
        let refreshed = tokio::time::timeout(REFRESH_TIMEOUT, self.mirror.refresh_snapshot()).await;
        let snapshot = match refreshed.unwrap_or_else(|elapsed| Err(ForgeError::Unreachable(elapsed.to_string()))) {
            Ok(snapshot) => snapshot,
            Err(error) => {
                warn!(%error, "`origin` is served from the mirror as it was last fetched");
                self.mirror.stored_snapshot().await?
            }
        };
        let repository = self.repository.get_or_try_init(|| self.mirror.scratch(&snapshot.head)).await?.path();
        let (folder, refs, is_new) = (repository.to_owned(), snapshot.clone(), shown.is_none());
        blocking(move || {
            if is_new {
                write_hooks(&folder)?;
            }
            write_refs(&folder, &refs)
        })
        .await?;
        *shown = Some(snapshot.clone());
        let git = match service {
            Service::Fetch => Git::new(repository, ["upload-pack", "--strict"]),
            Service::FetchV2 => Git::new(repository, ["upload-pack", "--strict"]).env("GIT_PROTOCOL", "version=2"),
            Service::Push => self.receive_pack(repository, &snapshot).await?,
        };
        let git = git.config("transfer.hideRefs", "refs/upstream").config("transfer.hideRefs", "refs/pushed");
        Ok(git.args([repository]).timeout(SERVICE_TIMEOUT))
    }

    async fn receive_pack(&self, repository: &Path, snapshot: &Snapshot) -> Result<Git, ForgeError> {
        let max_unpacked = self.settings.max_bytes.saturating_mul(MAX_EXPANSION).to_string();
        // Zero would mean no limit.
        let room = self.settings.max_bytes.saturating_sub(git::pack_bytes(repository).await?).max(1);
        Ok(Git::new(repository, ["receive-pack"])
            .config("receive.fsckObjects", "true")
            .config("receive.maxInputSize", room.to_string())
            .config("receive.maxCommandBytes", "65536")
            .config("pack.threads", "1")
            .env("GIT_ALLOC_LIMIT", "512m")
            .env("SAYSO_BASE", snapshot.head.commit.as_str())
            .env("SAYSO_PROTECTED", spaced(snapshot.protected()))
            .env("SAYSO_HIDDEN", spaced(snapshot.hidden.keys()))
            .env("SAYSO_OWN", spaced(self.settings.published.keys()))
            .env("SAYSO_MAX_BRANCHES", MAX_BRANCHES.to_string())
            .env("SAYSO_MAX_COMMITS", MAX_COMMITS.to_string())
            .env("SAYSO_MAX_UNPACKED", max_unpacked))
    }

    /// Returns the last push to each branch, oldest first, unless it put the branch back where the remote has it.
    pub(crate) async fn pushes(&self) -> Result<Vec<Received>, ForgeError> {
        let Some(repository) = self.repository.get() else { return Ok(Vec::new()) };
        let log = match tokio::fs::read_to_string(repository.path().join("pushes")).await {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read.map_err(local)?,
        };
        let mut pushes: Vec<Received> = Vec::new();
        for line in log.lines() {
            let mut fields = line.split(' ');
            let mut field = || fields.next().unwrap_or_default();
            let (branch, tip) = (field().parse().map_err(local)?, field().parse().map_err(local)?);
            pushes.retain(|earlier| earlier.branch != branch);
            pushes.push(Received { branch, tip, previous: field().parse().ok() });
        }
        pushes.retain(|push| push.previous.as_ref() != Some(&push.tip));
        Ok(pushes)
    }

    pub(crate) async fn proposals(&self) -> Result<Vec<Push>, ForgeError> {
        let shown = self.shown.lock().await.clone();
        let (Some(repository), Some(snapshot)) = (self.repository.get(), shown) else { return Ok(Vec::new()) };
        let mut proposals = Vec::new();
        for received in self.pushes().await? {
            snapshot.check_unprotected(&received.branch)?;
            proposals.push(facts::gather(repository.path(), &snapshot.head, &self.settings, received).await?);
        }
        Ok(proposals)
    }
}

fn spaced(items: impl Iterator<Item = impl ToString>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(" ")
}

fn write_hooks(repository: &Path) -> std::io::Result<()> {
    fs::create_dir_all(repository.join("hooks"))?;
    for (name, script) in HOOKS {
        let path = repository.join("hooks").join(name);
        fs::write(&path, script)?;
        fs::set_permissions(&path, Permissions::from_mode(0o700))?;
        // Git would skip a hook that it may not run, as on a file system that is mounted `noexec`.
        rustix::fs::access(&path, rustix::fs::Access::EXEC_OK)?;
    }
    Ok(())
}

fn write_refs(repository: &Path, snapshot: &Snapshot) -> std::io::Result<()> {
    let mut refs = String::new();
    for (name, id) in &snapshot.refs {
        refs += &format!("{id} {name}\n");
        if let Some(branch) = name.strip_prefix(HEADS) {
            refs += &format!("{id} refs/upstream/{branch}\n");
        }
    }
    for (name, content) in [("packed-refs", refs), ("HEAD", format!("ref: {HEADS}{}\n", snapshot.head.branch))] {
        fs::write(repository.join("replacement"), content)?;
        fs::rename(repository.join("replacement"), repository.join(name))?;
    }
    Ok(())
}
