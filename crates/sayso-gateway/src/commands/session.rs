//! `/status`, `/stop` and `/new`.

use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason, CancelReason};
use sayso_core::id::RequestId;
use sayso_core::inbound::Message;
use sayso_core::outbound::Text;
use sayso_core::permission::Permission;
use sayso_core::request::RequestState;
use sayso_core::role::Speaker;
use sayso_store::{OutboxOp, Result};

use super::Caller;
use crate::step::Step;
use crate::{cancel, wording};

pub(super) async fn status(step: &mut Step, caller: &mut Caller) -> Result<()> {
    let requests = step.tx.open_requests_of(&caller.speaker.origin.account()).await?;
    let listing = wording::listing::status(&requests, step.now);
    if requests.is_empty() {
        caller.say(step, wording::answer::nothing_open()).await
    } else if requests.iter().all(|request| request.input.origin.chat() == caller.speaker.origin.chat()) {
        // All of it has been seen here already, and not everyone can be written to directly.
        step.send(&caller.in_public(), OutboxOp::Post, listing, None).await
    } else {
        caller.confide(step, listing).await
    }
}

pub(super) async fn cancel(step: &mut Step, speaker: &Speaker, id: RequestId) -> Result<Text> {
    let own = step.tx.request(id).await?.filter(|request| speaker.is(&request.input.origin.account()));
    let cancelled = match own {
        Some(request) => cancel::request(step, &request, CancelReason::ByRequester, None).await?,
        None => false,
    };
    Ok(wording::answer::cancelled(id, cancelled))
}

/// Stops the speaker's own requests here, and with `session.admin` everyone's that are not still on their first card.
pub(super) async fn stop(step: &mut Step, speaker: &Speaker, message: &Message) -> Result<Text> {
    let here = speaker.origin.place();
    // Where each new message opens a thread, a `/stop` that does so can only mean the whole chat.
    let opens_thread = step.capabilities(&speaker.origin).opens_thread(&here, message.id.as_ref());
    let thread = here.thread.filter(|_| !opens_thread);
    let mut stopped = 0;
    for request in step.tx.open_requests_in(&here.chat).await? {
        let origin = &request.input.origin;
        let may_stop = speaker.is(&origin.account())
            || (speaker.rights.has(&Permission::SESSION_ADMIN) && request.state != RequestState::Held);
        if may_stop && (thread.is_none() || origin.place().thread == thread) {
            stopped += usize::from(
                cancel::request(step, &request, CancelReason::StopCommand, Some(&speaker.origin.account())).await?,
            );
        }
    }
    Ok(wording::answer::stopped(stopped))
}

pub(super) async fn renew(step: &mut Step, speaker: &Speaker) -> Result<Text> {
    step.tx.renew_conversation(&speaker.origin.conversation_id()).await?;
    let entry = AuditEntry::new(AuditEvent::CommandRun, AuditReason::Command("new".to_owned()))
        .about(&speaker.origin.account());
    step.record(AuditEntry { chat: Some(speaker.origin.chat()), ..entry }).await?;
    Ok(wording::answer::renewed())
}
