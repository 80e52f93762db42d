//! The git steps of a checkout. Each is a script that runs inside a sandbox; only the mirror is read from outside.

use std::path::Path;
use std::process::Stdio;

use crate::bubblewrap::{Kind, Mount, locate};
use crate::error::{Error, Result, blocking};
use crate::listeners::Service;
use crate::process::bare_command;
use crate::profile::Layout;
use crate::sandbox::Sandbox;
use crate::settings::{Host, Repository};

/// The most that a step may print, which is the most work that is saved.
pub(super) const LARGEST_OUTPUT: usize = 20_000_000;
const PRELUDE: &str = include_str!("scripts/prelude.sh");

/// A script, with the words that complete "could not".
#[derive(Clone, Copy)]
pub(super) struct Step(&'static str, &'static str);

pub(super) const CREATE: Step = Step("check out the repository", include_str!("scripts/create.sh"));
pub(super) const SEAL: Step = Step("record the result of setup", r#"git reset --quiet "$commit" --; mark_clean"#);
pub(super) const COPY: Step = Step("copy the checkout", include_str!("scripts/copy.sh"));
pub(super) const REFRESH: Step = Step("refresh the index", "refresh_index");
pub(super) const RENAME: Step = Step("name the branch", r#"git branch --move "$own""#);
pub(super) const UNLOCK: Step = Step("unlock the checkout", "rm -f .git/index.lock .git/HEAD.lock");
pub(super) const UPDATE: Step = Step("move to the newest commit", include_str!("scripts/update.sh"));
pub(super) const RESTART: Step = Step("start a new branch", include_str!("scripts/restart.sh"));
pub(super) const SAVE: Step = Step("save the checkout's work", include_str!("scripts/save.sh"));
pub(super) const RESTORE: Step = Step("rebuild the checkout from its saved work", include_str!("scripts/restore.sh"));
pub(super) const DIFF: Step = Step("list the changes", include_str!("scripts/diff.sh"));

impl Step {
    pub(super) async fn run(
        self,
        sandbox: &Sandbox,
        repository: &Repository,
        values: &[(&str, &str)],
        input: &[u8],
    ) -> Result<Vec<u8>> {
        let origin = format!("git://{}/origin", Service::Git.address());
        let settings = configuration(repository);
        let submodules = if repository.submodules.is_empty() { "" } else { "yes" };
        let common = [("branch", repository.branch.as_str()), ("origin", &origin), ("submodules", submodules)];
        let settings = settings.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let values: Vec<_> = settings.chain(common).chain(values.iter().copied()).collect();
        sandbox.script(self.0, &format!("{PRELUDE}{}", self.1), &values, input, LARGEST_OUTPUT).await
    }
}

/// Returns the variables that configure git for the gateway's own steps.
fn configuration(repository: &Repository) -> Vec<(String, String)> {
    // The checkout's hooks and monitor are the agent's, and must not slow down or break these steps.
    let fixed = [
        ("core.hooksPath", "/dev/null"),
        ("core.fsmonitor", "false"),
        ("checkout.workers", "0"),
        ("protocol.file.allow", "always"),
    ];
    let urls = repository.submodules.iter().enumerate();
    let urls = urls.map(|(index, (name, _))| (format!("submodule.{name}.url"), submodule_path(index)));
    let settings: Vec<_> = fixed.map(|(key, value)| (key.into(), value.into())).into_iter().chain(urls).collect();
    let count = ("GIT_CONFIG_COUNT".into(), settings.len().to_string());
    let pair = |(n, (key, value))| [(format!("GIT_CONFIG_KEY_{n}"), key), (format!("GIT_CONFIG_VALUE_{n}"), value)];
    settings.into_iter().enumerate().flat_map(pair).chain([count]).collect()
}

fn submodule_path(index: usize) -> String {
    format!("/run/sayso/submodules/{index}")
}

/// Returns the layout of a checkout. Of the mirror only the objects are shown, as its settings may hold a token.
pub(super) fn layout(repository: &Repository, root: &Path) -> Layout {
    let objects = Mount::new("/run/sayso/objects", Kind::ReadOnly(repository.mirror.join("objects")));
    let submodules = repository.submodules.iter().enumerate();
    let submodules =
        submodules.map(|(index, (_, mirror))| Mount::new(submodule_path(index), Kind::ReadOnly(mirror.clone())));
    Layout { root: root.into(), mounts: submodules.chain([objects]).collect(), ..Layout::default() }
}

/// Returns the newest commit of the branch in the mirror.
pub(super) async fn newest_commit(host: &Host, repository: &Repository) -> Result<String> {
    let name = format!("refs/heads/{}", repository.branch);
    let listed = list_refs(host, repository, "%(objectname) %(refname)", &name).await?;
    let listed = String::from_utf8_lossy(&listed);
    let found = listed.lines().filter_map(|line| line.split_once(' ')).find(|(_, listed)| *listed == name);
    found.map(|(commit, _)| commit.to_owned()).ok_or_else(|| Error::NoBranch(repository.branch.clone()))
}

/// Returns the mirror's tags, as commands for `git update-ref`.
pub(super) async fn tags(host: &Host, repository: &Repository) -> Result<Vec<u8>> {
    list_refs(host, repository, "update %(refname) %(objectname)", "refs/tags").await
}

async fn list_refs(host: &Host, repository: &Repository, format: &str, pattern: &str) -> Result<Vec<u8>> {
    let search = host.path.clone();
    let git = blocking(move || locate("git", &search).ok_or(Error::Settings("git is not on the PATH".into()))).await?;
    let mut command = bare_command(git);
    command.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")]).env("GIT_DIR", &repository.mirror);
    let output = command.args(["for-each-ref", "--format", format, pattern]).stdin(Stdio::null()).output().await?;
    if !output.status.success() {
        return Err(Error::Settings("the repository has not been fetched yet, or its mirror is damaged".into()));
    }
    Ok(output.stdout)
}
