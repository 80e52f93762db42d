//! `/diff`: the changes in a conversation's checkout, through the reply vet.

use std::sync::Arc;

use futures_util::FutureExt;
use sayso_core::origin::SessionOrigin;
use sayso_core::outbound::{Destination, Text};
use sayso_core::request::Request;
use sayso_core::workspace::{DiffFormat, WorkspaceKind};
use sayso_store::{Result, SandboxRecord};
use tracing::warn;

use super::Commands;
use super::caller::{Answer, Caller, Response};
use crate::files::{self, MAX_FILE_BYTES, OutgoingFile, Recipient};
use crate::services::Services;
use crate::step::Step;
use crate::{vet, wording};

const FILE_NAME: &str = "changes.diff";
const LONGEST_INLINE: usize = 1_500;

/// Answers later, since listing the changes runs git in a sandbox.
pub(super) async fn run(
    commands: &Arc<Commands>,
    step: &mut Step,
    caller: &Caller,
    to: Destination,
) -> Result<Response> {
    let origin = caller.speaker.origin.clone();
    let conversation = step.tx.current_conversation(origin.conversation_id()).await?;
    let Some(sandbox) = step.tx.sandbox(&conversation).await? else {
        return Ok(Response::public(wording::file::no_checkout()));
    };
    let Some(request) = step.tx.request(sandbox.request).await? else {
        return Ok(Response::public(wording::file::no_checkout()));
    };
    let (services, recipient) =
        (commands.services.clone(), Recipient { account: origin.account(), name: caller.name.clone(), to });
    let listing = async move {
        let words =
            services.retry("listing changes", || list(&services, &sandbox, &request, &origin, &recipient)).await;
        Answer::public(words.unwrap_or_else(|| wording::file::diff_failed(wording::agent::STORE_FAILED)))
    };
    Ok(Response::Later(listing.boxed()))
}

/// `request` is the last that worked in the checkout, and `reader` is who asks now.
async fn list(
    services: &Services,
    sandbox: &SandboxRecord,
    request: &Request,
    reader: &SessionOrigin,
    recipient: &Recipient,
) -> Result<Text> {
    let project = services.project(&reader.project()).filter(|project| project.kind() == WorkspaceKind::Checkout);
    let Some(project) = project else { return Ok(wording::file::no_checkout()) };
    if services.is_work_elsewhere(sandbox).await {
        return Ok(wording::file::diff_failed(&wording::workspace::work_is_elsewhere().summary));
    }
    let diff = match project.diff(&sandbox.id, sandbox.work.as_deref(), DiffFormat::Text).await {
        Ok(diff) if diff.is_empty() => return Ok(wording::file::no_changes()),
        Ok(diff) if diff.len() > MAX_FILE_BYTES => return Ok(wording::file::diff_too_large(MAX_FILE_BYTES)),
        Ok(diff) => String::from_utf8_lossy(&diff).into_owned(),
        Err(error) => {
            warn!(detail = ?services.settings().secrets.hide(error.detail), "{}", error.summary);
            return Ok(wording::file::diff_failed(&error.summary));
        }
    };
    let file = OutgoingFile::new(FILE_NAME.into(), diff.clone().into(), &services.settings().secrets);
    let objection = vet::of_output(services, project.agent(), request, reader, &file.words()).await?;
    if objection.is_none() && diff.len() <= LONGEST_INLINE {
        return Ok(wording::file::diff(&diff));
    }
    let mut step = services.write().await?;
    let holding = files::deliver(&mut step, request, recipient, &file, objection.as_ref()).await?;
    step.commit().await.map(|()| holding.unwrap_or_else(wording::file::diff_is_a_file))
}
