//! Private answers to taps and slash commands.

use sayso_core::adapter::{Fault, SendError};
use sayso_core::inbound::Interaction;
use sayso_core::outbound::Outbound;
use sayso_core::secret::Secret;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use slack_morphism::api::{SlackApiChatPostEphemeralRequest, SlackApiPostWebhookMessageRequest};
use slack_morphism::{
    SlackChannelId, SlackMessageContent, SlackMessageResponseType, SlackResponseUrl, SlackTs, SlackUserId,
};

use super::api::Api;
use super::render;

/// The ways to answer one interaction so that only its author sees.
#[derive(Serialize, Deserialize)]
pub(super) struct Responder {
    pub(super) response_url: SlackResponseUrl,
    /// The thread of the tapped message. An answer through the response address would appear outside it.
    pub(super) thread: Option<Thread>,
}

/// A thread, and the person there who is to see the answer.
#[derive(Serialize, Deserialize)]
pub(super) struct Thread {
    pub(super) channel: SlackChannelId,
    pub(super) root: SlackTs,
    pub(super) user: SlackUserId,
}

/// A message for a response address, with the fields that the library's type lacks.
#[derive(Serialize)]
struct Response {
    #[serde(flatten)]
    message: SlackApiPostWebhookMessageRequest,
    response_type: SlackMessageResponseType,
    unfurl_links: bool,
}

impl Responder {
    pub(super) fn encode(&self) -> Interaction {
        Interaction(Secret::new(serde_json::json!(self).to_string()))
    }

    pub(super) fn decode(interaction: &Interaction) -> Result<Self, SendError> {
        serde_json::from_str(interaction.0.expose()).map_err(|_| {
            SendError::Refused(Fault::new("The interaction is not Slack's.", "Please report this as a fault in Sayso."))
        })
    }

    pub(super) async fn respond(&self, api: &Api, answer: &Outbound) -> Result<(), SendError> {
        for content in render::ephemeral(answer) {
            let in_thread = match &self.thread {
                Some(thread) => Some(thread.post(api, content.clone()).await),
                None => None,
            };
            match in_thread {
                // The response address works even where the bot may no longer post.
                None | Some(Err(SendError::Refused(_) | SendError::Wait(_))) => self.post(api, content).await?,
                Some(outcome) => outcome?,
            }
        }
        Ok(())
    }

    async fn post(&self, api: &Api, content: SlackMessageContent) -> Result<(), SendError> {
        let message = SlackApiPostWebhookMessageRequest::new(content).with_replace_original(false);
        let response = Response { message, response_type: SlackMessageResponseType::Ephemeral, unfurl_links: false };
        api.post_to("response address", self.response_url.0.as_str(), |request| request.json(&response)).await
    }
}

impl Thread {
    async fn post(&self, api: &Api, content: SlackMessageContent) -> Result<(), SendError> {
        let request = SlackApiChatPostEphemeralRequest::new(self.channel.clone(), self.user.clone(), content)
            .with_thread_ts(self.root.clone())
            .with_parse("none".into());
        api.post::<IgnoredAny>("chat.postEphemeral", &request).await.map(drop)
    }
}
