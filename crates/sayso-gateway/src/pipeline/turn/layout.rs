//! Answers the gate's questions about this machine's files.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use sayso_core::floor::{FsView, is_credential_store};
use sayso_core::workspace::WorkspaceLayout;
use walkdir::WalkDir;

/// The most links that are followed in one path, which is Linux's limit.
const LINK_LIMIT: usize = 40;
/// The most directory entries searched for one decision. What is left unsearched is taken to hold credentials.
const ENTRY_LIMIT: usize = 20_000;

/// Calls `inspect` with a view of the files as they are now. Links are followed anew each time, since any of them may
/// have changed.
pub fn inspect_files<T>(layout: &WorkspaceLayout, inspect: impl FnOnce(FsView<'_>) -> T) -> T {
    let mut own: Vec<_> = layout.own.iter().map(|path| resolve(path)).collect();
    let (workspace, home) = (&resolve(&layout.workspace), &resolve(&layout.home));
    let folder = resolve(&layout.folder);
    let served =
        layout.served.iter().map(|path| resolve(path)).filter(|path| path.is_dir() && !folder.starts_with(path));
    own.extend(entries_except(&folder, &served.chain([workspace.clone()]).collect::<Vec<_>>()));
    let search = RefCell::new(CredentialSearch::default());
    inspect(FsView {
        workspace,
        home,
        own: &own,
        addresses: &layout.addresses,
        resolve: &resolve,
        has_private_folder: workspace.join("private").symlink_metadata().is_ok(),
        exists: &Path::is_file,
        holds_credentials: &|folder| search.borrow_mut().finds_any(folder),
    })
}

/// Lists what a folder holds, apart from the `open` folders and the ways to them.
///
/// The folder is not simply closed as a whole, because tool servers run in it: each relative path that is meant for
/// the workspace also names something there.
fn entries_except(folder: &Path, open: &[PathBuf]) -> Vec<PathBuf> {
    if open.iter().any(|open| folder.starts_with(open)) {
        return Vec::new();
    }
    let entries = match folder.read_dir() {
        Ok(entries) => entries,
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Vec::new(),
        Err(_) => return vec![folder.to_owned()],
    };
    let closed = |entry: PathBuf| {
        let target = resolve(&entry);
        if open.iter().any(|open| open.starts_with(&entry)) {
            entries_except(&entry, open)
        } else if open.iter().any(|open| open.starts_with(&target) || target.starts_with(open)) {
            // The entry is a link on the way to an open folder, or into one.
            Vec::new()
        } else {
            vec![entry]
        }
    };
    entries.flatten().map(|entry| entry.path()).flat_map(closed).collect()
}

/// Resolves a path as the kernel would. Unlike `canonicalize`, it follows a dangling link and keeps a tail that is not
/// there.
fn resolve(path: &Path) -> PathBuf {
    let mut links = 0;
    let mut resolved = PathBuf::new();
    walk(path, &mut resolved, &mut links);
    resolved
}

fn walk(path: &Path, resolved: &mut PathBuf, links: &mut usize) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            _ => {
                resolved.push(component);
                if let (true, Ok(target)) = (*links < LINK_LIMIT, resolved.read_link()) {
                    *links += 1;
                    resolved.pop();
                    walk(&target, resolved, links);
                }
            }
        }
    }
}

#[derive(Default)]
struct CredentialSearch {
    searched: HashMap<PathBuf, bool>,
    entries: usize,
}

impl CredentialSearch {
    fn finds_any(&mut self, folder: &Path) -> bool {
        *self.searched.entry(folder.to_owned()).or_insert_with(|| {
            WalkDir::new(folder).into_iter().any(|entry| {
                self.entries += 1;
                match entry {
                    Ok(entry) => self.entries > ENTRY_LIMIT || is_credential_store(entry.path()),
                    Err(error) => error.io_error().is_none_or(|error| error.kind() != std::io::ErrorKind::NotFound),
                }
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn links_are_followed_as_the_kernel_would() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("outside/deep")).unwrap();
        fs::create_dir(root.join("work")).unwrap();
        symlink("../outside/deep", root.join("work/door")).unwrap();
        symlink(root.join("outside/missing"), root.join("work/dangling")).unwrap();
        symlink("loop", root.join("work/loop")).unwrap();
        for (written, expected) in [
            ("work/./new/file", "work/new/file"),
            ("work/door/file", "outside/deep/file"),
            ("work/door/../.env", "outside/.env"),
            ("work/missing/../door", "outside/deep"),
            ("work/dangling", "outside/missing"),
            ("work/loop", "work/loop"),
        ] {
            assert_eq!(resolve(&root.join(written)), root.join(expected), "{written}");
        }
    }

    #[test]
    fn all_of_the_folder_is_own_but_the_workspace_and_what_a_server_was_given() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for made in ["backups", "notes", "work/shop", "work/other"] {
            fs::create_dir_all(root.join(made)).unwrap();
        }
        for made in ["monday.db", "server.py"] {
            fs::write(root.join(made), "").unwrap();
        }
        symlink("work/shop", root.join("workspace")).unwrap();
        let own_with = |workspace: &str| {
            let layout = WorkspaceLayout {
                workspace: root.join(workspace),
                home: root.clone(),
                own: Vec::new(),
                folder: root.clone(),
                served: ["server.py", "notes", "."].map(|argument| root.join(argument)).into(),
                addresses: Default::default(),
            };
            let mut own = inspect_files(&layout, |fs| fs.own.to_vec());
            own.sort();
            own
        };
        assert_eq!(
            own_with("workspace"),
            ["backups", "monday.db", "server.py", "work/other"].map(|name| root.join(name))
        );
        assert!(own_with(".").is_empty());
    }

    #[test]
    fn a_credential_store_is_found_at_any_depth() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("a/b")).unwrap();
        assert!(!CredentialSearch::default().finds_any(folder.path()));
        fs::write(folder.path().join("a/b/.env"), "").unwrap();
        assert!(CredentialSearch::default().finds_any(folder.path()));
    }

    #[test]
    fn a_folder_is_searched_once_and_all_searches_share_one_limit() {
        let (first, second) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let mut search = CredentialSearch { entries: ENTRY_LIMIT - 1, ..CredentialSearch::default() };
        assert_eq!([&first, &first, &second].map(|folder| search.finds_any(folder.path())), [false, false, true]);
    }
}
