//! The `[projects.<name>]` tables.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use sayso_core::forge::ForgeKind;
use sayso_core::host::HostName;
use sayso_core::id::{Digest, ProjectName};
use sayso_core::project::Project;
use sayso_core::proposal::BranchName;
use sayso_core::secret::Secret;
use sayso_forge::Remote;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};
use url::Url;

use super::agent::{self, Agents};
use super::complaint::Source;
use super::file::{File, HostEntry, ProjectTable, Switch};
use super::sandbox::{self, SandboxConfig};
use crate::environment::Environment;

/// If a project's agent sets the first key, it does not inherit the others, which describe another server or program.
const NOT_INHERITED: [(&str, &[&str]); 4] = [
    ("base_url", &["key_env", "api"]),
    ("provider", &["base_url", "key_env", "api", "model"]),
    ("command", &["kind", "profile"]),
    ("profile", &["kind"]),
];

/// One project, with all that the binary needs to build it.
#[derive(Debug)]
pub(crate) struct ProjectConfig {
    pub(crate) policy: Project,
    /// `[agent]`, with the project's own keys laid over it. Its judge is not used.
    pub(crate) agents: Agents,
    pub(crate) sandbox: SandboxConfig,
    pub(crate) repository: Option<RepositoryConfig>,
    /// The bearer tokens of those of its hosts that have one.
    pub(crate) host_tokens: BTreeMap<HostName, Secret>,
    /// Every key and token that it names.
    pub(crate) secrets: Vec<Secret>,
}

/// Where a project's code is.
#[derive(Debug)]
pub(crate) struct RepositoryConfig {
    pub(crate) remote: Remote,
    /// The remote's default branch if `None`.
    pub(crate) branch: Option<BranchName>,
    /// As stated, or else as the host's name tells. With none, only branches are published.
    pub(crate) forge: Option<ForgeKind>,
    pub(crate) api_url: Option<Url>,
    pub(crate) setup: Option<String>,
    pub(crate) submodules: bool,
}

impl ProjectConfig {
    /// Returns a hash that changes when the project has to be built anew. A change of `match` or `hosts` alone does not.
    pub(crate) fn fingerprint(&self) -> Digest {
        let settings =
            format!("{:?} {:?} {:?} {:?}", self.agents, self.sandbox, self.repository, self.host_tokens.keys());
        Digest::of([settings.as_str()].into_iter().chain(self.secrets.iter().map(Secret::expose)))
    }
}

/// Reads every project in the order of the file, and then `default`.
pub(super) fn read(
    file: &File,
    source: &Source<'_>,
    environment: &Environment,
    folder: &Path,
) -> Result<Vec<ProjectConfig>> {
    let mut tables: Vec<_> = file.projects.iter().collect();
    tables.sort_by_key(|(key, _)| key.span().start);
    let mut projects: Vec<ProjectConfig> = Vec::new();
    for (key, table) in tables {
        let name = check_name(key.get_ref(), &projects).map_err(|cause| source.wrong(key.span(), cause))?;
        let merged = with_agent_of(key.get_ref(), source)?;
        let mut agents = agent::choose(&merged, source, environment, folder)?;
        if merged.agent.workspace.is_none() {
            agents.workspace = folder.join("workspaces").join(name.as_str());
        }
        let project = project(name, table, &merged, agents, environment, folder);
        projects.push(project.map_err(|cause| source.wrong(key.span(), cause))?);
    }
    let agents = agent::choose(file, source, environment, folder)?;
    projects.push(project(ProjectName::default(), &ProjectTable::default(), file, agents, environment, folder)?);
    Ok(projects)
}

fn check_name(text: &str, earlier: &[ProjectConfig]) -> Result<ProjectName> {
    let name = ProjectName::parse(text)
        .context("a project's name is up to 32 letters, digits, - and _, as in [projects.shop]")?;
    ensure!(!name.is_default(), "`default` is the project that [agent] describes; give this one another name");
    ensure!(
        earlier.iter().all(|other| other.policy.name != name),
        "there is a project {name} already, and capitals make no difference"
    );
    Ok(name)
}

/// Reads the file again, with a project's `agent` table laid over `[agent]`. Errors then still name the right line.
fn with_agent_of(project: &str, source: &Source<'_>) -> Result<File> {
    let mut root = DeTable::parse(source.text).map_err(|error| source.unreadable(&error))?;
    let own = table_at(root.get_ref(), &["projects", project, "agent"]).cloned().unwrap_or_default();
    let mut merged = table_at(root.get_ref(), &["agent"]).cloned().unwrap_or_default();
    let kind = own.get("kind").and_then(|kind| kind.get_ref().as_str());
    let of_program =
        ["command", "profile"].iter().filter(|_| kind.is_some_and(|kind| !kind.trim().eq_ignore_ascii_case("acp")));
    for key in
        NOT_INHERITED.iter().filter(|(key, _)| own.contains_key(*key)).flat_map(|(_, keys)| *keys).chain(of_program)
    {
        merged.remove(*key);
    }
    merged.extend(own);
    root.get_mut().insert(Spanned::new(0..0, "agent".into()), Spanned::new(0..0, DeValue::Table(merged)));
    File::deserialize(Deserializer::from(root)).map_err(|error| source.unreadable(&error))
}

fn table_at<'a, 'i>(root: &'a DeTable<'i>, keys: &[&str]) -> Option<&'a DeTable<'i>> {
    keys.iter().try_fold(root, |table, key| table.get(*key)?.get_ref().as_table())
}

/// Checks one project. `merged` is the file with the project's agent as its `[agent]`.
fn project(
    name: ProjectName,
    table: &ProjectTable,
    merged: &File,
    agents: Agents,
    environment: &Environment,
    folder: &Path,
) -> Result<ProjectConfig> {
    let token = table.token_env.as_deref().map(|variable| named_token(variable, environment)).transpose()?;
    let repository = repository(table, merged, token.clone(), folder)?;
    let (mut hosts, mut host_tokens) = (Vec::new(), BTreeMap::new());
    for entry in &table.hosts.as_ref().unwrap_or(&merged.agent.hosts).0 {
        let (HostEntry::Name(text) | HostEntry::Table { name: text, .. }) = entry;
        let host: HostName = text.parse()?;
        if let HostEntry::Table { token_env: Some(variable), .. } = entry {
            host_tokens.insert(host.clone(), named_token(variable, environment)?);
        }
        hosts.push(host);
    }
    let of_servers = agents.servers.iter().flat_map(|server| server.credentials());
    let secrets = super::secrets(merged, environment)?.into_iter().chain(of_servers).chain(token);
    let matches = table.matches.0.iter().map(|rule| rule.0.clone()).collect();
    Ok(ProjectConfig {
        policy: Project { name, matches, hosts, has_repository: repository.is_some() },
        secrets: secrets.chain(host_tokens.values().cloned()).collect(),
        sandbox: sandbox::read(&merged.agent, &agents, environment, folder)?,
        agents,
        repository,
        host_tokens,
    })
}

fn repository(
    table: &ProjectTable,
    merged: &File,
    token: Option<Secret>,
    folder: &Path,
) -> Result<Option<RepositoryConfig>> {
    let Some(address) = &table.repository else {
        let stated = [
            ("branch", table.branch.is_some()),
            ("token_env", table.token_env.is_some()),
            ("forge", table.forge.is_some()),
            ("api_url", table.api_url.is_some()),
            ("setup", table.setup.is_some()),
            ("submodules", table.submodules.is_some()),
        ];
        return match stated.iter().find(|(_, is_stated)| *is_stated) {
            Some((key, _)) => Err(anyhow!("`{key}` needs a `repository`; add one, or remove `{key}`")),
            None => Ok(None),
        };
    };
    if merged.agent.sandbox.is_some_and(|word| word.0 == Switch::Off) {
        bail!(
            "a project with a `repository` runs commands with no card, so it needs the sandbox; remove sandbox = \"off\", or set sandbox = \"on\" for this project's agent"
        );
    }
    ensure!(table.agent.workspace.is_none(), "a project has a `repository` or a `workspace` folder, and not both");
    let remote = Remote::parse(address, folder, token)?;
    let forge = table.forge.map(|word| word.0).or_else(|| remote.forge_kind());
    ensure!(forge.is_some() || table.api_url.is_none(), "`api_url` needs `forge`: \"github\", \"gitlab\" or \"gitea\"");
    Ok(Some(RepositoryConfig {
        branch: table.branch.as_deref().map(str::parse).transpose()?,
        api_url: table.api_url.as_ref().map(|url| url.0.clone()),
        setup: table.setup.as_deref().map(str::trim).filter(|command| !command.is_empty()).map(str::to_owned),
        submodules: table.submodules.unwrap_or(false),
        remote,
        forge,
    }))
}

/// Returns the token in a variable. The error does not repeat the name, which may be the token itself.
fn named_token(variable: &str, environment: &Environment) -> Result<Secret> {
    environment
        .token(variable.trim())?
        .context("`token_env` must name a variable that is set in the environment or in .env")
}
