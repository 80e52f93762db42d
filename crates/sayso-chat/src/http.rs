//! The HTTP plumbing that the adapters share.

use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder, Response, StatusCode, multipart, redirect};
use sayso_core::adapter::{DownloadError, Fault, PartFile, SendError};
use sayso_core::secret::Secret;
use url::Url;

use crate::Endpoint;

/// The deadline for a whole call, unless the request sets its own.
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

/// Classifies an answer that is not the platform's own, such as a proxy's error page.
///
/// It is a passing fault, unless it says that the request is too large, which sending it again can't change.
pub(crate) fn foreign_answer(platform: &str, status: StatusCode) -> SendError {
    if status == StatusCode::PAYLOAD_TOO_LARGE {
        return SendError::Refused(Fault::new(
            format!("The message is too large for {platform}, or for a proxy on the way there ({status})."),
            "If there is a proxy, raise its limit on the size of a request.",
        ));
    }
    SendError::Transient(format!("something other than {platform}'s API answered {status}"))
}

/// Makes the field of a form that carries a file. A media type that is not well formed is left out.
pub(crate) fn form_file(file: PartFile<'_>) -> multipart::Part {
    let field = || multipart::Part::bytes(file.bytes.to_vec()).file_name(file.name.to_owned());
    field().mime_str(file.media_type).unwrap_or_else(|_| field())
}

/// Says whether a response declares this media type.
pub(crate) fn has_media_type(response: &Response, media_type: &str) -> bool {
    let declared = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    declared.is_some_and(|declared| declared.trim().eq_ignore_ascii_case(media_type))
}

/// Fetches a file, and gives up as soon as it is seen to pass `limit` bytes. Errors hold no address.
pub(crate) async fn download(request: RequestBuilder, limit: u64) -> Result<Vec<u8>, DownloadError> {
    read_file(start_download(request).await?, limit).await
}

/// Sends the request for a file, with the longer deadline that a download gets.
pub(crate) async fn start_download(request: RequestBuilder) -> Result<Response, DownloadError> {
    request.timeout(DOWNLOAD_DEADLINE).send().await.map_err(interrupted)
}

fn interrupted(error: reqwest::Error) -> DownloadError {
    DownloadError::Transient(describe(&error.without_url(), &[]))
}

/// Reads the file in a response, up to `limit` bytes.
pub(crate) async fn read_file(mut response: Response, limit: u64) -> Result<Vec<u8>, DownloadError> {
    let status = response.status();
    if !status.is_success() {
        let is_gone =
            matches!(status, StatusCode::NOT_FOUND | StatusCode::GONE) && !has_media_type(&response, "text/html");
        let cause = format!("the server answered {status}");
        return Err(if is_gone { DownloadError::Failed(cause) } else { DownloadError::Transient(cause) });
    }
    if response.content_length().is_some_and(|length| length > limit) {
        return Err(DownloadError::TooLarge);
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(interrupted)? {
        if (bytes.len() + chunk.len()) as u64 > limit {
            return Err(DownloadError::TooLarge);
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// Describes an error and its causes on one short line, without the secrets. Strip a reqwest error's address first.
pub(crate) fn describe(error: &(dyn Error + 'static), secrets: &[&Secret]) -> String {
    scrub(&sayso_core::error::describe(error), secrets)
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
