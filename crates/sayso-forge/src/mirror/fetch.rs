//! Brings a bare repository up to date with its remote.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use sayso_core::forge::ForgeError;
use sayso_core::proposal::BranchName;
use tracing::warn;
use walkdir::WalkDir;

use super::{HEADS, Head, MirrorSettings, Refs, Snapshot};
use crate::git::{self, Git, blocking, local};
use crate::remote::check;

const LIST_TIMEOUT: Duration = Duration::from_secs(30);
const FETCH_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const SIZE_CHECK_INTERVAL: Duration = Duration::from_millis(250);
/// Each fetch adds a pack, and many packs slow every checkout down.
const MAX_PACKS: usize = 50;
const OWN_BRANCHES: &str = "sayso/";
const DEFAULT_BRANCH_KEY: &str = "sayso.defaultBranch";

/// Fetches if the remote differs. The caller holds the mirror's lock.
pub(super) async fn update(
    repository: &Path,
    settings: &MirrorSettings,
    published: &BTreeSet<BranchName>,
) -> Result<Snapshot, ForgeError> {
    let remote = &settings.remote;
    let list = Git::new(
        repository,
        ["ls-remote", "--symref", "--", &remote.to_string(), "HEAD", "refs/heads/*", "refs/tags/*"],
    );
    let (listing, before) = tokio::join!(remote.run(list.timeout(LIST_TIMEOUT)), stored(repository, settings));
    let (listing, before) = (check(listing?)?.text(), before.ok());
    let default =
        listing.lines().find_map(|line| line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD")?.parse().ok());
    let mut wanted = Snapshot::of(parse_refs(&listing), default, settings)?;
    if remote.is_local() {
        let is_seen = |name: &BranchName| {
            *name == wanted.head.branch || name.as_str().starts_with(OWN_BRANCHES) || published.contains(name)
        };
        let branches = std::mem::take(&mut wanted.refs).into_iter().filter(|(name, _)| name.starts_with(HEADS));
        (wanted.refs, wanted.hidden) =
            branches.partition(|(name, _)| branch_of(name).is_some_and(|name| is_seen(&name)));
    }
    if before.is_none() {
        remove_leftovers(repository).await?;
        git::init(repository, &wanted.head.commit).await?;
    }
    if before.as_ref().is_none_or(|before| before.refs != wanted.refs) {
        fetch(repository, settings, &wanted.refs).await?;
    }
    if git::pack_bytes(repository).await? > settings.max_bytes {
        return Err(too_large(settings));
    }
    let head = format!("{HEADS}{}", wanted.head.branch);
    if Git::new(repository, ["symbolic-ref", "HEAD"]).run().await?.trim() != head {
        Git::new(repository, ["symbolic-ref", "HEAD", &head]).run().await?;
    }
    if before.as_ref().is_none_or(|before| before.default != wanted.default) {
        let default = wanted.default.as_ref().map_or("", BranchName::as_str);
        Git::new(repository, ["config", DEFAULT_BRANCH_KEY, default]).run().await?;
    }
    if before.is_some_and(|before| before.refs == wanted.refs) {
        return Ok(wanted);
    }
    // The remote may have moved between the listing and the fetch.
    Ok(Snapshot { hidden: wanted.hidden, ..Snapshot::of(local_refs(repository).await?, wanted.default, settings)? })
}

/// Reads what the last update left on disk.
pub(super) async fn stored(repository: &Path, settings: &MirrorSettings) -> Result<Snapshot, ForgeError> {
    let default = Git::new(repository, ["config", "--local", DEFAULT_BRANCH_KEY]).run();
    let (refs, default) = tokio::try_join!(local_refs(repository), default)?;
    Snapshot::of(refs, default.parse().ok(), settings)
}

impl Snapshot {
    fn of(refs: Refs, default: Option<BranchName>, settings: &MirrorSettings) -> Result<Self, ForgeError> {
        if !refs.keys().any(|name| name.starts_with(HEADS)) {
            return Err(ForgeError::Empty);
        }
        let branch = settings.branch.clone().or_else(|| default.clone());
        let branch =
            branch.ok_or_else(|| ForgeError::Invalid("the repository has no default branch: set `branch`".into()))?;
        let commit = refs.get(&format!("{HEADS}{branch}")).ok_or_else(|| ForgeError::NoBranch(branch.to_string()))?;
        let head = Head { branch, commit: commit.clone(), submodules: Vec::new() };
        Ok(Self { head, default, refs, hidden: Refs::new() })
    }
}

fn branch_of(name: &str) -> Option<BranchName> {
    name.strip_prefix(HEADS)?.parse().ok()
}

/// Reads the branches and tags from lines of an id, a tab and a name.
fn parse_refs(listing: &str) -> Refs {
    let is_ref = |name: &str| (name.starts_with(HEADS) || name.starts_with("refs/tags/")) && !name.ends_with("^{}");
    let pairs = listing.lines().filter_map(|line| line.split_once('\t')).filter(|(_, name)| is_ref(name));
    pairs.filter_map(|(id, name)| Some((name.to_owned(), id.parse().ok()?))).collect()
}

async fn local_refs(repository: &Path) -> Result<Refs, ForgeError> {
    Ok(parse_refs(&Git::new(repository, ["for-each-ref", "--format=%(objectname)%09%(refname)"]).run().await?))
}

async fn fetch(repository: &Path, settings: &MirrorSettings, wanted: &Refs) -> Result<(), ForgeError> {
    let remote = &settings.remote;
    let packs = remove_leftovers(repository).await?;
    let mut deletions = String::new();
    for name in local_refs(repository).await?.keys().filter(|name| !wanted.contains_key(*name)) {
        writeln!(deletions, "delete {name}").map_err(local)?;
    }
    if !deletions.is_empty() {
        Git::new(repository, ["update-ref", "--stdin"]).input(deletions).run().await?;
    }
    let names = if remote.is_local() {
        wanted.keys().map(String::as_str).collect()
    } else {
        vec!["refs/heads/*", "refs/tags/*"]
    };
    let options =
        ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--stdin", "--"];
    let git = Git::new(repository, options).args([remote.to_string()]).timeout(FETCH_TIMEOUT);
    let git = git.input(names.iter().map(|name| format!("+{name}:{name}\n")).collect::<String>());
    let fetched = tokio::select! {
        fetched = remote.run(git) => fetched.and_then(check).map(drop),
        error = outgrown(repository, settings) => Err(error),
    };
    if fetched.is_err() {
        remove_leftovers(repository).await?;
    } else if packs > MAX_PACKS {
        // A geometric repack keeps unreachable objects, which checkouts may still use.
        let repack = Git::new(repository, ["repack", "-q", "-d", "--geometric=2", "--no-write-bitmap-index"]);
        if let Err(error) = repack.timeout(FETCH_TIMEOUT).run().await {
            warn!(%error, "a mirror could not be repacked");
        }
    }
    fetched
}

/// Returns once the repository has grown past its limit.
async fn outgrown(repository: &Path, settings: &MirrorSettings) -> ForgeError {
    loop {
        match git::pack_bytes(repository).await {
            Ok(bytes) if bytes > settings.max_bytes => return too_large(settings),
            Ok(_) => tokio::time::sleep(SIZE_CHECK_INTERVAL).await,
            Err(error) => return error,
        }
    }
}

fn too_large(settings: &MirrorSettings) -> ForgeError {
    ForgeError::TooLarge { what: "the repository", limit: settings.max_bytes }
}

/// Removes the locks and partial packs of a git that was killed, and returns the number of whole packs.
async fn remove_leftovers(repository: &Path) -> Result<usize, ForgeError> {
    let repository = repository.to_owned();
    blocking(move || {
        std::fs::create_dir_all(&repository)?;
        let mut packs = 0;
        let own = WalkDir::new(&repository)
            .into_iter()
            .filter_entry(|entry| entry.depth() != 1 || entry.file_name() != "modules");
        for file in own.flatten().filter(|entry| entry.file_type().is_file()) {
            let name = file.file_name().to_string_lossy();
            let is_object = file.path().starts_with(repository.join("objects"));
            if name.ends_with(".lock") || (is_object && name.starts_with("tmp_")) {
                std::fs::remove_file(file.path())?;
            }
            packs += usize::from(is_object && name.ends_with(".pack"));
        }
        Ok(packs)
    })
    .await
}
