//! Logging in to a remote tool server with OAuth. rmcp runs the protocol, and refreshes the tokens as they expire.

mod token_file;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rmcp::transport::auth::{
    AuthError, AuthorizationCallback, AuthorizationManager, OAuthClientConfig, OAuthHttpClient, OAuthHttpClientFuture,
    OAuthHttpRequest,
};
use rustls::ClientConfig;
use sayso_core::error::describe;
use sayso_core::secret::Secret;
use url::Url;

pub(super) use self::token_file::TokenFile;
use super::settings::RemoteServer;
use crate::model::http_client;
use crate::text::scrub;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_RESPONSE_BYTES: usize = 1 << 20;

/// Why a login could not be made or used. No variant holds a token.
#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    #[error("the server does not let new clients register ({0})")]
    Registration(String),
    #[error("that address is not the answer to this login")]
    WrongCallback,
    #[error("the login was refused: {0}")]
    Denied(String),
    #[error("the login failed: {0}")]
    Protocol(String),
    #[error("the saved login can't be used: {0}")]
    Storage(#[from] io::Error),
}

/// A login that waits for the owner to approve it in a browser.
pub struct Login {
    manager: AuthorizationManager,
    file: TokenFile,
    authorization_url: Url,
}

impl Login {
    /// Finds the server's authorization server, and registers with it unless a client is configured.
    pub async fn start(remote: &RemoteServer, redirect_uri: &str, tls: &ClientConfig) -> Result<Self, LoginError> {
        let unsaved = TokenFile::new(remote, remote.oauth.client_secret.clone());
        let failed = |error| protocol_error(&error, &unsaved);
        let mut manager = discover(remote, tls).await.map_err(failed)?;
        let scopes = match remote.oauth.scopes.as_slice() {
            [] => manager.select_scopes(None, &[]),
            chosen => chosen.to_vec(),
        };
        let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
        let client_secret = match &remote.oauth.client_id {
            Some(id) => {
                manager
                    .configure_client(client(id, remote.oauth.client_secret.as_ref(), redirect_uri))
                    .map_err(failed)?;
                None
            }
            None => {
                let registered = manager.register_client("Sayso", redirect_uri, &scopes).await;
                let refused = |error: AuthError| LoginError::Registration(scrub(error.to_string(), &unsaved.secrets()));
                registered.map_err(refused)?.client_secret.map(Secret::new)
            }
        };
        let file = TokenFile::new(remote, client_secret);
        manager.set_credential_store(file.clone());
        let url = manager.get_authorization_url(&scopes).await.map_err(failed)?;
        Ok(Self { manager, file, authorization_url: Url::parse(&url).map_err(|error| failed(error.into()))? })
    }

    /// Returns the address that the owner must open.
    pub fn authorization_url(&self) -> &Url {
        &self.authorization_url
    }

    /// Completes the login from the address to which the browser was sent, and saves the tokens.
    ///
    /// After [`LoginError::WrongCallback`] the login still waits for the right one.
    pub async fn finish(&self, callback: &Url) -> Result<(), LoginError> {
        let parameter =
            |url: &Url, name| url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned());
        if parameter(callback, "state") != parameter(&self.authorization_url, "state") {
            return Err(LoginError::WrongCallback);
        }
        if let Some(error) = parameter(callback, "error") {
            let reason = parameter(callback, "error_description").unwrap_or(error);
            return Err(LoginError::Denied(scrub(reason, &self.file.secrets())));
        }
        let AuthorizationCallback { code, csrf_token, issuer, .. } =
            AuthorizationCallback::from_redirect_url(callback.as_str()).map_err(|_| LoginError::WrongCallback)?;
        let exchange = self.manager.exchange_code_for_token_with_issuer(&code, &csrf_token, issuer.as_deref());
        exchange.await.map(drop).map_err(|error| protocol_error(&error, &self.file))
    }
}

/// Deletes the saved login. It fails with `NotFound` if there is none.
pub async fn log_out(remote: &RemoteServer) -> io::Result<()> {
    tokio::fs::remove_file(&remote.oauth.file).await
}

/// Returns the login to use for a server, if one was made for this very address.
pub(super) async fn saved_login(remote: &RemoteServer) -> Result<Option<TokenFile>, LoginError> {
    if remote.has_fixed_authorization() { Ok(None) } else { Ok(TokenFile::open(remote).await?) }
}

/// Builds the manager that supplies and refreshes a saved login's tokens.
///
/// rmcp's `initialize_from_store` is not used, because it deletes the login when discovery gives another answer, as it
/// can during an outage. rmcp still sends a refresh token only to the server that issued it.
pub(super) async fn manager(
    remote: &RemoteServer,
    file: &TokenFile,
    tls: &ClientConfig,
) -> Result<AuthorizationManager, LoginError> {
    let failed = |error| protocol_error(&error, file);
    let mut manager = discover(remote, tls).await.map_err(failed)?;
    let secret = file.client_secret().or(remote.oauth.client_secret.as_ref());
    manager.configure_client(client(&file.client_id().await?, secret, remote.url.as_str())).map_err(failed)?;
    manager.set_credential_store(file.clone());
    Ok(manager)
}

async fn discover(remote: &RemoteServer, tls: &ClientConfig) -> Result<AuthorizationManager, AuthError> {
    let http = http_client(tls).timeout(REQUEST_TIMEOUT).https_only(remote.url.scheme() == "https").build()?;
    let mut manager =
        AuthorizationManager::new_with_oauth_http_client(remote.url.clone(), Arc::new(Http(http))).await?;
    let metadata = manager.resolve_metadata().await?.metadata;
    manager.set_metadata(metadata);
    Ok(manager)
}

fn client(id: &str, secret: Option<&Secret>, redirect_uri: &str) -> OAuthClientConfig {
    let mut config = OAuthClientConfig::new(id, redirect_uri);
    config.client_secret = secret.map(|secret| secret.expose().into());
    config
}

fn protocol_error(error: &AuthError, file: &TokenFile) -> LoginError {
    LoginError::Protocol(scrub(describe(error), &file.secrets()))
}

/// Sends rmcp's OAuth requests with Sayso's TLS settings, and follows no redirect.
struct Http(reqwest::Client);

impl OAuthHttpClient for Http {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let mut response =
                self.0.execute(request.request.try_into()?).await.map_err(reqwest::Error::without_url)?;
            let mut whole = axum::http::Response::new(Vec::new());
            *whole.status_mut() = response.status();
            *whole.headers_mut() = response.headers().clone();
            while let Some(chunk) = response.chunk().await? {
                whole.body_mut().extend_from_slice(&chunk);
                if whole.body().len() > MAX_RESPONSE_BYTES {
                    return Err("the answer is too long".into());
                }
            }
            Ok(whole)
        })
    }
}
