//! Discord's rate limits, as its responses state them: <https://discord.com/developers/docs/topics/rate-limits>.

use std::time::{Duration, Instant};

use reqwest::Method;
use reqwest::header::HeaderMap;

use crate::cache::Cache;

const CAPACITY: usize = 1024;
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);
/// The wait for a refusal that states no time.
const DEFAULT_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Route {
    pub(super) method: Method,
    /// A path such as `channels/{}/messages`.
    pub(super) template: &'static str,
    pub(super) ids: Vec<String>,
}

impl Route {
    pub(super) fn segments(&self) -> impl Iterator<Item = &str> {
        let mut ids = self.ids.iter().map(String::as_str);
        self.template.split('/').filter_map(move |segment| if segment == "{}" { ids.next() } else { Some(segment) })
    }

    /// Says whether the call answers an interaction, and so has its own token and stands outside the global limit.
    pub(super) fn answers_interaction(&self) -> bool {
        self.template.starts_with("interactions/") || self.template.starts_with("webhooks/")
    }

    fn key(&self) -> (Method, &'static str) {
        (self.method.clone(), self.template)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Scope {
    Global,
    /// Each channel, guild or interaction has its own share of a bucket.
    Bucket {
        name: String,
        resource: Vec<String>,
    },
}

pub(super) struct Buckets {
    /// Routes with the same bucket name share a limit.
    names: Cache<(Method, &'static str), String>,
    closed_until: Cache<Scope, Instant>,
}

impl Buckets {
    pub(super) fn new() -> Self {
        Self { names: Cache::new(CAPACITY, Duration::MAX), closed_until: Cache::new(CAPACITY, LONGEST_WAIT) }
    }

    /// Returns how long a call has to wait, if it does.
    pub(super) fn wait(&self, route: &Route) -> Option<Duration> {
        let scopes = (!route.answers_interaction()).then_some(Scope::Global).into_iter().chain([self.scope(route)]);
        scopes.filter_map(|scope| self.closed_until.get(&scope)).max()?.checked_duration_since(Instant::now())
    }

    /// Learns from the headers of any response.
    pub(super) fn update(&self, route: &Route, headers: &HeaderMap) {
        if let Some(name) = header(headers, "x-ratelimit-bucket") {
            self.names.insert(route.key(), name);
        }
        if header(headers, "x-ratelimit-remaining") == Some(0) {
            self.close(self.scope(route), header(headers, "x-ratelimit-reset-after"));
        }
    }

    /// Learns from a 429, and says how long it asks to wait.
    pub(super) fn exceeded(&self, route: &Route, headers: &HeaderMap, seconds: Option<f64>, global: bool) -> Duration {
        // With no time in the body it comes from Discord's edge, which has blocked this address altogether.
        let scope = if global || seconds.is_none() { Scope::Global } else { self.scope(route) };
        self.close(scope, seconds.or_else(|| header(headers, "retry-after")))
    }

    fn close(&self, scope: Scope, seconds: Option<f64>) -> Duration {
        let wait = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let wait = wait.unwrap_or(DEFAULT_WAIT).min(LONGEST_WAIT);
        self.closed_until.insert(scope, Instant::now() + wait);
        wait
    }

    fn scope(&self, route: &Route) -> Scope {
        let name = self.names.get(&route.key()).unwrap_or_else(|| format!("{} {}", route.method, route.template));
        let ids = if route.answers_interaction() { 2 } else { 1 };
        Scope::Bucket { name, resource: route.ids.iter().take(ids).cloned().collect() }
    }
}

fn header<T: std::str::FromStr>(headers: &HeaderMap, name: &str) -> Option<T> {
    headers.get(name)?.to_str().ok()?.parse().ok()
}
