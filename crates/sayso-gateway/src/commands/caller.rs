//! Whoever gave a command, and how its answer reaches them.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use sayso_core::inbound::{Interaction, Message, Tap};
use sayso_core::origin::Audience;
use sayso_core::outbound::{Destination, Outbound};
use sayso_core::role::Speaker;
use sayso_core::time::after;
use sayso_store::{OutboxOp, Result};
use tracing::warn;

use super::Commands;
use crate::admin::Actor;
use crate::settings::MINUTE;
use crate::step::{Step, Wake, hide_secrets};
use crate::{interaction, wording};

/// The person who gave a command, or tapped a button that stands for one.
pub(super) struct Caller {
    pub(super) speaker: Speaker,
    pub(super) name: String,
    here: Destination,
    /// The interaction through which the platform can show an answer in place to the caller alone.
    interaction: Option<Interaction>,
}

/// What a command has to say.
pub(super) enum Response {
    Silent,
    Now(Answer),
    /// The answer comes from slow work, which starts once the step has committed and so holds no lock on the store.
    Later(BoxFuture<'static, Answer>),
}

/// A command's answer, and who may read it.
pub(super) enum Answer {
    /// Everyone in the chat may read it.
    Public(Outbound),
    /// Only the caller may read it.
    Private(Outbound),
}

impl Answer {
    pub(super) fn public(message: impl Into<Outbound>) -> Self {
        Self::Public(message.into())
    }

    pub(super) fn private(message: impl Into<Outbound>) -> Self {
        Self::Private(message.into())
    }

    pub(super) fn message(&self) -> &Outbound {
        let (Self::Public(message) | Self::Private(message)) = self;
        message
    }
}

impl Response {
    /// Makes an answer that is ready, and that everyone in the chat may read.
    pub(super) fn public(message: impl Into<Outbound>) -> Self {
        Self::Now(Answer::public(message))
    }
}

impl Caller {
    pub(super) fn of_message(speaker: Speaker, message: &Message) -> Self {
        let here = Destination::answering(&message.origin, message.id.as_ref());
        Self { speaker, name: message.author.name.clone(), here, interaction: message.interaction.clone() }
    }

    /// `interaction` is the tap's, if the answer is to go through it.
    pub(super) fn of_tap(speaker: Speaker, tap: &Tap, interaction: Option<Interaction>) -> Self {
        Self { speaker, name: tap.author.name.clone(), here: tap.origin.place().into(), interaction }
    }

    pub(super) fn actor(&self) -> Actor {
        Actor::InChat { origin: Box::new(self.speaker.origin.clone()), name: self.name.clone() }
    }

    /// Delivers a command's response: through the interaction if there is one, and otherwise through the outbox.
    pub(super) async fn respond(mut self, commands: &Arc<Commands>, step: &mut Step, response: Response) -> Result<()> {
        let answer = match response {
            Response::Later(work) => return self.respond_later(commands, step, work).await,
            Response::Now(answer) => Some(answer),
            Response::Silent => None,
        };
        match (self.interaction.take(), answer) {
            (Some(interaction), answer) => {
                let message = answer.map(|(Answer::Public(message) | Answer::Private(message))| message);
                interaction::acknowledge(&commands.platforms, step, self.here.platform(), interaction, message);
                Ok(())
            }
            (None, Some(answer)) => self.post(step, &answer).await,
            (None, None) => Ok(()),
        }
    }

    /// Runs slow work after the commit, and delivers its answer. The work is never started again, so the caller is
    /// told if a crash cuts it short.
    async fn respond_later(
        self,
        commands: &Arc<Commands>,
        step: &mut Step,
        work: BoxFuture<'static, Answer>,
    ) -> Result<()> {
        let to = if self.interaction.is_some() { self.private_chat() } else { self.here.clone() };
        let fallback = step.tx.add_fallback(&to, &wording::answer::cut_short(), after(step.now, 3 * MINUTE)).await?;
        let commands = commands.clone();
        let task = async move {
            let answer = work.await;
            let is_delivered = self.answer_interaction(&commands, answer.message()).await;
            let finish = || async {
                let mut step = commands.services.write().await?;
                step.tx.cancel_fallback(&fallback).await?;
                if self.interaction.is_none() {
                    self.post(&mut step, &answer).await?;
                } else if !is_delivered {
                    step.send(&to, OutboxOp::Post, answer.message().clone(), None).await?;
                }
                step.commit().await
            };
            commands.services.retry("answering a command", finish).await;
        };
        step.wake(Wake::Task(task.boxed()));
        Ok(())
    }

    /// Answers through the interaction, and returns whether there is one and the platform took the answer.
    async fn answer_interaction(&self, commands: &Commands, message: &Outbound) -> bool {
        let platform = self.here.platform();
        let Some((interaction, adapter)) = self.interaction.as_ref().zip(commands.platforms.adapter(platform)) else {
            return false;
        };
        let mut message = message.clone();
        hide_secrets(&mut message, &commands.services.settings().secrets);
        let sent = adapter.acknowledge(interaction, Some(&message)).await;
        sent.inspect_err(|error| warn!("{platform} did not take an answer, so it goes to the direct chat: {error}"))
            .is_ok()
    }

    /// Puts an answer in the outbox. A private answer to a shared chat goes to the caller's direct chat.
    async fn post(&self, step: &mut Step, answer: &Answer) -> Result<()> {
        let to = if let Answer::Private(_) = answer { self.private_chat() } else { self.here.clone() };
        step.send(&to, OutboxOp::Post, answer.message().clone(), None).await?;
        if to != self.here {
            step.tell(&self.here, wording::answer::sent_directly()).await?;
        }
        Ok(())
    }

    fn private_chat(&self) -> Destination {
        match self.speaker.origin.audience() {
            Audience::Direct => self.here.clone(),
            Audience::Shared => Destination::Direct(self.speaker.origin.account()),
        }
    }
}
