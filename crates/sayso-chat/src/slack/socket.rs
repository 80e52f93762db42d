//! One Socket Mode connection. The library keeps it alive with pings; when to open another is not left to it.

use std::error::Error;
use std::sync::Arc;

use async_trait::async_trait;
use slack_morphism::listener::SlackClientEventsListenerEnvironment;
use slack_morphism::socket_mode::clients_manager::SlackSocketModeClientsManagerFactory;
use slack_morphism::socket_mode::{
    SlackClientSocketModeConfig, SlackSocketModeClientListener, SlackSocketModeWssClientId,
};
use tokio::sync::{mpsc, oneshot};

use super::api::Api;

/// A socket counts as dead once this many pings in a row go unanswered.
const MISSED_PINGS: u64 = 3;

/// A frame's text. The socket reads no further until this is answered or dropped.
pub(super) struct Arrival {
    pub(super) text: String,
    pub(super) answer: oneshot::Sender<String>,
}

/// Closes when it is dropped.
pub(super) struct Socket(mpsc::Receiver<Option<Arrival>>);

impl Socket {
    /// Begins to connect. The library reports no failure to, so the caller must give up on a socket that stays silent.
    pub(super) fn open(api: &Api) -> Self {
        let (sender, receiver) = mpsc::channel(1);
        let environment = Arc::new(SlackClientEventsListenerEnvironment::new(Arc::clone(api.client())));
        let manager = api.client().http_api.connector.new_clients_manager(environment);
        let token = api.app_token.for_library();
        let config = SlackClientSocketModeConfig::new()
            .with_max_connections_count(1)
            .with_reconnect_timeout_in_seconds(api.ping_seconds)
            .with_ping_interval_in_seconds(api.ping_seconds)
            .with_ping_failure_threshold_times(MISSED_PINGS);
        tokio::spawn(async move {
            if manager.register_new_token(&config, token, Arc::new(Relay(sender.clone()))).await.is_ok() {
                manager.start().await;
                sender.closed().await;
                manager.shutdown().await;
            }
        });
        Self(receiver)
    }

    /// None once the connection has ended.
    pub(super) async fn next(&mut self) -> Option<Arrival> {
        self.0.recv().await.flatten()
    }
}

/// Hands frames from the library's task to whoever holds the socket, so that all work on them ends with that holder.
struct Relay(mpsc::Sender<Option<Arrival>>);

#[async_trait]
impl SlackSocketModeClientListener for Relay {
    async fn on_message(&self, _: &SlackSocketModeWssClientId, text: String) -> Option<String> {
        let (answer, answered) = oneshot::channel();
        self.0.send(Some(Arrival { text, answer })).await.ok()?;
        answered.await.ok()
    }

    /// An error that matters is followed by a disconnection.
    async fn on_error(&self, _: Box<dyn Error + Send + Sync>) {}

    async fn on_disconnect(&self, _: &SlackSocketModeWssClientId) {
        self.0.send(None).await.unwrap_or_default();
    }
}
