//! The coding agent that a project keeps started, in a spare sandbox, for its next new conversation.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use sayso_agent::SpareAgent;
use sayso_core::id::ConversationId;
use sayso_core::proposal::CommitId;
use sayso_core::workspace::{BranchStart, OpenRequest};
use sayso_sandbox::proxy::ModelProxy;
use sayso_sandbox::{Listeners, Project, SpareSandbox};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;
use tracing::{info, warn};

use super::workspace::{ProjectParts, speaker};

/// An agent notes the date as it starts, so a spare is replaced after this long.
const LIFETIME: Duration = Duration::from_secs(3_600);
/// Starting an agent keeps a core busy, so the turn that took the last one gets a head start.
const REFILL_DELAY: Duration = Duration::from_secs(1);

/// The place for one project's spare agent. A reload that changes the project drops it, which kills the agent.
pub(super) struct SpareSlot {
    parts: Arc<ProjectParts>,
    spare: Mutex<Option<Spare>>,
}

/// An agent that is starting, is ready, or has failed to start.
struct Spare {
    /// An agent reads the repository's instructions as it starts, and those can include any file of this commit.
    commit: CommitId,
    started_at: Instant,
    starting: AbortOnDropHandle<Option<(SpareSandbox, SpareAgent)>>,
}

impl SpareSlot {
    pub(super) fn new(parts: Arc<ProjectParts>) -> Arc<Self> {
        Arc::new(Self { parts, spare: Mutex::default() })
    }

    /// Starts a spare in the background, unless there is a recent one for this commit. Refresh `sandboxes` first.
    pub(super) fn fill(&self, sandboxes: &Project, commit: &CommitId) {
        let mut slot = self.spare.lock();
        let is_current = |spare: &Spare| spare.commit == *commit && spare.started_at.elapsed() < LIFETIME;
        if self.parts.agent.with_spares().is_none() || slot.as_ref().is_some_and(is_current) {
            return;
        }
        let (parts, sandboxes) = (self.parts.clone(), sandboxes.clone());
        let starting = AbortOnDropHandle::new(tokio::spawn(async move {
            let started = start(&parts, &sandboxes).await;
            match &started {
                Ok(_) => info!(project = %parts.name, "a spare agent is ready"),
                Err(error) => warn!(project = %parts.name, "no spare agent is kept: {error:#}"),
            }
            started.ok()
        }));
        *slot = Some(Spare { commit: commit.clone(), started_at: Instant::now(), starting });
    }

    /// Gives the spare's sandbox to a new conversation, and returns the agent in it.
    ///
    /// It waits for an agent that is still starting, since that is ahead of any new one.
    pub(super) async fn take(
        self: &Arc<Self>,
        sandboxes: &Project,
        commit: &CommitId,
        request: &OpenRequest,
    ) -> Option<SpareAgent> {
        self.parts.agent.with_spares()?;
        let (id, speaker) = (ConversationId::new(request.id.as_str()), speaker(&self.parts, request));
        let is_new = request.saved.is_none() && request.start == BranchStart::Continue;
        if !is_new || !sandboxes.can_adopt(&id, &speaker).await {
            return None;
        }
        let spare = self.spare.lock().take().filter(|spare| spare.commit == *commit);
        let started = match spare {
            Some(spare) => spare.starting.await.ok().flatten(),
            None => None,
        };
        self.fill_later(sandboxes.clone());
        let (sandbox, agent) = started?;
        let adopted = sandboxes.adopt(sandbox, &id, &speaker).await;
        adopted.inspect_err(|error| warn!(%error, "a spare sandbox could not be used")).ok()?.then_some(agent)
    }

    fn fill_later(self: &Arc<Self>, sandboxes: Project) {
        let slot = Arc::downgrade(self);
        tokio::spawn(async move {
            sleep(REFILL_DELAY).await;
            let mirror = slot.upgrade()?.parts.checkouts.as_ref()?.mirror().clone();
            let head = mirror.head().await?;
            // Upkeep reports a failure, and tries again.
            sandboxes.refresh().await.ok()?;
            slot.upgrade().map(|slot| slot.fill(&sandboxes, &head.commit))
        });
    }
}

/// Starts a sandbox and its agent. No exit is opened for it.
async fn start(parts: &ProjectParts, sandboxes: &Project) -> Result<(SpareSandbox, SpareAgent)> {
    let agent = parts.agent.with_spares().context("the agent can't be started ahead")?;
    let spare = sandboxes.start_spare().await?;
    let Listeners { http, model, tools, git } = spare.sandbox().listeners()?;
    let _closed = ModelProxy::serve(model, &parts.machine.start()?.1);
    let workspace = parts.agent_workspace(spare.sandbox().clone());
    // A repository's hook may need the network as the agent starts. Such an agent must start within a turn.
    tokio::select! {
        biased;
        _ = http.accept() => bail!("the agent uses the network as it starts"),
        _ = git.accept() => bail!("the agent uses `origin` as it starts"),
        started = agent.start_spare(&workspace, tools) => Ok((spare, started?)),
    }
}
