//! HTTP for one repository on a forge: the token, pages, conditional requests and rate limits.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use quick_cache::sync::Cache;
use reqwest::header::{ETAG, HeaderMap, IF_NONE_MATCH};
use reqwest::{Method, RequestBuilder, StatusCode, redirect};
use rustls::ClientConfig;
use sayso_core::forge::ForgeError;
use sayso_core::secret::{Secret, Secrets};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;
use url::Url;

use crate::git::local;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 16 << 20;
const MAX_CACHED_BYTES: usize = 128 << 10;
const CACHED_ANSWERS: usize = 256;
const MAX_PAGES: usize = 10;
const MAX_REDIRECTS: usize = 3;
const LONGEST_ERROR: usize = 500;
/// GitHub asks for at least a minute when it names no time.
const DEFAULT_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(3_600);

/// Paths are relative to the repository, or to the API's root if they start with two slashes.
pub(super) struct Client {
    http: reqwest::Client,
    root: String,
    repository: String,
    token: Option<Secret>,
    /// Answers by path. GitHub does not count a request against the limit if it finds one unchanged.
    cache: Cache<String, Arc<Answer>>,
    /// When a rate limit ends. It is locked for each request, since GitHub asks for one request at a time.
    paused_until: Mutex<Instant>,
}

struct Answer {
    headers: HeaderMap,
    body: Vec<u8>,
}

/// The start of a list.
pub(super) struct Listing<T> {
    pub items: Vec<T>,
    pub truncated: bool,
}

impl Client {
    pub(super) fn new(
        root: &Url,
        repository: String,
        token: Option<Secret>,
        tls: &ClientConfig,
    ) -> Result<Self, ForgeError> {
        // A renamed repository redirects. A 301 would turn a POST into a GET, whose answer then fails to parse.
        let origin = root.origin();
        let redirects = redirect::Policy::custom(move |hop| {
            if hop.url().origin() == origin && hop.previous().len() <= MAX_REDIRECTS {
                hop.follow()
            } else {
                hop.stop()
            }
        });
        let http =
            reqwest::Client::builder().tls_backend_preconfigured(tls.clone()).redirect(redirects).timeout(TIMEOUT);
        let http = http.user_agent(concat!("sayso/", env!("CARGO_PKG_VERSION"))).build().map_err(local)?;
        let root = root.as_str().trim_end_matches('/').to_owned();
        Ok(Self {
            http,
            root,
            repository,
            token,
            cache: Cache::new(CACHED_ANSWERS),
            paused_until: Mutex::new(Instant::now()),
        })
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ForgeError> {
        parse(&*self.get_answer(path).await?)
    }

    pub(super) async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<T, ForgeError> {
        parse(&*self.execute(self.request(method, path).json(body), None).await?)
    }

    pub(super) async fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Listing<T>, ForgeError> {
        self.list_within(path, |page: Option<Vec<T>>| page.unwrap_or_default()).await
    }

    /// Reads the pages of a list, each of which `items` takes out of its wrapper.
    pub(super) async fn list_within<P: DeserializeOwned, T>(
        &self,
        path: &str,
        items: impl Fn(P) -> Vec<T>,
    ) -> Result<Listing<T>, ForgeError> {
        let mut listing = Listing { items: Vec::new(), truncated: true };
        let separator = if path.contains('?') { '&' } else { '?' };
        for page in 1..=MAX_PAGES {
            // Gitea calls the size of a page `limit`, and some of its lists give a total but no link.
            let answer = self.get_answer(&format!("{path}{separator}per_page=100&limit=50&page={page}")).await?;
            let found = items(parse(&answer)?);
            let is_empty = found.is_empty();
            listing.items.extend(found);
            // GitLab hides notes after it has cut the pages, so a page with a link to the next may be empty.
            let has_more = header(&answer.headers, "link").is_some_and(|link| link.contains("rel=\"next\""))
                || (!is_empty
                    && number(&answer.headers, "x-total-count")
                        .is_some_and(|total| total > listing.items.len() as u64));
            if !has_more {
                listing.truncated = false;
                break;
            }
        }
        Ok(listing)
    }

    async fn get_answer(&self, path: &str) -> Result<Arc<Answer>, ForgeError> {
        let answer = self.execute(self.request(Method::GET, path), self.cache.get(path)).await?;
        if answer.headers.contains_key(ETAG) && answer.body.len() <= MAX_CACHED_BYTES {
            self.cache.insert(path.into(), answer.clone());
        }
        Ok(answer)
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let url = match path.strip_prefix("//") {
            Some(path) => format!("{}/{path}", self.root),
            None => format!("{}/{}{path}", self.root, self.repository),
        };
        let request = self.http.request(method, url).header("accept", "application/json");
        match &self.token {
            Some(token) => request.bearer_auth(token.expose()),
            None => request,
        }
    }

    async fn execute(
        &self,
        mut request: RequestBuilder,
        cached: Option<Arc<Answer>>,
    ) -> Result<Arc<Answer>, ForgeError> {
        let mut paused_until = self.paused_until.lock().await;
        if let Some(left) = paused_until.checked_duration_since(Instant::now()).filter(|left| !left.is_zero()) {
            return Err(ForgeError::RateLimited(left));
        }
        if let Some(tag) = cached.as_ref().and_then(|cached| cached.headers.get(ETAG)) {
            request = request.header(IF_NONE_MATCH, tag);
        }
        let mut response = request.send().await.map_err(unreachable)?;
        let (status, mut answer) =
            (response.status(), Answer { headers: response.headers().clone(), body: Vec::new() });
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            answer.body.extend_from_slice(&chunk);
            if answer.body.len() > MAX_ANSWER_BYTES {
                return Err(ForgeError::TooLarge { what: "the forge's answer", limit: MAX_ANSWER_BYTES as u64 });
            }
        }
        match (status, cached) {
            (StatusCode::NOT_MODIFIED, Some(cached)) => Ok(cached),
            _ if status.is_success() => Ok(Arc::new(answer)),
            _ => {
                let error = self.error(status, &answer);
                if let ForgeError::RateLimited(pause) = error {
                    *paused_until = Instant::now() + pause;
                }
                Err(error)
            }
        }
    }

    fn error(&self, status: StatusCode, Answer { headers, body }: &Answer) -> ForgeError {
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        let said = ["message", "error", "error_description", "errors"].into_iter().filter_map(|name| body.get(name));
        let said = said
            .filter(|part| !part.is_null())
            .map(|part| part.as_str().map_or_else(|| part.to_string(), String::from));
        let needs = header(headers, "x-accepted-github-permissions").filter(|_| status == StatusCode::FORBIDDEN);
        let parts: Vec<_> = [status.to_string()]
            .into_iter()
            .chain(said)
            .chain(needs.map(|rights| format!("it needs {rights}")))
            .collect();
        let reason: String =
            Secrets::new(self.token.clone()).hide(parts.join(": ")).chars().take(LONGEST_ERROR).collect();
        let pause = pause(headers);
        match status.as_u16() {
            429 => ForgeError::RateLimited(pause.unwrap_or(DEFAULT_PAUSE)),
            403 if pause.is_some() || reason.contains("rate limit") => {
                ForgeError::RateLimited(pause.unwrap_or(DEFAULT_PAUSE))
            }
            401 | 403 => ForgeError::Denied(reason),
            404 | 410 => ForgeError::NotFound(reason),
            408 | 500.. => ForgeError::Unreachable(reason),
            _ => ForgeError::Rejected(reason),
        }
    }
}

/// Returns how long the forge asks clients to wait, if it does.
fn pause(headers: &HeaderMap) -> Option<Duration> {
    let until_reset = |prefix: &str| {
        number(headers, &format!("{prefix}-remaining")).filter(|remaining| *remaining == 0)?;
        let now = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs();
        Some(number(headers, &format!("{prefix}-reset"))?.saturating_sub(now))
    };
    let seconds =
        number(headers, "retry-after").or_else(|| until_reset("x-ratelimit")).or_else(|| until_reset("ratelimit"))?;
    Some(Duration::from_secs(seconds.max(1)).min(LONGEST_PAUSE))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn number(headers: &HeaderMap, name: &str) -> Option<u64> {
    header(headers, name)?.parse().ok()
}

fn parse<T: DeserializeOwned>(answer: &Answer) -> Result<T, ForgeError> {
    serde_json::from_slice(&answer.body).map_err(|error| {
        let column = error.column();
        ForgeError::Invalid(format!(
            "the forge's answer is not as expected (at column {column}): check `forge` and `api_url`"
        ))
    })
}

fn unreachable(error: reqwest::Error) -> ForgeError {
    ForgeError::Unreachable(sayso_core::error::root_cause(&error.without_url()).to_string())
}

/// Encodes a value for a query.
pub(super) fn encode(value: &str) -> String {
    url::form_urlencoded::byte_serialize(value.as_bytes()).collect()
}

/// Treats what the token may not read, or what the forge does not have, as absent.
pub(super) fn optional<T>(result: Result<T, ForgeError>) -> Result<Option<T>, ForgeError> {
    match result {
        Err(ForgeError::Denied(_) | ForgeError::NotFound(_)) => Ok(None),
        other => other.map(Some),
    }
}

/// Tells whether a probe was refused for lack of a right. Any other complaint about it shows that the right is held.
pub(super) fn is_denied(probe: Result<Value, ForgeError>) -> Result<bool, ForgeError> {
    match probe {
        Err(error) if error.is_transient() => Err(error),
        other => Ok(matches!(other, Err(ForgeError::Denied(_)))),
    }
}
