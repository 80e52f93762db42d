//! How a tool server is configured.

use std::path::PathBuf;

use reqwest::header::{AUTHORIZATION, HeaderName};
use sayso_core::permission::Permission;
use sayso_core::secret::{Secret, Secrets};
use sayso_sandbox::process::Program;
use url::Url;

/// The settings of one MCP tool server.
#[derive(Clone, Debug)]
pub struct ServerSettings {
    pub name: String,
    pub address: ServerAddress,
    /// The only tools to offer, or `None` for all that the server has.
    pub tools: Option<Vec<String>>,
    /// The tools that need no rule or card.
    pub free: Vec<String>,
    /// What a speaker must hold to use any of its tools.
    pub permission: Option<Permission>,
    pub sharing: Sharing,
    /// The gateway's secrets, which are masked in all that the server says, as the server's own are.
    pub masked: Secrets,
}

/// How a tool server is reached.
#[derive(Clone, Debug)]
pub enum ServerAddress {
    /// A program that is started in the gateway's own folder, and speaks on its standard input and output.
    Command(Program),
    Url(Box<RemoteServer>),
}

/// Whether conversations use the same connection, and so see the state that the server keeps for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    PerConversation,
    Shared,
}

/// A server on MCP's streamable HTTP transport.
#[derive(Clone, Debug)]
pub struct RemoteServer {
    pub url: Url,
    /// Sent as a bearer token.
    pub token: Option<Secret>,
    pub headers: Vec<Header>,
    pub oauth: OAuthSettings,
}

/// A header that is sent with every request to a server.
#[derive(Clone, Debug)]
pub struct Header {
    pub name: HeaderName,
    pub value: HeaderValue,
}

/// The value of a [`Header`].
#[derive(Clone, Debug)]
pub enum HeaderValue {
    Plain(String),
    Secret(Secret),
}

/// How Sayso logs in to a server, and where it keeps the tokens.
#[derive(Clone, Debug, Default)]
pub struct OAuthSettings {
    /// The file that holds the login. It need not exist.
    pub file: PathBuf,
    /// A client that was registered by hand. Without one, Sayso registers itself.
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    /// The scopes to ask for. If there are none, the server's own suggestion is taken.
    pub scopes: Vec<String>,
}

impl ServerSettings {
    /// Describes a server with every option at its default.
    pub fn new(name: impl Into<String>, address: ServerAddress) -> Self {
        Self {
            name: name.into(),
            address,
            tools: None,
            free: Vec::new(),
            permission: None,
            sharing: Sharing::PerConversation,
            masked: Secrets::default(),
        }
    }

    /// Lists the secrets that the configuration hands to the server.
    pub fn credentials(&self) -> Vec<Secret> {
        match &self.address {
            ServerAddress::Command(program) => program.env.iter().map(|(_, value)| value.clone()).collect(),
            ServerAddress::Url(remote) => {
                let headers = remote.headers.iter().filter_map(|header| match &header.value {
                    HeaderValue::Secret(secret) => Some(secret.expose()),
                    HeaderValue::Plain(_) => None,
                });
                // A server may repeat the key in `Basic <key>` without the scheme.
                let headers = headers.flat_map(|value| [value, value.rsplit(' ').next().unwrap_or(value)]);
                headers.map(Secret::new).chain(remote.token.clone()).chain(remote.oauth.client_secret.clone()).collect()
            }
        }
    }

    /// Collects all that must be masked in the server's words.
    pub(super) fn secrets(&self) -> Secrets {
        let address = match &self.address {
            // Some services put the key in the address.
            ServerAddress::Url(remote) if remote.url.path() != "/" || remote.url.query().is_some() => {
                Some(Secret::new(remote.url.as_str()))
            }
            _ => None,
        };
        let mut secrets = Secrets::new(self.credentials().into_iter().chain(address));
        secrets.include(&self.masked);
        secrets
    }
}

impl RemoteServer {
    /// Whether the configuration supplies the `Authorization` header, in which case no login is used.
    pub fn has_fixed_authorization(&self) -> bool {
        self.token.is_some() || self.headers.iter().any(|header| header.name == AUTHORIZATION)
    }
}

impl HeaderValue {
    /// Returns the text to send.
    pub fn expose(&self) -> &str {
        match self {
            Self::Plain(text) => text,
            Self::Secret(secret) => secret.expose(),
        }
    }
}
