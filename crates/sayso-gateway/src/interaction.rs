//! Answers a tap or a slash command through the platform's own response, which only its author sees.
//!
//! These answers skip the outbox, because a platform takes them only for a short time.

use futures_util::FutureExt;
use sayso_core::inbound::Interaction;
use sayso_core::origin::Platform;
use sayso_core::outbound::Outbound;
use tracing::warn;

use crate::runtime::Platforms;
use crate::step::{Step, Wake, hide_secrets};

/// Ends the wait on an interaction once the step has committed, with an answer if there is one.
pub(crate) fn acknowledge(
    platforms: &Platforms,
    step: &mut Step,
    platform: Platform,
    interaction: Interaction,
    mut answer: Option<Outbound>,
) {
    let Some(adapter) = platforms.adapter(platform).cloned() else { return };
    answer.iter_mut().for_each(|answer| hide_secrets(answer, &step.settings.secrets));
    let task = async move {
        if let Err(error) = adapter.acknowledge(&interaction, answer.as_ref()).await {
            warn!("{platform} did not take an acknowledgement: {error}");
        }
    };
    step.wake(Wake::Task(task.boxed()));
}
