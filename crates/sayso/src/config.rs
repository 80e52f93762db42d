//! `sayso.toml` and the environment, checked and turned into what the other crates take.

mod agent;
mod complaint;
mod discovery;
mod dollars;
mod file;
mod model;
mod paths;
mod policy;
mod prices;
mod projects;
mod sandbox;
#[cfg(test)]
mod tests;
mod tool_servers;
mod transcription;
mod values;
mod vars;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

pub(crate) use agent::{AgentChoice, Agents};
use anyhow::{Context, Result, bail};
pub(crate) use discovery::{REPOSITORY_FOLDER, default_path};
pub(crate) use paths::{MIRRORS_FOLDER, SANDBOXES_FOLDER};
pub(crate) use projects::{ProjectConfig, RepositoryConfig};
use sayso_core::adapter::Fault;
use sayso_core::origin::Platform;
use sayso_core::project::Projects;
use sayso_core::secret::{Secret, Secrets};
use sayso_gateway::Settings;
use sayso_store::Location;
pub(crate) use tool_servers::LOGINS_FOLDER;
use url::{Host, Url};
pub(crate) use values::web_url;

use self::complaint::Source;
use self::file::{File, PlatformTable};
use crate::environment::{Environment, read_text};
use crate::logging::Log;

pub(crate) const FILE_NAME: &str = "sayso.toml";
pub(crate) const STORE_NAME: &str = "sayso.db";

/// The configuration file and its environment, read and checked.
#[derive(Debug)]
pub struct Config {
    /// Absolute. The file need not exist.
    pub(crate) path: PathBuf,
    /// As the process was given it, so that a reload reads `.env` anew.
    pub(crate) inherited: Environment,
    pub(crate) settings: Settings,
    pub(crate) connections: Vec<Connection>,
    /// The judge, and the agent of the project `default`.
    pub(crate) agents: Agents,
    /// Every project in the order of the file, and then `default`.
    pub(crate) projects: Vec<ProjectConfig>,
    /// The `sayso` program, if it is not this process.
    program: Option<PathBuf>,
    pub(crate) transcription: Option<sayso_agent::ModelSettings>,
    pub(crate) store: Location,
    pub(crate) listen: Option<SocketAddr>,
    pub(crate) log: Log,
    /// What loads, but is probably not what was meant.
    pub(crate) warnings: Vec<Fault>,
}

/// A platform that is on.
#[derive(Clone, Debug)]
pub(crate) enum Connection {
    Telegram { api_url: Url, token: Secret },
    Discord { api_url: Url, token: Secret },
    Slack { api_url: Url, bot_token: Secret, app_token: Secret },
}

impl Config {
    /// Relative paths in the file, and `.env`, are taken from the file's folder. With no file, all is default.
    pub fn load(path: &Path, inherited: Environment) -> Result<Self> {
        let path = std::path::absolute(path).context("could not tell the working folder")?;
        let text = read_text(&path)?.unwrap_or_default();
        Self::parse(path, &text, inherited)
    }

    /// As if the file at the absolute `path` held `text`.
    pub(crate) fn parse(path: PathBuf, text: &str, inherited: Environment) -> Result<Self> {
        let folder = folder_of(&path);
        let environment = inherited.clone().with_file(&dotenv_beside(&path))?;
        let source = Source { path: &path, text };
        let file: File = toml::from_str(text).map_err(|error| source.unreadable(&error))?;

        let connections = connections(&file, &environment)?;
        let mut agents = agent::choose(&file, &source, &environment, folder)?;
        let mut settings = policy::settings(&file, &source, &environment, folder)?;
        let mut projects = projects::read(&file, &source, &environment, folder)?;
        settings.secrets = Secrets::new(projects.iter().flat_map(|project| project.secrets.clone()));
        for agents in projects.iter_mut().map(|project| &mut project.agents).chain([&mut agents]) {
            agents.servers.iter_mut().for_each(|server| server.masked = settings.secrets.clone());
        }
        let servers = projects.iter().flat_map(|project| &project.agents.servers);
        settings.tool_servers = servers.map(|server| server.name.clone()).collect();
        let mut named: Vec<_> = projects.iter().map(|project| project.policy.clone()).collect();
        let hosts = named.pop().map(|default| default.hosts).unwrap_or_default();
        settings.projects = Projects::new(named, hosts);
        let models: Vec<_> = projects.iter().map(|project| project.agents.agent.model()).collect();
        let transcription = file.transcription.settings(&models, &environment)?;
        settings.prices = prices::read(&file, &agents, &projects, transcription.as_ref())?;
        let mut warnings = policy::warnings(&file, &settings);
        warnings.extend(prices::warning(&settings, agents.judge.as_ref()));
        Ok(Self {
            transcription,
            warnings,
            store: store(&file, &environment, folder),
            listen: listen(&file, &environment)?.map_or_else(|| console_listen(&file), |address| Ok(Some(address)))?,
            log: Log { format: file.log.format.0, level: file.log.level.map(|level| level.0) },
            path,
            inherited,
            settings,
            connections,
            agents,
            projects,
            program: None,
        })
    }

    pub(crate) fn folder(&self) -> &Path {
        folder_of(&self.path)
    }

    pub(crate) fn platforms(&self) -> Vec<Platform> {
        self.connections.iter().map(Connection::platform).collect()
    }
}

impl Connection {
    pub(crate) fn platform(&self) -> Platform {
        match self {
            Self::Telegram { .. } => Platform::Telegram,
            Self::Discord { .. } => Platform::Discord,
            Self::Slack { .. } => Platform::Slack,
        }
    }
}

pub(crate) fn dotenv_beside(path: &Path) -> PathBuf {
    folder_of(path).join(".env")
}

/// The variable is for an image, whose health check must work with any configuration.
fn listen(file: &File, environment: &Environment) -> Result<Option<SocketAddr>> {
    match (&file.http.listen, environment.text("SAYSO_HTTP_LISTEN")) {
        (Some(address), _) => Ok(Some(address.0)),
        (None, text) => {
            let address = text.map(|text| text.trim().parse()).transpose();
            address.context("SAYSO_HTTP_LISTEN is an address and a port, such as 127.0.0.1:9464")
        }
    }
}

/// Returns the address of a console on loopback, which is where to listen if nothing else says.
fn console_listen(file: &File) -> Result<Option<SocketAddr>> {
    let Some(url) = file.console.url.as_ref().map(|url| &url.0) else { return Ok(None) };
    if url.is_https() {
        bail!(
            "the console needs an address for your proxy to forward {url} to; under [http] write listen = \"127.0.0.1:9464\""
        );
    }
    let address: IpAddr = match url.as_url().host() {
        Some(Host::Ipv4(address)) => address.into(),
        Some(Host::Ipv6(address)) => address.into(),
        _ => Ipv4Addr::LOCALHOST.into(),
    };
    Ok(url.as_url().port_or_known_default().map(|port| SocketAddr::new(address, port)))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn store(file: &File, environment: &Environment, folder: &Path) -> Location {
    match file.store.url.clone().map_or_else(|| Location::File(STORE_NAME.into()), |url| url.0) {
        Location::File(path) => Location::File(folder.join(path)),
        Location::Postgres { url, .. } => Location::Postgres { url, password: environment.get("PGPASSWORD").cloned() },
    }
}

fn connections(file: &File, environment: &Environment) -> Result<Vec<Connection>> {
    let url = |table: &PlatformTable, default| {
        table.api_url.as_ref().map_or_else(|| Url::parse(default), |url| Ok(url.0.clone()))
    };
    let mut connections = Vec::new();
    if let Some(token) = environment.token("TELEGRAM_BOT_TOKEN")? {
        connections.push(Connection::Telegram { api_url: url(&file.telegram, "https://api.telegram.org")?, token });
    }
    if let Some(token) = environment.token("DISCORD_BOT_TOKEN")? {
        connections.push(Connection::Discord { api_url: url(&file.discord, "https://discord.com")?, token });
    }
    match (environment.token("SLACK_BOT_TOKEN")?, environment.token("SLACK_APP_TOKEN")?) {
        (Some(bot_token), Some(app_token)) => {
            connections.push(Connection::Slack {
                api_url: url(&file.slack, "https://slack.com/api")?,
                bot_token,
                app_token,
            });
        }
        (Some(_), None) => bail!(
            "SLACK_BOT_TOKEN is set, and Slack also needs SLACK_APP_TOKEN: the app-level token that starts with xapp-"
        ),
        (None, Some(_)) => {
            bail!("SLACK_APP_TOKEN is set, and Slack also needs SLACK_BOT_TOKEN: the bot token that starts with xoxb-")
        }
        (None, None) => {}
    }
    Ok(connections)
}

/// Sayso's own tokens and keys, and those that it hands on.
fn secrets(file: &File, environment: &Environment) -> Result<Vec<Secret>> {
    const OWN: [&str; 6] = [
        "TELEGRAM_BOT_TOKEN",
        "DISCORD_BOT_TOKEN",
        "SLACK_BOT_TOKEN",
        "SLACK_APP_TOKEN",
        "OPENAI_API_KEY",
        "ANTHROPIC_API_KEY",
    ];
    let mut secrets = Vec::new();
    for name in OWN {
        secrets.extend(environment.token(name)?);
    }
    for name in file.agent.key_env.iter().chain(&file.judge.key_env).chain(&file.transcription.key_env) {
        secrets.extend(environment.token(name.trim())?);
    }
    secrets.extend(environment.get("PGPASSWORD").cloned());
    let commands = file.commands.custom.values().map(|command| &command.env);
    let handed_on = commands.chain([&file.agent.env]).flat_map(|names| &names.0);
    secrets.extend(handed_on.filter_map(|name| environment.get(name).cloned()));
    Ok(secrets)
}

/// The named variables, for a program that is given no others.
fn handed_on(names: &[String], environment: &Environment) -> Result<Vec<(String, Secret)>> {
    let variable = |name: &String| match environment.get(name) {
        Some(value) => Ok((name.clone(), value.clone())),
        None if name.contains('=') => {
            bail!("`env` lists names only, as in env = [\"NOTES_TOKEN\"]; put the values in .env")
        }
        None => bail!("`env` names {name}, which is not set in the environment or in .env"),
    };
    names.iter().map(variable).collect()
}
