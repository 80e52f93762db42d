//! Finds the configuration file when `--config` names none.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::FILE_NAME;

/// The folder at the top of a git repository in which `sayso init` puts all of Sayso's files.
pub(crate) const REPOSITORY_FOLDER: &str = ".sayso";

/// Returns `sayso.toml` in the working folder or, if there is none, the one that was set up for the repository around it.
/// The file need not exist.
pub(crate) fn default_path() -> PathBuf {
    let here = PathBuf::from(FILE_NAME);
    if here.exists() { here } else { of_repository().unwrap_or(here) }
}

fn of_repository() -> Option<PathBuf> {
    let working = std::env::current_dir().ok()?;
    let top = working.ancestors().find(|folder| folder.join(".git").exists())?;
    let path = top.join(REPOSITORY_FOLDER).join(FILE_NAME);
    // Another user could have planted it in a shared folder above this one, such as /tmp.
    let owner = |path: &Path| Some(path.metadata().ok()?.uid());
    [0, owner(&working)?].contains(&owner(&path)?).then_some(path)
}
