//! The HTTP plumbing that the adapters share.

use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, RequestBuilder, redirect};
use sayso_core::adapter::{DownloadError, SendError};
use sayso_core::secret::Secret;
use url::Url;

use crate::Endpoint;

/// For a whole call, unless the request sets its own.
pub(crate) const DEADLINE: Duration = Duration::from_secs(20);
const DOWNLOAD_DEADLINE: Duration = Duration::from_secs(120);

/// A client that is built on first use. It follows no redirect, so a token goes only where it was sent.
#[derive(Debug)]
pub(crate) struct Http {
    endpoint: Endpoint,
    client: OnceLock<Result<Client, String>>,
}

impl Http {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, client: OnceLock::new() }
    }

    pub(crate) fn api_url(&self) -> &Url {
        &self.endpoint.api_url
    }

    pub(crate) fn client(&self) -> Result<&Client, SendError> {
        let client = self.client.get_or_init(|| {
            let builder = Client::builder().tls_backend_preconfigured(rustls::ClientConfig::clone(&self.endpoint.tls));
            let builder = builder.timeout(DEADLINE).redirect(redirect::Policy::none()).tcp_nodelay(true);
            builder.build().map_err(|error| describe(&error, &[]))
        });
        client.as_ref().map_err(|cause| SendError::Transient(cause.clone()))
    }
}

/// Reads a file, and gives up as soon as it is seen to pass `limit` bytes. Errors hold no address.
pub(crate) async fn download(request: RequestBuilder, limit: u64) -> Result<Vec<u8>, DownloadError> {
    let failed = |error: reqwest::Error| DownloadError::Failed(describe(&error.without_url(), &[]));
    let mut response = request.timeout(DOWNLOAD_DEADLINE).send().await.map_err(failed)?;
    if !response.status().is_success() {
        return Err(DownloadError::Failed(format!("the server answered {}", response.status())));
    }
    if response.content_length().is_some_and(|length| length > limit) {
        return Err(DownloadError::TooLarge);
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        if (bytes.len() + chunk.len()) as u64 > limit {
            return Err(DownloadError::TooLarge);
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// An error with its causes, on one short line and without the secrets. Strip a reqwest error's address first.
pub(crate) fn describe(error: &(dyn Error + 'static), secrets: &[&Secret]) -> String {
    let causes: Vec<_> = std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string).collect();
    scrub(&causes.join(": "), secrets)
}

/// Makes a server's or a library's words fit for a log or a chat.
pub(crate) fn scrub(text: &str, secrets: &[&Secret]) -> String {
    const LENGTH: usize = 300;
    let secrets = secrets.iter().map(|secret| secret.expose()).filter(|secret| !secret.is_empty());
    let masked = secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"));
    masked.chars().take(LENGTH).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_masked_before_the_text_is_cut() {
        let text = format!("{}\n900:FAKE-TOKEN", "語".repeat(290));
        assert_eq!(scrub(&text, &[&Secret::new("900:FAKE-TOKEN")]), format!("{} [secret]", "語".repeat(290)));
    }
}
