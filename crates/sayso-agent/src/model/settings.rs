//! Which model to ask, where it is, and by which API.

use std::time::Duration;

use sayso_core::secret::Secret;
use url::Url;

/// A family of servers that share a key variable and a default model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Provider {
    /// OpenAI, and any server that speaks one of its two APIs.
    #[default]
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

    /// Returns the name of the environment variable that usually holds its key.
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::OpenAi => "OPENAI_API_KEY",
            Self::Anthropic => "ANTHROPIC_API_KEY",
        }
    }

    fn host(self) -> &'static str {
        match self {
            Self::OpenAi => "api.openai.com",
            Self::Anthropic => "api.anthropic.com",
        }
    }
}

/// A wire protocol for asking a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// OpenAI's Responses API, which its newer models require for tools.
    Responses,
    /// OpenAI's Chat Completions API, which most other servers speak.
    ChatCompletions,
    /// Anthropic's Messages API.
    Messages,
}

impl Api {
    pub fn provider(self) -> Provider {
        match self {
            Self::Responses | Self::ChatCompletions => Provider::OpenAi,
            Self::Messages => Provider::Anthropic,
        }
    }

    /// Returns the API whose endpoint the address names. Providers' manuals often show the whole endpoint.
    pub fn of_endpoint(url: &Url) -> Option<Self> {
        let path = url.path().trim_end_matches('/');
        [Self::Responses, Self::ChatCompletions, Self::Messages].into_iter().find(|api| path.ends_with(api.path()))
    }

    pub(super) fn path(self) -> &'static str {
        match self {
            Self::Responses => "/responses",
            Self::ChatCompletions => "/chat/completions",
            Self::Messages => "/messages",
        }
    }
}

/// The settings of one model, for an agent or the judge.
#[derive(Clone, Debug, Default)]
pub struct ModelSettings {
    pub provider: Provider,
    /// Defaults to the provider's own address.
    pub base_url: Option<Url>,
    /// Defaults to [`Provider::default_model`].
    pub model: Option<String>,
    pub key: Option<Secret>,
    /// The variable that the key was read from, for error messages.
    pub key_env: Option<String>,
    /// Overrides the API that the provider and the address imply.
    pub api: Option<Api>,
    /// The size of the context window, for servers that cut a long prompt without an error.
    pub context_tokens: Option<u32>,
    /// The limit on one answer.
    pub output_tokens: Option<u32>,
    /// How long the server may stay silent.
    pub timeout: Option<Duration>,
    /// Whether the provider's own search is offered beside the tools. Chat Completions has none.
    pub web_search: bool,
}

impl ModelSettings {
    /// Returns the name of the model that is asked.
    pub fn model(&self) -> &str {
        self.model.as_deref().unwrap_or(self.provider.default_model())
    }

    /// Returns the API to use: the one that is set or that the address names, or else the usual one for the host.
    pub fn api(&self) -> Api {
        let named = self.api.or_else(|| Api::of_endpoint(self.base_url.as_ref()?));
        named.filter(|api| api.provider() == self.provider).unwrap_or(match self.provider {
            Provider::Anthropic => Api::Messages,
            Provider::OpenAi if self.is_at_provider() => Api::Responses,
            Provider::OpenAi => Api::ChatCompletions,
        })
    }

    /// Returns whether the server is the provider's own, in any of its regions.
    pub fn is_at_provider(&self) -> bool {
        let own = self.provider.host();
        let is_own = |host: &str| host.strip_suffix(own).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
        self.base_url.as_ref().is_none_or(|url| url.host_str().is_some_and(is_own))
    }

    /// Returns the address that the API's paths are joined to, with no query and no slash at the end.
    pub fn api_root(&self) -> String {
        let Some(url) = &self.base_url else { return format!("https://{}/v1", self.provider.host()) };
        let root = url.as_str().split(['?', '#']).next().unwrap_or_default().trim_end_matches('/');
        match Api::of_endpoint(url).and_then(|api| root.strip_suffix(api.path())) {
            Some(root) => root.to_owned(),
            // Anthropic's own clients take a base without the version, so people write it both ways.
            None if self.provider == Provider::Anthropic || self.is_at_provider() => {
                format!("{}/v1", root.trim_end_matches("/v1"))
            }
            None => root.to_owned(),
        }
    }

    /// Returns the address of one of the API's paths, with the query of `base_url`.
    pub(super) fn endpoint(&self, path: &str) -> String {
        let query = self.base_url.as_ref().and_then(Url::query).map(|query| format!("?{query}"));
        format!("{}{path}{}", self.api_root(), query.unwrap_or_default())
    }

    /// Returns the key, or a placeholder for programs that insist on one.
    pub(crate) fn key_or_placeholder(&self) -> &str {
        self.key.as_ref().map_or("none", Secret::expose)
    }
}

#[cfg(test)]
mod tests {
    use super::Provider::{Anthropic, OpenAi};
    use super::*;

    #[test]
    fn an_address_leads_to_its_endpoint_however_it_is_written() {
        for (provider, base_url, endpoint) in [
            (OpenAi, "", "https://api.openai.com/v1/responses"),
            (OpenAi, "https://api.openai.com", "https://api.openai.com/v1/responses"),
            (OpenAi, "https://eu.api.openai.com/v1/", "https://eu.api.openai.com/v1/responses"),
            (OpenAi, "https://api.openai.com/v1/chat/completions", "https://api.openai.com/v1/chat/completions"),
            (OpenAi, "https://notapi.openai.com/v1", "https://notapi.openai.com/v1/chat/completions"),
            (OpenAi, "https://m.example", "https://m.example/chat/completions"),
            (OpenAi, "https://m.example/v1/chat/completions/", "https://m.example/v1/chat/completions"),
            (OpenAi, "https://m.example/v1/responses#top", "https://m.example/v1/responses"),
            (OpenAi, "https://m.example/d?api-version=X", "https://m.example/d/chat/completions?api-version=X"),
            (OpenAi, "https://m.example/d/chat/completions?v=1/", "https://m.example/d/chat/completions?v=1/"),
            (Anthropic, "", "https://api.anthropic.com/v1/messages"),
            (Anthropic, "https://m.example/claude/", "https://m.example/claude/v1/messages"),
            (Anthropic, "https://m.example/v1/messages?beta=true", "https://m.example/v1/messages?beta=true"),
        ] {
            let settings = ModelSettings { provider, base_url: base_url.parse().ok(), ..Default::default() };
            assert_eq!(settings.endpoint(settings.api().path()), endpoint);
        }
    }
}
