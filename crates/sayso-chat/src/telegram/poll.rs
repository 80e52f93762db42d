//! Long polling. Asking for a later offset is what confirms an update, so the offset moves only after delivery.

use std::time::Duration;

use sayso_core::adapter::{Fault, Health, Intake, IntakeError};
use serde::Deserialize;
use serde_json::value::RawValue;
use teloxide_core::payloads::{GetMe, GetUpdates};
use teloxide_core::types::AllowedUpdate;
use tokio::sync::OnceCell;

use super::api::{self, Api, ApiError};
use super::hear;
use super::wire::{Update, User};
use crate::backoff::Backoff;

enum Setback {
    Telegram(ApiError),
    Store(IntakeError),
}

struct Poller<'a> {
    api: &'a Api,
    intake: &'a dyn Intake,
    seconds: u32,
    bot: OnceCell<User>,
    /// Never stored: without one, Telegram resumes at the first unconfirmed update, whatever the bot or token.
    offset: Option<i32>,
    failing: bool,
}

/// Polls through every failure but a rejected token.
pub(super) async fn until_rejected(api: &Api, intake: &dyn Intake, seconds: u32) -> Fault {
    let mut poller = Poller { api, intake, seconds, bot: OnceCell::new(), offset: None, failing: false };
    let mut backoff = Backoff::default();
    loop {
        let (fault, asked_wait) = match poller.poll().await {
            Ok(()) => {
                poller.failing = false;
                backoff.reset();
                intake.report(Health::Delivering);
                continue;
            }
            Err(Setback::Telegram(error)) if error.rejects_token() => return error.fault(),
            Err(Setback::Telegram(error)) => (error.fault(), error.retry_after()),
            Err(Setback::Store(error)) => (
                Fault::new(format!("Telegram's messages are waiting, as {error}."), "Check `url` under [store]."),
                None,
            ),
        };
        // One failure is routine, as when a restart overlaps the old process's last poll.
        if std::mem::replace(&mut poller.failing, true) {
            intake.report(Health::Down(fault));
        } else {
            tracing::debug!(cause = fault.cause, "a Telegram poll failed");
        }
        tokio::time::sleep(backoff.fail().max(asked_wait.unwrap_or_default())).await;
    }
}

impl Poller<'_> {
    async fn poll(&mut self) -> Result<(), Setback> {
        let call = GetUpdates {
            offset: self.offset,
            limit: None,
            timeout: Some(self.seconds),
            // Telegram would otherwise keep whatever list it was given last, by any program.
            allowed_updates: Some(vec![AllowedUpdate::Message, AllowedUpdate::CallbackQuery]),
        };
        let deadline = Duration::from_secs(self.seconds.into()) * 3 / 2;
        let both = tokio::try_join!(self.api.fetch(&call, deadline), self.bot.get_or_try_init(|| self.identify()));
        let (body, bot) = both.map_err(Setback::Telegram)?;
        let updates = read(&body).map_err(Setback::Telegram)?;
        // An empty answer has confirmed everything. Forgetting the offset then matters, because after a quiet week
        // the ids start again anywhere.
        let next = updates.last().map(|update| update.update_id.saturating_add(1));
        let events: Vec<_> = updates.into_iter().filter_map(|update| hear::update(update, bot)).collect();
        if !events.is_empty() {
            self.intake.deliver(events).await.map_err(Setback::Store)?;
        }
        self.offset = next;
        Ok(())
    }

    async fn identify(&self) -> Result<User, ApiError> {
        let bot = self.api.ask(&GetMe::new()).await?;
        // In a quiet chat the first poll is long in returning.
        if !self.failing {
            self.intake.report(Health::Delivering);
        }
        Ok(bot)
    }
}

/// Reads a batch in one pass. Only if that fails is each update read alone, and the unreadable ones emptied.
fn read(body: &[u8]) -> Result<Vec<Update>, ApiError> {
    #[derive(Deserialize)]
    struct Numbered {
        update_id: i32,
    }
    api::result(body).or_else(|_| {
        let (numbers, texts): (Vec<Numbered>, Vec<&RawValue>) = (api::result(body)?, api::result(body)?);
        let alone = |(Numbered { update_id }, text): (_, &RawValue)| {
            serde_json::from_str(text.get()).unwrap_or_else(|_| {
                tracing::warn!(update_id, "skipped a Telegram update of an unknown shape");
                Update { update_id, message: None, callback_query: None }
            })
        };
        Ok(numbers.into_iter().zip(texts).map(alone).collect())
    })
}
