//! Publishes an approved proposal.

use std::time::Duration;

use sayso_core::forge::ForgeError;
use sayso_core::proposal::Proposal;
use sayso_core::secret::Secrets;
use tracing::debug;

use super::{HEADS, Mirror};
use crate::git::{End, Git, Output, is_ancestor};
use crate::remote::check;

const PUSH_TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// What a server says, in lower case, when it turns a push down for a trouble of its own.
const PASSING: [&str; 6] = [
    "cannot lock ref",
    "failed to lock",
    "failed to update ref",
    "internal server error",
    "unpacker error",
    "try again",
];

impl Mirror {
    /// Moves the proposal's branch on the remote to its tip, provided that the branch is still where the card showed it.
    ///
    /// `pack` is [`Push::pack`](sayso_core::forge::repository::Push::pack), from any gateway. Repeating the call does nothing, so retry it for as
    /// long as [`ForgeError::is_transient`] holds.
    pub async fn publish(&self, proposal: &Proposal, pack: &[u8]) -> Result<(), ForgeError> {
        let Proposal { branch, tip, previous, .. } = proposal;
        if previous.is_some() {
            self.note_published([branch.clone()]);
        }
        let snapshot = self.refresh_snapshot().await?;
        snapshot.check_unprotected(branch)?;
        let name = format!("{HEADS}{branch}");
        let current = snapshot.refs.get(&name).or(snapshot.hidden.get(&name));
        if current != Some(tip) {
            let scratch = self.scratch(&snapshot.head).await?;
            let unpacked = Git::new(scratch.path(), ["index-pack", "--stdin", "--strict"]).input(pack).output().await?;
            let connected = Git::new(scratch.path(), ["rev-list", "--quiet", "--objects", tip.as_str(), "--not"]);
            let connected = connected.args([snapshot.head.commit.as_str()]).output().await?;
            for output in [unpacked, connected] {
                if output.end == End::Failure && !output.stderr.contains("No space left") {
                    return Err(ForgeError::Invalid(format!("the saved commits cannot be used: {}", output.stderr)));
                }
                output.succeeded()?;
            }
            // An earlier try may have got through, and the branch have been added to, or merged and deleted, since.
            let heir = snapshot.tip(branch).or(current.is_none().then_some(&snapshot.head.commit));
            if let Some(heir) = heir.filter(|_| !proposal.commits.is_empty())
                && is_ancestor(scratch.path(), tip, heir).await?
            {
                self.note_published(current.map(|_| branch.clone()));
                return Ok(());
            }
            if current != previous.as_ref() {
                return Err(ForgeError::Moved(branch.clone()));
            }
            let remote = &self.0.settings.remote;
            let lease = format!("--force-with-lease={name}:{}", previous.as_ref().map_or("", |id| id.as_str()));
            let push = ["push", "--porcelain", &lease, "--", &remote.to_string(), &format!("{tip}:{name}")];
            let output = remote.run(Git::new(scratch.path(), push).timeout(PUSH_TIMEOUT)).await?;
            check_push(output, proposal, &Secrets::new(remote.token().cloned()))?;
        }
        self.note_published([branch.clone()]);
        if let Err(error) = self.refresh_snapshot().await {
            debug!(%error, "the mirror could not be refreshed after publishing");
        }
        Ok(())
    }
}

fn check_push(output: Output, proposal: &Proposal, token: &Secrets) -> Result<(), ForgeError> {
    let report = String::from_utf8_lossy(&output.stdout);
    let Some(verdict) = report.lines().find(|line| line.starts_with('!')).and_then(|line| line.rsplit('\t').next())
    else {
        return check(output).map(drop);
    };
    let remarks = output.stderr.lines().filter_map(|line| line.strip_prefix("remote:")).map(str::trim);
    let reason = token.hide([verdict].into_iter().chain(remarks).collect::<Vec<_>>().join("\n"));
    if verdict.contains("stale info") {
        Err(ForgeError::Moved(proposal.branch.clone()))
    } else if verdict.contains("remote failure")
        || (!reason.contains("exists; cannot create")
            && PASSING.iter().any(|phrase| reason.to_lowercase().contains(phrase)))
    {
        Err(ForgeError::Unreachable(reason))
    } else {
        Err(ForgeError::Rejected(reason))
    }
}
