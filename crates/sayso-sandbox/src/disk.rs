//! The cap on a sandbox's disk, and the floor of free space.
//!
//! No unprivileged means caps a folder, so it is measured. Free space is cheap to read, and the folder is walked only
//! when that has fallen enough to matter.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use walkdir::WalkDir;

use crate::error::{Result, blocking};
use crate::limits::{Limit, Limits};

const PERIOD: Duration = Duration::from_secs(1);
/// Deletions elsewhere can hide a sandbox's growth, so it is measured this often in any case.
const LONGEST_GAP: Duration = Duration::from_secs(600);
/// Growth below this is the ordinary churn of an agent that is tidying up.
const SLACK: u64 = 1 << 20;

/// The folders of one sandbox, with their caps.
#[derive(Clone, Debug)]
pub(crate) struct Quota {
    /// The folder whose size is capped.
    pub(crate) root: PathBuf,
    /// This may lie on another disk, where the floor holds too.
    pub(crate) workspace: PathBuf,
    pub(crate) limits: Limits,
}

/// Watches one [`Quota`].
#[derive(Debug)]
pub(crate) struct Meter {
    /// The sandbox changes this if its folder moves.
    quota: Arc<Mutex<Quota>>,
    /// The size at the last walk.
    used: Option<u64>,
    /// The most free space since the last walk.
    free: u64,
    walked: Instant,
}

impl Meter {
    pub(crate) fn new(quota: Arc<Mutex<Quota>>) -> Self {
        Self { quota, used: None, free: 0, walked: Instant::now() }
    }

    /// Waits until the sandbox grows past a cap. One that is over a cap and not growing is left to delete files.
    pub(crate) async fn exceeded(&mut self) -> Limit {
        loop {
            match self.check().await {
                Ok(Some(limit)) => return limit,
                Ok(None) => {}
                Err(error) => tracing::debug!(%error, "could not measure a sandbox's disk"),
            }
            sleep(PERIOD).await;
        }
    }

    async fn check(&mut self) -> Result<Option<Limit>> {
        let Quota { root, workspace, limits } = self.quota.lock().clone();
        let (measured, is_borrowed) = (root.clone(), !workspace.starts_with(&root));
        let free = blocking(move || Ok(free_space(&root)?.min(free_space(&workspace)?))).await?;
        self.free = self.free.max(free);
        let (fall, is_low) = (self.free - free, free < limits.free_space);
        let headroom = self.used.map_or(limits.disk / 16, |used| limits.disk.saturating_sub(used));
        if fall <= if is_low { SLACK } else { headroom.max(SLACK) } && self.walked.elapsed() < LONGEST_GAP {
            return Ok(None);
        }
        let used = blocking(move || Ok(size(&measured))).await?;
        let before = self.used.replace(used);
        (self.free, self.walked) = (free, Instant::now());
        let has_grown = before.is_some_and(|before| used > before + SLACK);
        // A walk misses the operator's folder, and files that are deleted but open. Then any sandbox may be the cause.
        let is_suspect = fall > SLACK && (is_borrowed || free < limits.free_space / 2);
        Ok(if used > limits.disk && (has_grown || before.is_none()) {
            Some(Limit::Disk)
        } else {
            (is_low && (has_grown || is_suspect)).then_some(Limit::FreeSpace)
        })
    }
}

pub(crate) fn free_space(path: &Path) -> io::Result<u64> {
    let disk = rustix::fs::statvfs(path)?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// Returns the disk that a folder takes. This blocks.
pub(crate) fn size(root: &Path) -> u64 {
    let entries = WalkDir::new(root).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
    let share = |found: &std::fs::Metadata| if found.is_dir() { 1 } else { found.nlink().max(1) };
    entries.map(|found| found.blocks().max(1) * 512 / share(&found)).sum()
}
