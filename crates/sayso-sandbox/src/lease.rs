//! One turn's hold on its conversation's sandbox.

use std::path::PathBuf;

use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;

use crate::checkout::{Checkout, Opened, Saved};
use crate::error::{Error, Result};
use crate::folder::{FolderGuard, SetAside};
use crate::registry::Slot;
use crate::sandbox::Sandbox;

/// One turn's hold on its conversation's sandbox. [Finish](Self::finish) it however the turn ends.
///
/// If it is only dropped, the work stays on this disk, and a folder is still checked, but nothing is reported.
#[derive(Debug)]
pub struct Lease {
    pub(crate) slot: OwnedMutexGuard<Slot>,
    pub(crate) sandbox: Sandbox,
    pub(crate) opened: Opened,
    pub(crate) checkout: Option<Checkout>,
    pub(crate) folder: Option<FolderGuard>,
}

/// What a turn left behind.
#[derive(Debug, Default)]
pub struct Finished {
    /// The checkout's work, if the project has a repository.
    pub saved: Option<Saved>,
    /// What a guarded turn made in the operator's folder that git or an agent would have obeyed.
    pub set_aside: Vec<SetAside>,
}

impl Lease {
    /// Returns the sandbox. If it equals the last turn's, that turn's agent is still there.
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    pub fn opened(&self) -> Opened {
        self.opened
    }

    /// Returns the checkout's own branch, `sayso/<id>`.
    pub fn branch(&self) -> Option<&str> {
        self.checkout.as_ref().map(Checkout::branch)
    }

    /// Moves to the newest commit if the checkout has no work of its own, as opening it did. Use it after a late fetch.
    pub async fn update(&mut self) -> Result<()> {
        self.checkout.as_mut().ok_or(Error::NoRepository)?.update(&self.sandbox).await.map(drop)
    }

    /// Starts a new branch at the newest commit, for when the pull request has ended.
    ///
    /// Nothing is lost: the old branch stays, and uncommitted changes go to the stash.
    pub async fn restart_branch(&mut self) -> Result<()> {
        self.checkout.as_mut().ok_or(Error::NoRepository)?.restart(&self.sandbox).await
    }

    /// Lets the rest of this turn write the protected files that an approved card named. Other paths are ignored.
    ///
    /// Mounts can't change under running processes. So if any path is new, [`sandbox`](Self::sandbox) is replaced: take
    /// its listeners, and start the agent again.
    pub async fn allow(&mut self, paths: &[PathBuf]) -> Result<()> {
        if let Some(folder) = &mut self.folder
            && folder.name(paths)
        {
            self.sandbox = folder.sandbox().await?;
            self.slot.sandbox = Some(self.sandbox.clone());
        }
        Ok(())
    }

    /// Waits until another conversation needs the operator's folder. With any other workspace, that is never.
    pub fn wanted(&self) -> impl Future<Output = ()> + use<> {
        let folder = self.folder.as_ref().map(FolderGuard::folder);
        async move {
            match folder {
                Some(folder) => folder.wanted().await,
                None => std::future::pending().await,
            }
        }
    }

    /// Ends the turn. Processes go on running, except those of a guarded turn in the operator's folder.
    pub async fn finish(mut self) -> Result<Finished> {
        let mut finished = Finished::default();
        if let Some(checkout) = &mut self.checkout {
            finished.saved = Some(checkout.save(&self.sandbox).await?);
        }
        if let Some(folder) = self.folder.take() {
            finished.set_aside = folder.release().await?;
        }
        Ok(finished)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.slot.last_used = Some(Instant::now());
        if let (Some(folder), Ok(runtime)) = (self.folder.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(async move {
                match folder.release().await {
                    Ok(set_aside) if set_aside.is_empty() => {}
                    Ok(set_aside) => tracing::warn!(?set_aside, "set aside what an unfinished turn made"),
                    Err(error) => tracing::warn!(%error, "could not check the workspace after an unfinished turn"),
                }
            });
        }
    }
}
