//! A coding agent that is started before its conversation, so that the first turn need not wait for it.

use std::time::Duration;

use sayso_core::agent::{AgentError, ToolSpec};
use sayso_core::id::Digest;
use sayso_sandbox::Sandbox;
use tokio::net::TcpListener;
use tokio::sync::mpsc::Receiver;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::channel::Event;
use super::driver::SETUP_TIMEOUT;
use super::session::Session;
use super::{AcpAgent, server};
use crate::text::failure;
use crate::workspace::Workspace;

/// How long an agent may take to list the bridge's tools, once its session is open.
const LISTING_TIMEOUT: Duration = Duration::from_secs(10);

/// A running agent with an open session, which has been told nothing of any conversation. Dropping it kills the agent.
#[derive(Debug)]
pub struct SpareAgent {
    pub(super) session: Session,
    /// The tools that it has listed.
    tools: Vec<ToolSpec>,
    /// It is kept until the first turn, so that no answer is cut off. With no turn running, it refuses every call.
    _server: AbortOnDropHandle<()>,
}

impl AcpAgent {
    /// Returns whether the agent is known to do no work before its first prompt. A generic one might.
    pub fn supports_spare(&self) -> bool {
        self.settings.profile.spec().is_some()
    }

    /// Starts the agent in a sandbox that belongs to no conversation, and whose model proxy refuses every call.
    ///
    /// An agent lists the bridge's tools once for each session, so it is shown those that the last new session got.
    pub async fn start_spare(&self, workspace: &Workspace, listener: TcpListener) -> Result<SpareAgent, AgentError> {
        let tools = self.last_offered.lock().clone();
        let mut session = Session::start(&self.settings, workspace, None, digest(&tools)).await?;
        let server = server::serve(listener, session.channel().clone(), session.token().clone());
        let (events, (listed, mut has_listed)) = (session.channel().open(), watch::channel(false));
        let prepare = async {
            timeout(SETUP_TIMEOUT, session.prepare()).await.map_err(|_| too_slow("to open a session"))??;
            let listing = timeout(LISTING_TIMEOUT, has_listed.wait_for(|has_listed| *has_listed));
            listing.await.map(drop).map_err(|_| too_slow("to list its tools"))
        };
        let outcome = tokio::select! {
            outcome = prepare => outcome,
            () = answer_listings(events, &tools, &listed) => Err(too_slow("to open a session")),
        };
        match outcome {
            Ok(()) => Ok(SpareAgent { session, tools, _server: server }),
            Err(error) => Err(self.explain(error, Some(session)).await),
        }
    }
}

impl SpareAgent {
    /// Returns whether the agent runs in this sandbox, and has seen no tool but those that the speaker may know of.
    pub(super) fn fits<'a>(&self, sandbox: &Sandbox, visible: impl IntoIterator<Item = &'a ToolSpec>) -> bool {
        let visible: Vec<_> = visible.into_iter().map(|tool| digest([tool])).collect();
        self.session.runs_in(sandbox) && self.tools.iter().all(|tool| visible.contains(&digest([tool])))
    }
}

/// Returns a digest of all that an agent is told of these tools.
pub(super) fn digest<'a>(tools: impl IntoIterator<Item = &'a ToolSpec>) -> Digest {
    let fields = |tool: &ToolSpec| [tool.name.clone(), tool.description.clone(), tool.parameters.to_string()];
    Digest::of(tools.into_iter().flat_map(fields).collect::<Vec<_>>())
}

/// Lists the tools whenever the agent asks. Every other event is dropped, which refuses it.
async fn answer_listings(mut events: Receiver<Event>, tools: &[ToolSpec], listed: &watch::Sender<bool>) {
    while let Some(event) = events.recv().await {
        if let Event::ListTools(answer) = event {
            listed.send_replace(answer.send(tools.into()).is_ok());
        }
    }
}

fn too_slow(step: &str) -> AgentError {
    failure("the agent stopped responding", format!("it took too long {step}"))
}
