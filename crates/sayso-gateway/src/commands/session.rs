//! `/status`, `/usage`, `/stop` and `/new`.

use std::time::Duration;

use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason, CancelReason};
use sayso_core::id::RequestId;
use sayso_core::inbound::Message;
use sayso_core::outbound::{Card, Outbound, Text};
use sayso_core::permission::Permission;
use sayso_core::role::Speaker;
use sayso_core::time::after;
use sayso_core::usage::Since;
use sayso_store::{Person, RateLimitKey, Result};

use super::caller::{Answer, Caller};
use crate::admin::stop::{self, StopOutcome};
use crate::admin::usage::{MOST_TASKS, Reader};
use crate::services::Services;
use crate::settings::{BuiltIn, DAY, HOUR};
use crate::step::Step;
use crate::wording::usage::Whose;
use crate::{cancel, wording};

/// How long someone's `/new` counts as their consent to starting a shared conversation afresh.
const CONSENT_LIFETIME: Duration = HOUR;

/// Lists the speaker's open requests, and for an admin everyone else's too.
pub(super) async fn status(services: &Services, step: &mut Step, caller: &Caller) -> Result<Answer> {
    let (speaker, reader) = (&caller.speaker, Reader::of(step, &caller.actor()).await?);
    let requests = step.tx.open_requests_of(&speaker.origin.account()).await?;
    let listing = wording::listing::status(&requests, step.now);
    let tasks = if reader.only.is_none() { reader.open_tasks(services, step).await? } else { Vec::new() };
    if tasks.iter().any(|task| !speaker.is(&task.origin.account())) {
        let body = wording::tasks::everyones(&tasks, tasks.len() < MOST_TASKS as usize, step.now);
        // The buttons that cancel their own requests stay.
        return Ok(Answer::Private(match listing {
            Outbound::Card(own) if !requests.is_empty() => Outbound::Card(Card { body, ..own }),
            _ => body.into(),
        }));
    }
    Ok(if requests.is_empty() {
        Answer::public(wording::answer::nothing_open())
    } else if requests.iter().all(|request| request.input.origin.chat() == speaker.origin.chat()) {
        // This chat has seen all of it already, and not everyone can be written to directly.
        Answer::Public(listing)
    } else {
        Answer::Private(listing)
    })
}

/// Reports the usage in a period, which is the last 30 days unless the arguments name another.
pub(super) async fn usage(step: &mut Step, caller: &Caller, arguments: &str) -> Result<Answer> {
    let since = if arguments.trim().is_empty() { Ok(Since::Ago(30 * DAY)) } else { arguments.parse() };
    let Ok(since) = since else { return Ok(Answer::public(wording::usage::unreadable_period())) };
    let (reader, start) = (Reader::of(step, &caller.actor()).await?, since.start(step.now, &step.settings.timezone));
    let whose = if reader.only.is_none() { Whose::Everyone } else { Whose::Own };
    Ok(Answer::private(wording::usage::report(&reader.usage(step, start).await?, since, whose)))
}

/// Cancels one of the speaker's own requests.
pub(super) async fn cancel(step: &mut Step, speaker: &Speaker, id: RequestId) -> Result<Text> {
    let own = step.tx.request(id).await?.filter(|request| speaker.is(&request.input.origin.account()));
    if let Some(request) = own
        && cancel::request(step, &request, CancelReason::ByRequester, None).await?
    {
        return Ok(wording::answer::cancelled(id));
    }
    Ok(wording::answer::no_open_request(id))
}

/// Stops the speaker's own requests here. With `session.admin`, it also stops others' that have been let through.
pub(super) async fn stop(step: &mut Step, speaker: &Speaker, message: &Message) -> Result<Text> {
    let here = speaker.origin.place();
    // Where each new message opens a thread, a `/stop` that does so can only mean the whole chat.
    let opens_thread = step.capabilities(&speaker.origin).opens_thread(&here, message.id.as_ref());
    let thread = here.thread.filter(|_| !opens_thread);
    let mut stopped = 0;
    for request in step.tx.open_requests_in(&here.chat).await? {
        if thread.is_none() || request.input.origin.place().thread == thread {
            let outcome = stop::request(step, speaker, &request, CancelReason::StopCommand).await?;
            stopped += usize::from(outcome == StopOutcome::Stopped);
        }
    }
    Ok(wording::answer::stopped(stopped))
}

/// Starts the conversation afresh. If it holds other people's work, that takes `session.admin` or their `/new` too.
pub(super) async fn restart(step: &mut Step, speaker: &Speaker) -> Result<Text> {
    let (conversation, account) = (speaker.origin.conversation_id(), speaker.origin.account());
    let participants = step.tx.participants(&conversation).await?;
    if !speaker.rights.has(&Permission::SESSION_ADMIN) {
        let mut awaited: Vec<Person> = Vec::new();
        for other in participants.iter().filter(|other| !speaker.is(other)) {
            if step.tx.rate_window_end(RateLimitKey::NewConversation(&conversation, other), step.now).await?.is_none() {
                awaited.push(step.tx.person(other).await?);
            }
        }
        if !awaited.is_empty() {
            if participants.contains(&account) {
                let consent = RateLimitKey::NewConversation(&conversation, &account);
                step.tx.restart_rate_window(consent, after(step.now, CONSENT_LIFETIME)).await?;
            }
            return Ok(wording::answer::restart_awaits(&awaited, CONSENT_LIFETIME));
        }
    }
    // A consent is spent here, so that it does not cover the next conversation too.
    for participant in &participants {
        step.tx.restart_rate_window(RateLimitKey::NewConversation(&conversation, participant), step.now).await?;
    }
    step.tx.renew_conversation(&conversation).await?;
    step.wake_upkeep();
    let entry = AuditEntry::new(AuditEvent::CommandRun, AuditReason::Command(BuiltIn::New.to_string()));
    step.record(AuditEntry { chat: Some(speaker.origin.chat()), ..entry.about(&account) }).await?;
    Ok(wording::answer::restarted())
}
