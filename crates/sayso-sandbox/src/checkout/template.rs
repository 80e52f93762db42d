//! The latest result of `setup`, and the spare copies of it that new conversations take.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::available_parallelism;
use std::time::Duration;

use sayso_core::id::random_hex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, RwLock, Semaphore};

use super::git::{self, COPY, CREATE, REFRESH, SEAL, Step};
use crate::bubblewrap::{Kind, Mount};
use crate::disk::{free_space, size};
use crate::error::{Error, Result, blocking};
use crate::profile::Profile;
use crate::settings::{Repository, Setup};
use crate::state::{Scratch, State, list, read_record, rename, write_record};

/// The branch of a checkout that no conversation has taken yet.
const SPARE_BRANCH: &str = "sayso/spare";
/// Copying keeps the disk busy, so the turn that took the spare gets a head start.
const REFILL_DELAY: Duration = Duration::from_millis(300);
/// The disk that a project's spares may take together. A checkout that is larger still has one spare.
const SPARE_BYTES: u64 = 200 << 20;
const MAX_SPARES: u64 = 10;
const RECORD: &str = "template.json";

/// What a base or a copy of it was built from.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
struct Record {
    commit: String,
    /// False if `setup` failed, so that the next start of the gateway tries again.
    is_set_up: bool,
    /// The disk that it takes.
    #[serde(default)]
    bytes: u64,
}

/// The locks of one template's folder. They outlive a reload of the project.
#[derive(Debug)]
pub(crate) struct Locks {
    /// Held while the base is built. It has the commit for which `setup` last failed.
    building: Mutex<Option<String>>,
    /// Read while the base is copied, and written while it is replaced.
    base: RwLock<()>,
    refilling: Mutex<()>,
    /// Allows one copy for each core. More at once would only make the first requests wait as long as the last.
    copying: Semaphore,
}

impl Default for Locks {
    fn default() -> Self {
        let (building, base, refilling) = Default::default();
        Self { building, base, refilling, copying: Semaphore::new(available_parallelism().map_or(1, NonZero::get)) }
    }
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
    /// Runs `setup` if the branch has moved, and waits for one spare of its result. The others follow in the background.
    pub(crate) async fn refresh(self: &Arc<Self>) -> Result<()> {
        self.update_base().await?;
        if self.add_spare().await? {
            self.refresh_in_background();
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

    /// Makes one more spare if there are too few, and returns whether it did. Those of an older base are then deleted.
    async fn add_spare(&self) -> Result<bool> {
        let _turn = self.locks.refilling.lock().await;
        let base: Option<Record> = read_record(&self.root.join("base").join(RECORD)).await?;
        let (mut current, mut outdated) = (0, Vec::new());
        for spare in list(&self.root.join("spares")).await? {
            if read_record(&spare.join(RECORD)).await? == base {
                current += 1;
            } else {
                outdated.push(spare);
            }
        }
        let fitting = base.and_then(|base| SPARE_BYTES.checked_div(base.bytes)).unwrap_or(0);
        let is_short = current < fitting.clamp(1, MAX_SPARES);
        if is_short {
            let _permit = self.locks.copying.acquire().await;
            let copy = self.copy_base(&[COPY, REFRESH]).await?;
            rename(&copy.path, &self.root.join("spares").join(random_hex(16))).await?;
        }
        for spare in outdated {
            self.state.discard(&spare).await?;
        }
        Ok(is_short)
    }

    /// Returns a checkout that nobody has used, and its commit. Only the very first waits for `setup`.
    pub(super) async fn take(self: &Arc<Self>) -> Result<(Scratch, String)> {
        let checkout = match self.take_spare().await? {
            Some(spare) => spare,
            None => self.copy_now().await?,
        };
        let record: Option<Record> = read_record(&checkout.path.join(RECORD)).await?;
        Ok((checkout, record.map(|record| record.commit).unwrap_or_default()))
    }

    async fn take_spare(&self) -> Result<Option<Scratch>> {
        let checkout = self.state.scratch().await?;
        for spare in list(&self.root.join("spares")).await? {
            // The rename fails if another conversation was quicker.
            if rename(&spare, &checkout.path).await.is_ok() {
                return Ok(Some(checkout));
            }
        }
        Ok(None)
    }

    /// Makes a copy for a request that is waiting. Its index is left for the first `git status` to refresh.
    async fn copy_now(self: &Arc<Self>) -> Result<Scratch> {
        if !tokio::fs::try_exists(self.root.join("base")).await? {
            // A task of its own, so that stopping one request does not throw away the work for all.
            let template = self.clone();
            tokio::spawn(async move { template.update_base().await }).await.map_err(std::io::Error::from)??;
        }
        let _permit = self.locks.copying.acquire().await;
        match self.take_spare().await? {
            Some(spare) => Ok(spare),
            None => self.copy_base(&[COPY]).await,
        }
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
        let path = built.path.clone();
        let bytes = blocking(move || Ok(size(&path))).await?;
        write_record(&built.path.join(RECORD), &Record { commit, is_set_up, bytes }).await?;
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
            match create(self.copy_base(&[COPY]).await?).await {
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

    async fn copy_base(&self, steps: &[Step]) -> Result<Scratch> {
        let (copy, base) = (self.empty_folder().await?, self.root.join("base"));
        let _reading = self.locks.base.read().await;
        let mut layout = git::layout(&self.repository, &copy.path);
        layout.mounts.push(Mount::new("/run/sayso/base", Kind::ReadOnly(base.clone())));
        let sandbox = self.profile.start(&layout).await?;
        let copy_files = async {
            for step in steps {
                step.run(&sandbox, &self.repository, &[], &[]).await?;
            }
            Ok::<_, Error>(())
        };
        let copied = copy_files.await;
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
