//! WebSockets and multipart forms for the stand-ins.
//!
//! axum has features for both, but turning them on for tests alone would make `cargo test` build axum, and all that
//! uses it, a second time after `cargo run`.

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use multer::Multipart;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tokio_tungstenite::tungstenite::protocol::Role;

/// The server's end of a WebSocket.
pub(super) type WebSocket = WebSocketStream<TokioIo<Upgraded>>;

/// Answers a WebSocket handshake, and runs `converse` on the socket in a task of its own.
pub(super) fn accept_websocket<F>(request: Request, converse: impl FnOnce(WebSocket) -> F + Send + 'static) -> Response
where
    F: Future<Output = ()> + Send,
{
    let Ok(response) = create_response_with_body(&request, axum::body::Body::empty) else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    tokio::spawn(async move {
        if let Ok(stream) = hyper::upgrade::on(request).await {
            converse(WebSocketStream::from_raw_socket(TokioIo::new(stream), Role::Server, None).await).await;
        }
    });
    response
}

/// Reads a request's body as a multipart form.
pub(super) fn multipart(request: Request) -> Multipart<'static> {
    let boundary = multer::parse_boundary(request.headers()[header::CONTENT_TYPE].to_str().unwrap()).unwrap();
    Multipart::new(request.into_body().into_data_stream(), boundary)
}
