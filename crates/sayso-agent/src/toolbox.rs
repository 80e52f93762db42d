//! The tools that Sayso itself runs for an agent, each behind the gate.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use rustls::ClientConfig;
use sayso_core::action::{Action, ActionKind, ToolName};
use sayso_core::address::AddressPolicy;
use sayso_core::agent::{AgentError, Gate, ToolCatalog, ToolSpec};
use serde_json::{Map, Value};

use crate::fetch::Fetcher;
use crate::mcp::{Listed, Server, ServerSettings, Servers};
use crate::shell::Shell;
use crate::text::{LONGEST_OUTPUT, clip};
pub(crate) use crate::tool_output::ToolOutput;

/// Both providers take a tool's name up to this length, in letters, digits, `_` and `-`.
const LONGEST_NAME: usize = 64;

#[derive(Debug)]
pub(crate) struct Toolbox {
    workspace: PathBuf,
    servers: Servers,
    fetcher: Fetcher,
}

/// The tools as one turn finds them.
pub(crate) struct ToolSet<'a> {
    toolbox: &'a Toolbox,
    gate: &'a dyn Gate,
    /// By the name that the model knows.
    tools: BTreeMap<String, Tool<'a>>,
    down: Vec<&'a str>,
}

enum Tool<'a> {
    Fetch(&'a Fetcher),
    Shell(&'a Shell),
    Service(&'a ToolSpec),
    Server(&'a Server, Arc<Listed>),
}

impl Toolbox {
    pub(crate) fn new(
        workspace: PathBuf,
        servers: Vec<ServerSettings>,
        addresses: AddressPolicy,
        tls: &Arc<ClientConfig>,
    ) -> Self {
        Self { workspace, servers: Servers::new(servers, tls), fetcher: Fetcher::new(addresses, tls.clone()) }
    }

    pub(crate) fn servers(&self) -> &Servers {
        &self.servers
    }

    /// Lists the names of all tools, whoever may use them.
    pub(crate) async fn catalog(&self) -> ToolCatalog {
        let mut catalog = ToolCatalog { tools: vec![Tool::Fetch(&self.fetcher).name()], ..ToolCatalog::default() };
        for (server, tools) in self.servers.listings().await {
            match tools {
                Ok(tools) => catalog.tools.extend(tools.into_iter().map(|tool| Tool::Server(server, tool).name())),
                Err(_) => catalog.unreachable_servers.push(server.name().into()),
            }
        }
        catalog
    }

    pub(crate) async fn offer<'a>(&'a self, gate: &'a dyn Gate) -> ToolSet<'a> {
        let mut offer = ToolSet { toolbox: self, gate, tools: BTreeMap::new(), down: Vec::new() };
        offer.add(Tool::Fetch(&self.fetcher));
        gate.services().iter().for_each(|service| offer.add(Tool::Service(service)));
        for (server, tools) in self.servers.listings().await {
            match tools {
                Ok(tools) => tools.into_iter().for_each(|tool| offer.add(Tool::Server(server, tool))),
                Err(_) => offer.down.push(server.name()),
            }
        }
        offer
    }
}

impl<'a> ToolSet<'a> {
    fn add(&mut self, tool: Tool<'a>) {
        let plain = plain_name(&tool.name());
        let mut name = plain.clone();
        for number in 2.. {
            if !self.tools.contains_key(&name) {
                break;
            }
            name = format!("{plain}_{number}");
        }
        self.tools.insert(name, tool);
    }

    pub(crate) fn add_shell(&mut self, shell: &'a Shell) {
        self.add(Tool::Shell(shell));
    }

    /// Each under the name that the model knows.
    pub(crate) fn specs(&self) -> impl Iterator<Item = ToolSpec> {
        self.tools.iter().map(|(name, tool)| ToolSpec { name: name.clone(), ..tool.spec().clone() })
    }

    pub(crate) fn has(&self, tool: &ToolName) -> bool {
        self.tools.values().any(|offered| offered.name() == *tool)
    }

    /// An addition to the system prompt, so that the model can say why a tool is missing.
    pub(crate) fn outages(&self) -> String {
        self.down.iter().map(|server| format!("\n\nThe tool server `{server}` is down just now.")).collect()
    }

    pub(crate) fn name_of(&self, tool: &ToolName) -> String {
        let offered = self.tools.iter().find(|(_, offered)| offered.name() == *tool);
        offered.map_or_else(|| plain_name(tool), |(name, _)| name.clone())
    }

    /// What the model is to be told. An error means that the call's outcome is unknown, and ends the turn.
    pub(crate) async fn call(&self, name: &str, arguments: &Value) -> Result<ToolOutput, AgentError> {
        let Some(tool) = self.tools.get(name) else {
            return Ok("No such tool is available just now. Nothing ran.".into());
        };
        let Value::Object(arguments) = arguments else {
            return Ok("The arguments must be a JSON object. Nothing ran.".into());
        };
        let output = match tool {
            Tool::Fetch(fetcher) => {
                let Some(Value::String(url)) = arguments.get("url") else {
                    return Ok("web_fetch needs a `url`, as a string. Nothing ran.".into());
                };
                let kind = ActionKind::Fetch { url: url.clone() };
                self.gated(tool, arguments, kind, async { Ok(fetcher.fetch(url).await) }).await?
            }
            Tool::Shell(shell) => {
                let Some(Value::String(line)) = arguments.get("command") else {
                    return Ok("shell needs a `command`, as a string. Nothing ran.".into());
                };
                let kind = ActionKind::Shell { line: line.clone(), confinement: shell.site.confinement() };
                self.gated(tool, arguments, kind, async { Ok(shell.run(line).await) }).await?
            }
            Tool::Service(spec) => self.gate.serve(&spec.name, arguments.clone().into()).await,
            Tool::Server(server, listed) => {
                let kind = server.kind_of(listed);
                self.gated(tool, arguments, kind, server.call(&listed.spec.name, arguments.clone())).await?
            }
        };
        Ok(clip(output, LONGEST_OUTPUT).into())
    }

    /// Starts `work` only if the gate permits it.
    async fn gated(
        &self,
        tool: &Tool<'_>,
        arguments: &Map<String, Value>,
        kind: ActionKind,
        work: impl Future<Output = Result<String, AgentError>>,
    ) -> Result<String, AgentError> {
        // The gate must read a relative path as the tool will.
        let own_folder = if let Tool::Server(server, _) = tool { server.folder() } else { None };
        let folder = own_folder.unwrap_or_else(|| self.toolbox.workspace.clone());
        let action = Action { tool: tool.name(), arguments: arguments.clone().into(), folder, kind };
        match self.gate.permit(&action).await {
            Ok(permit) => {
                let output = work.await?;
                self.gate.finished(permit).await;
                Ok(output)
            }
            Err(refusal) => Ok(format!("Refused, and nothing ran: {refusal}")),
        }
    }
}

impl Tool<'_> {
    fn spec(&self) -> &ToolSpec {
        match self {
            Self::Fetch(fetcher) => &fetcher.spec,
            Self::Shell(shell) => &shell.spec,
            Self::Service(spec) => spec,
            Self::Server(_, listed) => &listed.spec,
        }
    }

    fn name(&self) -> ToolName {
        let server = if let Self::Server(server, _) = self { Some(server.name().into()) } else { None };
        ToolName { server, name: self.spec().name.clone() }
    }
}

/// Leaves room for a number that tells two such names apart.
fn plain_name(tool: &ToolName) -> String {
    let name = tool.server.as_ref().map_or_else(|| tool.name.clone(), |server| format!("{server}__{}", tool.name));
    name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).take(LONGEST_NAME - 4).collect()
}
