//! Where the model proxy may send a call.

use sayso_core::secret::Secret;

/// The family of APIs that a provider speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelApi {
    /// Messages.
    Anthropic,
    /// Responses and Chat Completions.
    OpenAi,
}

/// A project's provider, and what may be asked of it.
#[derive(Clone, Debug)]
pub struct ModelRoute {
    pub api: ModelApi,
    /// Where the API's paths start, such as `https://api.openai.com/v1`.
    pub api_root: String,
    pub key: Option<Secret>,
    /// The models that may be called. A name also covers its dated snapshots, such as `name-20270101`.
    pub models: Vec<String>,
    /// Whether the provider's own web search may be used.
    pub web_search: bool,
}

impl ModelRoute {
    /// Returns the project's name for a requested model, if it may be called.
    pub(super) fn model(&self, requested: &str) -> Option<&String> {
        let is_snapshot = |model: &&String| {
            let date = requested.strip_prefix(model.as_str()).and_then(|rest| rest.strip_prefix('-'));
            date.map(|date| date.replace('-', "")).is_some_and(|date| date.len() == 8 && date.parse::<u32>().is_ok())
        };
        self.models.iter().find(|model| *model == requested).or_else(|| self.models.iter().find(is_snapshot))
    }
}

/// The calls that are passed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Endpoint {
    Messages,
    CountTokens,
    Responses,
    Compact,
    ChatCompletions,
}

impl Endpoint {
    pub(super) fn find(api: ModelApi, path: &str) -> Option<Self> {
        let offered: &[Self] = match api {
            ModelApi::Anthropic => &[Self::Messages, Self::CountTokens],
            ModelApi::OpenAi => &[Self::Responses, Self::Compact, Self::ChatCompletions],
        };
        let path = path.strip_prefix("/v1/")?;
        offered.iter().copied().find(|endpoint| endpoint.path() == path)
    }

    pub(super) fn path(self) -> &'static str {
        match self {
            Self::Messages => "messages",
            Self::CountTokens => "messages/count_tokens",
            Self::Responses => "responses",
            Self::Compact => "responses/compact",
            Self::ChatCompletions => "chat/completions",
        }
    }
}
