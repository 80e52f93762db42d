//! Slack's own signs of work: a reaction on the request, and a status line in its thread.

use sayso_core::adapter::{Mark, SendError};
use sayso_core::id::MessageId;
use sayso_core::origin::Place;
use serde::de::IgnoredAny;
use slack_morphism::api::{
    SlackApiAssistantThreadsSetStatusRequest, SlackApiReactionsAddRequest, SlackApiReactionsRemoveRequest,
};

use super::api::Api;
use super::wire::slack_id;

/// The status line, which Slack shows after the app's name.
pub(super) const WORKING: &str = "is working…";
const REACTION: &str = "eyes";

/// Sets a thread's status line. An empty one clears it, as does the bot's next post there.
pub(super) async fn set_status(api: &Api, place: &Place, status: &str) -> Result<(), SendError> {
    let Some(thread) = &place.thread else { return Ok(()) };
    let request =
        SlackApiAssistantThreadsSetStatusRequest::new(slack_id(&place.chat.id), status.into(), slack_id(thread));
    api.post::<IgnoredAny>("assistant.threads.setStatus", &request).await.map(drop)
}

pub(super) async fn mark(api: &Api, place: &Place, message: &MessageId, mark: Mark) -> Result<(), SendError> {
    let (channel, name, ts) = (slack_id(&place.chat.id), slack_id(&REACTION), slack_id(message));
    let outcome = match mark {
        Mark::Working => {
            api.post::<IgnoredAny>("reactions.add", &SlackApiReactionsAddRequest::new(channel, name, ts)).await
        }
        Mark::None => {
            // The line lapses after two minutes anyway, so a failure to clear it does not matter.
            drop(set_status(api, place, "").await);
            let request = SlackApiReactionsRemoveRequest::new(name).with_channel(channel).with_timestamp(ts);
            api.post("reactions.remove", &request).await
        }
    };
    match outcome {
        Err(SendError::Refused(fault))
            if ["already_reacted", "no_reaction"].iter().any(|it| fault.cause.contains(it)) =>
        {
            Ok(())
        }
        outcome => outcome.map(drop),
    }
}
