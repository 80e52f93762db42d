//! The transcript that an agent keeps in its home, and who may carry it on.

use std::collections::BTreeSet;
use std::time::Duration;

use sayso_core::agent::AgentError;
use sayso_core::id::SessionId;
use sayso_core::permission::Permission;
use sayso_core::role::Rights;
use sayso_sandbox::Sandbox;
use serde::{Deserialize, Serialize};

use super::Profile;
use crate::text::failure;

const DELETE_TIMEOUT: Duration = Duration::from_secs(60);

/// What the gateway stores about a transcript, as its [`SessionId`].
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Transcript {
    /// The agent's own id for the session.
    pub(super) name: String,
    /// The permissions of its last speaker, which cover all that it may hold.
    permissions: BTreeSet<Permission>,
}

impl Transcript {
    pub(super) fn new(name: String, speaker: &Rights) -> Self {
        Self { name, permissions: speaker.permissions().cloned().collect() }
    }

    /// Reads a stored id. One in an older form gives `None`, and its conversation is retold from the history.
    pub(super) fn parse(id: &SessionId) -> Option<Self> {
        serde_json::from_str(id.as_str()).ok()
    }

    pub(super) fn id(&self) -> SessionId {
        SessionId::new(serde_json::json!(self).to_string())
    }

    /// Whether a speaker may see all that the transcript holds, such as the results of an owner's tools.
    pub(super) fn is_fit_for(&self, speaker: &Rights) -> bool {
        self.permissions.iter().all(|permission| speaker.has(permission))
    }
}

/// Deletes the agent's own files from the conversation's home, where any command could read them.
pub(super) async fn delete(profile: Profile, sandbox: &Sandbox) -> Result<(), AgentError> {
    let Some(spec) = profile.spec() else { return Ok(()) };
    let line = format!("cd && {{ chmod -R u+rwX {0} 2>/dev/null; rm -rf {0}; }}", spec.state_paths);
    let detail = match sandbox.run(&line, DELETE_TIMEOUT).await {
        Ok(output) if output.succeeded() => return Ok(()),
        Ok(output) => output.to_string(),
        Err(error) => error.to_string(),
    };
    Err(failure("the agent's earlier transcript could not be deleted", detail))
}
