//! The client for a language model, which the agent and the judge share.
//!
//! Each API has a module that writes its requests and decodes its answers. The rest is common to all three.

mod anthropic;
mod chat_completions;
mod diagnose;
mod error;
mod live_text;
mod message;
mod meter;
mod rejected_tools;
mod response;
mod responses;
mod settings;
mod think_tags;
mod transcription;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
pub(crate) use error::{ErrorKind, ModelError};
pub(crate) use message::{
    AssistantMessage, BYTES_PER_TOKEN, Completion, Image, Message, OutputFormat, Part, Prompt, StopReason, ToolCall,
    ToolResult,
};
use parking_lot::Mutex;
use rejected_tools::RejectedTools;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, ClientBuilder, Method, RequestBuilder, redirect};
use rustls::ClientConfig;
use sayso_core::agent::AgentError;
use sayso_core::secret::Secrets;
use serde_json::{Map, Value};
pub use settings::{Api, ModelSettings, Provider};
use tokio::time::Instant;
use tracing::warn;
use url::Url;

use self::live_text::LiveText;
use self::meter::Meter;
use crate::text::scrub;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const LIST_TIMEOUT: Duration = Duration::from_secs(15);
/// A model that reasons, or a local one that reads a long prompt, is silent for minutes.
const DEFAULT_SILENCE: Duration = Duration::from_secs(300);
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(250);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(15);
const MAX_OUTAGE: Duration = Duration::from_secs(600);
/// The request fields that an answer does not depend on, each with the words by which a server rejects it.
const OPTIONAL_FIELDS: [(&str, &str); 3] =
    [("stream_options", "stream_options"), ("prompt_cache_key", "prompt_cache_key"), ("include", "encrypted")];

/// The words by which a server says that it won't stream this model, or not with tools.
const NO_STREAMING: [&str; 5] =
    ["verified to stream", "streaming is not supported", "not support stream", "tools with stream", "'stream'"];

/// Lists the names of the models that a server offers to this key.
pub async fn list_models(settings: ModelSettings, tls: Arc<ClientConfig>) -> Result<Vec<String>, AgentError> {
    let model = Model::new(settings, tls);
    let list = async {
        let mut request = model.request(Method::GET, "/models")?.timeout(LIST_TIMEOUT);
        if model.settings.provider == Provider::Anthropic {
            request = request.query(&[("limit", 1000)]);
        }
        response::json(request.send().await?).await
    };
    let list = list.await.map_err(|error| model.scrubbed(error))?;
    let models = list.get("data").unwrap_or(&list).as_array().into_iter().flatten();
    Ok(models.filter_map(|model| model.get("id")?.as_str()).map(str::to_owned).collect())
}

/// Starts an HTTP client. It follows no redirect, so a key goes only where it was sent.
pub(crate) fn http_client(tls: &ClientConfig) -> ClientBuilder {
    let builder = Client::builder().tls_backend_preconfigured(tls.clone());
    builder.connect_timeout(CONNECT_TIMEOUT).redirect(redirect::Policy::none()).tcp_nodelay(true)
}

/// How long a request is repeated after transient errors.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Retry {
    /// For a caller that has something safe to do without an answer. The `timeout` setting overrides the time.
    Once { timeout: Duration },
    /// For a turn, whose approval would be spent if it failed.
    ThroughOutage,
}

/// A connection to one model.
#[derive(Debug)]
pub(crate) struct Model {
    settings: ModelSettings,
    tls: Arc<ClientConfig>,
    client: OnceLock<Result<Client, ModelError>>,
    /// Those of [`OPTIONAL_FIELDS`] that this server has rejected.
    rejected_fields: Mutex<Vec<&'static str>>,
    rejected_tools: RejectedTools,
}

impl Model {
    pub(crate) fn new(settings: ModelSettings, tls: Arc<ClientConfig>) -> Self {
        Self {
            settings,
            tls,
            client: OnceLock::new(),
            rejected_fields: Mutex::default(),
            rejected_tools: RejectedTools::default(),
        }
    }

    /// Names the model and its server, without any credentials that the address holds.
    pub(crate) fn name(&self) -> String {
        let root = self.settings.api_root();
        let place = Url::parse(&root).map_or(root, |url| url.origin().ascii_serialization() + url.path());
        format!("{} at {place}", self.settings.model())
    }

    /// Returns the size of the context window, if the settings give it.
    pub(crate) fn context_tokens(&self) -> Option<usize> {
        self.settings.context_tokens.map(|tokens| tokens as usize)
    }

    /// Asks for one completion.
    pub(crate) async fn complete(&self, prompt: &Prompt<'_>, retry: Retry) -> Result<Completion, ModelError> {
        if let Some(window) = self.context_tokens().filter(|window| prompt.estimated_tokens() > *window) {
            let detail = format!("about {} tokens, and context_tokens is {window}", prompt.estimated_tokens());
            return Err(ModelError::new(ErrorKind::ContextOverflow, detail));
        }
        let mut completion = match retry {
            Retry::ThroughOutage => self.with_retries(prompt, usize::MAX, MAX_OUTAGE).await?,
            Retry::Once { timeout } => {
                let timeout = self.settings.timeout.unwrap_or(timeout);
                let late = |_| ModelError::new(ErrorKind::TimedOut, format!("waited {} s", timeout.as_secs()));
                tokio::time::timeout(timeout, self.with_retries(prompt, 1, timeout / 3)).await.map_err(late)??
            }
        };
        if completion.stop == StopReason::Finished && !prompt.tools.is_empty() && completion.message.is_unparsed_call()
        {
            completion.stop = StopReason::MalformedCall;
        }
        Ok(completion)
    }

    /// Retries with exponential backoff, for at most `window` after the first failure.
    async fn with_retries(
        &self,
        prompt: &Prompt<'_>,
        times: usize,
        window: Duration,
    ) -> Result<Completion, ModelError> {
        let backoff = ExponentialBuilder::new().with_min_delay(FIRST_RETRY_DELAY).with_max_delay(MAX_RETRY_DELAY);
        let mut first_failure = None;
        (|| async { self.attempt(prompt).await.map_err(|error| self.scrubbed(error)) })
            .retry(backoff.with_jitter().with_max_times(times))
            .when(ModelError::is_transient)
            .adjust(move |error, delay| {
                let delay = delay?.max(error.retry_after.unwrap_or_default());
                let waited = first_failure.get_or_insert_with(Instant::now).elapsed();
                (waited.saturating_add(delay) <= window).then_some(delay)
            })
            .notify(|error, delay| warn!(?delay, "asking the model again: {error}"))
            .await
    }

    /// Sends the request, and sends it again without any optional field or tool that the server rejects.
    async fn attempt(&self, prompt: &Prompt<'_>) -> Result<Completion, ModelError> {
        loop {
            let tools = self.rejected_tools.remove_from(prompt.tools);
            let prompt = &Prompt { tools: &tools, ..*prompt };
            let mut body = match self.settings.api() {
                Api::Responses => responses::request(&self.settings, prompt),
                Api::ChatCompletions => chat_completions::request(&self.settings, prompt),
                Api::Messages => anthropic::request(&self.settings, prompt),
            };
            body.extend(fields([("model", Some(self.settings.model().into())), ("stream", Some(true.into()))]));
            body.retain(|field, _| !self.rejected_fields.lock().contains(&field.as_str()));
            let is_streamed = body.contains_key("stream");
            let optional: Vec<_> = OPTIONAL_FIELDS.iter().filter(|(field, _)| body.contains_key(*field)).collect();
            let bytes = serde_json::to_vec(&body)?;
            drop(body);
            let mut meter = Meter::start(prompt).await?;
            let outcome = self.send(bytes.into(), &mut meter.live).await;
            meter.finish(&outcome);
            let error = match outcome {
                Ok(completion) => return Ok(completion),
                Err(error) => error,
            };
            if error.kind == ErrorKind::MalformedCall {
                let (message, usage) = Default::default();
                return Ok(Completion { message, stop: StopReason::MalformedCall, usage });
            }
            if self.rejected_tools.learn_from(&error, &tools) {
                continue;
            }
            if is_streamed && error.rejects(&NO_STREAMING) {
                self.rejected_fields.lock().extend(["stream", "stream_options"]);
                continue;
            }
            // "Could not be verified" is about one item of this request, and says nothing of the server.
            let is_unsupported = |words| error.rejects(&[words]) && !error.rejects(&["verif", "decrypt"]);
            match optional.into_iter().find(|(_, words)| is_unsupported(words)) {
                Some((field, _)) => self.rejected_fields.lock().push(field),
                None => return Err(error),
            }
        }
    }

    async fn send(&self, body: Bytes, live: &mut LiveText<'_>) -> Result<Completion, ModelError> {
        let api = self.settings.api();
        let request = self.request(Method::POST, api.path())?.header(CONTENT_TYPE, "application/json");
        let answer = request.body(body).send().await?;
        let completion = match api {
            Api::Responses => response::completion::<responses::ItemDecoder>(answer, live).await,
            Api::ChatCompletions => response::completion::<chat_completions::ChunkDecoder>(answer, live).await,
            Api::Messages => response::completion::<anthropic::BlockDecoder>(answer, live).await,
        };
        completion.inspect_err(|_| live.withdraw())
    }

    fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, ModelError> {
        let client = self.client.get_or_init(|| {
            let builder = http_client(&self.tls).read_timeout(self.settings.timeout.unwrap_or(DEFAULT_SILENCE));
            Ok(builder.user_agent(concat!("sayso/", env!("CARGO_PKG_VERSION"))).build()?)
        });
        let request = client.as_ref().map_err(Clone::clone)?.request(method, self.settings.endpoint(path));
        Ok(match (self.settings.provider, &self.settings.key) {
            (Provider::OpenAi, None) => request,
            (Provider::OpenAi, Some(key)) => request.bearer_auth(key.expose()),
            (Provider::Anthropic, _) => request
                .header("x-api-key", self.settings.key_or_placeholder())
                .header("anthropic-version", anthropic::VERSION),
        })
    }

    /// Shortens an error and hides the key in it, as some servers repeat the key that they were sent.
    fn scrubbed(&self, error: ModelError) -> ModelError {
        ModelError { detail: scrub(error.detail, &Secrets::new(self.settings.key.clone())), ..error }
    }
}

/// Builds a JSON object from those fields that have a value.
fn fields<const N: usize>(fields: [(&str, Option<Value>); N]) -> Map<String, Value> {
    fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}
