//! One connection to Discord's gateway: its frames and its heartbeats.
//!
//! The protocol is at <https://discord.com/developers/docs/events/gateway>. It is written out here because the
//! libraries that speak it open their own connection, and so can't use a proxy or a company's certificates.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use sayso_core::adapter::SendError;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use serenity::all::GatewayIntents;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_tungstenite::tungstenite::Message;
use url::Url;

use super::rest::Rest;
use super::resume::Session;
use crate::http::DEADLINE;
use crate::websocket::{self, WebSocket};

const DISPATCH: u8 = 0;
const HEARTBEAT: u8 = 1;
const IDENTIFY: u8 = 2;
const RESUME: u8 = 6;
const RECONNECT: u8 = 7;
const INVALID_SESSION: u8 = 9;
const HELLO: u8 = 10;

#[derive(Deserialize)]
struct Frame {
    op: u8,
    #[serde(rename = "s")]
    sequence: Option<u64>,
    #[serde(rename = "t")]
    name: Option<String>,
    #[serde(rename = "d")]
    data: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Hello {
    heartbeat_interval: u32,
}

/// What comes next on a connection.
pub(super) enum Received {
    Dispatch {
        name: String,
        sequence: u64,
        data: Box<RawValue>,
    },
    /// Discord asks for a new connection, on which the session may be resumed.
    Reconnect,
    /// The session is over, and a new connection has to start another.
    InvalidSession,
    /// The connection has ended or fallen silent, with Discord's close code if it gave one.
    Closed(Option<u16>),
}

/// A connection on which Discord has said hello. Dropping it sends no close frame, so its session can be resumed.
pub(super) struct Connection {
    stream: WebSocket,
    interval: Duration,
    next_heartbeat: Instant,
    /// Whether nothing has come since the last heartbeat.
    awaiting_ack: bool,
    sequence: Option<u64>,
}

impl Connection {
    /// Connects, and waits for Discord's hello.
    pub(super) async fn open(rest: &Rest, address: &str, deadline: Duration) -> Result<Self, SendError> {
        let greet = async {
            let mut url = Url::parse(address).map_err(|_| "its address is malformed")?;
            url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
            url.set_query(Some("v=10&encoding=json"));
            let mut stream = websocket::connect(rest.http(), url.as_str()).await?;
            let first = stream.next().await.and_then(|first| serde_json::from_str(first.ok()?.to_text().ok()?).ok());
            let hello = first.filter(|frame: &Frame| frame.op == HELLO).and_then(|frame| frame.data);
            let hello: Hello =
                hello.and_then(|data| serde_json::from_str(data.get()).ok()).ok_or("it sent no hello")?;
            let interval = Duration::from_millis(hello.heartbeat_interval.max(1).into());
            // Discord asks for the first heartbeat at a random point of the interval.
            let next_heartbeat = Instant::now() + interval.mul_f64(fastrand::f64());
            Ok(Self { stream, interval, next_heartbeat, awaiting_ack: false, sequence: None })
        };
        let opened = timeout(deadline, greet).await.unwrap_or_else(|_| Err("it sent no hello in time".into()));
        opened.map_err(|cause: String| SendError::Transient(format!("Discord's socket did not open: {cause}.")))
    }

    /// Starts a new session.
    pub(super) async fn identify(&mut self, token: &str, intents: GatewayIntents) {
        let properties = json!({"os": std::env::consts::OS, "browser": "sayso", "device": "sayso"});
        self.send(IDENTIFY, json!({"token": token, "intents": intents.bits(), "properties": properties})).await;
    }

    /// Asks for the events that a session has had since its sequence number.
    pub(super) async fn resume(&mut self, token: &str, session: &Session) {
        self.sequence = Some(session.sequence);
        self.send(RESUME, json!({"token": token, "session_id": session.id, "seq": session.sequence})).await;
    }

    /// Waits for an event or for the connection's end, and sends heartbeats meanwhile.
    pub(super) async fn next(&mut self) -> Received {
        loop {
            if Instant::now() >= self.next_heartbeat && !self.awaiting_ack {
                (self.next_heartbeat, self.awaiting_ack) = (Instant::now() + self.interval, true);
                self.send(HEARTBEAT, json!(self.sequence)).await;
            }
            // Frames are read first, because the acknowledgement may have waited while the caller was busy.
            let message = tokio::select! {
                biased;
                message = self.stream.next() => message,
                () = sleep_until(self.next_heartbeat) => {
                    if self.awaiting_ack {
                        return Received::Closed(None);
                    }
                    continue;
                }
            };
            self.awaiting_ack = false;
            let text = match message {
                Some(Ok(Message::Text(text))) => text,
                Some(Ok(Message::Close(frame))) => return Received::Closed(frame.map(|frame| frame.code.into())),
                Some(Ok(_)) => continue,
                Some(Err(_)) | None => return Received::Closed(None),
            };
            match serde_json::from_str(&text) {
                Ok(Frame { op: DISPATCH, sequence: Some(sequence), name: Some(name), data }) => {
                    self.sequence = Some(sequence);
                    return Received::Dispatch { name, sequence, data: data.unwrap_or_default() };
                }
                Ok(Frame { op: HEARTBEAT, .. }) => self.send(HEARTBEAT, json!(self.sequence)).await,
                Ok(Frame { op: RECONNECT, .. }) => return Received::Reconnect,
                Ok(Frame { op: INVALID_SESSION, data, .. }) => {
                    let is_resumable = data.is_some_and(|data| data.get() == "true");
                    return if is_resumable { Received::Reconnect } else { Received::InvalidSession };
                }
                Ok(Frame { op: DISPATCH, .. }) | Err(_) => {
                    tracing::warn!("skipped a Discord frame that could not be read");
                }
                Ok(_) => {}
            }
        }
    }

    /// Sends a frame. It ignores a failure, which the next read or heartbeat will find.
    async fn send(&mut self, op: u8, data: Value) {
        drop(timeout(DEADLINE, self.stream.send(Message::text(json!({"op": op, "d": data}).to_string()))).await);
    }
}
