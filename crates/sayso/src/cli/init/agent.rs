//! Asks which agent and model to use, and tries them.

use anyhow::{Result, bail};
use clap::ValueEnum;
use sayso_agent::{ModelSettings, Provider, list_models};
use sayso_core::adapter::{Fault, Finding};
use sayso_core::literal;
use serde_json::Value;
use url::Url;

use super::draft::Draft;
use super::interview::{Interview, Token};
use super::work_tree::WorkTree;
use super::{Arguments, repository};
use crate::cli::doctor;
use crate::config::web_url;
use crate::wiring::tls;

const MODELS_NAMED: usize = 20;

/// The choices of `--agent`.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum AgentName {
    Anthropic,
    Openai,
    Compatible,
    Claude,
    Codex,
    Opencode,
    Echo,
}

impl AgentName {
    fn label(self) -> &'static str {
        match self {
            Self::Anthropic => "A model of Anthropic's",
            Self::Openai => "A model of OpenAI's",
            Self::Compatible => "A model on an OpenAI-compatible server, such as Ollama",
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Opencode => "opencode",
            Self::Echo => "None yet: repeat each request, to try the gate",
        }
    }

    /// Returns a coding agent's profile and command.
    fn coding(self) -> Option<(&'static str, &'static [&'static str])> {
        match self {
            Self::Claude => Some(("claude", &["claude-agent-acp"])),
            Self::Codex => Some(("codex", &["codex-acp"])),
            Self::Opencode => Some(("opencode", &["opencode", "acp"])),
            Self::Anthropic | Self::Openai | Self::Compatible | Self::Echo => None,
        }
    }

    fn is_installed(self) -> bool {
        let search = std::env::var_os("PATH").unwrap_or_default();
        let program = self.coding().and_then(|(_, command)| command.first());
        program.is_none_or(|program| std::env::split_paths(&search).any(|folder| folder.join(program).is_file()))
    }
}

/// Adds the agent and its repository, and tries them together.
pub(super) async fn set_up(
    draft: &mut Draft,
    arguments: &Arguments,
    work_tree: Option<&WorkTree>,
    interview: Interview,
) -> Result<()> {
    let key = choose_agent(draft, arguments, interview).await?;
    let tokens: Vec<_> = key.into_iter().chain(repository::set_up(draft, arguments, work_tree, interview)?).collect();
    let check = async |draft: &Draft| {
        // The first project is the one that every conversation will be in.
        Ok(doctor::projects(&draft.config()?).await.into_iter().take(1).flat_map(|(_, findings)| findings).collect())
    };
    interview.insist(draft, &tokens, check).await
}

/// Adds `[agent]`, and returns the key that its model may need.
async fn choose_agent(draft: &mut Draft, arguments: &Arguments, interview: Interview) -> Result<Option<Token>> {
    eprintln!();
    let usual = usual_source(draft, arguments);
    let offered = AgentName::value_variants().iter().copied().filter(|name| name.is_installed());
    let name = match arguments.agent {
        Some(name) => name,
        None => pick(interview, "Agent", offered, usual)?,
    };
    let source = match name {
        AgentName::Claude => AgentName::Anthropic,
        AgentName::Codex => AgentName::Openai,
        AgentName::Opencode => {
            let sources = [AgentName::Anthropic, AgentName::Openai, AgentName::Compatible];
            pick(interview, "It runs on", sources, usual.or(Some(AgentName::Openai)))?
        }
        AgentName::Echo => {
            let comment = "It has no model, and repeats each request. `sayso init --force` offers real ones.";
            draft.add_table("agent", comment, &[("kind", "echo".into())]);
            return Ok(None);
        }
        model => model,
    };
    let (provider, provider_name) =
        if source == AgentName::Anthropic { (Provider::Anthropic, "anthropic") } else { (Provider::OpenAi, "openai") };
    let base_url = match &arguments.base_url {
        None if source == AgentName::Compatible => {
            Some(interview.read("Its address, such as http://localhost:11434/v1", "--base-url", web_url)?)
        }
        given => given.clone(),
    };
    let key = (provider.key_variable(), if base_url.is_some() { "API key, if it needs one" } else { "API key" });
    interview.token(draft, key, base_url.is_none())?;
    let model = match &arguments.model {
        Some(model) => model.trim().to_owned(),
        None => choose_model(draft, provider, base_url.as_ref(), interview).await?,
    };

    let mut keys: Vec<(_, Value)> = match name.coding() {
        Some((profile, command)) => {
            vec![("kind", "acp".into()), ("command", command.into()), ("profile", profile.into())]
        }
        None => vec![("kind", "model".into())],
    };
    keys.push(("provider", provider_name.into()));
    keys.extend(base_url.map(|url| ("base_url", url.as_str().into())));
    keys.push(("model", model.into()));
    draft.add_table(
        "agent",
        "With no repository, a coding agent works in the folder `workspace`.\nIts model also judges rules in words.",
        &keys,
    );
    Ok(Some(key))
}

/// Guesses where the model comes from, by the flags and the keys that are set.
fn usual_source(draft: &Draft, arguments: &Arguments) -> Option<AgentName> {
    let clues = [
        (arguments.base_url.is_some(), AgentName::Compatible),
        (draft.has(Provider::OpenAi.key_variable()), AgentName::Openai),
        (draft.has(Provider::Anthropic.key_variable()), AgentName::Anthropic),
        (arguments.model.is_some(), AgentName::Openai),
    ];
    clues.into_iter().find_map(|(holds, name)| holds.then_some(name))
}

fn pick(
    interview: Interview,
    question: &str,
    names: impl IntoIterator<Item = AgentName>,
    usual: Option<AgentName>,
) -> Result<AgentName> {
    let choices: Vec<_> = names.into_iter().map(|name| (name, name.label().to_owned())).collect();
    let default = choices.iter().position(|(name, _)| Some(*name) == usual);
    Ok(interview.choose(question, choices, default)?.unwrap_or(AgentName::Echo))
}

async fn choose_model(
    draft: &mut Draft,
    provider: Provider,
    base_url: Option<&Url>,
    interview: Interview,
) -> Result<String> {
    let variable = provider.key_variable();
    let mut models = Vec::new();
    let list = async |draft: &Draft| {
        let settings =
            ModelSettings { provider, base_url: base_url.cloned(), key: draft.token(variable)?, ..Default::default() };
        Ok(match list_models(settings, tls()).await {
            Ok(listed) => {
                models = listed;
                Vec::new()
            }
            Err(error) => vec![Finding::Error(Fault::new(
                format!("The models could not be listed: {error}."),
                format!("Check {variable} and the server's address, or name a model with --model."),
            ))],
        })
    };
    interview.insist(draft, &[(variable, "API key")], list).await?;
    if models.is_empty() {
        return interview.read("The model's name", "--model", |name| Ok(name.to_owned()));
    }
    models.sort();
    let usual = models.iter().position(|model| model == provider.default_model());
    let choices = models.iter().map(|model| (model.clone(), model.clone())).collect();
    match interview.choose("Model", choices, usual.or((models.len() == 1).then_some(0)))? {
        Some(model) => Ok(model),
        None => {
            let some: Vec<_> = models.iter().take(MODELS_NAMED).map(|model| literal::name(model)).collect();
            bail!("nothing was written, as --model is needed; among those offered are {}", some.join(", "))
        }
    }
}
