//! Reads the model's keys of `[agent]` and `[judge]`, and decides which API key goes to which server.

use std::num::NonZeroU32;

use anyhow::{Result, bail, ensure};
use sayso_agent::{Api, ModelSettings, Provider};

use super::file::{ApiName, File, ProviderName};
use super::values::Word;
use crate::environment::Environment;

/// What one table says about its model.
pub(super) struct ModelKeys {
    table: &'static str,
    provider: Option<Provider>,
    /// The other values as written. Its provider and key are not yet chosen.
    written: ModelSettings,
}

/// Reads the keys that the two tables have in common.
macro_rules! model_keys {
    ($name:literal, $table:expr) => {
        ModelKeys {
            table: $name,
            provider: $table.provider.map(|Word(name)| match name {
                ProviderName::OpenAi => Provider::OpenAi,
                ProviderName::Anthropic => Provider::Anthropic,
            }),
            written: ModelSettings {
                base_url: $table.base_url.as_ref().map(|url| url.0.clone()),
                model: $table.model.as_deref().map(|name| name.trim().to_owned()),
                key_env: $table.key_env.as_deref().map(|name| name.trim().to_owned()),
                api: $table.api.map(|Word(name)| match name {
                    ApiName::Responses => Api::Responses,
                    ApiName::Chat => Api::ChatCompletions,
                    ApiName::Messages => Api::Messages,
                }),
                context_tokens: $table.context_tokens.map(NonZeroU32::get),
                output_tokens: $table.output_tokens.map(NonZeroU32::get),
                timeout: $table.timeout.as_ref().map(|span| span.0),
                ..ModelSettings::default()
            },
        }
    };
}

impl ModelKeys {
    pub(super) fn of_agent(file: &File) -> Self {
        model_keys!("[agent]", file.agent)
    }

    pub(super) fn of_judge(file: &File) -> Self {
        model_keys!("[judge]", file.judge)
    }

    /// Returns whether the table names a model, or says where one is.
    pub(super) fn describes_a_model(&self) -> bool {
        let ModelSettings { base_url, model, key_env, api, .. } = &self.written;
        self.provider.is_some() || base_url.is_some() || model.is_some() || key_env.is_some() || api.is_some()
    }

    /// Returns the agent's model. Its key is the provider's usual variable, except at another provider's own host.
    pub(super) fn agent_model(&self, of_profile: Option<Provider>, environment: &Environment) -> Result<ModelSettings> {
        let provider = self.stated_provider()?.or(of_profile).unwrap_or_else(|| self.likely_provider(environment));
        let key = environment.token(self.host_provider().unwrap_or(provider).key_variable())?;
        self.with_named_key(ModelSettings { provider, key, ..self.written.clone() }, environment)
    }

    /// Returns the judge's model. At the agent's server it takes from the agent whatever its table leaves unsaid.
    /// Elsewhere it never has the agent's key, and has a provider's usual one only at that provider's own host.
    pub(super) fn judge_model(
        &self,
        agent: Option<&ModelSettings>,
        environment: &Environment,
    ) -> Result<ModelSettings> {
        let (stated, written) = (self.stated_provider()?, self.written.clone());
        if let Some(agent) = agent.filter(|agent| stated.is_none_or(|stated| stated == agent.provider))
            && (written.base_url.is_none()
                || ModelSettings { provider: agent.provider, ..written.clone() }.api_root() == agent.api_root())
        {
            let is_same_model = written.model.is_none() || written.model == agent.model;
            let of_same_model = |value: Option<u32>| value.filter(|_| is_same_model);
            let judge = ModelSettings {
                provider: agent.provider,
                base_url: written.base_url.or(agent.base_url.clone()),
                model: written.model.or(agent.model.clone()),
                key: agent.key.clone(),
                key_env: written.key_env.or(agent.key_env.clone()),
                api: written.api.or(agent.api),
                context_tokens: written.context_tokens.or(of_same_model(agent.context_tokens)),
                output_tokens: written.output_tokens.or(of_same_model(agent.output_tokens)),
                timeout: written.timeout.or(agent.timeout),
                web_search: false,
            };
            return self.with_named_key(judge, environment);
        }
        let mut judge =
            ModelSettings { provider: stated.unwrap_or_else(|| self.likely_provider(environment)), ..written };
        if judge.is_at_provider() {
            let key = environment.token(judge.provider.key_variable())?;
            judge.key =
                key.filter(|key| agent.is_none_or(|agent| agent.is_at_provider() || agent.key.as_ref() != Some(key)));
        }
        self.with_named_key(judge, environment)
    }

    /// Refuses a model that has neither a key nor a server of its own.
    pub(super) fn require_access(&self, model: ModelSettings) -> Result<ModelSettings> {
        let (table, variable) = (self.table, model.provider.key_variable());
        ensure!(
            model.key.is_some() || model.base_url.is_some(),
            "{table} needs {variable} in the environment or in .env, a key_env that names another variable, or the base_url of a server that needs no key"
        );
        Ok(model)
    }

    /// Returns the provider whose own host `base_url` names.
    fn host_provider(&self) -> Option<Provider> {
        self.written.base_url.as_ref()?;
        let is_host = |&provider: &Provider| ModelSettings { provider, ..self.written.clone() }.is_at_provider();
        [Provider::OpenAi, Provider::Anthropic].into_iter().find(is_host)
    }

    /// Returns the provider that `provider`, `api` or `base_url` names.
    fn stated_provider(&self) -> Result<Option<Provider>> {
        let of_api = self.written.api.or_else(|| Api::of_endpoint(self.written.base_url.as_ref()?)).map(Api::provider);
        ensure!(
            self.provider.zip(of_api).is_none_or(|(stated, of_api)| stated == of_api),
            "`provider` under {} does not go with its `api` or the end of its `base_url`: \"anthropic\" has the API \"messages\", and \"openai\" has \"responses\" and \"chat\"",
            self.table
        );
        Ok(self.provider.or(of_api).or(self.host_provider()))
    }

    /// Takes a `base_url` to be OpenAI-compatible. Without one, the keys that are set and the model's name decide.
    fn likely_provider(&self, environment: &Environment) -> Provider {
        let ModelSettings { base_url, model, key_env, .. } = &self.written;
        let is_claude = model.as_ref().is_some_and(|name| name.starts_with("claude"));
        let has_key = |provider: Provider| environment.get(provider.key_variable()).is_some();
        let is_anthropic = match key_env {
            Some(variable) => is_claude || variable.to_uppercase().contains("ANTHROPIC"),
            None => has_key(Provider::Anthropic) && (is_claude || !has_key(Provider::OpenAi)),
        };
        if base_url.is_none() && is_anthropic { Provider::Anthropic } else { Provider::OpenAi }
    }

    /// Replaces the key by the one that `key_env` names. No error repeats that name, as it may be the key itself.
    fn with_named_key(&self, model: ModelSettings, environment: &Environment) -> Result<ModelSettings> {
        let (table, Some(variable)) = (self.table, &self.written.key_env) else { return Ok(model) };
        let key = environment.token(variable)?;
        if key.is_none() {
            bail!("`key_env` under {table} must name a variable that is set in the environment or in .env");
        }
        Ok(ModelSettings { key, ..model })
    }
}

#[cfg(test)]
mod tests {
    use crate::config::{AgentChoice, Config};
    use crate::environment::Environment;

    fn load(toml: &str) -> anyhow::Result<Config> {
        let keys =
            [("OPENAI_API_KEY", "key-of-openai"), ("ANTHROPIC_API_KEY", "key-of-anthropic"), ("MINE", "key-of-mine")];
        let folder = tempfile::tempdir().unwrap();
        Config::parse(folder.path().join("sayso.toml"), toml, Environment::from_iter(keys))
    }

    #[test]
    fn the_judge_has_a_key_only_where_that_key_belongs() {
        let elsewhere = "agent.base_url = 'https://a.example/v1'";
        let generic = "agent = { command = 'x', profile = 'generic' }";
        for (agent, judge, expected) in [
            ("", "", "https://api.openai.com/v1 key-of-openai"),
            ("", "base_url = 'https://j.example/v1'", "https://j.example/v1 none"),
            ("", "base_url = 'https://j.example/v1', key_env = ' mine '", "https://j.example/v1 key-of-mine"),
            ("", "base_url = 'https://j.example/v1/messages'", "https://j.example/v1 none"),
            ("", "provider = 'anthropic'", "https://api.anthropic.com/v1 key-of-anthropic"),
            ("agent.base_url = 'https://api.anthropic.com'", "", "https://api.anthropic.com/v1 key-of-anthropic"),
            (
                "agent = { provider = 'openai', base_url = 'https://api.anthropic.com/v1' }",
                "",
                "https://api.anthropic.com/v1 key-of-anthropic",
            ),
            ("agent.key_env = 'MINE'", "model = 'small'", "https://api.openai.com/v1 key-of-mine"),
            (elsewhere, "", "https://a.example/v1 key-of-openai"),
            (elsewhere, "base_url = 'https://a.example/v1/'", "https://a.example/v1 key-of-openai"),
            (elsewhere, "base_url = 'https://a.example/other'", "https://a.example/other none"),
            (elsewhere, "base_url = 'https://api.openai.com/v1'", "https://api.openai.com/v1 none"),
            ("agent.kind = 'echo'", "", "no judge"),
            ("agent.kind = 'echo'", "enabled = true", "https://api.openai.com/v1 key-of-openai"),
            (generic, "", "no judge"),
            (generic, "base_url = 'https://j.example/v1'", "https://j.example/v1 none"),
        ] {
            let chosen = load(&format!("{agent}\njudge = {{ {judge} }}")).unwrap().agents.judge;
            let found = chosen.map_or("no judge".to_owned(), |model| {
                format!("{} {}", model.api_root(), model.key.as_ref().map_or("none", |key| key.expose()))
            });
            assert_eq!(found, expected, "{agent}, {judge}");
        }
    }

    #[test]
    fn a_named_key_is_the_agents_and_is_kept_secret() {
        let config = load("agent = { base_url = 'https://a.example', key_env = 'MINE' }").unwrap();
        let AgentChoice::Model(model) = &config.agents.agent else { panic!("no model") };
        assert_eq!(model.key.as_ref().unwrap().expose(), "key-of-mine");
        assert_eq!(config.settings.secrets.hide("key-of-mine".into()), sayso_core::secret::MASK);
    }

    #[test]
    fn a_wrong_model_setting_is_refused_with_its_cause() {
        for (toml, cause) in [
            ("judge.key_env = 'sk-PASTED-0123456789'", "`key_env` under [judge] must name a variable"),
            ("agent = { provider = 'anthropic', api = 'responses' }", "does not go with its `api`"),
            ("agent.timezone = 'Paris'", "`Europe/Paris`"),
            ("agent.context_tokens = 0", "from 1 up"),
        ] {
            let error = format!("{:#}", load(toml).unwrap_err());
            assert!(error.contains(cause) && !error.contains("PASTED"), "{error}");
        }
    }
}
