//! Gives a running turn the speaker's newer messages.
//!
//! ACP has no method for this. Claude's and Codex's adapters share an extension, and opencode joins a second prompt to
//! the turn. With any other agent, each message waits for a turn of its own.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use sayso_core::agent::{AgentError, Gate, Steering};
use sayso_core::zone::Zone;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::prompt::quoted;
use super::protocol::PromptResponse;
use super::session::{Session, SteeringMethod};
use crate::user_message;

/// How long an agent has, once its turn is over, to say whether it took a message.
const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(5);

/// Sends the prompt, passes on each newer message while it runs, and returns the response that ends the turn.
pub(super) async fn prompt(
    session: &Session,
    text: String,
    gate: &Arc<dyn Gate>,
    zone: &Zone,
) -> Result<PromptResponse, AgentError> {
    let mut prompt = pin!(session.prompt(text));
    let Some(method) = session.steering_method() else { return prompt.await };
    let (sender, mut messages) = mpsc::channel(1);
    let _watcher = AbortOnDropHandle::new(tokio::spawn(watch(gate.clone(), sender)));
    let (mut injections, mut second_prompts) = (FuturesUnordered::new(), FuturesUnordered::new());
    let mut response = loop {
        tokio::select! {
                   biased;
                   response = &mut prompt => break response?,
                   Some(message) = messages.recv() => {
                       let (id, quotation) = (message.id, quoted(user_message::steering(&message, zone)));
                       let text = format!("A newer message, which changes or adds to the one that you are working on: {quotation}");
                       match method {
                           SteeringMethod::Extension => injections.push(async move {
                               if session.inject(text).await {
                                   gate.steered(id);
                               }
                           }),
                           SteeringMethod::SecondPrompt => {
                               let response = session.prompt(text);
                               second_prompts.push(async move { response.await.inspect(|_| gate.steered(id)) });
                           }
                       }
                   }
                   Some(()) = injections.next() => {}
                   Some(joined) = second_prompts.next() => {
        joined?;
        }
               }
    };
    let _left_for_their_own_turns = tokio::time::timeout(CONFIRMATION_TIMEOUT, injections.count()).await;
    // A prompt that came too late to join the turn is answered after it.
    while let Some(later) = second_prompts.next().await {
        response = later?;
    }
    Ok(response)
}

/// Sends each message once. It has a task of its own, so that it never holds the store while it is not being polled.
async fn watch(gate: Arc<dyn Gate>, sender: mpsc::Sender<Steering>) {
    let mut sent = HashSet::new();
    loop {
        for message in gate.steering().await {
            if sent.insert(message.id) && sender.send(message).await.is_err() {
                return;
            }
        }
        gate.steering_changed().await;
    }
}
