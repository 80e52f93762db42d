//! The `web_fetch` tool. Every address is checked as it is connected to, so neither DNS nor a redirect leads inside.

mod html;

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, redirect};
use rustls::ClientConfig;
use sayso_core::address::AddressPolicy;
use sayso_core::agent::ToolSpec;
use sayso_core::error::describe;
use sayso_core::host::HostName;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::model::http_client;

/// The limit on a whole fetch, redirects included.
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BYTES: usize = 1 << 20;
const MAX_REDIRECTS: usize = 5;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Fetches a public http or https address with GET, and returns its text.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct FetchArguments {
    pub(crate) url: String,
}

/// Fetches public pages as text.
#[derive(Debug)]
pub(crate) struct Fetcher {
    pub(crate) spec: ToolSpec,
    policy: Arc<AddressPolicy>,
    tls: Arc<ClientConfig>,
    client: OnceLock<Result<Client, String>>,
}

impl Fetcher {
    pub(crate) fn new(policy: AddressPolicy, tls: Arc<ClientConfig>) -> Self {
        let spec = ToolSpec::of::<FetchArguments>("web_fetch");
        Self { spec, policy: Arc::new(policy), tls, client: OnceLock::new() }
    }

    /// Returns the page, or why there is none.
    pub(crate) async fn fetch(&self, url: &str) -> String {
        self.page(url).await.unwrap_or_else(|error| format!("The fetch failed: {}", describe(&*error)))
    }

    async fn page(&self, url: &str) -> Result<String, Failure> {
        let url = Url::parse(url)?;
        self.policy.check_url(&url)?;
        let mut response = self.client()?.get(url).send().await?;
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or("text/plain");
        let kind = kind.to_ascii_lowercase();
        if !["text/", "json", "xml", "yaml", "javascript"].iter().any(|text| kind.contains(text)) {
            return Err(format!("the address holds {kind}, which is not text").into());
        }
        let mut head = format!("{} from {}", response.status(), response.url());
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_BYTES {
                bytes.truncate(MAX_BYTES);
                head.push_str(", cut at 1 MiB");
                break;
            }
        }
        let charset = kind.split(';').find_map(|parameter| parameter.trim().strip_prefix("charset="));
        let encoding = charset.and_then(|name| Encoding::for_label(name.trim_matches('"').as_bytes()));
        let mut body = encoding.unwrap_or(UTF_8).decode(&bytes).0.into_owned();
        if kind.contains("html") {
            let address = response.url().clone();
            body = tokio::task::spawn_blocking(move || html::to_text(&body, &address)).await??;
        }
        Ok(format!("{head}\n\n{body}"))
    }

    fn client(&self) -> Result<&Client, &str> {
        let client = self.client.get_or_init(|| {
            let policy = self.policy.clone();
            let redirects = redirect::Policy::custom(move |attempt| match policy.check_url(attempt.url()) {
                Err(blocked) => attempt.error(blocked),
                Ok(()) if attempt.previous().len() > MAX_REDIRECTS => attempt.error("too many redirects"),
                // The gate allowed one host, so another needs a call of its own.
                Ok(()) if attempt.previous().first().map(HostName::of) != Some(HostName::of(attempt.url())) => {
                    let moved = format!("the page has moved to another host; to read it, fetch {}", attempt.url());
                    attempt.error(moved)
                }
                Ok(()) => attempt.follow(),
            });
            // A proxy would resolve the name itself, out of the resolver's sight.
            let builder = http_client(&self.tls).no_proxy().dns_resolver(CheckedResolver(self.policy.clone()));
            let builder = builder.redirect(redirects).referer(false).pool_max_idle_per_host(0).timeout(TIMEOUT);
            builder.user_agent(concat!("sayso/", env!("CARGO_PKG_VERSION"))).build().map_err(|error| describe(&error))
        });
        client.as_ref().map_err(String::as_str)
    }
}

/// A DNS resolver that refuses names which lead to private addresses.
struct CheckedResolver(Arc<AddressPolicy>);

impl Resolve for CheckedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let policy = self.0.clone();
        Box::pin(async move {
            let addresses: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            addresses.iter().try_for_each(|address| policy.check_resolved(name.as_str(), address.ip()))?;
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_name_is_refused_for_the_address_that_it_resolves_to() {
        let resolve = |policy| CheckedResolver(Arc::new(policy)).resolve("localhost".parse().unwrap());
        assert!(resolve(AddressPolicy::default()).await.is_err());
        assert!(resolve(AddressPolicy::new("localhost", "").unwrap()).await.is_ok());
    }
}
