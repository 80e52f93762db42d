//! The layout of the state folder, and deleting from it in the background.
//!
//! ```text
//! conversations/<conversation>/attachments/
//! conversations/<conversation>/<project>/{workspace/, home/, checkout.json}
//! templates/<project>/{base/, spares/, started/}
//! folders/<folder>.json
//! scratch/  trash/
//! ```

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use sayso_core::id::{ConversationId, Digest, random_hex};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use crate::error::{Result, blocking};
use crate::process::bare_command;

/// The folder in which a gateway keeps what its sandboxes use.
#[derive(Clone, Debug)]
pub(crate) struct State {
    pub(crate) root: PathBuf,
    /// Deleting is slow and keeps the disk busy, so one deletion runs at a time.
    deleting: Arc<Mutex<()>>,
}

impl State {
    pub(crate) fn new(root: PathBuf) -> Self {
        Self { root, deleting: Arc::default() }
    }

    /// Returns a conversation's folder. Its name leads back to the same folder when it is used as an id.
    pub(crate) fn conversation(&self, conversation: &ConversationId) -> PathBuf {
        let id = conversation.as_str();
        let is_plain = (1..=64).contains(&id.len()) && id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'z'));
        self.root.join("conversations").join(if is_plain { id.into() } else { key([id]) })
    }

    /// Makes a folder that is deleted when dropped, unless it has been moved away.
    pub(crate) async fn scratch(&self) -> Result<Scratch> {
        self.scratch_in(&self.root.join("scratch")).await
    }

    /// Makes such a folder under `parent`.
    pub(crate) async fn scratch_in(&self, parent: &Path) -> Result<Scratch> {
        let path = parent.join(random_hex(16));
        let scratch = Scratch { path: path.clone(), state: self.clone() };
        blocking(move || Ok(create_folder(&path)?)).await?;
        Ok(scratch)
    }

    /// Moves a folder, if it exists, out of the way at once, and deletes it in the background.
    pub(crate) async fn discard(&self, path: &Path) -> Result<()> {
        match rename(path, &self.root.join("trash").join(random_hex(16))).await {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            moved => moved?,
        }
        let state = self.clone();
        tokio::spawn(async move { state.empty_trash().await });
        Ok(())
    }

    /// Neither program follows links. The first opens up folders that were made read-only, as Go's cache is.
    pub(crate) async fn empty_trash(&self) {
        const SCRIPT: &str = r#"rm -rf "$0"/* || { chmod -R u+rwX "$0"; rm -rf "$0"/*; }"#;
        let _turn = self.deleting.lock().await;
        let mut command = bare_command("/bin/sh");
        command.args(["-c", SCRIPT]).arg(self.root.join("trash")).stdin(Stdio::null()).stderr(Stdio::null());
        if !command.status().await.is_ok_and(|status| status.success()) {
            tracing::warn!("could not delete an old checkout; it will be tried again");
        }
    }
}

/// A folder in which something is being built.
#[derive(Debug)]
pub(crate) struct Scratch {
    pub(crate) path: PathBuf,
    state: State,
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let (state, path) = (self.state.clone(), self.path.clone());
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { state.discard(&path).await });
        }
    }
}

/// Returns a file name that stands for these values.
pub(crate) fn key<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> String {
    Digest::of(parts).as_str().chars().take(24).collect()
}

/// Makes a folder, with its parents, that no other user can enter.
pub(crate) fn create_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Renames a file or folder, and makes the parents of its new name.
pub(crate) async fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let (from, to) = (from.to_owned(), to.to_owned());
    tokio::task::spawn_blocking(move || to.parent().map_or(Ok(()), create_folder).and_then(|()| fs::rename(from, to)))
        .await?
}

/// Reads a record, if there is one.
pub(crate) async fn read_record<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match tokio::fs::read(path).await {
        Ok(json) => Ok(Some(serde_json::from_slice(&json).map_err(io::Error::from)?)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// Replaces a record in one step.
pub(crate) async fn write_record(path: &Path, record: &impl Serialize) -> Result<()> {
    write_file(path, serde_json::to_vec(record).map_err(io::Error::from)?).await
}

/// Replaces a file in one step, and makes its parents.
pub(crate) async fn write_file(path: &Path, content: Vec<u8>) -> Result<()> {
    let (path, partial) = (path.to_owned(), path.with_file_name(format!(".{}", random_hex(16))));
    blocking(move || {
        path.parent().map_or(Ok(()), create_folder)?;
        let written = fs::write(&partial, content).and_then(|()| fs::rename(&partial, path));
        Ok(written.inspect_err(|_| drop(fs::remove_file(&partial)))?)
    })
    .await
}

/// Lists a folder, if it exists.
pub(crate) async fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let folder = folder.to_owned();
    blocking(move || Ok(fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect())).await
}

/// Whether something exists, and was last changed at least this long ago.
pub(crate) async fn is_older(path: &Path, age: Duration) -> bool {
    let changed = tokio::fs::metadata(path).await.and_then(|found| found.modified());
    changed.is_ok_and(|changed| changed.elapsed().unwrap_or_default() >= age)
}
