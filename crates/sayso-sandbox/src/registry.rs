//! What is shared between all projects of a gateway, and outlives a reload.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::checkout::template::Locks;
use crate::error::Result;
use crate::folder::Folder;
use crate::profile::{Layout, Profile};
use crate::sandbox::Sandbox;
use crate::settings::Host;
use crate::state::State;

/// The live state of a gateway's sandboxes.
#[derive(Debug)]
pub(crate) struct Registry {
    pub(crate) host: Arc<Host>,
    pub(crate) state: State,
    pub(crate) conversations: ByPath<Mutex<Slot>>,
    pub(crate) folders: ByPath<Folder>,
    pub(crate) templates: ByPath<Locks>,
    pub(crate) setup_turn: Arc<Mutex<()>>,
}

impl Registry {
    pub(crate) fn new(host: Host) -> Self {
        let (conversations, folders, templates, setup_turn) = Default::default();
        Self {
            state: State::new(host.state.clone()),
            host: Arc::new(host),
            conversations,
            folders,
            templates,
            setup_turn,
        }
    }

    /// Returns the slot of the conversation that has this folder.
    pub(crate) fn slot(&self, conversation: &Path) -> Arc<Mutex<Slot>> {
        self.conversations.get_or(conversation, Mutex::default)
    }
}

/// One shared value for each path.
#[derive(Debug)]
pub(crate) struct ByPath<T>(parking_lot::Mutex<HashMap<PathBuf, Arc<T>>>);

impl<T> Default for ByPath<T> {
    fn default() -> Self {
        Self(parking_lot::Mutex::default())
    }
}

impl<T> ByPath<T> {
    pub(crate) fn get_or(&self, path: &Path, make: impl FnOnce() -> T) -> Arc<T> {
        self.0.lock().entry(path.into()).or_insert_with(|| Arc::new(make())).clone()
    }

    pub(crate) fn contains(&self, path: &Path) -> bool {
        self.0.lock().contains_key(path)
    }

    pub(crate) fn values(&self) -> Vec<Arc<T>> {
        self.0.lock().values().cloned().collect()
    }

    /// Forgets the values that nobody else holds and that `is_empty`.
    pub(crate) fn prune(&self, is_empty: impl Fn(&T) -> bool) {
        self.0.lock().retain(|_, value| Arc::strong_count(value) > 1 || !is_empty(value));
    }
}

/// A conversation's sandbox between turns. A turn holds its lock.
#[derive(Debug, Default)]
pub(crate) struct Slot {
    pub(crate) sandbox: Option<Sandbox>,
    /// What the sandbox was started with.
    started_with: Option<(Arc<Profile>, Layout)>,
    pub(crate) last_used: Option<Instant>,
}

impl Slot {
    /// Returns the running sandbox, if it has this very layout.
    pub(crate) fn reusable(&self, profile: &Arc<Profile>, layout: &Layout) -> Option<Sandbox> {
        let fits = self.started_with.as_ref().is_some_and(|last| Arc::ptr_eq(&last.0, profile) && last.1 == *layout);
        self.sandbox.clone().filter(|sandbox| fits && sandbox.is_running())
    }

    /// Starts a sandbox in place of the last one.
    pub(crate) async fn start(&mut self, profile: &Arc<Profile>, layout: Layout) -> Result<Sandbox> {
        self.stop().await;
        let sandbox = profile.start(&layout).await?;
        self.insert(sandbox.clone(), profile, layout);
        Ok(sandbox)
    }

    /// Keeps a running sandbox for the turns that have this layout.
    pub(crate) fn insert(&mut self, sandbox: Sandbox, profile: &Arc<Profile>, layout: Layout) {
        (self.sandbox, self.started_with) = (Some(sandbox), Some((profile.clone(), layout)));
    }

    pub(crate) async fn stop(&mut self) {
        if let Some(sandbox) = &self.sandbox {
            sandbox.stop().await;
        }
        (self.sandbox, self.started_with) = (None, None);
    }
}
