//! The file in which a login is kept. Only its owner can read it, and it is replaced whole or not at all.

use std::collections::VecDeque;
use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use rmcp::transport::auth::{AuthError, CredentialRefreshGuard, CredentialStore, StoredCredentials};
use sayso_core::id::Digest;
use sayso_core::secret::{Secret, Secrets};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::task::spawn_blocking;

use crate::mcp::settings::RemoteServer;

/// How many of the latest tokens are remembered for masking.
const REMEMBERED_TOKENS: usize = 8;

/// A handle on one server's login. The file is read for each request, so that all gateways and commands see a refresh.
#[derive(Clone, Debug)]
pub(in crate::mcp) struct TokenFile {
    path: PathBuf,
    server: Digest,
    client_secret: Option<Secret>,
    seen_tokens: Arc<Mutex<VecDeque<Secret>>>,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    /// The digest of the server's address, so that a changed `url` is never sent the old one's tokens.
    server: Digest,
    /// The secret that the authorization server gave Sayso when it registered.
    client_secret: Option<String>,
    credentials: StoredCredentials,
}

impl TokenFile {
    /// Creates a handle for a login that is about to be made.
    pub(super) fn new(remote: &RemoteServer, client_secret: Option<Secret>) -> Self {
        let server = Digest::of([remote.url.as_str()]);
        Self { path: remote.oauth.file.clone(), server, client_secret, seen_tokens: Arc::default() }
    }

    /// Opens the saved login, if there is one for this address.
    pub(super) async fn open(remote: &RemoteServer) -> io::Result<Option<Self>> {
        let file = Self::new(remote, None);
        let contents = file.read().await?;
        Ok(contents.map(|contents| Self { client_secret: contents.client_secret.map(Secret::new), ..file }))
    }

    pub(super) fn client_secret(&self) -> Option<&Secret> {
        self.client_secret.as_ref()
    }

    pub(super) async fn client_id(&self) -> io::Result<String> {
        Ok(self.read().await?.ok_or(ErrorKind::NotFound)?.credentials.client_id)
    }

    /// Returns the tokens that this handle has read or written, for masking.
    pub(in crate::mcp) fn secrets(&self) -> Secrets {
        Secrets::new(self.seen_tokens.lock().iter().chain(&self.client_secret).cloned())
    }

    async fn read(&self) -> io::Result<Option<Contents>> {
        let bytes = match tokio::fs::read(&self.path).await {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes?,
        };
        // The parser's own error could quote a token.
        let damaged = |_| io::Error::other(format!("{} is damaged; log in again", self.path.display()));
        let contents: Contents = serde_json::from_slice(&bytes).map_err(damaged)?;
        self.remember(&contents.credentials);
        Ok((contents.server == self.server).then_some(contents))
    }

    async fn write(&self, credentials: StoredCredentials) -> io::Result<()> {
        self.remember(&credentials);
        let client_secret = self.client_secret.as_ref().map(|secret| secret.expose().into());
        let json = serde_json::to_vec(&Contents { server: self.server.clone(), client_secret, credentials })?;
        let path = self.path.clone();
        let replace = move || {
            // A temporary file is created with mode 0600.
            let mut file = tempfile::NamedTempFile::new_in(private_folder_of(&path)?)?;
            file.write_all(&json)?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            Ok(())
        };
        spawn_blocking(replace).await?
    }

    /// Takes a lock that all processes respect, because a refresh token may be good for only one use.
    async fn lock(&self) -> io::Result<File> {
        let path = self.path.with_extension("lock");
        let lock = move || {
            let file = File::options().create(true).append(true).mode(0o600).open(path)?;
            file.lock()?;
            Ok(file)
        };
        spawn_blocking(lock).await?
    }

    fn remember(&self, credentials: &StoredCredentials) {
        let response = serde_json::to_value(&credentials.token_response).unwrap_or_default();
        let mut seen = self.seen_tokens.lock();
        for token in
            ["access_token", "refresh_token"].into_iter().filter_map(|key| response.get(key).and_then(Value::as_str))
        {
            seen.retain(|known| known.expose() != token);
            seen.push_front(Secret::new(token));
        }
        seen.truncate(REMEMBERED_TOKENS);
    }
}

fn private_folder_of(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    Ok(folder)
}

fn store_error(error: io::Error) -> AuthError {
    AuthError::CredentialStoreError(error.to_string())
}

#[async_trait]
impl CredentialStore for TokenFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read().await.map_err(store_error)?.map(|contents| contents.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.write(credentials).await.map_err(store_error)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        tokio::fs::remove_file(&self.path).await.map_err(store_error)
    }

    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        Ok(Some(CredentialRefreshGuard::new(self.lock().await.map_err(store_error)?)))
    }
}
