//! Handles a tap on the Stop button of a status message.

use sayso_core::audit::CancelReason;
use sayso_core::id::RequestId;
use sayso_core::outbound::Text;
use sayso_core::permission::Permission;
use sayso_core::request::RequestState;
use sayso_core::role::Speaker;
use sayso_store::Result;

use crate::step::Step;
use crate::{cancel, wording};

/// Stops a request for whoever could with `/stop`, and returns anything to tell the tapper.
pub(super) async fn press(step: &mut Step, speaker: &Speaker, id: RequestId) -> Result<Option<Text>> {
    let request = step.tx.request(id).await?.filter(|request| request.input.origin.chat() == speaker.origin.chat());
    let Some(request) = request.filter(|request| request.state.is_open()) else {
        return Ok(Some(wording::status::already_ended()));
    };
    let reason = if speaker.is(&request.input.origin.account()) {
        CancelReason::ByRequester
    } else if speaker.rights.has(&Permission::SESSION_ADMIN) && request.state != RequestState::Held {
        CancelReason::StopCommand
    } else {
        return Ok(Some(wording::status::not_yours_to_stop()));
    };
    cancel::request(step, &request, reason, Some(&speaker.origin.account())).await.map(|_| None)
}
