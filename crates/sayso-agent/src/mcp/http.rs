//! The HTTP side of a remote tool server: its client, its redirects, and what its errors mean.

use sayso_core::error::describe;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Client, StatusCode, redirect};
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::auth::AuthError;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rustls::ClientConfig;
use url::Url;

use super::settings::RemoteServer;
use crate::model::http_client;

const MAX_REDIRECTS: usize = 5;

type HttpError = StreamableHttpError<reqwest::Error>;

/// A server's address, with the client and the headers that reach it.
pub(super) struct Endpoint<'a> {
    remote: &'a RemoteServer,
    client: Client,
    headers: HashMap<HeaderName, HeaderValue>,
    /// The target of a redirect that would have turned a POST into a GET, and so was not followed.
    moved_to: Arc<OnceLock<Url>>,
}

impl<'a> Endpoint<'a> {
    pub(super) fn new(remote: &'a RemoteServer, tls: &ClientConfig) -> Result<Self, String> {
        let mut headers = HashMap::new();
        for header in &remote.headers {
            let mut value = HeaderValue::from_str(header.value.expose())
                .map_err(|_| format!("the value of its header {} holds a character that no header may", header.name))?;
            value.set_sensitive(true);
            headers.insert(header.name.clone(), value);
        }
        let moved_to = Arc::<OnceLock<Url>>::default();
        let (origin, moved) = (remote.url.origin(), moved_to.clone());
        // A redirect to another origin is never followed, because the headers would go along.
        let redirects = redirect::Policy::custom(move |attempt| {
            if attempt.url().origin() != origin || attempt.previous().len() > MAX_REDIRECTS {
                attempt.stop()
            } else if matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT) {
                attempt.follow()
            } else {
                moved.get_or_init(|| attempt.url().clone());
                attempt.stop()
            }
        });
        let client = http_client(tls).redirect(redirects).referer(false).build().map_err(|error| describe(&error))?;
        Ok(Self { remote, client, headers, moved_to })
    }

    pub(super) fn client(&self) -> Client {
        self.client.clone()
    }

    /// Whether the server has named another address within its origin, which [`Self::config`] now gives.
    pub(super) fn has_moved(&self) -> bool {
        self.moved_to.get().is_some()
    }

    pub(super) fn config(&self) -> StreamableHttpClientTransportConfig {
        let url = self.moved_to.get().unwrap_or(&self.remote.url);
        let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
        config.auth_header = self.remote.token.as_ref().map(|token| token.expose().into());
        config.custom_headers(self.headers.clone())
    }
}

/// A failure that shows that the server did not act on a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rejection {
    Unauthorized,
    /// It could not be reached, or is limiting the rate of requests.
    Unavailable,
}

impl Rejection {
    pub(super) fn of(error: &DynamicTransportError) -> Option<Self> {
        match error.error.downcast_ref::<HttpError>()? {
            HttpError::AuthRequired(_) | HttpError::InsufficientScope(_) => Some(Self::Unauthorized),
            HttpError::Auth(AuthError::AuthorizationRequired) => Some(Self::Unauthorized),
            // rmcp gives the status of a refusal that has no `WWW-Authenticate` header only as text.
            HttpError::UnexpectedServerResponse(text)
                if text.starts_with("HTTP 401") || text.starts_with("HTTP 403") =>
            {
                Some(Self::Unauthorized)
            }
            HttpError::Auth(_) => Some(Self::Unavailable),
            HttpError::Client(error) if error.is_connect() => Some(Self::Unavailable),
            HttpError::HttpStatus(error) if error.status == StatusCode::TOO_MANY_REQUESTS.as_u16() => {
                Some(Self::Unavailable)
            }
            _ => None,
        }
    }
}

/// Describes a failed handshake by its cause, without the names of rmcp's types.
pub(super) fn describe_handshake(error: &ClientInitializeError) -> String {
    let ClientInitializeError::TransportError { error, .. } = error else { return error.to_string() };
    match error.error.downcast_ref::<HttpError>() {
        Some(HttpError::Client(error)) => describe(error),
        _ => describe(&*error.error),
    }
}
