//! Mirrors the submodules of the project's branch, inside the mirror's own folder.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use sayso_core::forge::ForgeError;
use sayso_core::id::Digest;
use sayso_core::proposal::CommitId;

use super::{Head, MirrorSettings, fetch};
use crate::git::{End, Git};

/// The limit also ends a cycle of submodules.
const MAX_SUBMODULES: usize = 100;

/// A mirrored submodule. Inside, `url.<mirror>.insteadOf=<url>` or `submodule.<name>.url=<mirror>` makes git use it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Submodule {
    pub name: String,
    /// Its folder, from the top of the checkout.
    pub path: String,
    /// Its address as `.gitmodules` gives it.
    pub url: String,
    pub commit: CommitId,
    /// Its bare repository, which lies within [`Mirror::path`](super::Mirror::path).
    pub mirror: PathBuf,
}

/// Lists the submodules at every depth, and fetches those whose commit is not yet mirrored.
pub(super) async fn update(root: &Path, settings: &MirrorSettings, head: &Head) -> Result<Vec<Submodule>, ForgeError> {
    let mut found = Vec::new();
    let mut parents = VecDeque::from([(root.to_owned(), settings.remote.clone(), head.commit.clone(), String::new())]);
    while let Some((parent, parent_remote, parent_commit, prefix)) = parents.pop_front() {
        for (name, path, url) in declared(&parent, &parent_commit).await? {
            let entry = Git::new(&parent, ["ls-tree", parent_commit.as_str(), "--", &path]).run().await?;
            let commit = entry.strip_prefix("160000 commit ").and_then(|rest| rest.split('\t').next()?.parse().ok());
            let Some(commit): Option<CommitId> = commit else { continue };
            if found.len() == MAX_SUBMODULES {
                return Err(ForgeError::Invalid(format!("the repository has more than {MAX_SUBMODULES} submodules")));
            }
            let path = format!("{prefix}{path}");
            let named = |error: ForgeError| match error {
                error if error.is_transient() => error,
                error => ForgeError::Invalid(format!("the submodule `{path}` cannot be mirrored: {error}")),
            };
            let remote = parent_remote.submodule(&url).map_err(named)?;
            let mirror = root.join(format!("modules/{:.16}.git", Digest::of([remote.to_string()])));
            if !has_commit(&mirror, &commit).await? {
                let settings = MirrorSettings { max_bytes: settings.max_bytes, ..MirrorSettings::new(remote.clone()) };
                fetch::update(&mirror, &settings, &BTreeSet::new()).await.map_err(named)?;
                if !has_commit(&mirror, &commit).await? {
                    return Err(named(ForgeError::Invalid(format!("no branch or tag of {remote} holds {commit}"))));
                }
            }
            parents.push_back((mirror.clone(), remote, commit.clone(), format!("{path}/")));
            found.push(Submodule { name, path, url, commit, mirror });
        }
    }
    Ok(found)
}

async fn has_commit(repository: &Path, commit: &CommitId) -> Result<bool, ForgeError> {
    Ok(Git::new(repository, ["cat-file", "-e", commit.as_str()]).output().await?.end == End::Success)
}

/// Reads the name, path and address of each entry of `.gitmodules`. Git lists nothing if there is no such file.
async fn declared(repository: &Path, commit: &CommitId) -> Result<Vec<(String, String, String)>, ForgeError> {
    let list =
        Git::new(repository, ["config", "-z", "--no-includes", "--list", &format!("--blob={commit}:.gitmodules")]);
    let listing = list.output().await?.text();
    let settings = listing.split('\0').filter_map(|setting| setting.strip_prefix("submodule.")?.split_once('\n'));
    let settings: std::collections::BTreeMap<_, _> = settings.collect();
    let entries = settings.iter().filter_map(|(key, path)| {
        let name = key.strip_suffix(".path")?;
        Some((name.to_owned(), (*path).to_owned(), (*settings.get(format!("{name}.url").as_str())?).to_owned()))
    });
    Ok(entries.collect())
}
