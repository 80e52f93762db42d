//! The model proxy, which adds the key outside the sandbox and counts what is used.

mod endpoint;
mod request;
mod usage;

use std::sync::Arc;

use futures_util::TryStreamExt;
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use reqwest::{Body, Client};
use sayso_core::error::root_cause;
use sayso_core::secret::{Secret, Secrets};
use sayso_core::usage::{CallRefused, ModelGate};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use self::endpoint::Endpoint;
pub use self::endpoint::{ModelApi, ModelRoute};
use self::usage::Meter;
use super::network::Network;
use super::server::{CLOSED, OpenProxy, Server, serve_requests};

/// Anthropic's own limit for a request.
const MAX_REQUEST_BYTES: usize = 32 << 20;
const MAX_ERROR_BYTES: usize = 1 << 20;
/// Bounds the memory that one sandbox's requests hold, and how far it can overshoot a limit on spending.
const MAX_CONCURRENT_CALLS: usize = 8;
/// The headers that are passed on, by how their names start. No credential is among them.
const REQUEST_HEADERS: [&str; 5] = ["anthropic-version", "anthropic-beta", "openai-beta", "user-agent", "x-app"];
const RESPONSE_HEADERS: [&str; 7] = [
    "content-type",
    "retry-after",
    "x-should-retry",
    "request-id",
    "x-request-id",
    "anthropic-ratelimit-",
    "x-ratelimit-",
];

/// One sandbox's way to the model. It stops when dropped.
pub struct ModelProxy(Server<Turn>);

/// What one turn may ask of the model.
struct Turn {
    route: ModelRoute,
    gate: Arc<dyn ModelGate>,
    calls: Arc<Semaphore>,
}

impl ModelProxy {
    /// Starts serving, closed.
    pub fn serve(listener: TcpListener, network: &Network) -> Self {
        let client = network.model_client.clone();
        Self(Server::spawn(listener, move |stream, turn| {
            let client = client.clone();
            async move { serve_requests(stream, |request| answer(&client, turn.as_ref(), request)).await }
        }))
    }

    /// Opens the proxy for one turn.
    pub fn open(&self, route: ModelRoute, gate: Arc<dyn ModelGate>) -> OpenProxy {
        self.0.open(Turn { route, gate, calls: Arc::new(Semaphore::new(MAX_CONCURRENT_CALLS)) })
    }
}

/// Why a call got no answer from the provider.
struct Rejection(StatusCode, String);

impl Rejection {
    fn invalid(reason: impl ToString) -> Self {
        Self(StatusCode::BAD_REQUEST, reason.to_string())
    }

    fn unreachable(error: &(dyn std::error::Error + 'static)) -> Self {
        Self(StatusCode::BAD_GATEWAY, format!("the model's provider could not be reached: {}", root_cause(error)))
    }

    /// Builds an error that the clients of both providers can read.
    fn into_response(self) -> Response<Body> {
        let Self(status, reason) = self;
        let (kind, retry) =
            if status.is_server_error() { ("api_error", "true") } else { ("invalid_request_error", "false") };
        let error = json!({"type": "error", "error": {"type": kind, "message": format!("Sayso: {reason}")}});
        let mut response = Response::new(error.to_string().into());
        *response.status_mut() = status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        response.headers_mut().insert("x-should-retry", HeaderValue::from_static(retry));
        response
    }
}

async fn answer(client: &Client, turn: Option<&Arc<Turn>>, request: Request<Incoming>) -> Response<Body> {
    forward(client, turn, request).await.unwrap_or_else(Rejection::into_response)
}

async fn forward(
    client: &Client,
    turn: Option<&Arc<Turn>>,
    request: Request<Incoming>,
) -> Result<Response<Body>, Rejection> {
    let turn = turn.ok_or_else(|| Rejection::invalid(CLOSED))?;
    let (route, (head, body)) = (&turn.route, request.into_parts());
    let endpoint = Endpoint::find(route.api, head.uri.path()).filter(|_| head.method == Method::POST);
    let endpoint = endpoint
        .ok_or_else(|| Rejection(StatusCode::NOT_FOUND, "only inference calls are passed on to the provider".into()))?;
    let slot = turn.calls.clone().acquire_owned().await.map_err(Rejection::invalid)?;
    let body = Limited::new(body, MAX_REQUEST_BYTES).collect().await.map_err(|error| {
        let limit = MAX_REQUEST_BYTES >> 20;
        Rejection(StatusCode::PAYLOAD_TOO_LARGE, format!("a request may have up to {limit} MB: {error}"))
    })?;
    let checking = turn.clone();
    let call = tokio::task::spawn_blocking(move || request::check(&checking.route, endpoint, &body.to_bytes()));
    let call = call.await.map_err(Rejection::invalid)?.map_err(Rejection::invalid)?;
    // Counting a prompt's tokens is free.
    let permit = match endpoint {
        Endpoint::CountTokens => None,
        _ => Some(turn.gate.permit_call(usage::estimate(call.prompt_bytes)).await),
    };
    let permit = permit.transpose().map_err(|CallRefused(reason)| Rejection(StatusCode::PAYMENT_REQUIRED, reason))?;

    let query = if head.uri.query() == Some("beta=true") { "?beta=true" } else { "" };
    let url = format!("{}/{}{query}", route.api_root.trim_end_matches('/'), endpoint.path());
    let mut headers = select(&head.headers, &REQUEST_HEADERS);
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.extend(route.key.as_ref().map(|key| key_header(route.api, key)).transpose()?);
    // The meter exists before the call, because the provider also charges for one that is abandoned.
    let mut meter = Meter::new(permit, call.prompt_bytes, slot);
    let answer = client.post(url).headers(headers).body(call.body).send().await.map_err(|error| {
        if error.is_connect() || error.is_builder() {
            meter.waive();
        }
        Rejection::unreachable(&error.without_url())
    })?;

    let (status, headers) = (answer.status(), select(answer.headers(), &RESPONSE_HEADERS));
    let body = if status.is_success() {
        meter.expect(&headers);
        Body::wrap_stream(answer.bytes_stream().inspect_ok(move |chunk| meter.read(chunk)))
    } else {
        meter.waive();
        // Some servers quote the key that they refuse.
        let error = Limited::new(Body::from(answer), MAX_ERROR_BYTES).collect().await;
        let error = error.map_err(|error| Rejection::unreachable(&*error))?.to_bytes();
        Secrets::new(route.key.clone()).hide(String::from_utf8_lossy(&error).into()).into()
    };
    let mut response = Response::new(body);
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    Ok(response)
}

fn select(headers: &HeaderMap, prefixes: &[&str]) -> HeaderMap {
    let selected = headers.iter().filter(|(name, _)| prefixes.iter().any(|prefix| name.as_str().starts_with(prefix)));
    selected.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn key_header(api: ModelApi, key: &Secret) -> Result<(HeaderName, HeaderValue), Rejection> {
    let (name, scheme) = match api {
        ModelApi::Anthropic => (HeaderName::from_static("x-api-key"), ""),
        ModelApi::OpenAi => (AUTHORIZATION, "Bearer "),
    };
    let mut value = HeaderValue::try_from(format!("{scheme}{}", key.expose().trim()))
        .map_err(|_| Rejection::invalid("the model's key has characters that no header can hold"))?;
    value.set_sensitive(true);
    Ok((name, value))
}
