//! The git work tree in which `init` runs, or into which it writes.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::config::{REPOSITORY_FOLDER, dotenv_beside};

/// A repository with files checked out.
pub(super) struct WorkTree {
    pub(super) top: PathBuf,
}

impl WorkTree {
    /// Returns the work tree around the working folder, if that folder holds committed files.
    /// A new folder under a home that is itself a repository is therefore in none.
    pub(super) fn current() -> Option<Self> {
        let here = Path::new(".");
        git(here, &["ls-tree", "HEAD"]).filter(|files| !files.is_empty())?;
        Some(Self { top: git(here, &["rev-parse", "--show-toplevel"])?.into() })
    }

    pub(super) fn origin(&self) -> Option<String> {
        git(&self.top, &["remote", "get-url", "origin"])
    }
}

/// Picks the branch that a local repository's checkouts start from: its origin's default, or else the present one.
///
/// It has to be written down, since a local repository's own default is whatever is checked out at the moment.
pub(super) fn base_branch(repository: &Path) -> Option<String> {
    let target = |name, prefix| Some(git(repository, &["symbolic-ref", name])?.strip_prefix(prefix)?.to_owned());
    let found = [target("refs/remotes/origin/HEAD", "refs/remotes/origin/"), target("HEAD", "refs/heads/")];
    let exists = |name: &String| git(repository, &["show-ref", "--verify", &format!("refs/heads/{name}")]).is_some();
    found.into_iter().flatten().chain(["main", "master"].map(String::from)).find(exists)
}

/// Fails if the `.env` beside a configuration is one that git tracks, since no rule could then keep it out of a commit.
pub(super) fn refuse_tracked_dotenv(configuration: &Path) -> Result<()> {
    let is_tracked =
        configuration.parent().and_then(|folder| git(folder, &["ls-files", "--error-unmatch", ".env"])).is_some();
    ensure!(
        !is_tracked,
        "nothing was written, as git tracks {} and the tokens would be committed with it; give Sayso a folder of its \
        own with --config",
        dotenv_beside(configuration).display()
    );
    Ok(())
}

/// Makes git ignore Sayso's own files, without changing any file that is committed. Returns whether git would have
/// seen them.
pub(super) fn ignore(folder: &Path, own: &[PathBuf]) -> Result<bool> {
    fs::create_dir_all(folder).with_context(|| format!("could not make {}", folder.display()))?;
    if folder.ends_with(REPOSITORY_FOLDER) {
        let parent = folder.join("..");
        if !exclude(&parent, [REPOSITORY_FOLDER])? {
            return Ok(false);
        }
        append_missing(&folder.join(".gitignore"), vec!["*".into()])?;
        // `git clean -x` and `git stash --all` take ignored files too, but leave another repository alone.
        // If a .gitignore takes the folder in all the same, `git add` would fail on such a repository.
        if git(&parent, &["check-ignore", REPOSITORY_FOLDER]).is_some() {
            git(folder, &["init", "--quiet", "--template="]).context("git failed")?;
        }
    } else if !exclude(folder, own.iter().filter_map(|path| path.strip_prefix(folder).ok()?.to_str()))? {
        return Ok(false);
    }
    ensure!(
        git(folder, &["check-ignore", ".env"]).is_some(),
        "no token was written, as a .gitignore has git take in {}; give Sayso a folder of its own with --config",
        folder.join(".env").display()
    );
    Ok(true)
}

/// Lists a folder's entries in its repository's own ignore file. Returns false if it is in no repository.
fn exclude<'a>(folder: &Path, names: impl IntoIterator<Item = &'a str>) -> Result<bool> {
    let Some(prefix) = git(folder, &["rev-parse", "--show-prefix"]) else { return Ok(false) };
    let file = git(folder, &["rev-parse", "--git-path", "info/exclude"]).context("git failed")?;
    let patterns = names.into_iter().map(|name| pattern(&format!("/{prefix}{name}"))).collect();
    append_missing(&folder.join(file), patterns).map(|()| true)
}

/// Writes a path as an ignore pattern that matches nothing else.
fn pattern(path: &str) -> String {
    path.chars().flat_map(|c| r"\*?[".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

fn append_missing(file: &Path, mut lines: Vec<String>) -> Result<()> {
    let old = String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned();
    lines.retain(|line| !old.lines().any(|known| known == line));
    if lines.is_empty() {
        return Ok(());
    }
    let append = || {
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        let gap = if old.is_empty() { "" } else { "\n" };
        let mut file = OpenOptions::new().create(true).append(true).open(file)?;
        writeln!(file, "{gap}# Sayso's own files\n{}", lines.join("\n"))
    };
    append().with_context(|| format!("could not write {}", file.display()))
}

/// Returns what git prints, or None if it fails or is not installed.
fn git(folder: &Path, arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).current_dir(folder).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned())
}
