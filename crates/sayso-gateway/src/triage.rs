//! Triage: each request is queued, held on a card or refused, before any agent sees it.

use sayso_core::agent::Speech;
use sayso_core::approval::{Matter, Offer};
use sayso_core::id::{Digest, RequestId};
use sayso_core::inbound::Message;
use sayso_core::outbound::Text;
use sayso_core::role::Speaker;
use sayso_core::rule::{Exact, Subject};
use sayso_core::triage::{Bar, Doubt, Ground, Hearing, Question, Verdict, decide};
use sayso_store::{Ask, Entry, Event, Request, RequestState, Result, Tally};

use crate::limits::{self, Excess};
use crate::settings::MINUTE;
use crate::step::{Step, return_address};
use crate::{cards, requests, wording};

pub(crate) async fn submit(step: &mut Step, speaker: &Speaker, message: Message, hearing: &Hearing) -> Result<()> {
    let Message { origin, author, content, id, chat_name, .. } = message;
    let (borrowed, digest) = (content.quote.is_some(), content.digest());
    let speech = Speech { speaker: author.name, role: speaker.rights.role.clone(), content };
    let ask = Ask { origin, speech, message: id, chat_name, borrowed };
    if let Some(excess) = limits::request_excess(step, speaker, &ask.speech.content).await? {
        return turn_away(step, &ask, excess).await;
    }

    let rules = step.rules_for(speaker).await?;
    let verdict = decide(Question {
        speaker,
        content: &ask.speech.content,
        rules: &rules,
        turn_grant: false,
        hearing,
        now: step.now,
    });
    if matches!(verdict, Verdict::Hold(_) | Verdict::Consult(_))
        && let Some(twin) = held_twin(step, &ask, &digest).await?
    {
        let joined = Entry::new(Event::RequestJoined, "asked again while on its card").about(&ask.origin.account());
        if tell_once_a_minute(step, &ask, wording::requester::already_waiting()).await? {
            step.record(Entry { request: Some(twin), ..joined }).await?;
        }
        return Ok(());
    }
    let request = step.tx.add_request(ask, &digest, step.now).await?;
    match verdict {
        Verdict::Allow(ground) => {
            step.wake_conversation(&request);
            allow(step, &request, &ground).await
        }
        // The judge is heard in the request's turn, which keeps the conversation in order.
        Verdict::Consult(_) => {
            step.wake_conversation(&request);
            Ok(())
        }
        Verdict::Hold(doubt) => hold(step, speaker, &request, &doubt).await,
        Verdict::Refuse(bar) => refuse(step, &request, &bar).await,
    }
}

/// Where each question opens a thread, asking again in the chat opens another, and is a repeat all the same.
async fn held_twin(step: &mut Step, ask: &Ask, digest: &Digest) -> Result<Option<RequestId>> {
    if !opens_a_thread(ask) {
        return step.tx.held_twin(&ask.origin, digest).await;
    }
    let is_twin = |earlier: &Request| {
        earlier.state == RequestState::Held
            && opens_a_thread(&earlier.ask)
            && (earlier.ask.origin.account(), earlier.ask.origin.chat()) == (ask.origin.account(), ask.origin.chat())
            && earlier.digest == *digest
    };
    Ok(step.tx.open_requests_of(&ask.origin.account()).await?.into_iter().find(is_twin).map(|twin| twin.id))
}

fn opens_a_thread(ask: &Ask) -> bool {
    ask.message.as_ref().zip(ask.origin.place().thread).is_some_and(|(id, thread)| id.as_str() == thread.as_str())
}

pub(crate) async fn allow(step: &mut Step, request: &Request, ground: &Ground) -> Result<()> {
    if let Some(rule) = ground.rule() {
        step.tx.touch_rule(rule, step.now).await?;
    }
    let entry = Entry::new(Event::RequestAllowed, wording::reason::ground(ground)).on(request).under(ground.rule());
    step.record(entry.of(request.digest.clone())).await
}

pub(crate) async fn hold(step: &mut Step, speaker: &Speaker, request: &Request, doubt: &Doubt) -> Result<()> {
    if let Some(excess) = limits::card_excess(step, speaker).await? {
        if step.tx.move_request(request, RequestState::Refused, step.now).await? {
            step.record(Entry::new(Event::RequestRefused, wording::reason::excess(excess)).on(request)).await?;
            tell_once_a_minute(step, &request.ask, wording::requester::over_limit(excess)).await?;
        }
        return Ok(());
    }
    if !step.tx.move_request(request, RequestState::Held, step.now).await? {
        return Ok(());
    }
    let content = &request.ask.speech.content;
    step.record(Entry::new(Event::RequestHeld, wording::reason::doubt(doubt)).on(request).of(request.digest.clone()))
        .await?;
    let shown = wording::masked(&step.settings.secrets.hide(content.text.clone()));
    let offer = Offer {
        exact: content.attachments.is_empty().then(|| Subject::Request(Exact::new(request.digest.clone(), &shown))),
        similar: None,
        task: Some(Subject::Task(speaker.origin.conversation())),
        scopes: cards::scopes_on_offer(speaker),
    };
    let body = wording::card::request(request, doubt);
    let matter = Matter::Request { request: request.id, offer };
    cards::raise_for(step, request, matter, body, wording::requester::holding()).await
}

pub(crate) async fn refuse(step: &mut Step, request: &Request, bar: &Bar) -> Result<()> {
    if !step.tx.move_request(request, RequestState::Refused, step.now).await? {
        return Ok(());
    }
    if let Some(rule) = bar.rule() {
        step.tx.touch_rule(rule, step.now).await?;
    }
    step.record(Entry::new(Event::RequestRefused, wording::reason::bar(bar)).on(request).under(bar.rule())).await?;
    requests::wake_maker(step, request);
    match wording::requester::refused(bar) {
        Some(text) => step.tell_requester(request, text).await,
        None => Ok(()),
    }
}

/// A request past a limit is not stored.
async fn turn_away(step: &mut Step, ask: &Ask, excess: Excess) -> Result<()> {
    let entry = Entry::new(Event::RequestRefused, wording::reason::excess(excess)).about(&ask.origin.account());
    if tell_once_a_minute(step, ask, wording::requester::over_limit(excess)).await? {
        step.record(Entry { chat: Some(ask.origin.chat()), ..entry }).await?;
    }
    Ok(())
}

/// So that one person's flood fills neither a chat's share of the outbox nor the audit. False if it was held back.
async fn tell_once_a_minute(step: &mut Step, ask: &Ask, text: Text) -> Result<bool> {
    let is_due = step.first_in(MINUTE, Tally::Told(&ask.origin.account(), &text.to_string())).await?;
    if is_due {
        step.tell(&return_address(ask), text).await?;
    }
    Ok(is_due)
}
