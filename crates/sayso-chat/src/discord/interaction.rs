//! Answers taps and slash commands. Discord wants a first response within three seconds, and takes only one.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use sayso_core::adapter::{Part, SendError};
use sayso_core::inbound::Interaction;
use sayso_core::secret::Secret;
use serde::{Deserialize, Serialize};
use serenity::all::{self as api, CreateInteractionResponse, CreateInteractionResponseMessage};
use tokio::sync::Mutex;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until};

use super::rest::{Call, Rest};
use super::{compose, errors, wire};
use crate::cache::Cache;

/// This leaves half of the three seconds for the way here and back.
const DEFER_AFTER: Duration = Duration::from_millis(1500);
const TOKEN_LIFETIME: Duration = Duration::from_secs(15 * 60);
const CAPACITY: usize = 4096;
const ORIGINAL: &str = "webhooks/{}/{}/messages/@original";

/// All that it takes to answer an interaction.
#[derive(Serialize, Deserialize)]
pub(super) struct InteractionToken {
    pub(super) id: api::InteractionId,
    kind: Kind,
    application: api::ApplicationId,
    token: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Kind {
    Tap,
    Command,
}

impl InteractionToken {
    /// Returns `None` for the kinds of interaction that Sayso never asks for.
    pub(super) fn of(interaction: &wire::Interaction) -> Option<Self> {
        let kind = match interaction.kind {
            api::InteractionType::Command => Kind::Command,
            api::InteractionType::Component => Kind::Tap,
            _ => return None,
        };
        Some(Self {
            id: interaction.id,
            kind,
            application: interaction.application_id,
            token: interaction.token.clone(),
        })
    }

    pub(super) fn write(&self) -> Interaction {
        Interaction(Secret::new(serde_json::json!(self).to_string()))
    }

    pub(super) fn read(interaction: &Interaction) -> Result<Self, SendError> {
        let foreign = |_| SendError::Refused(errors::bug("the interaction is another platform's"));
        serde_json::from_str(interaction.0.expose()).map_err(foreign)
    }

    fn callback(&self, response: CreateInteractionResponse) -> Result<Call, SendError> {
        Call::post("interactions/{}/{}/callback", &[&self.id, &self.token]).json(response)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    /// The gateway has yet to say anything.
    #[default]
    Waiting,
    /// Discord has had no response, and none is to be made unasked.
    Silent,
    /// A deferred command, whose placeholder stays until it is edited or deleted.
    Thinking,
    /// Any more words are follow-ups.
    Answered,
}

pub(super) struct Interactions {
    rest: Arc<Rest>,
    /// Each lock is held across its calls, so that a deferral and an answer never race.
    stages: Cache<api::InteractionId, Arc<Mutex<Stage>>>,
}

impl Interactions {
    pub(super) fn new(rest: Arc<Rest>) -> Self {
        Self { rest, stages: Cache::new(CAPACITY, TOKEN_LIFETIME) }
    }

    /// Defers each interaction that the gateway is slow to take.
    pub(super) async fn defer_overdue(&self, mut arrivals: UnboundedReceiver<(Instant, InteractionToken)>) {
        let arrivals = stream::poll_fn(|context| arrivals.poll_recv(context));
        arrivals.for_each_concurrent(None, |(arrived, ticket)| self.defer_if_waiting(arrived, ticket)).await;
    }

    async fn defer_if_waiting(&self, arrived: Instant, ticket: InteractionToken) {
        let stage = self.stage(&ticket);
        sleep_until(arrived + DEFER_AFTER).await;
        let mut stage = stage.lock().await;
        if *stage == Stage::Waiting
            && let Err(error) = self.defer(&ticket, &mut stage).await
        {
            tracing::warn!(%error, "could not defer a Discord interaction");
        }
    }

    /// Leaves a guest's interaction unanswered, and takes back what a deferral showed.
    pub(super) async fn dismiss(&self, ticket: &InteractionToken) {
        let stage = self.stage(ticket);
        if let Err(error) = self.finish(ticket, &mut *stage.lock().await).await {
            tracing::debug!(%error, "could not dismiss a Discord interaction");
        }
    }

    pub(super) async fn answer(&self, ticket: &InteractionToken, parts: &[Part]) -> Result<(), SendError> {
        let stage = self.stage(ticket);
        let mut stage = stage.lock().await;
        if *stage == Stage::Waiting {
            *stage = Stage::Silent;
        }
        if parts.is_empty() && *stage == Stage::Silent {
            // A command has no bare acknowledgement: it is deferred, and the placeholder deleted.
            self.defer(ticket, &mut stage).await?;
        }
        for part in parts {
            let call = match *stage {
                Stage::Waiting | Stage::Silent => {
                    ticket.callback(CreateInteractionResponse::Message(compose::ephemeral(part)))
                }
                Stage::Thinking => {
                    Call::patch(ORIGINAL, &[&ticket.application, &ticket.token]).json(compose::edit(part))
                }
                Stage::Answered => {
                    Call::post("webhooks/{}/{}", &[&ticket.application, &ticket.token]).json(compose::ephemeral(part))
                }
            };
            self.rest.run(call?.with_file_of(part)).await?;
            *stage = Stage::Answered;
        }
        self.finish(ticket, &mut stage).await
    }

    async fn defer(&self, ticket: &InteractionToken, stage: &mut Stage) -> Result<(), SendError> {
        let (response, next) = match ticket.kind {
            Kind::Tap => (CreateInteractionResponse::Acknowledge, Stage::Answered),
            Kind::Command => {
                let placeholder = CreateInteractionResponseMessage::new().ephemeral(true);
                (CreateInteractionResponse::Defer(placeholder), Stage::Thinking)
            }
        };
        self.rest.run(ticket.callback(response)?).await?;
        *stage = next;
        Ok(())
    }

    async fn finish(&self, ticket: &InteractionToken, stage: &mut Stage) -> Result<(), SendError> {
        match *stage {
            Stage::Waiting => *stage = Stage::Silent,
            Stage::Thinking => {
                self.rest.run(Call::delete(ORIGINAL, &[&ticket.application, &ticket.token])).await?;
                *stage = Stage::Answered;
            }
            Stage::Silent | Stage::Answered => {}
        }
        Ok(())
    }

    fn stage(&self, ticket: &InteractionToken) -> Arc<Mutex<Stage>> {
        self.stages.get_or_insert(ticket.id, Arc::default)
    }
}
