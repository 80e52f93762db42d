//! What `sayso doctor` says of a coding agent.

use sayso_core::adapter::{Fault, Finding};
use sayso_core::agent::AgentError;

use super::driver::SETUP_TIMEOUT;
use super::protocol::InitializeResponse;
use super::session::Session;
use super::{AcpAgent, AcpSettings};
use crate::model::Model;
use crate::text::failure;

impl AcpAgent {
    /// Tries the sandbox, starts the agent and each tool server, and asks the model one short question.
    pub async fn diagnose(&self) -> Vec<Finding> {
        let mut findings = vec![self.sandbox_finding().await, self.version_finding().await];
        // Without a key of Sayso's, the agent signs in by its own variables.
        if self.settings.profile.spec().is_some() && self.settings.model.key.is_some() {
            findings.push(Model::new(self.settings.model.clone(), self.tls.clone()).diagnose().await);
        }
        findings.extend(self.toolbox.diagnose().await);
        findings
    }

    async fn sandbox_finding(&self) -> Finding {
        match self.sandbox().await {
            Ok(Some(_)) => Finding::Ok { detail: "The sandbox works.".into() },
            Ok(None) => Finding::Warning(Fault::new(
                "The sandbox is off, so an approved command can read Sayso's tokens and change its rules.",
                "Install bubblewrap, and remove sandbox = \"off\" from [agent].",
            )),
            Err(cause) => Finding::Error(Fault::new(
                format!("The sandbox doesn't work, so only owners can use the agent ({cause})."),
                "Install bubblewrap and allow user namespaces, or accept the risk with sandbox = \"off\" under [agent].",
            )),
        }
    }

    async fn version_finding(&self) -> Finding {
        let agent = match self.handshake().await {
            Ok(agent) => agent,
            Err(error) => {
                let cause = format!("The agent doesn't run: {}.", self.scrubbed(error));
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

    /// Starts the agent with a temporary home, and returns what it says of itself.
    async fn handshake(&self) -> Result<InitializeResponse, AgentError> {
        let homes = tempfile::tempdir().map_err(|error| failure("it could be given no home", error.to_string()))?;
        let settings = AcpSettings { homes: homes.path().into(), ..self.settings.clone() };
        let session = Session::start(&settings, &self.exec_env(false).await?, None).await?;
        let silent = |_| Err(failure("it did not answer", format!("waited {SETUP_TIMEOUT:?}")));
        match tokio::time::timeout(SETUP_TIMEOUT, session.initialize()).await.unwrap_or_else(silent) {
            Ok(agent) => Ok(agent),
            Err(error) => Err(session.explain(error).await),
        }
    }
}
