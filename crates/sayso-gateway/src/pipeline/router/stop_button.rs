//! Handles a tap on the Stop button of a status message.

use sayso_core::audit::CancelReason;
use sayso_core::id::RequestId;
use sayso_core::outbound::Text;
use sayso_core::role::Speaker;
use sayso_store::Result;

use crate::admin::stop::{self, StopOutcome};
use crate::step::Step;
use crate::wording;

/// Stops a request for whoever could with `/stop`, and returns anything to tell the tapper.
pub(super) async fn press(step: &mut Step, speaker: &Speaker, id: RequestId) -> Result<Option<Text>> {
    let request = step.tx.request(id).await?.filter(|request| request.input.origin.chat() == speaker.origin.chat());
    let Some(request) = request else { return Ok(Some(wording::status::already_ended())) };
    Ok(match stop::request(step, speaker, &request, CancelReason::ByRequester).await? {
        StopOutcome::Stopped => None,
        StopOutcome::AlreadyEnded => Some(wording::status::already_ended()),
        StopOutcome::NotTheirs => Some(wording::status::not_yours_to_stop()),
    })
}
