//! Firm caps on memory and processes, where the service manager has delegated a version 2 cgroup.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io, process};

use sayso_core::id::random_hex;

use crate::limits::Limits;

/// The gateway's own leaf. A cgroup that hands controllers to its children may hold no process itself.
const LEAF: &str = "gateway";
const PREFIX: &str = "sandbox-";

static PARENT: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let own = fs::read_to_string("/proc/self/cgroup").ok()?;
    let own = Path::new("/sys/fs/cgroup").join(own.lines().find_map(|line| line.strip_prefix("0::/"))?);
    let parent = if own.ends_with(LEAF) { own.parent()? } else { &own };
    (is_delegated(parent) && enable(parent).is_ok()).then(|| parent.to_owned())
});

/// Whether sandboxes get cgroups. The first call moves the gateway into its leaf.
pub(crate) fn is_available() -> bool {
    PARENT.is_some()
}

/// A cgroup is delegated if systemd marked it, or gave it to a user other than root.
fn is_delegated(cgroup: &Path) -> bool {
    let user = rustix::process::geteuid();
    let is_marked = rustix::fs::getxattr(cgroup, "user.delegate", &mut [0u8; 8]).is_ok();
    let is_owned = !user.is_root() && fs::metadata(cgroup).is_ok_and(|found| found.uid() == user.as_raw());
    let controllers = fs::read_to_string(cgroup.join("cgroup.controllers")).unwrap_or_default();
    (is_marked || is_owned) && ["memory", "pids"].iter().all(|name| controllers.split_whitespace().any(|c| c == *name))
}

fn enable(parent: &Path) -> io::Result<()> {
    let own = process::id().to_string();
    // Other processes here mean a shared cgroup, such as a terminal's, which is not Sayso's to arrange.
    if fs::read_to_string(parent.join("cgroup.procs"))?.lines().any(|process| process != own) {
        return Err(io::ErrorKind::ResourceBusy.into());
    }
    fs::create_dir_all(parent.join(LEAF))?;
    fs::write(parent.join(LEAF).join("cgroup.procs"), own)?;
    fs::write(parent.join("cgroup.subtree_control"), "+memory +pids")
}

/// One sandbox's cgroup, which is removed when dropped.
#[derive(Debug)]
pub(crate) struct Cgroup(PathBuf);

impl Cgroup {
    pub(crate) fn create(limits: Limits) -> io::Result<Option<Self>> {
        let Some(parent) = &*PARENT else { return Ok(None) };
        let cgroup = Self(parent.join(format!("{PREFIX}{}", random_hex(12))));
        fs::create_dir(&cgroup.0)?;
        // These lie a little above the watchdog's caps, as only the watchdog can say what happened.
        fs::write(cgroup.0.join("memory.max"), limits.memory.saturating_add(limits.memory / 8).to_string())?;
        fs::write(cgroup.0.join("pids.max"), limits.processes.saturating_add(128).to_string())?;
        let _no_swap_accounting = fs::write(cgroup.0.join("memory.swap.max"), "0");
        Ok(Some(cgroup))
    }

    /// Returns the file to which a process writes its id in order to join.
    pub(crate) fn members(&self) -> PathBuf {
        self.0.join("cgroup.procs")
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        let _removed_with_the_service = fs::remove_dir(&self.0);
    }
}
