//! Chooses the agent and the judge.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use sayso_agent::{AcpLimits, Api, ModelSettings, Profile, ServerSettings};
use sayso_core::address::{ALLOW_CIDRS, ALLOW_HOSTS, AddressPolicy};

use super::complaint::Source;
use super::file::{File, Kind, ProfileName};
use super::model::ModelKeys;
use super::tool_servers;
use super::values::{Argv, Word};
use crate::environment::Environment;

/// The agent, the judge, and what the agent works with.
#[derive(Debug)]
pub(crate) struct Agents {
    pub(crate) agent: AgentChoice,
    pub(crate) judge: Option<ModelSettings>,
    pub(crate) instructions: Option<String>,
    pub(crate) workspace: PathBuf,
    pub(crate) servers: Vec<ServerSettings>,
    pub(crate) addresses: AddressPolicy,
}

/// The kind of agent, with the settings that only that kind has.
#[derive(Debug)]
pub(crate) enum AgentChoice {
    Echo,
    Model(ModelSettings),
    Acp { command: Vec<String>, profile: Profile, model: ModelSettings, web_search: bool, limits: AcpLimits },
}

impl AgentChoice {
    /// Returns the agent's model, if Sayso knows which it uses.
    pub(super) fn model(&self) -> Option<&ModelSettings> {
        match self {
            Self::Echo | Self::Acp { profile: Profile::Generic, .. } => None,
            Self::Model(model) | Self::Acp { model, .. } => Some(model),
        }
    }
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
    let keys = ModelKeys::of_agent(file);
    let model = keys.agent_model(profile.and_then(Profile::provider), environment)?;
    let is_described = keys.describes_a_model() || model.key.is_some();
    let kind = match (&table.kind, &table.command) {
        (Some(kind), _) => kind.get_ref().0,
        (None, Some(_)) => Kind::Acp,
        (None, None) if is_described => Kind::Model,
        (None, None) => Kind::Echo,
    };
    match (kind, &table.command, profile) {
        (Kind::Echo, ..) => Ok(AgentChoice::Echo),
        (Kind::Model, None, None) => {
            let web_search = table.web_search;
            ensure!(
                !web_search || model.api() != Api::ChatCompletions,
                "`web_search` needs OpenAI's Responses API or Anthropic's; remove it, or give the model a tool server that searches"
            );
            keys.require_access(ModelSettings { web_search, ..model }).map(AgentChoice::Model)
        }
        (Kind::Model, ..) => {
            bail!("`command` and `profile` are for a coding agent; write kind = \"acp\", or remove them")
        }
        (Kind::Acp, Some(argv), Some(profile)) => {
            let default = AcpLimits::default();
            let limits = AcpLimits { max_agents: table.max_agents.map_or(default.max_agents, Into::into), ..default };
            Ok(AgentChoice::Acp {
                command: command(argv.get_ref(), folder),
                profile,
                model,
                web_search: table.web_search,
                limits,
            })
        }
        (Kind::Acp, ..) => bail!(
            "a coding agent needs both a command and the profile that makes it ask, as in command = [\"claude-agent-acp\"] and profile = \"claude\""
        ),
    }
}

/// Chooses the judge. Unless `[judge]` asks for one, there is none at a provider that the agent does not use.
fn judge(file: &File, agent: &AgentChoice, environment: &Environment) -> Result<Option<ModelSettings>> {
    if file.judge.enabled == Some(false) {
        return Ok(None);
    }
    let keys = ModelKeys::of_judge(file);
    let is_asked_for = file.judge.enabled.is_some() || keys.describes_a_model();
    let agents_model = match agent {
        AgentChoice::Echo => None,
        // Sayso can't tell which model such an agent uses, unless the file says.
        AgentChoice::Acp { profile: Profile::Generic, .. } if !ModelKeys::of_agent(file).describes_a_model() => None,
        AgentChoice::Model(model) | AgentChoice::Acp { model, .. } => Some(model),
    };
    let judge = keys.require_access(keys.judge_model(agents_model, environment)?);
    if is_asked_for { judge.map(Some) } else { Ok(agents_model.and(judge.ok())) }
}

fn command(argv: &Argv, folder: &Path) -> Vec<String> {
    [argv.program_in(folder).display().to_string()].into_iter().chain(argv.arguments.iter().cloned()).collect()
}
