//! The latest result of `setup`, and the spare copy of it that the next conversation takes.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, RwLock};

use super::git::{self, COPY, CREATE, SEAL};
use crate::bubblewrap::{Kind, Mount};
use crate::disk::free_space;
use crate::error::{Error, Result, blocking};
use crate::profile::Profile;
use crate::settings::{Repository, Setup};
use crate::state::{Scratch, State, read_record, rename, write_record};

/// The branch of a checkout that no conversation has taken yet.
const SPARE_BRANCH: &str = "sayso/spare";
/// Copying keeps the disk busy, so the turn that took the spare gets a head start.
const REFILL_DELAY: Duration = Duration::from_millis(300);
const RECORD: &str = "template.json";

/// What a base or a copy of it was built from.
#[derive(Serialize, Deserialize)]
struct Record {
    commit: String,
    /// False if `setup` failed, so that the next start of the gateway tries again.
    is_set_up: bool,
}

/// The locks of one template's folder. They outlive a reload of the project.
#[derive(Debug, Default)]
pub(crate) struct Locks {
    /// Held while the base is built. It has the commit for which `setup` last failed.
    building: Mutex<Option<String>>,
    /// Read while the base is copied, and written while it is replaced.
    base: RwLock<()>,
    refilling: Mutex<()>,
}

/// The source of one project's checkouts.
#[derive(Debug)]
pub(crate) struct Template {
    pub(crate) profile: Arc<Profile>,
    pub(crate) repository: Repository,
    pub(crate) state: State,
    pub(crate) root: PathBuf,
    pub(crate) locks: Arc<Locks>,
    /// Shared by all projects, so that one `setup` runs at a time.
    pub(crate) setup_turn: Arc<Mutex<()>>,
}

impl Template {
    /// Runs `setup` if the branch has moved, and makes a spare if there is none.
    pub(crate) async fn refresh(&self) -> Result<()> {
        self.update_base().await?;
        let _turn = self.locks.refilling.lock().await;
        let (base, spare) = (self.root.join("base"), self.root.join("spare"));
        let version = async |folder: &Path| -> Result<_> {
            Ok(read_record::<Record>(&folder.join(RECORD)).await?.map(|record| (record.commit, record.is_set_up)))
        };
        if version(&spare).await? != version(&base).await? {
            let copy = self.copy_base().await?;
            self.state.discard(&spare).await?;
            rename(&copy.path, &spare).await?;
        }
        Ok(())
    }

    pub(super) fn refresh_in_background(self: &Arc<Self>) {
        let template = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(REFILL_DELAY).await;
            if let Err(error) = template.refresh().await {
                tracing::warn!(%error, "could not prepare a spare checkout");
            }
        });
    }

    /// Returns a checkout that nobody has used, and its commit. Only the very first waits for `setup`.
    pub(super) async fn take(self: &Arc<Self>) -> Result<(Scratch, String)> {
        let mut checkout = self.state.scratch().await?;
        if rename(&self.root.join("spare"), &checkout.path).await.is_err() {
            if !tokio::fs::try_exists(self.root.join("base")).await? {
                // A task of its own, so that stopping one request does not throw away the work for all.
                let template = self.clone();
                tokio::spawn(async move { template.update_base().await }).await.map_err(std::io::Error::from)??;
            }
            checkout = self.copy_base().await?;
        }
        let record: Option<Record> = read_record(&checkout.path.join(RECORD)).await?;
        Ok((checkout, record.map(|record| record.commit).unwrap_or_default()))
    }

    async fn update_base(&self) -> Result<()> {
        let mut failed = self.locks.building.lock().await;
        let commit = git::newest_commit(&self.profile.host, &self.repository).await?;
        let base = self.root.join("base");
        let last: Option<Record> = read_record(&base.join(RECORD)).await?;
        if last.is_some_and(|last| last.commit == commit && (last.is_set_up || failed.as_ref() == Some(&commit))) {
            return Ok(());
        }
        let (mut built, mut is_set_up) = (self.check_out(&commit).await?, true);
        if let Some(setup) = &self.repository.setup {
            is_set_up = self.run_setup(setup, &built.path, &commit).await?;
        }
        if !is_set_up {
            // What a failed run left behind may be half-written, so it is not handed out.
            built = self.check_out(&commit).await?;
            *failed = Some(commit.clone());
        }
        write_record(&built.path.join(RECORD), &Record { commit, is_set_up }).await?;
        let _replacing = self.locks.base.write().await;
        self.state.discard(&base).await?;
        Ok(rename(&built.path, &base).await?)
    }

    /// Makes a checkout of a commit, starting from the last result if there is one.
    async fn check_out(&self, commit: &str) -> Result<Scratch> {
        let tags = git::tags(&self.profile.host, &self.repository).await?;
        let create = async |checkout: Scratch| -> Result<Scratch> {
            let sandbox = self.profile.start(&git::layout(&self.repository, &checkout.path)).await?;
            let values = [("commit", commit), ("own", SPARE_BRANCH)];
            let created = CREATE.run(&sandbox, &self.repository, &values, &tags).await;
            sandbox.stop().await;
            created.map(|_| checkout)
        };
        if tokio::fs::try_exists(self.root.join("base")).await? {
            match create(self.copy_base().await?).await {
                Err(error @ Error::Step { .. }) => {
                    tracing::warn!(%error, "starting afresh, without setup's last result")
                }
                created => return created,
            }
        }
        create(self.empty_folder().await?).await
    }

    /// Runs `setup`, and returns whether it succeeded.
    async fn run_setup(&self, setup: &Setup, checkout: &Path, commit: &str) -> Result<bool> {
        let _turn = self.setup_turn.lock().await;
        let sandbox = self.profile.start(&git::layout(&self.repository, checkout)).await?;
        let listeners = sandbox.listeners()?;
        let serve = async {
            setup.observer.serve(listeners).await;
            std::future::pending().await
        };
        let output = tokio::select! {
            output = sandbox.run(&setup.command, setup.timeout) => output?,
            never = serve => never,
        };
        sandbox.end_processes().await?;
        if output.succeeded() {
            SEAL.run(&sandbox, &self.repository, &[("commit", commit)], &[]).await?;
        }
        sandbox.stop().await;
        setup.observer.finished(&output).await;
        Ok(output.succeeded())
    }

    async fn copy_base(&self) -> Result<Scratch> {
        let (copy, base) = (self.empty_folder().await?, self.root.join("base"));
        let _reading = self.locks.base.read().await;
        let mut layout = git::layout(&self.repository, &copy.path);
        layout.mounts.push(Mount::new("/run/sayso/base", Kind::ReadOnly(base.clone())));
        let sandbox = self.profile.start(&layout).await?;
        let copied = COPY.run(&sandbox, &self.repository, &[], &[]).await;
        sandbox.stop().await;
        copied?;
        tokio::fs::copy(base.join(RECORD), copy.path.join(RECORD)).await?;
        Ok(copy)
    }

    async fn empty_folder(&self) -> Result<Scratch> {
        let scratch = self.state.scratch().await?;
        let path = scratch.path.clone();
        if blocking(move || Ok(free_space(&path)?)).await? < self.profile.limits.free_space {
            return Err(Error::DiskFull);
        }
        Ok(scratch)
    }
}
