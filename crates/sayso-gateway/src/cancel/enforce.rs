//! Cancels the work that a change to policy no longer allows.

use sayso_core::audit::{CancelReason, JobRemoval};
use sayso_core::guardrails::{Change, NewRule};
use sayso_core::origin::Account;
use sayso_core::policy::prohibition::{self, DenyReason};
use sayso_core::request::Request;
use sayso_core::role::Speaker;
use sayso_core::rule::{Effect, Scope, Subject};
use sayso_store::Result;

use super::reconcile;
use crate::policy::jobs;
use crate::step::Step;
use crate::{cancel, cards, wording};

/// Cancels whatever work a change that has just been made leaves without permission.
pub(crate) async fn after_change(step: &mut Step, change: &Change, author: &Account) -> Result<()> {
    update_deputies(step, change).await?;
    match change {
        Change::Block(account) | Change::Link(account, _) | Change::Admit { account, .. } => {
            cancel_if_shut_out(step, account, author).await?;
            if matches!(change, Change::Admit { .. }) {
                reconcile::new_approvers(step).await?;
            }
        }
        Change::AdmitChat { chat, .. } => {
            let requests = step.tx.open_requests_in(chat).await?;
            end_if_shut_out(step, requests, author).await?
        }
        Change::Pause
        | Change::Join { .. }
        | Change::Rule(NewRule { effect: Effect::Deny, subject: Subject::Anything, .. }) => {}
        _ => return Ok(()),
    }
    stop_barred_turns(step, author).await
}

/// Sends the waiting cards to someone whom a change lets decide them, or closes the copies of those whom it stops.
async fn update_deputies(step: &mut Step, change: &Change) -> Result<()> {
    match change {
        Change::Rule(NewRule { subject: Subject::Deputy, scope: Scope::Person(account), .. })
        | Change::Unblock(account) => cards::deputies::send_waiting(step, account).await,
        Change::Revoke(_) | Change::Block(_) | Change::Link(..) | Change::Admit { .. } => {
            cards::deputies::close_copies_of_former(step).await
        }
        _ => Ok(()),
    }
}

/// What stops all of someone's work, whatever it is.
pub(crate) async fn blanket_denial(step: &mut Step, speaker: &Speaker) -> Result<Option<DenyReason>> {
    Ok(prohibition::stops_all_work(speaker, &step.rules_for(speaker).await?, step.now))
}

/// Those that are running or next in line. Cards that wait are left to their approvers.
async fn stop_barred_turns(step: &mut Step, author: &Account) -> Result<()> {
    for request in step.tx.queued_requests().await? {
        let speaker = step.speaker(&request.input.origin).await?;
        let Some(reason) = blanket_denial(step, &speaker).await? else { continue };

        if cancel::request(step, &request, CancelReason::Prohibited(reason.clone()), Some(author)).await?
            && let Some(words) = wording::requester::refused(&reason)
        {
            step.tell_requester(&request, words).await?;
        }
    }
    Ok(())
}

/// Cancels the cards, turns and jobs of someone who is no longer admitted where they made them.
async fn cancel_if_shut_out(step: &mut Step, account: &Account, author: &Account) -> Result<()> {
    let requests = step.tx.open_requests_of(account).await?;
    end_if_shut_out(step, requests, author).await?;
    for job in step.tx.jobs_of(account).await? {
        if !step.speaker(&job.plan.stamp.maker).await?.rights.is_admitted() {
            jobs::remove(step, &job, Some(author), JobRemoval::MakerShutOut).await?;
        }
    }
    if step.tx.account_record(account, None).await?.profile.blocked {
        step.tx.end_logins_of(account).await?;
        for card in step.tx.open_cards_of(account).await? {
            cards::withdraw(step, &card, &CancelReason::RequesterShutOut).await?;
        }
    }
    Ok(())
}

async fn end_if_shut_out(step: &mut Step, requests: Vec<Request>, author: &Account) -> Result<()> {
    for request in requests {
        if !step.speaker(&request.input.origin).await?.rights.is_admitted() {
            cancel::request(step, &request, CancelReason::RequesterShutOut, Some(author)).await?;
        }
    }
    Ok(())
}
