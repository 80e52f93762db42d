//! A sandbox that is started before its conversation, so that a coding agent can be ready in it.

use std::io::ErrorKind;
use std::sync::Arc;

use sayso_core::id::ConversationId;
use tokio::fs::try_exists;

use super::{Project, Source};
use crate::checkout::Checkout;
use crate::environment;
use crate::error::{Error, Result};
use crate::profile::{Layout, Profile};
use crate::sandbox::Sandbox;
use crate::settings::Speaker;
use crate::state::{Scratch, rename};

/// A running sandbox on a new checkout. It has no speaker, no `env` and no attachments, and is deleted when dropped.
#[derive(Debug)]
pub struct SpareSandbox {
    sandbox: Sandbox,
    checkout: Checkout,
    profile: Arc<Profile>,
    /// It is laid out as a conversation's folder, and becomes one by a rename.
    folder: Scratch,
}

impl SpareSandbox {
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Project {
    /// Starts a sandbox that belongs to no conversation. A project has one at a time, so any earlier one is deleted.
    pub async fn start_spare(&self) -> Result<SpareSandbox> {
        let Source::Repository(template) = &self.source else { return Err(Error::NoRepository) };
        let parent = template.root.join("started");
        self.registry.state.discard(&parent).await?;
        let folder = self.registry.state.scratch_in(&parent).await?;
        let mut checkout = Checkout::take(template, &folder.path.join(&self.key)).await?;
        let layout = Layout { attachments: Some(folder.path.join("attachments")), ..checkout.layout() };
        let sandbox = self.profile.start(&layout).await?;
        // An agent notes the branch's name as it starts, so that is chosen now.
        checkout.set_up(&sandbox, None).await?;
        checkout.write_record().await?;
        Ok(SpareSandbox { sandbox, checkout, profile: self.profile.clone(), folder })
    }

    /// Returns whether a conversation could adopt a spare sandbox: it has no files here, and its speaker has no `env`.
    pub async fn can_adopt(&self, conversation: &ConversationId, speaker: &Speaker) -> bool {
        speaker.env.is_empty() && matches!(try_exists(self.registry.state.conversation(conversation)).await, Ok(false))
    }

    /// Makes a spare the sandbox that [`Self::open`] next returns for this conversation and speaker.
    ///
    /// Returns false, and deletes the spare, if it has other settings or an older commit, or may not be adopted.
    pub async fn adopt(&self, spare: SpareSandbox, conversation: &ConversationId, speaker: &Speaker) -> Result<bool> {
        let SpareSandbox { sandbox, checkout, profile, folder } = spare;
        let root = self.registry.state.conversation(conversation);
        let mut slot = self.registry.slot(&root).lock_owned().await;
        if !Arc::ptr_eq(&profile, &self.profile) || !self.can_adopt(conversation, speaker).await {
            return Ok(false);
        }
        let (path, settings) = environment::git_settings(speaker);
        let path = path.to_string_lossy();
        let (is_newest, ()) = tokio::try_join!(checkout.is_newest(), sandbox.write_file(&path, &settings))?;
        if !is_newest {
            return Ok(false);
        }
        // Mounts follow a folder that is renamed, so the running processes notice nothing.
        match rename(&folder.path, &root).await {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
            renamed => renamed?,
        }
        let layout = Layout { mounts: checkout.layout().mounts, ..self.layout(conversation, speaker) };
        sandbox.note_moved(&layout.root);
        slot.insert(sandbox, &self.profile, layout);
        Ok(true)
    }
}
