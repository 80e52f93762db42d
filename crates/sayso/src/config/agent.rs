//! Choosing the agent and the judge.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use sayso_agent::{AcpLimits, ModelSettings, Profile, Program, Provider, Sandbox, ServerSettings};
use sayso_core::address::{ALLOW_CIDRS, ALLOW_HOSTS, AddressPolicy};

use super::complaint::Source;
use super::file::{File, Kind, ProfileName, ProviderName, Switch};
use super::values::{Argv, Word};
use super::{handed_on, tool_servers};
use crate::environment::Environment;

#[derive(Debug)]
pub(crate) struct Agents {
    pub(crate) agent: AgentChoice,
    pub(crate) judge: Option<ModelSettings>,
    pub(crate) instructions: Option<String>,
    pub(crate) workspace: PathBuf,
    pub(crate) servers: Vec<ServerSettings>,
    pub(crate) addresses: AddressPolicy,
}

#[derive(Debug)]
pub(crate) enum AgentChoice {
    Echo,
    Model(ModelSettings),
    Acp { program: Program, profile: Profile, model: ModelSettings, sandbox: Sandbox, limits: AcpLimits },
}

pub(super) fn choose(file: &File, source: &Source<'_>, environment: &Environment, folder: &Path) -> Result<Agents> {
    let servers = tool_servers::settings(&file.agent.mcp, source, environment, folder)?;
    let at =
        file.agent.kind.as_ref().map(|kind| kind.span()).or(file.agent.command.as_ref().map(|command| command.span()));
    let agent = agent(file, environment, folder).map_err(|cause| match at {
        Some(span) => source.wrong(span, cause),
        None => cause,
    })?;
    Ok(Agents {
        judge: judge(file, &agent, environment)?,
        agent,
        instructions: file.agent.instructions.clone(),
        workspace: folder.join(file.agent.workspace.as_deref().unwrap_or(Path::new("workspace"))),
        servers,
        addresses: AddressPolicy::new(
            environment.text(ALLOW_HOSTS).unwrap_or_default(),
            environment.text(ALLOW_CIDRS).unwrap_or_default(),
        )?,
    })
}

fn agent(file: &File, environment: &Environment, folder: &Path) -> Result<AgentChoice> {
    let table = &file.agent;
    let profile = table.profile.map(|Word(name)| match name {
        ProfileName::Claude => Profile::Claude,
        ProfileName::Codex => Profile::Codex,
        ProfileName::Opencode => Profile::Opencode,
        ProfileName::Generic => Profile::Generic,
    });
    let base_url = table.base_url.as_ref().map(|url| url.0.clone());
    let stated = table.provider.map(provider).or(profile.and_then(Profile::provider));
    let model = model(stated, base_url, table.model.clone(), environment)?;
    let is_described =
        table.provider.is_some() || table.model.is_some() || model.base_url.is_some() || model.key.is_some();
    let kind = match (&table.kind, &table.command) {
        (Some(kind), _) => kind.get_ref().0,
        (None, Some(_)) => Kind::Acp,
        (None, None) if is_described => Kind::Model,
        (None, None) => Kind::Echo,
    };
    match (kind, &table.command, profile) {
        (Kind::Echo, ..) => Ok(AgentChoice::Echo),
        (Kind::Model, None, None) => reachable(model, "[agent]").map(AgentChoice::Model),
        (Kind::Model, ..) => {
            bail!("`command` and `profile` are for a coding agent; write kind = \"acp\", or remove them")
        }
        (Kind::Acp, Some(argv), Some(profile)) => {
            let sandbox =
                if table.sandbox.is_some_and(|word| word.0 == Switch::Off) { Sandbox::Off } else { Sandbox::On };
            let default = AcpLimits::default();
            let limits = AcpLimits { max_agents: table.max_agents.map_or(default.max_agents, Into::into), ..default };
            Ok(AgentChoice::Acp {
                program: Program {
                    vars: table.vars.beside(&table.env.0)?,
                    ..program(argv.get_ref(), &table.env.0, environment, folder)?
                },
                profile,
                model,
                sandbox,
                limits,
            })
        }
        (Kind::Acp, ..) => bail!(
            "a coding agent needs both a command and the profile that makes it ask, as in command = [\"claude-agent-acp\"] and profile = \"claude\""
        ),
    }
}

/// What `[judge]` leaves unsaid comes from a model agent of the same provider, or else from whichever key is set.
fn judge(file: &File, agent: &AgentChoice, environment: &Environment) -> Result<Option<ModelSettings>> {
    let table = &file.judge;
    if table.enabled == Some(false) {
        return Ok(None);
    }
    let (stated, base_url) = (table.provider.map(provider), table.base_url.as_ref().map(|url| url.0.clone()));
    let judge = match agent {
        AgentChoice::Model(own) | AgentChoice::Acp { model: own, .. }
            if base_url.is_none() && stated.is_none_or(|stated| stated == own.provider) =>
        {
            ModelSettings { model: table.model.clone().or(own.model.clone()), ..own.clone() }
        }
        _ => model(stated, base_url, table.model.clone(), environment)?,
    };
    let is_asked_for = table.enabled.is_some() || stated.is_some() || table.model.is_some();
    let judge = reachable(judge, "[judge]");
    if is_asked_for { judge.map(Some) } else { Ok(judge.ok()) }
}

fn provider(Word(name): Word<ProviderName>) -> Provider {
    match name {
        ProviderName::OpenAi => Provider::OpenAi,
        ProviderName::Anthropic => Provider::Anthropic,
    }
}

/// With no provider stated, a `base_url` is taken to be OpenAI-compatible, and otherwise the key decides.
fn model(
    stated: Option<Provider>,
    base_url: Option<url::Url>,
    model: Option<String>,
    environment: &Environment,
) -> Result<ModelSettings> {
    let has_key = |provider: Provider| environment.get(provider.key_variable()).is_some();
    let by_key = base_url.is_none()
        && has_key(Provider::Anthropic)
        && (!has_key(Provider::OpenAi) || model.as_ref().is_some_and(|name| name.starts_with("claude")));
    let provider = stated.unwrap_or(if by_key { Provider::Anthropic } else { Provider::OpenAi });
    Ok(ModelSettings { provider, base_url, model, key: environment.token(provider.key_variable())? })
}

fn reachable(model: ModelSettings, table: &str) -> Result<ModelSettings> {
    let variable = model.provider.key_variable();
    ensure!(
        model.key.is_some() || model.base_url.is_some(),
        "{table} needs {variable} in the environment or in .env, or the base_url of a server that needs no key"
    );
    Ok(model)
}

fn program(argv: &Argv, variables: &[String], environment: &Environment, folder: &Path) -> Result<Program> {
    let words = [argv.program_in(folder).display().to_string()].into_iter().chain(argv.arguments.iter().cloned());
    Ok(Program { argv: words.collect(), env: handed_on(variables, environment)?, vars: Vec::new() })
}
