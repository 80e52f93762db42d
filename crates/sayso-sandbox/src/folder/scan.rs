//! One walk of the operator's folder, for what must be masked and what must be read-only.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{Access, access};
use sayso_core::floor::{is_credential_store, is_protected_name, is_secret_file};
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, DirEntryExt, WalkDir};

use crate::toolchain::is_certificate;

/// How the name of something that was set aside ends.
pub(super) const SET_ASIDE: &str = ".set-aside";
/// Installed packages are full of test keys and instructions that are nobody's, and tools must be free to delete them.
const DEPENDENCIES: [&str; 2] = ["node_modules", "site-packages"];
/// What git obeys in its own folder. The rest stays writable, so that commits work.
const GIT_SETTINGS: [&str; 6] = ["hooks", "config", "config.worktree", "commondir", "alternates", "attributes"];

/// A file's identity, which lasts when it or a folder above it is renamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct FileId {
    inode: u64,
    /// Tells apart two files that had the same inode in turn.
    created: Option<SystemTime>,
}

impl FileId {
    fn new(metadata: &Metadata) -> Self {
        Self { inode: metadata.ino(), created: metadata.created().ok() }
    }

    pub(super) fn of(path: &Path) -> Option<Self> {
        fs::symlink_metadata(path).ok().as_ref().map(Self::new)
    }
}

/// Something that git or an agent obeys.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Protected {
    pub(super) id: FileId,
    /// What it points to, if it is a link.
    pub(super) link: Option<PathBuf>,
}

/// What a walk found. Paths are relative to the folder.
#[derive(Debug, Default)]
pub(super) struct Scan {
    /// Files and folders whose names say that they are secret.
    pub(super) secret: BTreeSet<PathBuf>,
    pub(super) protected: BTreeMap<PathBuf, Protected>,
    /// Where the files that were asked about are now.
    pub(super) followed: BTreeMap<PathBuf, FileId>,
    /// Folders that could not be searched.
    pub(super) unreadable: BTreeSet<PathBuf>,
}

/// Walks the whole folder, through no link. `follow` names files to find wherever they have been moved.
pub(super) fn scan(folder: &Path, follow: &BTreeSet<FileId>) -> Scan {
    let inodes: BTreeSet<_> = follow.iter().map(|id| id.inode).collect();
    let (mut found, mut entries) = (Scan::default(), WalkDir::new(folder).min_depth(1).into_iter());
    let id = |entry: &DirEntry| entry.metadata().ok().as_ref().map(FileId::new);
    // The depth of the folder of dependencies that the walk is in.
    let mut exempt_below = None;
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                found.unreadable.extend(error.path().and_then(|path| Some(path.strip_prefix(folder).ok()?.into())));
                continue;
            }
        };
        let Ok(path) = entry.path().strip_prefix(folder) else { continue };
        let (name, is_folder) = (entry.file_name().to_string_lossy(), entry.file_type().is_dir());
        if inodes.contains(&entry.ino()) {
            found.followed.extend(id(&entry).filter(|id| follow.contains(id)).map(|id| (path.into(), id)));
        }
        exempt_below = exempt_below.filter(|depth| entry.depth() > *depth);
        if exempt_below.is_none() {
            if is_secret(&entry, path) {
                found.secret.insert(path.into());
            }
            let may_be_protected = is_protected_name(&name) || GIT_SETTINGS.contains(&&*name);
            if may_be_protected && protected_root(path).is_some_and(|root| root == path) {
                let link = fs::read_link(entry.path()).ok();
                found.protected.extend(id(&entry).map(|id| (path.into(), Protected { id, link })));
            }
            exempt_below = DEPENDENCIES.contains(&&*name).then_some(entry.depth());
        }
        if is_folder && access(entry.path(), Access::READ_OK | Access::EXEC_OK).is_err() {
            found.unreadable.insert(path.into());
            entries.skip_current_dir();
        }
    }
    found
}

fn is_secret(entry: &DirEntry, path: &Path) -> bool {
    if entry.file_type().is_dir() {
        // A folder is a store only if all in it is: one named `.env` is a Python environment.
        return is_credential_store(&path.join("any"));
    }
    let is_ref = || path.iter().skip_while(|part| *part != ".git").any(|part| part == "refs");
    (is_credential_store(path) || (is_secret_file(path) && !is_certificate(entry.path()))) && !is_ref()
}

/// Returns the outermost part of a relative path that git or an agent obeys.
pub(super) fn protected_root(path: &Path) -> Option<PathBuf> {
    let (mut root, mut is_in_git) = (PathBuf::new(), false);
    for part in path {
        root.push(part);
        let name = part.to_string_lossy();
        if name.ends_with(SET_ASIDE) || (is_in_git && name == "refs") {
            return None;
        } else if name == ".git" && root != path {
            is_in_git = true;
        } else if if is_in_git { GIT_SETTINGS.contains(&&*name) } else { is_protected_name(&name) } {
            return Some(root);
        }
    }
    None
}
