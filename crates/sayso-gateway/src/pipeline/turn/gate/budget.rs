//! Holds a turn's calls to the model to the speaker's daily limits.

use async_trait::async_trait;
use sayso_core::request::RequestState;
use sayso_core::usage::{CallPermit, CallRefused, ModelGate};
use sayso_store::{Lift, Result};

use super::TurnGate;
use super::card::Awaited;
use crate::cards::limit::{self, LiftStatus};
use crate::services::Reservation;
use crate::wording;

/// Whether a person has room in their limits for one more call.
enum Room {
    Enough,
    /// They have reached a limit.
    None,
}

#[async_trait]
impl ModelGate for TurnGate {
    async fn permit_call(&self, prompt_tokens: u64) -> Result<CallPermit, CallRefused> {
        let services = &self.turns.services;
        let store_failed = || CallRefused(wording::agent::STORE_FAILED.to_owned());
        self.meter.recorded().await;
        loop {
            let call = self.meter.reserve(prompt_tokens);
            if let Room::Enough =
                services.retry("checking a limit", || self.room_for(&call)).await.ok_or_else(store_failed)?
            {
                return Ok(call.into_permit());
            }
            drop(call);
            services.retry("asking to lift a limit", || self.await_lift()).await.ok_or_else(store_failed)?;
        }
    }
}

impl TurnGate {
    /// Checks the limits. If the person's other calls under way may use up what is left, it waits for their real usage,
    /// so that turns which run at once can't each spend the same remainder.
    async fn room_for(&self, call: &Reservation) -> Result<Room> {
        let (services, account) = (&self.turns.services, self.request.input.origin.account());
        if !self.caller.rights.is_guarded() {
            return Ok(Room::Enough);
        }
        loop {
            // The open calls are read first, so that one which is stored meanwhile is seen twice and not missed.
            let (ahead, limits) = (call.ahead(&self.accounts), services.settings().limits.daily());
            let used = services.store.read().await.limited_usage(&account, services.clock.now()).await?;
            if limits.reached_by(&used).is_some() {
                return Ok(Room::None);
            }
            if limits.reached_by(&(used + ahead)).is_none() {
                return Ok(Room::Enough);
            }
            call.ahead_changed(&self.accounts, ahead).await;
        }
    }

    /// Asks the owners to lift the limit, and returns once it no longer binds. If the turn ends first, it never returns.
    async fn await_lift(&self) -> Result<()> {
        let (services, request, account) = (&self.turns.services, &self.request, self.request.input.origin.account());
        let mut step = services.write().await?;
        if self.is_closed() || step.tx.request_state(request.id).await? != RequestState::Queued {
            drop(step);
            return std::future::pending().await;
        }
        let used = step.tx.limited_usage(&account, step.now).await?;
        let Some(exceeded) = step.settings.limits.daily().reached_by(&used) else { return Ok(()) };
        match limit::status(&mut step, &account).await? {
            LiftStatus::Denied => limit::refuse(&mut step, request, exceeded).await?,
            LiftStatus::NotAsked | LiftStatus::Asked => limit::wait(&mut step, request, exceeded).await?,
        }
        step.commit().await?;
        self.await_card(Awaited::Lift).await?;

        // This turn still has its transcript, so it needs no reminder of its calls.
        let mut step = services.write().await?;
        if step.tx.lift_of(request.id).await? == Some(Lift::Given) {
            step.tx.set_lift(request.id, None).await?;
        }
        step.commit().await
    }
}
