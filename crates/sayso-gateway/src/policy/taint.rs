//! The git remotes that an agent has changed in a `workspace` folder. A push to one is a card until an owner trusts it.

use sayso_core::action::Action;
use sayso_core::policy::action::remotes_changed;
use sayso_store::{Readable, Result, StateKey, StoreError};

use crate::step::Step;

/// Returns the tainted remotes.
pub(crate) async fn remotes(step: &mut Step<impl Readable>) -> Result<Vec<String>> {
    let Some(json) = step.tx.get_state(StateKey::TaintedRemotes).await? else { return Ok(Vec::new()) };
    serde_json::from_str(&json).map_err(|error| StoreError::Unreadable(error.to_string()))
}

/// Taints the remotes that a call changes. `tainted` is what [`remotes`] returned in this step.
pub(crate) async fn record(step: &mut Step, action: &Action, tainted: &[String]) -> Result<()> {
    let changed: Vec<_> = remotes_changed(action).into_iter().filter(|remote| !tainted.contains(remote)).collect();
    if changed.is_empty() { Ok(()) } else { save(step, &[tainted, &changed].concat()).await }
}

/// Trusts one remote again, or with no name all of them.
pub(super) async fn clear(step: &mut Step, remote: Option<&str>) -> Result<()> {
    let mut tainted = remotes(step).await?;
    tainted.retain(|name| remote.is_some_and(|remote| remote != name));
    save(step, &tainted).await
}

async fn save(step: &mut Step, remotes: &[String]) -> Result<()> {
    step.tx.set_state(StateKey::TaintedRemotes, &serde_json::json!(remotes).to_string()).await.map(drop)
}
