//! What `sayso doctor` says of a coding agent.

use sayso_core::adapter::{Fault, Finding};
use sayso_core::agent::AgentError;
use sayso_core::id::Digest;

use super::AcpAgent;
use super::driver::SETUP_TIMEOUT;
use super::protocol::InitializeResponse;
use super::session::Session;
use crate::model::Model;
use crate::text::failure;
use crate::workspace::Workspace;

impl AcpAgent {
    /// Starts the agent in a scratch sandbox, tries the model, and starts each tool server.
    pub async fn diagnose_in(&self, workspace: &Workspace) -> Vec<Finding> {
        let mut findings = vec![self.version_finding(workspace).await];
        let model = &self.settings.model;
        if self.settings.profile.uses_model_proxy(workspace.kind) {
            findings.push(match (&model.key, &model.base_url) {
                (None, None) => Finding::Error(Fault::new(
                    "The agent has no API key, and Sayso relays no login by subscription.",
                    format!("Put {} in .env.", model.provider.key_variable()),
                )),
                _ => Model::new(model.clone(), self.tls.clone()).diagnose().await,
            });
        }
        findings.extend(self.toolbox.diagnose().await);
        findings
    }

    async fn version_finding(&self, workspace: &Workspace) -> Finding {
        let agent = match self.handshake(workspace).await {
            Ok(agent) => agent,
            Err(error) => {
                let cause = format!("The agent doesn't run: {error}.");
                return Finding::Error(Fault::new(cause, "Check command under [agent], and that it is installed."));
            }
        };
        let version = agent.agent_info.as_ref().map_or("unknown", |info| &info.version);
        match self.settings.profile.spec() {
            Some(spec) if spec.tested != version => Finding::Warning(Fault::new(
                format!("The agent's version is {version}, but its profile was tested on {}.", spec.tested),
                format!("Install version {}: another may run tools without asking.", spec.tested),
            )),
            _ => Finding::Ok { detail: format!("The agent starts, and its version is {version}.") },
        }
    }

    /// Starts the agent, and returns what it says of itself.
    async fn handshake(&self, workspace: &Workspace) -> Result<InitializeResponse, AgentError> {
        let session = Session::start(&self.settings, workspace, None, Digest::of([""])).await?;
        let silent = |_| Err(failure("it did not answer", format!("waited {SETUP_TIMEOUT:?}")));
        match tokio::time::timeout(SETUP_TIMEOUT, session.initialize()).await.unwrap_or_else(silent) {
            Ok(agent) => Ok(agent),
            Err(error) => Err(self.explain(error, Some(session)).await),
        }
    }
}
