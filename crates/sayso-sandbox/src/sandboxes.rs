//! All sandboxes of one gateway, and tidying up after them.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use sayso_core::id::ConversationId;

use crate::checkout::Checkout;
use crate::error::Result;
use crate::project::Project;
use crate::registry::Registry;
use crate::settings::{Host, Settings};
use crate::state::{is_older, list};

const DAY: Duration = Duration::from_secs(86_400);

/// All sandboxes of one gateway. It is cheap to clone, and must be kept across reloads.
#[derive(Clone, Debug)]
pub struct Sandboxes(Arc<Registry>);

/// How long things are kept after a conversation's last turn.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// The sandbox with its processes and temporary files.
    pub processes: Duration,
    /// A checkout whose work is in the store.
    pub checkouts: Duration,
    /// Each attachment, from when it was last sent.
    pub attachments: Duration,
}

impl Default for Retention {
    fn default() -> Self {
        Self { processes: Duration::from_secs(1800), checkouts: DAY, attachments: 30 * DAY }
    }
}

impl Sandboxes {
    /// Touches nothing on disk yet.
    pub fn new(mut host: Host) -> Result<Self> {
        host.state = std::path::absolute(&host.state)?;
        host.hidden = host.hidden.iter().map(std::path::absolute).collect::<std::io::Result<_>>()?;
        Ok(Self(Arc::new(Registry::new(host))))
    }

    /// Works out a project's mounts and variables. No sandbox is started yet.
    pub async fn project(&self, settings: Settings) -> Result<Project> {
        Project::new(self.0.clone(), settings).await
    }

    /// Lists the conversations that have files here. An id of lower-case letters and digits is listed as it was given.
    pub async fn conversations(&self) -> Result<Vec<ConversationId>> {
        let folders = list(&self.0.state.root.join("conversations")).await?;
        Ok(folders.iter().filter_map(|folder| Some(ConversationId::new(folder.file_name()?.to_str()?))).collect())
    }

    /// Ends a conversation's processes, and deletes its checkout, home and attachments. It waits for a running turn.
    pub async fn remove(&self, conversation: &ConversationId) -> Result<()> {
        let root = self.0.state.conversation(conversation);
        let mut slot = self.0.slot(&root).lock_owned().await;
        slot.stop().await;
        self.0.state.discard(&root).await
    }

    /// Stops idle sandboxes, and deletes what has outlived its retention. Call it every few minutes.
    pub async fn sweep(&self, retention: Retention) -> Result<()> {
        let state = &self.0.state;
        for conversation in list(&state.root.join("conversations")).await? {
            self.sweep_conversation(&conversation, retention).await?;
        }
        self.0.conversations.prune(|slot| slot.try_lock().is_ok_and(|slot| slot.sandbox.is_none()));
        // What is left of a crash, and the templates of settings that have since changed.
        self.0.templates.prune(|_| true);
        for path in [list(&state.root.join("scratch")).await?, list(&state.root.join("templates")).await?].concat() {
            if !self.0.templates.contains(&path) && is_older(&path, DAY).await {
                state.discard(&path).await?;
            }
        }
        if !list(&state.root.join("trash")).await?.is_empty() {
            let state = state.clone();
            tokio::spawn(async move { state.empty_trash().await });
        }
        Ok(())
    }

    async fn sweep_conversation(&self, root: &Path, retention: Retention) -> Result<()> {
        let Ok(mut slot) = self.0.slot(root).try_lock_owned() else { return Ok(()) };
        if slot.last_used.is_none_or(|used| used.elapsed() >= retention.processes) {
            slot.stop().await;
        }
        for project in list(root).await? {
            if Checkout::is_idle(&project, retention.checkouts).await {
                slot.stop().await;
                self.0.state.discard(&project).await?;
            }
        }
        for attachment in list(&root.join("attachments")).await? {
            if is_older(&attachment, retention.attachments).await {
                self.0.state.discard(&attachment).await?;
            }
        }
        Ok(())
    }

    /// Stops every sandbox that no turn holds, and waits for them. All end with the gateway in any case.
    pub async fn stop(&self) {
        let idle = self.0.conversations.values().into_iter().filter_map(|slot| slot.try_lock_owned().ok());
        join_all(idle.map(async |mut slot| slot.stop().await)).await;
    }
}
