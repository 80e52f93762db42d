//! The `web_fetch` tool. Every address is checked as it is connected to, so neither DNS nor a redirect leads inside.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, redirect};
use rustls::ClientConfig;
use sayso_core::address::AddressPolicy;
use sayso_core::agent::ToolSpec;
use serde_json::json;
use url::Url;

use crate::model::http_client;
use crate::text::describe;

/// For the whole fetch, redirects included.
const DEADLINE: Duration = Duration::from_secs(30);
const MOST_BYTES: usize = 1 << 20;
const MOST_REDIRECTS: usize = 5;

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug)]
pub(crate) struct Fetcher {
    pub(crate) spec: ToolSpec,
    policy: Arc<AddressPolicy>,
    tls: Arc<ClientConfig>,
    client: OnceLock<Result<Client, String>>,
}

impl Fetcher {
    pub(crate) fn new(policy: AddressPolicy, tls: Arc<ClientConfig>) -> Self {
        let spec = ToolSpec {
            name: "web_fetch".into(),
            description: "Fetches a public http or https address with GET, and returns its text.".into(),
            parameters: json!({"type": "object", "properties": {"url": {"type": "string"}}, "required": ["url"]}),
        };
        Self { spec, policy: Arc::new(policy), tls, client: OnceLock::new() }
    }

    /// The page, or why there is none.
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
            if bytes.len() > MOST_BYTES {
                bytes.truncate(MOST_BYTES);
                head.push_str(", cut at 1 MiB");
                break;
            }
        }
        let body = String::from_utf8_lossy(&bytes);
        Ok(format!("{head}\n\n{}", if kind.contains("html") { without_markup(&body).into() } else { body }))
    }

    fn client(&self) -> Result<&Client, &str> {
        let client = self.client.get_or_init(|| {
            let policy = self.policy.clone();
            let redirects = redirect::Policy::custom(move |attempt| match policy.check_url(attempt.url()) {
                Err(blocked) => attempt.error(blocked),
                Ok(()) if attempt.previous().len() > MOST_REDIRECTS => attempt.error("too many redirects"),
                Ok(()) => attempt.follow(),
            });
            // A proxy would resolve the name itself, out of the resolver's sight.
            let builder = http_client(&self.tls).no_proxy().dns_resolver(CheckedResolver(self.policy.clone()));
            let builder = builder.redirect(redirects).referer(false).pool_max_idle_per_host(0).timeout(DEADLINE);
            builder.user_agent(concat!("sayso/", env!("CARGO_PKG_VERSION"))).build().map_err(|error| describe(&error))
        });
        client.as_ref().map_err(String::as_str)
    }
}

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

/// A page's words, a line for each run of them. It only saves the model's attention, and makes nothing safe.
fn without_markup(html: &str) -> String {
    let mut pieces = html.split('<');
    let mut lines = vec![pieces.next().unwrap_or_default()];
    let mut in_code = false;
    for piece in pieces {
        let (tag, text) = piece.split_once('>').unwrap_or(("", piece));
        match tag.split_whitespace().next().unwrap_or_default().to_ascii_lowercase().as_str() {
            "script" | "style" => in_code = true,
            "/script" | "/style" => in_code = false,
            _ => {}
        }
        lines.extend((!in_code).then_some(text));
    }
    lines.into_iter().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_keeps_its_words_and_loses_its_code() {
        let page = "<h1 class=a>Menu</h1><SCRIPT>if (a<b) go()</SCRIPT>\n <p>Soup</p><style>p{}</style>Bread";
        assert_eq!(without_markup(page), "Menu\nSoup\nBread");
    }

    #[tokio::test]
    async fn a_name_is_refused_for_the_address_that_it_resolves_to() {
        let resolve = |policy| CheckedResolver(Arc::new(policy)).resolve("localhost".parse().unwrap());
        assert!(resolve(AddressPolicy::default()).await.is_err());
        assert!(resolve(AddressPolicy::new("localhost", "").unwrap()).await.is_ok());
    }
}
