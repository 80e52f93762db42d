//! Reads `[transcription]`, and decides which key goes to its server.

use anyhow::{Result, ensure};
use sayso_agent::{ModelSettings, Provider};
use serde::Deserialize;

use super::dollars::Dollars;
use super::values::WebUrl;
use crate::environment::Environment;

const DEFAULT_MODEL: &str = "whisper-1";

/// The keys of `[transcription]`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TranscriptionTable {
    enabled: Option<bool>,
    base_url: Option<WebUrl>,
    model: Option<String>,
    pub(super) key_env: Option<String>,
    pub(super) price_per_minute: Option<Dollars>,
}

impl TranscriptionTable {
    /// Returns the transcriber, given each project's model. Unless the table asks for one, there is one only if every
    /// agent is at OpenAI's own API, so that no recording goes to a provider that the owner has not chosen.
    pub(super) fn settings(
        &self,
        agents: &[Option<&ModelSettings>],
        environment: &Environment,
    ) -> Result<Option<ModelSettings>> {
        let is_at_openai = |model: &&ModelSettings| model.provider == Provider::OpenAi && model.is_at_provider();
        let is_asked_for =
            self.enabled.is_some() || self.base_url.is_some() || self.model.is_some() || self.key_env.is_some();
        let is_implied = agents.iter().all(|agent| agent.filter(is_at_openai).is_some_and(|model| model.key.is_some()));
        if self.enabled == Some(false) || !(is_asked_for || is_implied) {
            return Ok(None);
        }
        let agents = || agents.iter().rev().flatten().copied();
        let mut base_url = self.base_url.as_ref().map(|url| url.0.clone());
        if let Some(url) = &mut base_url {
            let path = url.path().trim_end_matches('/').trim_end_matches("/audio/transcriptions").to_owned();
            url.set_path(&path);
        }
        let base_url = base_url.or_else(|| agents().find(is_at_openai)?.base_url.clone());
        let model = Some(self.model.as_deref().map_or(DEFAULT_MODEL, str::trim).to_owned());
        let mut settings = ModelSettings { base_url, model, ..ModelSettings::default() };
        settings.key = match (&self.key_env, agents().find(|agent| agent.api_root() == settings.api_root())) {
            (Some(variable), _) => environment.token(variable.trim())?,
            (None, Some(agent)) => agent.key.clone(),
            (None, None) if settings.is_at_provider() => {
                let key = environment.token(Provider::OpenAi.key_variable())?;
                key.filter(|key| agents().all(|agent| agent.key.as_ref() != Some(key)))
            }
            (None, None) => None,
        };
        ensure!(
            settings.key.is_some() || (self.key_env.is_none() && !settings.is_at_provider()),
            "[transcription] needs a key_env that names a variable which is set, or the base_url of a server that needs no key"
        );
        Ok(Some(settings))
    }
}

#[cfg(test)]
mod tests {
    use crate::config::Config;
    use crate::environment::Environment;

    fn transcriber(toml: &str) -> String {
        let environment =
            Environment::from_iter([("OPENAI_API_KEY", "openai"), ("ANTHROPIC_API_KEY", "other"), ("EARS", "ears")]);
        match Config::parse(tempfile::tempdir().unwrap().path().join("sayso.toml"), toml, environment) {
            Ok(config) => config.transcription.map_or("none".to_owned(), |model| {
                format!("{} {}", model.api_root(), model.key.as_ref().map_or("without a key", |key| key.expose()))
            }),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn a_recording_and_a_key_go_only_where_the_owner_has_sent_them() {
        let elsewhere = "agent.base_url = 'https://a.example/v1'\n";
        for (toml, expected) in [
            (String::new(), "https://api.openai.com/v1 openai"),
            ("transcription.enabled = false".into(), "none"),
            ("agent.provider = 'anthropic'".into(), "none"),
            ("agent.kind = 'echo'".into(), "none"),
            (elsewhere.into(), "none"),
            ("agent.provider = 'anthropic'\ntranscription.enabled = true".into(), "https://api.openai.com/v1 openai"),
            (
                "transcription.base_url = 'https://w.example/v1/audio/transcriptions'".into(),
                "https://w.example/v1 without a key",
            ),
            ("transcription = { base_url = 'https://w.example', key_env = 'EARS' }".into(), "https://w.example ears"),
            (format!("{elsewhere}transcription.base_url = 'https://a.example/v1'"), "https://a.example/v1 openai"),
            (format!("{elsewhere}transcription.enabled = true"), "[transcription] needs a key_env"),
        ] {
            assert!(transcriber(&toml).starts_with(expected), "{toml}: {}", transcriber(&toml));
        }
    }
}
