//! The client for a language model, which the agent and the judge share.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatRequest, ChatResponse};
use genai::resolver::{AuthData, Endpoint, ProviderConfig};
use genai::{Client, ModelIden, ServiceTarget, webc};
use reqwest::header::RETRY_AFTER;
use reqwest::{ClientBuilder, StatusCode, redirect};
use rustls::ClientConfig;
use sayso_core::adapter::{Fault, Finding};
use sayso_core::agent::AgentError;
use sayso_core::secret::{Secret, Secrets};
use url::Url;

use crate::text::{describe, failure, scrub};

const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
const CHECKUP_DEADLINE: Duration = Duration::from_secs(15);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_RETRY_PAUSE: Duration = Duration::from_secs(20);
/// Anthropic requires a limit on each answer.
const ANTHROPIC_MAX_TOKENS: u32 = 16_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    /// OpenAI, and any server with its Chat Completions API.
    OpenAi,
    Anthropic,
}

impl Provider {
    pub fn default_model(self) -> &'static str {
        match self {
            Self::OpenAi => "gpt-5.5",
            Self::Anthropic => "claude-sonnet-5",
        }
    }

    /// The environment variable that holds its key.
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::OpenAi => "OPENAI_API_KEY",
            Self::Anthropic => "ANTHROPIC_API_KEY",
        }
    }

    fn adapter(self) -> AdapterKind {
        match self {
            Self::OpenAi => AdapterKind::OpenAI,
            Self::Anthropic => AdapterKind::Anthropic,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ModelSettings {
    pub provider: Provider,
    /// The provider's own, if none.
    pub base_url: Option<Url>,
    /// [`Provider::default_model`], if none.
    pub model: Option<String>,
    pub key: Option<Secret>,
}

impl ModelSettings {
    pub(crate) fn model(&self) -> &str {
        self.model.as_deref().unwrap_or(self.provider.default_model())
    }

    /// Where the API's paths start, with no slash at the end.
    pub(crate) fn api_root(&self) -> String {
        match (&self.base_url, self.provider) {
            (None, Provider::OpenAi) => "https://api.openai.com/v1".into(),
            (None, Provider::Anthropic) => "https://api.anthropic.com/v1".into(),
            // Anthropic's own clients take a base without the version, so people write it both ways.
            (Some(url), Provider::Anthropic) => {
                format!("{}/v1", url.as_str().trim_end_matches('/').trim_end_matches("/v1"))
            }
            (Some(url), Provider::OpenAi) => url.as_str().trim_end_matches('/').into(),
        }
    }

    /// Servers that need no key accept any.
    pub(crate) fn key_or_placeholder(&self) -> &str {
        self.key.as_ref().map_or("none", Secret::expose)
    }
}

/// The names of the models that a provider offers to this key.
pub async fn list_models(settings: ModelSettings, tls: Arc<ClientConfig>) -> Result<Vec<String>, AgentError> {
    Model::new(settings, tls).names().await
}

/// The start of every HTTP client here. It follows no redirect, so a key goes only where it was sent.
pub(crate) fn http_client(tls: &ClientConfig) -> ClientBuilder {
    let builder = reqwest::Client::builder().tls_backend_preconfigured(tls.clone());
    builder.connect_timeout(CONNECT_DEADLINE).redirect(redirect::Policy::none()).tcp_nodelay(true)
}

#[derive(Debug)]
pub(crate) struct Model {
    settings: ModelSettings,
    tls: Arc<ClientConfig>,
    client: OnceLock<Result<Client, AgentError>>,
}

impl Model {
    pub(crate) fn new(settings: ModelSettings, tls: Arc<ClientConfig>) -> Self {
        Self { settings, tls, client: OnceLock::new() }
    }

    /// The model and where it runs, with no credentials that the address may hold.
    pub(crate) fn name(&self) -> String {
        let root = self.settings.api_root();
        let place = Url::parse(&root).map_or(root, |url| url.origin().ascii_serialization() + url.path());
        format!("{} at {place}", self.settings.model())
    }

    /// Asks, and asks once more after a transient error, all within the deadline. The library uses a request up, so
    /// each attempt makes its own.
    pub(crate) async fn ask(
        &self,
        request: impl Fn() -> ChatRequest,
        mut options: ChatOptions,
        deadline: Duration,
    ) -> Result<ChatResponse, AgentError> {
        options.normalize_reasoning_content = Some(true);
        options.max_tokens = (self.settings.provider == Provider::Anthropic).then_some(ANTHROPIC_MAX_TOKENS);
        let client = self.client()?;
        let attempt = || client.exec_chat(self.target(), request(), Some(&options));
        let attempts = async {
            let first = attempt().await;
            let Some(pause) = first.as_ref().err().and_then(retry_pause) else { return first };
            tokio::time::sleep(pause).await;
            attempt().await
        };
        self.within(deadline, attempts).await
    }

    pub(crate) async fn diagnose(&self) -> Finding {
        let request = || ChatRequest::from_user("Answer with the word OK.");
        match self.ask(request, ChatOptions::default(), CHECKUP_DEADLINE).await {
            Ok(_) => Finding::Ok { detail: format!("{} answers.", self.name()) },
            Err(error) => Finding::Error(Fault {
                cause: format!("{}: {error}.", self.name()),
                fix: format!("Check base_url, model and {}.", self.settings.provider.key_variable()),
            }),
        }
    }

    async fn names(&self) -> Result<Vec<String>, AgentError> {
        let ServiceTarget { endpoint, auth, model } = self.target();
        let provider = ProviderConfig { endpoint: Some(endpoint), auth: Some(auth) };
        self.within(CHECKUP_DEADLINE, self.client()?.all_model_names(model.adapter_kind, provider)).await
    }

    /// Always given in full, as genai takes a model name that it doesn't know for one of Ollama's.
    fn target(&self) -> ServiceTarget {
        ServiceTarget {
            endpoint: Endpoint::from_owned(self.settings.api_root() + "/"),
            auth: AuthData::from_single(self.settings.key_or_placeholder()),
            model: ModelIden::new(self.settings.provider.adapter(), self.settings.model()),
        }
    }

    fn client(&self) -> Result<&Client, AgentError> {
        let unbuilt = |detail| failure("the model's client could not be set up", detail);
        let client = self.client.get_or_init(|| {
            let http = http_client(&self.tls).build().map_err(|error| unbuilt(describe(&error)))?;
            Client::builder().with_reqwest(http).build().map_err(|error| unbuilt(error.to_string()))
        });
        client.as_ref().map_err(Clone::clone)
    }

    async fn within<T>(&self, limit: Duration, call: impl Future<Output = genai::Result<T>>) -> Result<T, AgentError> {
        let late = |_| failure("the model did not answer in time", format!("waited {} s", limit.as_secs()));
        tokio::time::timeout(limit, call).await.map_err(late)?.map_err(|error| self.explain(error))
    }

    fn explain(&self, error: genai::Error) -> AgentError {
        const UNREADABLE: &str = "the model's answer could not be read";
        let (summary, detail) = match error {
            genai::Error::WebModelCall { webc_error, .. } | genai::Error::WebAdapterCall { webc_error, .. } => {
                match webc_error {
                    webc::Error::ResponseFailedStatus { status, body, .. } => {
                        (meaning_of(status), format!("{status}: {body}"))
                    }
                    webc::Error::Reqwest(error) => ("the model could not be reached", describe(&error.without_url())),
                    other => (UNREADABLE, other.to_string()),
                }
            }
            // Displayed whole, this would put the conversation in the log.
            genai::Error::ChatResponseGeneration { cause, .. } => (UNREADABLE, cause),
            other => (UNREADABLE, other.to_string()),
        };
        failure(summary, scrub(detail, &Secrets::new(self.settings.key.clone())))
    }
}

fn meaning_of(status: StatusCode) -> &'static str {
    match status.as_u16() {
        401 | 403 => "the model's provider did not accept the API key",
        404 => "the model was not found at its address",
        402 | 429 => "the model's rate limit or quota is used up",
        500.. => "the model's provider had an error",
        _ => "the model's provider refused the request",
    }
}

/// How long to wait before trying again, if that could help.
fn retry_pause(error: &genai::Error) -> Option<Duration> {
    let genai::Error::WebModelCall { webc_error, .. } = error else { return None };
    match webc_error {
        webc::Error::Reqwest(_) => Some(RETRY_PAUSE),
        webc::Error::ResponseFailedStatus { status, headers, .. } if matches!(status.as_u16(), 408 | 429 | 500..) => {
            let asked = headers.get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
            Some(asked.map_or(RETRY_PAUSE, Duration::from_secs)).filter(|pause| *pause <= LONGEST_RETRY_PAUSE)
        }
        _ => None,
    }
}
