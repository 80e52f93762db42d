//! A conversation's private checkout: handing it out, moving it, saving its work and rebuilding it.

mod git;
pub(crate) mod template;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sayso_core::id::{Digest, random_hex};
use serde::{Deserialize, Serialize};

use self::git::{DIFF, RENAME, RESTART, RESTORE, SAVE, Step, UNLOCK, UPDATE};
use self::template::Template;
use crate::error::{Error, Result};
use crate::profile::Layout;
use crate::sandbox::Sandbox;
use crate::state::{is_older, read_record, rename, write_record};

const RECORD: &str = "checkout.json";

/// How a turn found its workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opened {
    /// It is a new checkout of the newest commit.
    New,
    /// It is as the last turn left it.
    Kept,
    /// It had no work of its own, so it moved to the newest commit.
    Moved,
    /// It was rebuilt from the saved work. Ignored files and the home folder, with any transcript, are gone.
    Rebuilt,
}

/// What became of a checkout's work when its turn ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Saved {
    /// Bytes for the store, to be given back with the conversation's next turn.
    Work(Vec<u8>),
    /// The work is over 20 MB or holds a nested repository. The checkout stays on this disk and is never swept.
    OnDiskOnly,
}

/// The form in which changes are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffFormat {
    /// For reading: binary files are only named.
    Text,
    /// For `git apply`: binary files are included. It is empty if all has been published.
    Patch,
}

/// The first line of saved work.
#[derive(Serialize, Deserialize)]
struct Header {
    /// Counts the saves, so that a gateway can tell when another has carried the conversation on.
    revision: u64,
    branch: String,
}

/// What the gateway knows of a checkout. It lies beside the workspace, out of the sandbox's reach.
#[derive(Debug, Serialize, Deserialize)]
struct Record {
    branch: String,
    /// The commit that the checkout last moved to, or nothing after a rebuild.
    commit: String,
    revision: u64,
    /// The digest of the work as last saved or restored.
    digest: Option<Digest>,
    /// Whether the store has all of the work, so that the checkout may be deleted.
    is_saved: bool,
}

/// One conversation's checkout.
#[derive(Debug)]
pub(crate) struct Checkout {
    template: Arc<Template>,
    root: PathBuf,
    record: Record,
}

impl Checkout {
    /// Finds the checkout on this disk, unless the saved work is newer.
    pub(crate) async fn find(template: &Arc<Template>, root: &Path, saved: Option<&[u8]>) -> Result<Option<Self>> {
        let Some(record) = read_record::<Record>(&root.join(RECORD)).await? else { return Ok(None) };
        if let Some(saved) = saved {
            let revision = parse(saved)?.0.revision;
            let has_diverged = revision == record.revision && record.digest != Some(Digest::of([saved]));
            if revision > record.revision || has_diverged {
                return Ok(None);
            }
        }
        Ok(Some(Self { template: template.clone(), root: root.into(), record }))
    }

    /// Puts a spare in place of whatever is at `root`. It is no checkout until it has been [set up](Self::set_up).
    pub(crate) async fn take(template: &Arc<Template>, root: &Path) -> Result<Self> {
        let (spare, commit) = template.take().await?;
        template.state.discard(root).await?;
        rename(&spare.path, root).await?;
        let record = Record { branch: new_branch(), commit, revision: 0, digest: None, is_saved: false };
        Ok(Self { template: template.clone(), root: root.into(), record })
    }

    /// Names the branch of a checkout that was just taken, and restores any saved work.
    pub(crate) async fn set_up(&mut self, sandbox: &Sandbox, saved: Option<&[u8]>) -> Result<()> {
        let mut work: &[u8] = &[];
        if let Some(saved) = saved {
            (Header { revision: self.record.revision, branch: self.record.branch }, work) = parse(saved)?;
            self.record.digest = Some(Digest::of([saved]));
        }
        if work.is_empty() {
            self.run(RENAME, sandbox, &[], &[]).await?;
        } else {
            self.run(RESTORE, sandbox, &[], work).await?;
            self.record.commit.clear();
        }
        self.template.refresh_in_background();
        Ok(())
    }

    pub(crate) fn layout(&self) -> Layout {
        git::layout(&self.template.repository, &self.root)
    }

    pub(crate) fn branch(&self) -> &str {
        &self.record.branch
    }

    /// Removes the locks of a git that was killed. No process may be running.
    pub(crate) async fn unlock(&self, sandbox: &Sandbox) {
        if let Err(error) = self.run(UNLOCK, sandbox, &[], &[]).await {
            tracing::debug!(%error, "left a checkout's locks alone");
        }
    }

    /// Marks the checkout as in use, and moves it to the newest commit if it has no work of its own.
    pub(crate) async fn update(&mut self, sandbox: &Sandbox) -> Result<Opened> {
        let commit = self.newest_commit().await?;
        self.update_to(sandbox, commit).await
    }

    pub(crate) async fn update_to(&mut self, sandbox: &Sandbox, commit: String) -> Result<Opened> {
        let mut opened = Opened::Kept;
        if commit != self.record.commit {
            self.template.refresh_in_background();
            match self.run(UPDATE, sandbox, &[("commit", &commit)], &[]).await {
                Ok(output) if output.is_empty() => {}
                Ok(_) => (self.record.commit, opened) = (commit, Opened::Moved),
                // The agent may have broken its repository, and needs a turn in which to mend it.
                Err(error @ Error::Step { .. }) => tracing::warn!(%error, "left a checkout where it was"),
                Err(error) => return Err(error),
            }
        }
        self.record.is_saved = false;
        self.write_record().await.map(|()| opened)
    }

    pub(crate) async fn restart(&mut self, sandbox: &Sandbox) -> Result<()> {
        let (commit, branch) = (self.newest_commit().await?, new_branch());
        self.run(RESTART, sandbox, &[("commit", &commit), ("own", &branch)], &[]).await?;
        (self.record.commit, self.record.branch) = (commit, branch);
        self.write_record().await
    }

    pub(crate) async fn save(&mut self, sandbox: &Sandbox) -> Result<Saved> {
        let output = match self.run(SAVE, sandbox, &[], &[]).await {
            Err(error) if !matches!(error, Error::TooLarge { .. }) => self.run_apart(SAVE, &[]).await,
            output => output,
        };
        let work = match output {
            Ok(work) if work != b"unsaveable\n" => work,
            Ok(_) | Err(Error::TooLarge { .. }) => return Ok(Saved::OnDiskOnly),
            Err(error) => return Err(error),
        };
        let header = Header { revision: self.record.revision + 1, branch: self.record.branch.clone() };
        let mut saved = serde_json::to_vec(&header).map_err(std::io::Error::from)?;
        saved.push(b'\n');
        saved.extend(work);
        self.record.revision = header.revision;
        self.record.digest = Some(Digest::of([&saved]));
        self.mark_saved().await.map(|()| Saved::Work(saved))
    }

    async fn mark_saved(&mut self) -> Result<()> {
        self.record.is_saved = true;
        self.write_record().await
    }

    pub(crate) async fn diff(&self, format: DiffFormat) -> Result<Vec<u8>> {
        let options = if format == DiffFormat::Patch { "--binary" } else { "" };
        self.run_apart(DIFF, &[("options", options)]).await
    }

    /// Whether `root` holds a checkout whose work is saved, and which has not been used for this long.
    pub(crate) async fn is_idle(root: &Path, idle: Duration) -> bool {
        let record = root.join(RECORD);
        is_older(&record, idle).await && matches!(read_record(&record).await, Ok(Some(Record { is_saved: true, .. })))
    }

    pub(crate) async fn newest_commit(&self) -> Result<String> {
        git::newest_commit(&self.template.profile.host, &self.template.repository).await
    }

    /// Returns whether the checkout was made from the branch's newest commit.
    pub(crate) async fn is_newest(&self) -> Result<bool> {
        Ok(self.newest_commit().await? == self.record.commit)
    }

    pub(crate) async fn write_record(&self) -> Result<()> {
        write_record(&self.root.join(RECORD), &self.record).await
    }

    async fn run(&self, step: Step, sandbox: &Sandbox, values: &[(&str, &str)], input: &[u8]) -> Result<Vec<u8>> {
        let values = [&[("own", self.branch())], values].concat();
        step.run(sandbox, &self.template.repository, &values, input).await
    }

    /// Runs a step in a sandbox of its own, as the conversation's may be stopped, full or at a cap.
    async fn run_apart(&self, step: Step, values: &[(&str, &str)]) -> Result<Vec<u8>> {
        let sandbox = self.template.profile.start(&self.layout()).await?;
        let output = self.run(step, &sandbox, values, &[]).await;
        sandbox.stop().await;
        output
    }
}

fn new_branch() -> String {
    format!("sayso/{}", random_hex(8))
}

fn parse(saved: &[u8]) -> Result<(Header, &[u8])> {
    let mut parts = saved.splitn(2, |byte| *byte == b'\n');
    let header = parts.next().and_then(|line| serde_json::from_slice(line).ok());
    let damaged = || Error::Step { step: "read the saved work", output: "it is damaged".into() };
    header.zip(parts.next()).ok_or_else(damaged)
}
