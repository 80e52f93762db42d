//! Socket Mode.

use std::time::Duration;

use axum::extract::{Request, State};
use axum::response::Response;
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::Message;

use super::Shared;
use crate::standins::protocols::{WebSocket, accept_websocket};

/// How long Slack waits for an acknowledgement.
const PATIENCE: Duration = Duration::from_secs(3);

pub(super) async fn open(State(shared): State<Shared>, request: Request) -> Response {
    accept_websocket(request, async move |mut socket| {
        match shared.workspace.change(|state| state.greetings.pop_front()) {
            Some(greeting) => socket.send(Message::text(greeting.to_string())).await.unwrap_or_default(),
            None => serve(&shared, socket).await,
        }
    })
}

async fn serve(shared: &Shared, mut socket: WebSocket) {
    let (sender, mut frames) = mpsc::unbounded_channel();
    let id = shared.workspace.change(|workspace| {
        let id = workspace.serial();
        workspace.sockets.push((id, sender));
        workspace.announce(json!({"type": "hello", "num_connections": workspace.sockets.len()}));
        workspace.send(|envelope| envelope.sent.is_none());
        id
    });
    shared.transcript.change(|transcript| transcript.connections += 1);
    let mut retries = tokio::time::interval(PATIENCE / 3);
    loop {
        if shared.workspace.read(|workspace| workspace.dead_sockets.contains(&id)) {
            return std::future::pending().await;
        }
        tokio::select! {
            frame = frames.recv() => {
                let Some(frame) = frame else { break };
                socket.send(Message::text(frame.to_string())).await.unwrap_or_default();
            }
            frame = socket.next() => match frame {
                Some(Ok(Message::Text(text))) => acknowledged(shared, &serde_json::from_str(&text).unwrap()),
                Some(Ok(Message::Ping(_))) => shared.workspace.change(|workspace| workspace.pings += 1),
                Some(Ok(Message::Pong(_))) => {}
                _ => break,
            },
            _ = retries.tick() => shared.workspace.change(|workspace| {
                let overdue = |sent: tokio::time::Instant| sent.elapsed() > PATIENCE;
                workspace.send(|envelope| envelope.author.is_none() && envelope.sent.is_some_and(|(_, at)| overdue(at)));
            }),
        }
    }
    shared.workspace.change(|workspace| {
        workspace.sockets.retain(|&(open, _)| open != id);
        for envelope in &mut workspace.unacknowledged {
            envelope.sent.take_if(|(socket, _)| *socket == id);
        }
        workspace.send(|envelope| envelope.sent.is_none());
    });
}

fn acknowledged(shared: &Shared, ack: &Value) {
    if !ack["envelope_id"].is_string() {
        shared.transcript.change(|transcript| transcript.refused.push(format!("an acknowledgement of nothing: {ack}")));
    }
    let envelope = shared.workspace.change(|workspace| {
        let waiting = &mut workspace.unacknowledged;
        waiting.extract_if(.., |envelope| envelope.frame["envelope_id"] == ack["envelope_id"]).next()
    });
    if let Some(who) = envelope.and_then(|envelope| envelope.author) {
        shared.transcript.change(|transcript| transcript.private_answers.push((who, String::new())));
    }
}
