//! The tools for a project's forge: `open_pull_request`, `read_issue` and `read_pull_request`.

use std::sync::Arc;

use sayso_core::agent::ToolSpec;
use sayso_core::forge::repository::{Push, Repository};
use sayso_core::forge::{Forge, ForgeError};
use sayso_core::proposal::{BranchUpdate, Proposal, PullRequestText};
use sayso_store::{BranchOwner, ProposalState, ProposalTarget};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Call, ToolError, ToolResult};
use crate::wording;

pub(super) const OPEN_PULL_REQUEST: &str = "open_pull_request";
pub(super) const READ_ISSUE: &str = "read_issue";
pub(super) const READ_PULL_REQUEST: &str = "read_pull_request";

/// The card shows the words whole, and every forge takes this much.
const LONGEST_TITLE: usize = 200;
const LONGEST_BODY: usize = 10_000;

/// Asks for a draft pull request for the branch last pushed to origin, or gives its pull request new words. Commit and
/// `git push` first. It is opened after this turn, once the push is approved.
#[derive(Deserialize, JsonSchema)]
struct Words {
    title: String,
    /// Markdown.
    #[serde(default)]
    body: String,
}

#[derive(Deserialize, JsonSchema)]
struct Number {
    #[schemars(with = "i64")]
    number: Value,
}

pub(super) fn specs() -> [ToolSpec; 3] {
    let by_number =
        |name, description: &str| ToolSpec { description: description.into(), ..ToolSpec::of::<Number>(name) };
    [
        ToolSpec::of::<Words>(OPEN_PULL_REQUEST),
        by_number(READ_ISSUE, "Reads an issue of this repository, with its comments."),
        by_number(
            READ_PULL_REQUEST,
            "Reads a pull request of this repository, with its comments, reviews and failed checks.",
        ),
    ]
}

impl From<ForgeError> for ToolError {
    fn from(error: ForgeError) -> Self {
        Self(error.to_string())
    }
}

pub(super) async fn open_pull_request(call: Call<'_>) -> ToolResult {
    let Words { title, body } = call.read()?;
    let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
    if title.is_empty() || title.chars().count() > LONGEST_TITLE || body.chars().count() > LONGEST_BODY {
        return Err(ToolError(wording::forge::wrong_length(LONGEST_TITLE, LONGEST_BODY)));
    }
    let repository = permit(&call).await?;
    forge_of(&*repository)?;
    let requested = &call.gate.requested;
    let branch = match call.workspace()?.pushed().await.map_err(|error| ToolError(error.summary))?.pop() {
        Some(branch) => branch,
        None => {
            let push =
                earlier_push(&call, &*repository).await?.ok_or_else(|| ToolError(wording::forge::PUSH_FIRST.into()))?;
            requested.earlier.lock().insert(push).proposal.branch.clone()
        }
    };
    let secrets = &call.gate.turns.services.settings().secrets;
    requested
        .pull_requests
        .lock()
        .insert(branch.clone(), PullRequestText { title: secrets.hide(title), body: secrets.hide(body) });
    Ok(wording::forge::pull_request_noted(&branch))
}

/// Returns the conversation's last push, if it still waits on its card or has been published.
async fn earlier_push(call: &Call<'_>, repository: &dyn Repository) -> Result<Option<Push>, ToolError> {
    let mut step = call.gate.turns.services.read().await;
    let last = step.tx.proposals_of(&call.gate.request.conversation()).await?.into_iter().next();
    let Some(last) = last.filter(|last| last.target.repository == repository.address()) else { return Ok(None) };
    if matches!(last.state, ProposalState::Proposed | ProposalState::Approved) {
        let saved = step.tx.proposal_content(last.id).await?.zip(step.tx.proposal_pack(last.id).await?);
        return Ok(saved.map(|(content, pack)| Push { proposal: content.facts, pack }));
    }
    let ProposalTarget { branch, base, tip, owner, .. } = last.target;
    let update =
        if owner == BranchOwner::Conversation { BranchUpdate::ExtendsOwn } else { BranchUpdate::ExtendsOthers };
    let (previous, (commits, files, diff, concerns)) = (Some(tip.clone()), Default::default());
    let proposal = Proposal { branch, base, tip, previous, update, commits, files, diff, concerns };
    Ok((matches!(last.state, ProposalState::Pushed | ProposalState::Watching | ProposalState::Published))
        .then_some(Push { proposal, pack: Vec::new() }))
}

pub(super) async fn read_issue(call: Call<'_>) -> ToolResult {
    let (number, repository) = (number(&call)?, permit(&call).await?);
    let issue = forge_of(&*repository)?.read_issue(number).await?;
    call.return_third_party_text(wording::forge::issue(number, &issue)).await
}

pub(super) async fn read_pull_request(call: Call<'_>) -> ToolResult {
    let (number, repository) = (number(&call)?, permit(&call).await?);
    let pull_request = forge_of(&*repository)?.read_pull_request(number).await?;
    call.return_third_party_text(wording::forge::pull_request(number, &pull_request)).await
}

/// Reads the number, which models also write as `"12"` or `"#12"`.
fn number(call: &Call<'_>) -> Result<u64, ToolError> {
    let Number { number } = call.read()?;
    let parsed = number.as_u64().or_else(|| number.as_str()?.trim().trim_start_matches(['#', '!']).parse().ok());
    parsed.ok_or_else(|| ToolError(wording::forge::NOT_A_NUMBER.into()))
}

async fn permit(call: &Call<'_>) -> Result<Arc<dyn Repository>, ToolError> {
    call.permit_without_card().await?;
    call.gate.project.repository().ok_or_else(|| ToolError(wording::forge::NO_FORGE.into()))
}

fn forge_of(repository: &dyn Repository) -> Result<&dyn Forge, ToolError> {
    repository.forge().ok_or_else(|| ToolError(wording::forge::NO_FORGE.into()))
}
