//! The gateway: one session at a time, whose events are replayed to a client that resumes it.

use axum::extract::{Request, State};
use axum::response::Response;
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;

use super::{APPLICATION, Shared, TOKEN, World, objects};
use crate::standins::protocols::{WebSocket, accept_websocket};

const MESSAGE_CONTENT: u64 = 1 << 15;

/// How one connection goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ConnectionFault {
    NoHello,
    NoHeartbeatAcks,
    /// Closes with this code in answer to Identify or Resume.
    Close(u16),
}

#[derive(Debug)]
pub(super) struct Session {
    id: String,
    events: Vec<Value>,
    client: UnboundedSender<Message>,
}

impl Drop for Session {
    fn drop(&mut self) {
        drop(self.client.send(closing(4000)));
    }
}

pub(super) fn closing(code: u16) -> Message {
    Message::Close(Some(CloseFrame { code: code.into(), reason: "".into() }))
}

fn frame(op: u8, data: Value) -> Message {
    json!({"t": null, "s": null, "op": op, "d": data}).to_string().into()
}

impl World {
    pub(super) fn socket_url(&self, path: &str) -> String {
        format!("{}/{path}", self.url.replacen("http", "ws", 1))
    }

    /// Sends a frame to the session's client, if it is still there.
    pub(super) fn push(&self, frame: Message) {
        if let Some(session) = &self.session {
            drop(session.client.send(frame));
        }
    }

    pub(super) fn dispatch(&mut self, name: &str, data: Value) {
        let Some(session) = &mut self.session else { return };
        let event = json!({"t": name, "s": session.events.len() + 1, "op": 0, "d": data});
        let frame = event.to_string().into();
        session.events.push(event);
        self.push(frame);
    }

    fn identify(&mut self, request: &Value, client: &UnboundedSender<Message>) -> Result<(), Message> {
        self.identifies += 1;
        if self.content_intent_off && request["intents"].as_u64().unwrap() & MESSAGE_CONTENT != 0 {
            return Err(closing(4014));
        }
        let id = self.snowflake();
        let ready = json!({
            "v": 10, "user": objects::bot(), "session_id": id, "resume_gateway_url": self.socket_url("resume"),
            "guilds": objects::guilds().map(|guild| json!({"id": guild["id"], "unavailable": true})),
            "application": {"id": APPLICATION, "flags": 0},
        });
        self.session = Some(Session { id, events: Vec::new(), client: client.clone() });
        self.dispatch("READY", ready);
        for guild in objects::guilds() {
            self.dispatch("GUILD_CREATE", guild);
        }
        Ok(())
    }

    fn resume(&mut self, request: &Value, client: &UnboundedSender<Message>) -> Result<(), Message> {
        let after = request["seq"].as_u64().unwrap();
        self.resumes.push(after);
        let session = self.session.as_mut().filter(|session| request["session_id"] == session.id);
        let session = session.ok_or_else(|| frame(9, false.into()))?;
        let missed = session.events.get(usize::try_from(after).unwrap()..).ok_or_else(|| closing(4007))?;
        session.client = client.clone();
        for event in missed.iter().filter(|event| event["t"] != "RESUMED") {
            if let Some(interaction) = event["d"]["token"].as_str().and_then(|token| self.interactions.get_mut(token)) {
                interaction.replayed = true;
            }
            drop(client.send(event.to_string().into()));
        }
        self.dispatch("RESUMED", json!({}));
        Ok(())
    }
}

pub(super) async fn open(State(shared): State<Shared>, request: Request) -> Response {
    accept_websocket(request, |socket| converse(shared, socket))
}

async fn converse(shared: Shared, mut socket: WebSocket) {
    let (client, mut outgoing) = mpsc::unbounded_channel();
    let (fault, interval) = shared.world.change(|world| (world.connection_faults.pop_front(), world.heartbeat_ms));
    if fault != Some(ConnectionFault::NoHello) {
        client.send(frame(10, json!({"heartbeat_interval": interval.unwrap_or(41_250)}))).unwrap();
    }
    loop {
        tokio::select! {
            Some(frame) = outgoing.recv() => drop(socket.send(frame).await),
            heard = socket.next() => match heard {
                Some(Ok(Message::Text(text))) => {
                    if let Some(answer) = answer(&shared, fault, &serde_json::from_str(&text).unwrap(), &client) {
                        client.send(answer).unwrap();
                    }
                }
                Some(Ok(Message::Close(Some(CloseFrame { code: CloseCode::Normal | CloseCode::Away, .. })))) => {
                    shared.world.change(|world| world.session.take_if(|session| session.client.same_channel(&client)));
                }
                Some(Ok(_)) => {}
                Some(Err(_)) | None => return,
            },
        }
    }
}

fn answer(
    shared: &Shared,
    fault: Option<ConnectionFault>,
    heard: &Value,
    client: &UnboundedSender<Message>,
) -> Option<Message> {
    let request = &heard["d"];
    let token = request["token"].as_str().map(|token| token.trim_start_matches("Bot "));
    let begun = match (heard["op"].as_u64(), fault) {
        (Some(1), _) => {
            shared.world.change(|world| world.heartbeats += 1);
            return (fault != Some(ConnectionFault::NoHeartbeatAcks)).then(|| frame(11, Value::Null));
        }
        (Some(2 | 6), Some(ConnectionFault::Close(code))) => Err(closing(code)),
        (Some(2 | 6), _) if token != Some(TOKEN) => Err(closing(4004)),
        (Some(2), _) => shared.world.change(|world| world.identify(request, client)),
        (Some(6), _) => shared.world.change(|world| world.resume(request, client)),
        _ => Err(closing(4001)),
    };
    begun.map(|()| shared.transcript.change(|transcript| transcript.connections += 1)).err()
}
