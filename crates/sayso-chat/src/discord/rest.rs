//! Calls to Discord's REST API: one attempt each, and none that a known rate limit forbids.

use std::fmt::Display;
use std::sync::LazyLock;

use reqwest::header::{AUTHORIZATION, CONTENT_LENGTH, HeaderValue, USER_AGENT};
use reqwest::{Method, RequestBuilder, Response, StatusCode, multipart};
use sayso_core::adapter::{Part, SendError};
use sayso_core::secret::Secret;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::buckets::{Buckets, Route};
use super::errors;
use crate::Endpoint;
use crate::http::{Http, describe, form_file, has_media_type, scrub};

/// The user agent. Discord requires it to begin `DiscordBot ($url, $version)`, naming the client library.
static CLIENT_NAME: LazyLock<String> =
    LazyLock::new(|| format!("{} Sayso/{}", serenity::constants::USER_AGENT, env!("CARGO_PKG_VERSION")));

/// The values for each `{}` in a route.
type Ids<'a> = &'a [&'a (dyn Display + Sync)];

/// One request to the API.
pub(super) struct Call {
    route: Route,
    query: Vec<(&'static str, String)>,
    body: Option<Value>,
    file: Option<multipart::Part>,
}

impl Call {
    pub(super) fn get(template: &'static str, ids: Ids<'_>) -> Self {
        Self::new(Method::GET, template, ids)
    }

    pub(super) fn post(template: &'static str, ids: Ids<'_>) -> Self {
        Self::new(Method::POST, template, ids)
    }

    pub(super) fn put(template: &'static str, ids: Ids<'_>) -> Self {
        Self::new(Method::PUT, template, ids)
    }

    pub(super) fn patch(template: &'static str, ids: Ids<'_>) -> Self {
        Self::new(Method::PATCH, template, ids)
    }

    pub(super) fn delete(template: &'static str, ids: Ids<'_>) -> Self {
        Self::new(Method::DELETE, template, ids)
    }

    fn new(method: Method, template: &'static str, ids: Ids<'_>) -> Self {
        let route = Route { method, template, ids: ids.iter().map(ToString::to_string).collect() };
        Self { route, query: Vec::new(), body: None, file: None }
    }

    pub(super) fn query(mut self, name: &'static str, value: impl Display) -> Self {
        self.query.push((name, value.to_string()));
        self
    }

    pub(super) fn json(self, body: impl Serialize) -> Result<Self, SendError> {
        let body = serde_json::to_value(body).map_err(|error| SendError::Refused(errors::bug(&error.to_string())))?;
        Ok(Self { body: Some(body), ..self })
    }

    /// If the part is a file, attaches it to the message in the body.
    pub(super) fn with_file_of(mut self, part: &Part) -> Self {
        let Some(file) = part.file() else { return self };
        // An interaction's callback wraps its message in `data`.
        let message = self.body.as_mut().and_then(|body| {
            let place = if body.get("data").is_some() { "/data" } else { "" };
            body.pointer_mut(place)?.as_object_mut()
        });
        if let Some(message) = message {
            message.insert("attachments".into(), json!([{"id": "0", "filename": file.name}]));
        }
        Self { file: Some(form_file(file)), ..self }
    }
}

/// The body of an error response.
#[derive(Default, Deserialize)]
struct ErrorBody {
    code: Option<u32>,
    #[serde(default)]
    message: String,
    retry_after: Option<f64>,
    #[serde(default)]
    global: bool,
}

/// The client for the API.
pub(super) struct Rest {
    http: Http,
    token: Secret,
    buckets: Buckets,
}

impl Rest {
    pub(super) fn new(endpoint: Endpoint, token: Secret) -> Self {
        Self { http: Http::new(endpoint), token, buckets: Buckets::new() }
    }

    pub(super) fn api_url(&self) -> &Url {
        self.http.api_url()
    }

    pub(super) fn http(&self) -> &Http {
        &self.http
    }

    pub(super) fn token(&self) -> &Secret {
        &self.token
    }

    /// Builds a request that carries no token.
    pub(super) fn anonymous(&self, method: Method, url: Url) -> Result<RequestBuilder, SendError> {
        Ok(self.http.client()?.request(method, url).header(USER_AGENT, &*CLIENT_NAME))
    }

    pub(super) async fn run(&self, call: Call) -> Result<(), SendError> {
        // Reading to the end frees the connection for the next call.
        drop(self.send(call).await?.bytes().await);
        Ok(())
    }

    pub(super) async fn fetch<T: DeserializeOwned>(&self, call: Call) -> Result<T, SendError> {
        self.send(call).await?.json().await.map_err(|error| self.transient(error))
    }

    async fn send(&self, call: Call) -> Result<Response, SendError> {
        let route = call.route.clone();
        if let Some(wait) = self.buckets.wait(&route) {
            return Err(SendError::Wait(wait));
        }
        let response = self.request(call)?.send().await.map_err(|error| self.transient(error))?;
        self.buckets.update(&route, response.headers());
        let status = response.status();
        // A captive portal answers with a page and status 200, and nothing has been done.
        if status.is_success() && !has_media_type(&response, "text/html") {
            return Ok(response);
        }
        let headers = response.headers().clone();
        let body: ErrorBody = response.json().await.unwrap_or_default();
        if status == StatusCode::TOO_MANY_REQUESTS {
            return Err(SendError::Wait(self.buckets.exceeded(&route, &headers, body.retry_after, body.global)));
        }
        Err(errors::classify(status, body.code, &scrub(&body.message, &[&self.token])))
    }

    fn request(&self, call: Call) -> Result<RequestBuilder, SendError> {
        let mut url = self.api_url().clone();
        let mut path = url.path_segments_mut().map_err(|()| SendError::Refused(errors::not_the_api()))?;
        path.pop_if_empty().extend(["api", "v10"]).extend(call.route.segments());
        drop(path);
        let mut request = self.anonymous(call.route.method.clone(), url)?.query(&call.query);
        if !call.route.answers_interaction() {
            let token = HeaderValue::try_from(format!("Bot {}", self.token.expose()));
            let mut token = token.map_err(|_| SendError::Refused(errors::bad_token()))?;
            token.set_sensitive(true);
            request = request.header(AUTHORIZATION, token);
        }
        Ok(match (call.body, call.file) {
            (Some(body), Some(file)) => {
                let form = multipart::Form::new().text("payload_json", body.to_string());
                request.multipart(form.part("files[0]", file))
            }
            (Some(body), None) => request.json(&body),
            (None, _) if matches!(call.route.method, Method::POST | Method::PUT) => request.header(CONTENT_LENGTH, 0),
            (None, _) => request,
        })
    }

    /// Describes a failed call without its address, which may hold an interaction's token.
    fn transient(&self, error: reqwest::Error) -> SendError {
        SendError::Transient(format!("The call to Discord failed: {}.", describe(&error.without_url(), &[&self.token])))
    }
}
