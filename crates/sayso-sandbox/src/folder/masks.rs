//! Deciding which of a folder's files are secret, in a way that an agent's earlier turns can't change.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sayso_core::floor::is_credential_store;
use serde::{Deserialize, Serialize};

use super::scan::{FileId, Scan};
use crate::bubblewrap::Mount;
use crate::error::Result;
use crate::profile::{Layout, Profile};
use crate::settings::FolderRights;

/// For each path on standard input, prints `=` if git tracks it with this content, `~` if with another, and `?` if not.
const TRACKED: &str = r#"xargs -0 -r -n 64 sh -c 'for path; do
    name=./${path##*/}; mark=?
    if id=$(git -C "${path%/*}" rev-parse -q --verify ":0:$name" 2>/dev/null); then
        if [ -f "$path" ] && [ "$id" = "$(git -C "${path%/*}" hash-object "$name")" ]; then mark==; else mark="~"; fi
    fi
    printf "%s%s\0" "$mark" "${path#./}"
done' sh"#;

/// What earlier scans decided.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Memory {
    /// These stay secret under any name, or an agent could rename a folder to unmask what is in it.
    pub(super) secret: BTreeSet<FileId>,
    /// Files that git was seen to track, or nothing before the first scan.
    ///
    /// An agent can add any name to git's index. So a new name counts only if git has the file's very content.
    tracked: Option<BTreeSet<PathBuf>>,
}

/// Asks git, inside a sandbox, which of the scan's secret files it tracks.
pub(super) async fn tracked(
    profile: &Arc<Profile>,
    layout: &Layout,
    folder: &Path,
    scan: &Scan,
    memory: &Memory,
) -> Result<BTreeSet<PathBuf>> {
    let candidates = scan.secret.iter().chain(scan.followed.keys());
    let input: Vec<u8> = candidates.flat_map(|path| [b"./", path.as_os_str().as_bytes(), b"\0"].concat()).collect();
    if input.is_empty() {
        return Ok(BTreeSet::new());
    }
    let mounts = vec![Mount::read_only(folder)];
    let layout = Layout { root: layout.root.join("scan"), folder: Some(folder.into()), mounts, ..Layout::default() };
    let sandbox = profile.start(&layout).await?;
    let marks = sandbox.script("ask git which files it tracks", TRACKED, &[], &input, 2 * input.len()).await;
    sandbox.stop().await;
    let is_trusted = |mark: u8, path: &Path| {
        mark == b'=' || (mark == b'~' && memory.tracked.as_ref().is_none_or(|known| known.contains(path)))
    };
    let marks = marks?;
    let marks = marks.split(|byte| *byte == 0).filter_map(<[u8]>::split_first);
    let marks = marks.map(|(mark, path)| (*mark, Path::new(OsStr::from_bytes(path))));
    Ok(marks.filter(|(mark, path)| is_trusted(*mark, path)).map(|(_, path)| path.into()).collect())
}

/// Returns the absolute paths to mask for one speaker, and what to remember. This blocks.
pub(super) fn decide(
    folder: &Path,
    own: &[PathBuf],
    scan: &Scan,
    tracked: BTreeSet<PathBuf>,
    rights: FolderRights,
) -> (Vec<PathBuf>, Memory) {
    // A link can't be mounted over, so what it leads to is masked, if that is in the folder.
    let resolve =
        |path: &Path| fs::canonicalize(folder.join(path)).ok().filter(|to| to.starts_with(folder) && to != folder);
    let candidates = scan.secret.iter().chain(scan.followed.keys());
    let untracked = candidates.filter(|path| !tracked.iter().any(|tracked| tracked.starts_with(path)));
    let is_tracked = |real: &Path| real.strip_prefix(folder).is_ok_and(|real| tracked.contains(real));
    let secret: Vec<_> =
        untracked.filter_map(|path| Some((path, resolve(path).filter(|to| !is_tracked(to))?))).collect();
    let own: Vec<_> = own.iter().filter_map(|path| resolve(path)).collect();
    let ids = secret.iter().map(|(_, real)| real).chain(&own).filter_map(|real| FileId::of(real)).collect();

    // A file that only looks secret is one that is known by its present name and is no credential store.
    let may_see = |path: &PathBuf| rights.see_secrets && scan.secret.contains(path) && !is_credential_store(path);
    let mut masks: Vec<_> = secret.into_iter().filter(|(path, _)| !may_see(path)).map(|(_, real)| real).collect();
    masks.extend(scan.unreadable.iter().map(|path| folder.join(path)).chain(own));
    if !rights.see_private {
        let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        masks.extend(
            names.filter(|name| name.eq_ignore_ascii_case("private")).filter_map(|name| resolve(name.as_ref())),
        );
    }
    masks.sort();
    masks.dedup_by(|inner, outer| inner.starts_with(outer));
    (masks, Memory { secret: ids, tracked: Some(tracked) })
}
