//! Whoever gave a command, and how to answer them.

use std::sync::Arc;

use futures_util::FutureExt;
use sayso_core::inbound::{Interaction, Message, Tap};
use sayso_core::origin::{Audience, Platform};
use sayso_core::outbound::{Destination, Outbound, Text};
use sayso_core::role::Speaker;
use sayso_core::time::after;
use sayso_store::{OutboxOp, Result};
use tracing::warn;

use super::Commands;
use crate::settings::MINUTE;
use crate::step::{Step, Wake, hide_in};
use crate::wording;

pub(crate) struct Caller {
    pub(super) speaker: Speaker,
    pub(super) name: String,
    here: Destination,
    /// Present for a native command, whose answer only the caller sees. It gathers that answer.
    aside: Option<Text>,
}

impl Caller {
    pub(super) fn writing(speaker: Speaker, message: &Message) -> Self {
        let here = Destination::answering(&message.origin, message.id.as_ref());
        Self {
            speaker,
            name: message.author.name.clone(),
            here,
            aside: message.interaction.as_ref().map(|_| Text::default()),
        }
    }

    pub(crate) fn tapping(speaker: Speaker, tap: &Tap) -> Self {
        Self { speaker, name: tap.author.name.clone(), here: tap.origin.place().into(), aside: None }
    }

    /// Answers where the command was given.
    pub(super) async fn say(&mut self, step: &mut Step, words: Text) -> Result<()> {
        match &mut self.aside {
            Some(aside) => *aside = std::mem::take(aside).line().then(words),
            None => step.tell(&self.here, words).await?,
        }
        Ok(())
    }

    /// Answers so that nobody else sees.
    pub(super) async fn confide(&mut self, step: &mut Step, message: Outbound) -> Result<()> {
        step.send(&self.in_private(), OutboxOp::Post, message, None).await?;
        self.point_to_private(step).await
    }

    pub(super) async fn point_to_private(&mut self, step: &mut Step) -> Result<()> {
        match self.speaker.origin.audience() {
            Audience::Direct => Ok(()),
            Audience::Shared => self.say(step, wording::answer::sent_directly()).await,
        }
    }

    pub(super) fn in_public(&self) -> Destination {
        self.here.clone()
    }

    pub(super) fn in_private(&self) -> Destination {
        match self.speaker.origin.audience() {
            Audience::Direct => self.here.clone(),
            Audience::Shared => Destination::Direct(self.speaker.origin.account()),
        }
    }

    pub(super) fn into_aside(self) -> Option<Text> {
        self.aside.filter(|aside| !aside.is_empty())
    }
}

/// Answers a tap or a native command once the step has committed. It skips the outbox, as it is worth nothing late.
pub(crate) fn acknowledge(
    commands: &Commands,
    step: &mut Step,
    platform: Platform,
    interaction: Interaction,
    mut words: Option<Text>,
) {
    let Some(adapter) = commands.platforms.adapter(platform).cloned() else { return };
    words.iter_mut().for_each(|words| hide_in(words, &step.settings.secrets));
    let task = async move {
        if let Err(error) = adapter.acknowledge(&interaction, words.map(Outbound::from).as_ref()).await {
            warn!("{platform} did not take an acknowledgement: {error}");
        }
    };
    step.wake(Wake::Task(task.boxed()));
}

/// Sends the outcome of slow work, which begins once the step has committed and holds no lock on the store.
/// It is never begun again: if a crash cuts it short, the caller is told so.
pub(super) async fn answer_later(
    commands: &Arc<Commands>,
    step: &mut Step,
    to: Destination,
    work: impl Future<Output = Text> + Send + 'static,
) -> Result<()> {
    let fallback = step.tx.add_fallback(&to, &wording::answer::cut_short(), after(step.now, 3 * MINUTE)).await?;
    let commands = commands.clone();
    let task = async move {
        let words = work.await;
        let tell = || async {
            let mut step = commands.services.write().await?;
            step.tx.cancel_fallback(&fallback).await?;
            step.tell(&to, words.clone()).await?;
            step.commit().await
        };
        commands.services.retry("answering a command", tell).await;
    };
    step.wake(Wake::Task(task.boxed()));
    Ok(())
}
