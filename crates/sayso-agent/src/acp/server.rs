//! The HTTP server on a sandbox's listener for tools. It serves the [`bridge`] and the [`hook`] for one turn.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper::header::AUTHORIZATION;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::channel::{SessionToken, TurnChannel};
use super::{bridge, hook};

/// How many connections a sandbox may hold. More wait, so that it can't use up the gateway's descriptors.
const MAX_CONNECTIONS: usize = 32;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// Starts the server. Dropping the handle closes the listener and every connection.
pub(super) fn serve(listener: TcpListener, channel: TurnChannel, token: SessionToken) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(async move {
        let mut connections = JoinSet::new();
        loop {
            if connections.len() >= MAX_CONNECTIONS {
                connections.join_next().await;
            }
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_RETRY).await;
                continue;
            };
            let (channel, token) = (channel.clone(), token.clone());
            let service = service_fn(move |request| route(request, channel.clone(), token.clone()));
            connections
                .spawn(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service));
        }
    }))
}

/// Answers one request. The token matters where the sandbox is off, as the listener is then open to the whole machine.
async fn route(request: Request<Incoming>, channel: TurnChannel, token: SessionToken) -> Result<Response, Infallible> {
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    if !header.and_then(|header| header.strip_prefix("Bearer ")).is_some_and(|shown| token.matches(shown)) {
        return Ok((StatusCode::FORBIDDEN, "That token is not this session's.").into_response());
    }
    Ok(match request.uri().path() {
        bridge::PATH => bridge::answer(request, channel).await,
        hook::PATH => hook::answer(request, &channel).await,
        _ => StatusCode::NOT_FOUND.into_response(),
    })
}
