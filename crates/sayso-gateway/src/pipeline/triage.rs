//! Queues each request, holds it on a card or refuses it, before any agent sees it.

use sayso_core::agent::UserMessage;
use sayso_core::approval::{CardKind, Offer};
use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason};
use sayso_core::id::{Digest, RequestId};
use sayso_core::inbound::Message;
use sayso_core::limit::ExceededLimit;
use sayso_core::outbound::Text;
use sayso_core::policy::request::{
    AllowReason, DenyReason, HoldReason, PolicyInput, Verdict, decide, is_bare_thanks, is_self_contained,
};
use sayso_core::policy::{JudgeState, exposure};
use sayso_core::request::{NewRequest, Request, RequestState};
use sayso_core::role::Speaker;
use sayso_core::rule::{Exact, Subject};
use sayso_store::{RateLimitKey, Result};

use crate::cards::limit::LiftStatus;
use crate::policy::{limits, projects};
use crate::settings::MINUTE;
use crate::status::{self, Status};
use crate::step::{Step, return_address};
use crate::{cards, requests, wording};

/// Stores a message as a request, and queues, holds or refuses it.
pub(crate) async fn submit(
    step: &mut Step,
    speaker: &Speaker,
    message: Message,
    judge_state: &JudgeState,
) -> Result<()> {
    let speaker = &projects::place(step, speaker.clone()).await?;
    let (origin, Message { author, content, id, chat_name, delay, .. }) = (speaker.origin.clone(), message);
    if let Some(zone) = &author.time_zone {
        step.tx.set_platform_timezone(&origin.account(), zone).await?;
    }
    let (has_third_party_text, digest) = (exposure::has_third_party_text(&content), content.digest());
    let user_message = UserMessage { speaker: author.name, role: speaker.rights.role.clone(), content };
    let input = NewRequest { origin, user_message, message: id, chat_name, has_third_party_text };
    let exceeded = limits::exceeded_by_request(step, speaker, &input.user_message.content).await?;
    // The first request past a daily limit waits for the owners to lift it.
    if let Some(limit) = exceeded
        && !(limit.is_daily() && cards::limit::status(step, &input.origin.account()).await? == LiftStatus::NotAsked)
    {
        return refuse_over_limit(step, &input, limit).await;
    }

    let rules = step.rules_for_request(speaker, &digest).await?;
    let verdict = decide(PolicyInput {
        speaker,
        content: &input.user_message.content,
        rules: &rules,
        turn_grant: false,
        judge_state,
        now: step.now,
    });
    let exceeded = exceeded.filter(|_| !matches!(verdict, Verdict::Refuse(_)));
    let may_wait = exceeded.is_some() || matches!(verdict, Verdict::Hold(_) | Verdict::Consult(_));
    if may_wait && is_bare_thanks(&input.user_message.content) {
        return Ok(());
    }
    if matches!(verdict, Verdict::Hold(_) | Verdict::Consult(_))
        && let Some(duplicate) = held_duplicate(step, &input, &digest).await?
    {
        let joined = AuditEntry::new(AuditEvent::RequestJoined, AuditReason::AskedAgain).about(&input.origin.account());
        if tell_once_a_minute(step, &input, wording::requester::already_waiting()).await? {
            step.record(AuditEntry { request: Some(duplicate), ..joined }).await?;
        }
        return Ok(());
    }
    if let Some(limit) = exceeded {
        let request = step.tx.add_request(input, &digest, None, step.now).await?;
        return cards::limit::hold(step, &request, limit).await;
    }
    let admitted_by = if let Verdict::Allow(reason) = &verdict { Some(reason.clone()) } else { None };
    let request = step.tx.add_request(input, &digest, admitted_by, step.now).await?;
    if delay >= requests::LATE_AFTER && matches!(verdict, Verdict::Allow(_) | Verdict::Consult(_)) {
        step.tell_requester(&request, wording::requester::late(delay)).await?;
    }
    match verdict {
        Verdict::Allow(reason) => {
            step.wake_conversation(&request);
            allow(step, &request, reason).await
        }
        // The conversation's worker asks the judge and fetches files, as neither can be waited for in a transaction.
        Verdict::Hold(reason) if request.input.user_message.content.attachments.is_empty() => {
            hold(step, speaker, &request, &reason).await
        }
        Verdict::Hold(_) | Verdict::Consult(_) => {
            step.wake_conversation(&request);
            Ok(())
        }

        Verdict::Refuse(reason) => refuse(step, &request, &reason).await,
    }
}

/// Finds a held request of which this one is a repeat. Where each question opens a thread, a repeat is in another.
async fn held_duplicate(step: &mut Step, input: &NewRequest, digest: &Digest) -> Result<Option<RequestId>> {
    let capabilities = step.capabilities(&input.origin);
    let opens_a_thread = |input: &NewRequest| capabilities.opens_thread(&input.origin.place(), input.message.as_ref());
    if !opens_a_thread(input) {
        return step.tx.held_duplicate(&input.origin, digest).await;
    }
    let is_duplicate = |earlier: &Request| {
        earlier.state == RequestState::Held
            && opens_a_thread(&earlier.input)
            && (earlier.input.origin.account(), earlier.input.origin.chat())
                == (input.origin.account(), input.origin.chat())
            && earlier.digest == *digest
    };
    Ok(step
        .tx
        .open_requests_of(&input.origin.account())
        .await?
        .into_iter()
        .find(is_duplicate)
        .map(|duplicate| duplicate.id))
}

/// Records that a request is let through, and why.
pub(crate) async fn allow(step: &mut Step, request: &Request, reason: AllowReason) -> Result<()> {
    if let Some(rule) = reason.rule() {
        step.tx.record_rule_use(rule, step.now).await?;
    }
    if request.admitted_by.as_ref() != Some(&reason) {
        step.tx.set_admitted_by(request.id, &reason).await?;
    }
    step.record(requests::admission(request, reason)).await
}

/// Puts a request on a card, unless the speaker has too many waiting.
pub(crate) async fn hold(step: &mut Step, speaker: &Speaker, request: &Request, reason: &HoldReason) -> Result<()> {
    if let Some(limit) = limits::exceeded_by_card(step, speaker).await? {
        if step.tx.move_request(request, RequestState::Refused, step.now).await? {
            step.record(AuditEntry::new(AuditEvent::RequestRefused, AuditReason::Limit(limit)).on(request)).await?;
            status::update(step, request.id, Status::Ended(wording::status::refused())).await?;
            tell_once_a_minute(step, &request.input, wording::requester::over_limit(limit)).await?;
        }
        return Ok(());
    }
    if !step.tx.move_request(request, RequestState::Held, step.now).await? {
        return Ok(());
    }
    let content = &request.input.user_message.content;
    step.record(
        AuditEntry::new(AuditEvent::RequestHeld, AuditReason::RequestHeld(reason.clone()))
            .on(request)
            .of(request.digest.clone()),
    )
    .await?;
    let shown = wording::masked(&step.settings.secrets.hide(content.text.clone()));
    let grants = Offer {
        exact: is_self_contained(content).then(|| Subject::Request(Exact::new(request.digest.clone(), &shown))),
        similar: None,
        task: Some(Subject::FollowUps(speaker.origin.conversation())),
        scopes: cards::scopes_on_offer(speaker),
    };
    // While a prohibition in words has no judge, every request is a card whatever is granted.
    let offer = if matches!(reason, HoldReason::Unjudged(_)) { Offer::default() } else { grants };
    let files = if content.attachments.is_empty() { Vec::new() } else { step.tx.attached_files(request.id).await? };
    let body = wording::card::request(request, &files, reason);
    let kind = CardKind::Request { request: request.id, offer };
    cards::raise_for(step, request, kind, body, wording::requester::holding()).await
}

/// Marks a request as refused by policy, records why, and tells the requester if the reason is one to tell.
pub(crate) async fn refuse(step: &mut Step, request: &Request, reason: &DenyReason) -> Result<()> {
    if !step.tx.move_request(request, RequestState::Refused, step.now).await? {
        return Ok(());
    }
    if let Some(rule) = reason.rule() {
        step.tx.record_rule_use(rule, step.now).await?;
    }
    step.record(
        AuditEntry::new(AuditEvent::RequestRefused, AuditReason::RequestRefused(reason.clone()))
            .on(request)
            .under(reason.rule()),
    )
    .await?;
    status::update(step, request.id, Status::Ended(wording::status::refused())).await?;
    requests::wake_parent_turn(step, request);
    match wording::requester::refused(reason) {
        Some(text) => step.tell_requester(request, text).await,
        None => Ok(()),
    }
}

/// Refuses a request that is past a limit, without storing it.
async fn refuse_over_limit(step: &mut Step, input: &NewRequest, limit: ExceededLimit) -> Result<()> {
    let entry = AuditEntry::new(AuditEvent::RequestRefused, AuditReason::Limit(limit)).about(&input.origin.account());
    if tell_once_a_minute(step, input, wording::requester::over_limit(limit)).await? {
        step.record(AuditEntry { chat: Some(input.origin.chat()), ..entry }).await?;
    }
    Ok(())
}

/// Sends a notice at most once a minute, and returns whether it did. One person's flood then fills neither a chat's
/// share of the outbox nor the audit.
async fn tell_once_a_minute(step: &mut Step, input: &NewRequest, text: Text) -> Result<bool> {
    let is_due = step.once_per(MINUTE, RateLimitKey::Told(&input.origin.account(), &text.to_string())).await?;
    if is_due {
        step.tell(&return_address(input), text).await?;
    }
    Ok(is_due)
}
