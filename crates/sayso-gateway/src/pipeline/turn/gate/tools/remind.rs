//! The `remind` tool, which posts some words once, later, in the same chat.

use std::time::Duration;

use sayso_core::agent::ToolSpec;
use sayso_core::id::ReminderId;
use sayso_core::time::{Timestamp, after, before};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Call, ToolError, ToolResult};
use crate::settings::MINUTE;
use crate::step::{Wake, return_address};

pub(super) const NAME: &str = "remind";
const MAX_REMINDERS: usize = 25;
const MAX_CHARACTERS: usize = 1_000;
const MAX_DELAY: Duration = Duration::from_secs(400 * 86_400);

/// Posts `text` in this chat once, at the time `at`. With no arguments it lists the speaker's reminders here.
#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// RFC 3339, with the offset that holds on that day: 2027-03-01T09:00:00+01:00
    at: Option<String>,
    text: Option<String>,
    /// The id of a reminder to cancel.
    #[schemars(with = "Option<i64>")]
    cancel: Option<ReminderId>,
}

pub(super) fn spec() -> ToolSpec {
    ToolSpec::of::<Arguments>(NAME)
}

pub(super) async fn serve(call: Call<'_>) -> ToolResult {
    let Arguments { at, text, cancel } = call.read()?;
    let [at, text] = [at, text].map(|value| value.filter(|value| !value.trim().is_empty()));
    let new = match (at, text) {
        (Some(at), Some(text)) => {
            Some((due_time(&at, call.gate.turns.services.clock.now())?, call.vetted(&text, MAX_CHARACTERS).await?))
        }
        (None, None) => None,
        _ => return Err(ToolError("a reminder needs both `at` and `text`".to_owned())),
    };
    let (mut step, _) = call.begin_without_card().await?;
    let request = &call.gate.request;
    let (origin, zone) = (&request.input.origin, &call.gate.zone);
    let mut reminders = step.tx.reminders_of(&origin.account()).await?;
    let mut said = Vec::new();
    if let Some(id) = cancel.filter(|id| id.0 > 0) {
        if reminders.extract_if(.., |reminder| reminder.id == id).count() == 0 {
            return call.finish(step, Err(ToolError(format!("the speaker has no reminder {id}")))).await;
        }
        step.tx.remove_reminder(id).await?;
        said.push(format!("Reminder {id} is cancelled."));
    }
    let is_full = reminders.len() >= MAX_REMINDERS;
    reminders.retain(|reminder| reminder.origin.chat() == origin.chat());
    match new {
        Some((due_at, words)) => {
            // A turn that a crash cut short makes its calls again.
            let id = match reminders.iter().find(|reminder| (reminder.asked_for, &reminder.words) == (due_at, &words)) {
                Some(same) => same.id,
                None if is_full => {
                    return call
                        .finish(step, Err(ToolError(format!("the speaker has {MAX_REMINDERS} reminders already"))))
                        .await;
                }
                None => step.tx.add_reminder(request, &return_address(&request.input), &words, due_at).await?,
            };
            step.wake(Wake::Timers);
            said.push(format!("Reminder {id} is set for {}. Tell the speaker that time.", zone.at(due_at)));
        }
        None if said.is_empty() => {
            said.push(format!("The speaker has {} reminders here.", reminders.len()));
            said.extend(
                reminders.iter().map(|it| format!("{}, at {}: {}", it.id, zone.at(it.asked_for), json!(it.words))),
            );
        }
        None => {}
    }
    call.finish(step, Ok(said.join("\n"))).await
}

/// Parses the time. One that has only just passed is taken, since a model is told the time to the minute.
fn due_time(at: &str, now: Timestamp) -> Result<Timestamp, ToolError> {
    match at.trim().parse::<Timestamp>() {
        Err(_) => Err(ToolError(
            "`at` must be an RFC 3339 time with its offset, such as 2027-03-01T09:00:00+01:00".to_owned(),
        )),
        Ok(time) if time < before(now, 2 * MINUTE) => {
            Err(ToolError(format!("that time has passed; it is now {}", now.to_rfc3339())))
        }
        Ok(time) if time > after(now, MAX_DELAY) => {
            Err(ToolError("a reminder can be at most 400 days ahead".to_owned()))
        }
        // The store keeps whole milliseconds.
        Ok(time) => Ok(Timestamp::from_timestamp_millis(time.timestamp_millis()).unwrap_or(time)),
    }
}
