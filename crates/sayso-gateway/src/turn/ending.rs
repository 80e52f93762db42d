//! Committing the end of a turn.

use std::sync::Arc;

use sayso_core::agent::AgentError;
use sayso_core::approval::Matter;
use sayso_core::id::Digest;
use sayso_core::outbound::{Outbound, Text};
use sayso_store::{ActionState, Entry, Errand, Event, Request, RequestState, Result, Tally};
use tracing::warn;

use super::gate::Spent;
use super::vet::Objection;
use crate::cards::{self, Raised};
use crate::hub::Hub;
use crate::settings::HOUR;
use crate::step::{Step, return_address};
use crate::{triage, wording};

pub(super) enum Outcome {
    Passed(String),
    Objected(String, Objection),
    Speechless,
    Failed(AgentError),
    OutOfTime,
    /// It held only attachments that the agent can't take, and the sender has been told.
    NothingToTake,
    /// Stopped or parked, by whoever also said so.
    TakenAway,
}

pub(super) async fn end(hub: &Arc<Hub>, request: &Request, outcome: &Outcome, spent: Spent) -> Result<()> {
    let mut step = hub.desk.begin().await?;
    if spent.tokens > 0 {
        step.tx.add_tokens(request.id, spent.tokens).await?;
    }
    // An agent may answer without waiting for a call that it asked for.
    if spent.asked_for_actions
        && matches!(outcome, Outcome::Passed(_) | Outcome::Objected(..))
        && step.tx.request_state(request.id).await? == RequestState::Queued
    {
        tie_up(&mut step, request, "its turn has ended").await?;
    }
    let turn_time = step.settings.limits.turn_time;
    match outcome {
        Outcome::Passed(reply) => deliver(&mut step, request, reply.clone()).await?,
        Outcome::Objected(reply, objection) => hold_reply(&mut step, request, reply, objection).await?,
        Outcome::Speechless => {
            fail(&mut step, request, "the agent said nothing", wording::requester::speechless()).await?
        }
        Outcome::OutOfTime => {
            fail(&mut step, request, "the turn ran out of time", wording::requester::out_of_time(turn_time)).await?
        }
        Outcome::Failed(error) => {
            let detail = step.settings.secrets.hide(error.detail.clone());
            warn!(request = request.id.0, ?detail, "{}", error.summary);
            fail(&mut step, request, &error.summary, wording::requester::failed(&error.summary)).await?;
            if step.first_in(HOUR, Tally::AgentFailure).await? {
                step.tell_owners(wording::owner::agent_failed(&error.summary, &detail)).await?;
            }
        }
        Outcome::NothingToTake => {
            triage::end(&mut step, request, Entry::new(Event::RequestStopped, "the agent can take none of it")).await?;
        }
        Outcome::TakenAway => {}
    }
    hub.commit(step).await
}

/// Sends a reply that has passed the vet, or been approved.
pub(crate) async fn deliver(step: &mut Step, request: &Request, reply: String) -> Result<()> {
    if request.state.is_open() && step.tx.answer_request(request, &reply, step.now).await? {
        step.record(Entry::new(Event::RequestAnswered, "the reply is on its way").on(request).of(Digest::of([&reply])))
            .await?;
        step.send(&return_address(&request.ask), Errand::Post, Outbound::Reply(reply), Some(request.id)).await?;
        triage::wake_maker(step, request);
    }
    Ok(())
}

async fn hold_reply(step: &mut Step, request: &Request, reply: &str, objection: &Objection) -> Result<()> {
    if !step.tx.move_request(request, RequestState::Vetting, step.now).await? {
        return Ok(());
    }
    step.record(
        Entry::new(Event::ReplyHeld, wording::reason::objection(objection)).on(request).of(Digest::of([reply])),
    )
    .await?;
    let matter = Matter::Reply { request: request.id, reply: reply.to_owned(), guards: objection.guards().to_vec() };
    let body = wording::card::reply(request, reply, objection);
    match cards::raise(step, &request.ask.origin.account(), matter, body).await? {
        Raised::Sent => step.tell_requester(request, wording::requester::holding_reply()).await,
        Raised::Unsent => step.tell_requester(request, wording::requester::nobody_reachable()).await,
    }
}

async fn fail(step: &mut Step, request: &Request, why: &str, words: Text) -> Result<()> {
    if triage::end(step, request, Entry::new(Event::RequestFailed, why)).await? {
        step.tell_requester(request, words).await?;
    }
    Ok(())
}

/// Takes back a request's open cards, and reports each action that began and was not seen to end.
pub(crate) async fn tie_up(step: &mut Step, request: &Request, why: &str) -> Result<()> {
    for card in step.tx.open_cards_for(request.id).await? {
        cards::withdraw(step, card, why).await?;
    }
    for record in
        step.tx.actions_of(request.id).await?.into_iter().filter(|record| record.state == ActionState::Started)
    {
        let action = &record.action;
        step.record(
            Entry::new(Event::ActionUnknown, format!("{} may or may not have finished", action.tool))
                .on(request)
                .of(action.digest()),
        )
        .await?;
        step.tell_requester(request, wording::requester::outcome_unknown(action)).await?;
        step.tell_owners(wording::owner::outcome_unknown(request, action)).await?;
    }
    Ok(())
}
