//! The gate as a PreToolUse hook: the client that `sayso hook` runs, and the gateway's answer to it.
//!
//! A hook's token is `<secret>@<address>`. The client posts the hook's input there, and only status 204 allows the call.

use std::net::SocketAddr;

use axum::body::{Body, to_bytes};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper::{Request, StatusCode};
use rustls::ClientConfig;
use sayso_core::agent::Refusal;
use sayso_core::error::describe;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::channel::{Event, MAX_MESSAGE_BYTES, SessionToken, TurnChannel};
use crate::model::http_client;

pub(super) const PATH: &str = "/hook";

/// Asks the gateway about the call in a PreToolUse hook's input. Every error is a refusal.
pub async fn hook(token: &str, input: impl AsyncRead + Unpin, tls: &ClientConfig) -> Result<(), Refusal> {
    let parts = token.split_once('@').and_then(|(secret, address)| Some((secret, address.parse::<SocketAddr>().ok()?)));
    let parts = parts.filter(|(_, address)| address.ip().is_loopback());
    let (secret, address) = parts.ok_or_else(|| Refusal("That is not a session token.".into()))?;
    let mut body = Vec::new();
    let read = input.take(MAX_MESSAGE_BYTES as u64 + 1).read_to_end(&mut body).await;
    read.map_err(|error| Refusal(format!("The call could not be read: {error}.")))?;
    let exchange = async {
        let request = http_client(tls).no_proxy().build()?.post(format!("http://{address}{PATH}"));
        let response = request.bearer_auth(secret).body(body).send().await?;
        Ok::<_, reqwest::Error>((response.status(), response.text().await?))
    };
    match exchange.await {
        Ok((StatusCode::NO_CONTENT, _)) => Ok(()),
        Ok((_, reason)) => Err(Refusal(reason)),
        Err(error) => Err(Refusal(format!("The gateway could not be asked: {}.", describe(&error)))),
    }
}

/// Writes the token that an agent's hook is given.
pub(super) fn token(secret: &SessionToken, address: SocketAddr) -> String {
    format!("{}@{address}", secret.expose())
}

/// Puts a hook's call to the running turn.
pub(super) async fn answer(request: Request<Incoming>, channel: &TurnChannel) -> Response {
    let decision = async {
        let body = to_bytes(Body::new(request.into_body()), MAX_MESSAGE_BYTES).await;
        let body = body.map_err(|error| Refusal(format!("The call could not be read: {error}.")))?;
        let input =
            serde_json::from_slice(&body).map_err(|_| Refusal("The hook's input is not a JSON object.".into()))?;
        channel.request(|decision| Event::Hook(input, decision)).await?
    };
    match decision.await {
        Ok(()) => StatusCode::NO_CONTENT.into_response(),
        Err(Refusal(reason)) => (StatusCode::FORBIDDEN, reason).into_response(),
    }
}
