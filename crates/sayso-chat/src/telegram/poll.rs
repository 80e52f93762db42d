//! Long polling. Asking for a later offset is what confirms an update, so the offset moves only after delivery.

use std::time::Duration;

use sayso_core::adapter::{Fault, Health, Intake, IntakeError};
use sayso_core::inbound::Inbound;
use serde::Deserialize;
use serde_json::value::RawValue;
use teloxide_core::payloads::{GetMe, GetUpdates};
use teloxide_core::types::AllowedUpdate;
use tokio::sync::OnceCell;

use super::albums::{Albums, Arrival};
use super::api::{self, ApiError};
use super::wire::{ChatKind, Update, User};
use super::{Telegram, inbound};
use crate::retry::{Backoff, store_fault};

enum PollError {
    Telegram(ApiError),
    Store(IntakeError),
}

struct Poller<'a> {
    telegram: &'a Telegram,
    intake: &'a dyn Intake,
    albums: Albums,
    bot: OnceCell<User>,
    /// The offset is never stored. Without one, Telegram resumes at the first unconfirmed update, whatever the token.
    offset: Option<i32>,
    failing: bool,
}

/// Polls through every failure but a rejected token.
pub(super) async fn until_rejected(telegram: &Telegram, intake: &dyn Intake) -> Fault {
    let mut poller =
        Poller { telegram, intake, albums: Albums::default(), bot: OnceCell::new(), offset: None, failing: false };
    let mut backoff = Backoff::default();
    loop {
        let (fault, asked_wait) = match poller.poll().await {
            Ok(()) => {
                poller.failing = false;
                backoff.reset();
                intake.report(Health::Delivering);
                continue;
            }
            Err(PollError::Telegram(error)) if error.rejects_token() => return error.fault(),
            Err(PollError::Telegram(error)) => (error.fault(), error.retry_after()),
            Err(PollError::Store(error)) => (store_fault("Telegram", &error), None),
        };
        // One failure is routine, as when a restart overlaps the old process's last poll.
        if std::mem::replace(&mut poller.failing, true) {
            intake.report(Health::Down(fault));
        } else {
            tracing::debug!(cause = fault.cause, "a Telegram poll failed");
        }
        backoff.sleep(asked_wait).await;
    }
}

impl Poller<'_> {
    async fn poll(&mut self) -> Result<(), PollError> {
        let Telegram { api, is_forum, poll_seconds } = self.telegram;
        let call = GetUpdates {
            offset: self.offset,
            limit: None,
            timeout: Some(*poll_seconds),
            // Telegram would otherwise keep whatever list it was given last, by any program.
            allowed_updates: Some(vec![AllowedUpdate::Message, AllowedUpdate::CallbackQuery]),
        };
        let deadline = Duration::from_secs(u64::from(*poll_seconds)) * 3 / 2;
        let both = tokio::try_join!(api.fetch(&call, deadline), self.bot.get_or_try_init(|| self.identify()));
        let (body, bot) = both.map_err(PollError::Telegram)?;
        let updates = read(&body).map_err(PollError::Telegram)?;
        // An empty answer has confirmed everything. Forgetting the offset then matters, because after a quiet week
        // the ids start again anywhere.
        let next = updates.last().map(|update| update.update_id.saturating_add(1));
        let (mut albums, mut events) = (self.albums.clone(), Vec::new());
        for update in updates {
            if let Some(message) = update.message.as_ref().filter(|message| message.chat.kind == ChatKind::Shared) {
                is_forum.insert(message.chat.id, message.chat.is_forum);
            }
            let arrival = update.message.as_deref().map(Arrival::of);
            match (inbound::update(update, bot), arrival) {
                (Some(Inbound::Message(message)), Some(arrival)) => albums.add(message, arrival, &mut events),
                (event, _) => events.extend(event),
            }
        }
        if !events.is_empty() {
            self.intake.deliver(events).await.map_err(PollError::Store)?;
        }
        // A batch that could not be stored comes again, and must then be grouped in the same way.
        (self.offset, self.albums) = (next, albums);
        Ok(())
    }

    async fn identify(&self) -> Result<User, ApiError> {
        let bot = self.telegram.api.call(&GetMe::new()).await?;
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
