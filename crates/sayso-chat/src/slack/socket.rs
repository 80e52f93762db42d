//! One Socket Mode connection.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use sayso_core::adapter::SendError;

use tokio::time::timeout;

use tokio_tungstenite::tungstenite::{Bytes, Message, Utf8Bytes};

use super::api::Api;
use super::wire::Frame;
use crate::http::DEADLINE;
use crate::websocket::{self, WebSocket};

const HELLO_DEADLINE: Duration = Duration::from_secs(10);
/// A socket counts as dead once this many pings in a row go unanswered.
const MISSED_PINGS: u32 = 3;

/// An open socket on which Slack has said hello.
pub(super) struct Socket {
    stream: WebSocket,
    ping_after: Duration,
}

impl Socket {
    /// Connects, and waits for Slack's hello.
    pub(super) async fn open(api: &Api, ping_after: Duration) -> Result<Self, SendError> {
        let address = api.socket_address().await?;
        let greet = async {
            let connected = websocket::connect(&api.http, address.expose()).await;
            let stream = connected.map_err(|cause| format!("its socket did not open ({cause})"))?;
            let mut socket = Self { stream, ping_after };
            match serde_json::from_str(&socket.next().await.unwrap_or_default()) {
                Ok(Frame { kind, .. }) if kind == "hello" => Ok(socket),
                Ok(Frame { reason: Some(reason), .. }) => Err(format!("it closed the socket ({reason})")),
                _ => Err("its socket opened without a hello".into()),
            }
        };
        let greeted = timeout(HELLO_DEADLINE, greet).await;
        greeted.unwrap_or_else(|_| Err("its socket did not open in time".into())).map_err(SendError::Transient)
    }

    /// Returns the next frame's text, or `None` once the connection has ended or fallen silent.
    pub(super) async fn next(&mut self) -> Option<Utf8Bytes> {
        let mut unanswered = 0;
        loop {
            match timeout(self.ping_after, self.stream.next()).await {
                Ok(Some(Ok(Message::Text(text)))) => return Some(text),
                Ok(Some(Ok(Message::Close(_)) | Err(_)) | None) => return None,
                Ok(Some(Ok(_))) => unanswered = 0,
                Err(_) if unanswered == MISSED_PINGS => return None,
                Err(_) => {
                    unanswered += 1;
                    self.send(Message::Ping(Bytes::new())).await;
                }
            }
        }
    }

    pub(super) async fn acknowledge(&mut self, envelope_id: &str) {
        self.send(Message::text(serde_json::json!({"envelope_id": envelope_id}).to_string())).await;
    }

    pub(super) async fn close(mut self) {
        self.send(Message::Close(None)).await;
    }

    /// Sends a frame. It ignores a failure, which the next read will find.
    async fn send(&mut self, message: Message) {
        drop(timeout(DEADLINE, self.stream.send(message)).await);
    }
}
