//! Keeping what git and agents obey as it was. All here blocks, and needs the folder to have no running process.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use sayso_core::id::random_hex;
use serde::{Deserialize, Serialize};

use super::scan::{Protected, SET_ASIDE, Scan, protected_root, scan};
use crate::bubblewrap::Mount;

/// A file or folder that a turn made without leave, and that was renamed so that nothing obeys it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SetAside {
    /// Where the turn put it, relative to the folder.
    pub path: PathBuf,
    pub moved_to: PathBuf,
}

/// How things stood when a guarded turn's sandbox started. It is kept on disk, in case the gateway dies.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Baseline {
    protected: BTreeMap<PathBuf, Protected>,
    unreadable: BTreeSet<PathBuf>,
    /// The paths that cards named.
    named: BTreeSet<PathBuf>,
    /// Empty files that were made so that a named path could be mounted.
    placeholders: Vec<PathBuf>,
}

impl Baseline {
    pub(super) fn new(scan: &Scan, named: &BTreeSet<PathBuf>, placeholders: Vec<PathBuf>) -> Self {
        let (protected, unreadable) = (scan.protected.clone(), scan.unreadable.clone());
        Self { protected, unreadable, named: named.clone(), placeholders }
    }

    pub(super) fn mounts(&self, folder: &Path) -> Vec<Mount> {
        let resolve = |path: &PathBuf| fs::canonicalize(folder.join(path)).ok().filter(|to| to.starts_with(folder));
        let named: Vec<_> = self.named.iter().filter_map(resolve).collect();
        let protected =
            self.protected.keys().filter_map(resolve).filter(|path| !named.contains(path) && path != folder);
        // Git's own folder is writable, but as a mount point it can't be swapped for another.
        let is_git = |path: &Path| path.ends_with(".git") && path.is_dir();
        let mut mounts: Vec<_> = protected
            .map(|path| if is_git(&path) { Mount::writable(&path) } else { Mount::read_only(&path) })
            .collect();
        let inner: Vec<_> =
            named.iter().filter(|path| mounts.iter().any(|mount| path.starts_with(&mount.at))).collect();
        let needs_mount = |path: &&PathBuf| !path.parent().is_some_and(is_git);
        mounts.extend(inner.into_iter().filter(needs_mount).map(|path| Mount::writable(path)));
        mounts
    }

    /// Sets aside what is new, and puts back the links that were changed.
    pub(super) fn enforce(&self, folder: &Path) -> io::Result<Vec<SetAside>> {
        let now = self.rescan(folder);
        let is_named = |path: &PathBuf| self.named.contains(path);
        let is_new = |path: &PathBuf, found: &Protected| match self.protected.get(path) {
            Some(before) if before.link.is_some() => before.link != found.link,
            // A mount point can't be deleted from inside. So if the old one is gone, the operator replaced it.
            Some(before) => before.id != found.id && now.followed.values().any(|id| *id == before.id),
            None => !self.protected.values().any(|before| before == found && before.link.is_none()),
        };
        let mut set_aside: Vec<SetAside> = Vec::new();
        for (path, found) in &now.protected {
            if is_new(path, found) && !is_named(path) && !set_aside.iter().any(|outer| path.starts_with(&outer.path)) {
                set_aside.push(rename_aside(folder, path)?);
            }
        }
        for (path, before) in self.protected.iter().filter(|(path, _)| !is_named(path)) {
            if let Some(target) = before.link.as_ref().filter(|_| has_real_parent(folder, path)) {
                let _still_there = symlink(target, folder.join(path));
            }
        }
        for path in self.placeholders.iter().filter(|path| has_real_parent(folder, path)) {
            if fs::symlink_metadata(folder.join(path)).is_ok_and(|found| found.is_file() && found.len() == 0) {
                fs::remove_file(folder.join(path))?;
            }
        }
        Ok(set_aside)
    }

    /// Scans again, opening up any folder that the turn closed in order to hide something.
    fn rescan(&self, folder: &Path) -> Scan {
        let ids = self.protected.values().map(|protected| protected.id).collect();
        let mut opened = self.unreadable.clone();
        loop {
            let found = scan(folder, &ids);
            let closed: Vec<_> = found.unreadable.iter().filter(|path| opened.insert((*path).clone())).collect();
            if closed.is_empty() {
                return found;
            }
            closed.into_iter().for_each(|path| drop(open_up(&folder.join(path))));
        }
    }
}

/// Makes an empty file for each named path that lies in a read-only folder and does not exist yet.
pub(super) fn make_placeholders(folder: &Path, named: &BTreeSet<PathBuf>) -> io::Result<Vec<PathBuf>> {
    let mut made = Vec::new();
    for path in named.iter().filter(|path| protected_root(path).is_some_and(|root| root != **path)) {
        let full = folder.join(path);
        let existing = full.ancestors().find(|part| fs::symlink_metadata(part).is_ok()).unwrap_or(folder);
        if existing != full && fs::canonicalize(existing).is_ok_and(|real| real.starts_with(folder)) {
            full.parent().map_or(Ok(()), fs::create_dir_all)?;
            File::create_new(&full)?;
            made.push(path.clone());
        }
    }
    Ok(made)
}

fn rename_aside(folder: &Path, path: &Path) -> io::Result<SetAside> {
    let with_ending = |ending: &str| {
        let mut name = path.as_os_str().to_owned();
        name.push(ending);
        PathBuf::from(name)
    };
    let mut moved_to = with_ending(SET_ASIDE);
    if fs::symlink_metadata(folder.join(&moved_to)).is_ok() {
        moved_to = with_ending(&format!(".{}{SET_ASIDE}", random_hex(6)));
    }
    let (from, to) = (folder.join(path), folder.join(&moved_to));
    fs::rename(&from, &to).or_else(|_| from.parent().map_or(Ok(()), open_up).and_then(|()| fs::rename(&from, &to)))?;
    Ok(SetAside { path: path.into(), moved_to })
}

fn open_up(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(fs::metadata(folder)?.permissions().mode() | 0o700))
}

/// Whether the folder that holds `path` is reached through no link.
fn has_real_parent(folder: &Path, path: &Path) -> bool {
    folder.join(path).parent().is_some_and(|parent| fs::canonicalize(parent).is_ok_and(|real| real == parent))
}
