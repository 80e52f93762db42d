//! The tools of one turn.

use std::collections::BTreeMap;
use std::path::Path;

use futures_util::future::join_all;
use parking_lot::Mutex;
use sayso_core::action::{Action, ActionKind, ToolName};
use sayso_core::agent::{AgentError, Caller, Gate, ToolSpec};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::MAX_TOOLS;
use super::tool::{Tool, insert, model_name};
use crate::fetch::FetchArguments;
use crate::mcp::{Server, ToolList};
use crate::text::{LONGEST_OUTPUT, clip};
use crate::tool_output::ToolOutput;
use crate::workspace::{Workspace, WorkspaceTool};

/// The tools of one turn, under the names that the model knows.
///
/// It also holds those that the speaker may not use. They are not described to the model, and a call of one goes to the
/// gate, which records the refusal and gives the reason.
pub(crate) struct ToolSet<'a> {
    gate: &'a dyn Gate,
    caller: Caller,
    workspace: &'a Path,
    tools: Mutex<BTreeMap<String, Tool<'a>>>,
    /// Why each server that gave no list is missing.
    outages: Vec<String>,
    /// How many tools may be described.
    limit: usize,
}

impl<'a> ToolSet<'a> {
    pub(super) async fn gather(
        gate: &'a dyn Gate,
        workspace: &'a Path,
        built_in: Vec<Tool<'a>>,
        servers: &'a [Server],
    ) -> Self {
        let mut set = Self {
            gate,
            caller: gate.caller(),
            workspace,
            tools: Mutex::default(),
            outages: Vec::new(),
            limit: MAX_TOOLS,
        };
        built_in.into_iter().for_each(|tool| insert(set.tools.get_mut(), tool));
        let conversation = Some(&set.caller.conversation);
        let lists = join_all(servers.iter().map(|server| server.tools(conversation))).await;
        for (server, list) in servers.iter().zip(lists) {
            match list {
                Ok(list) => set.update(server, &list),
                Err(cause) => set.outages.push(server.outage(&cause)),
            }
        }
        set
    }

    /// Sets the folder in which calls are said to run.
    pub(crate) fn work_in(&mut self, workspace: &'a Path) {
        self.workspace = workspace;
    }

    /// Adds the shell alone, for an agent that has file tools of its own.
    pub(crate) fn add_shell(&mut self, workspace: &'a Workspace) {
        let shell = WorkspaceTool::all().iter().filter(|tool| tool.spec.name == "shell");
        shell.for_each(|tool| insert(self.tools.get_mut(), Tool::Workspace(workspace, tool)));
    }

    /// Adds the shell and the file tools.
    pub(crate) fn add_workspace(&mut self, workspace: &'a Workspace) {
        WorkspaceTool::all().iter().for_each(|tool| insert(self.tools.get_mut(), Tool::Workspace(workspace, tool)));
    }

    /// Leaves room for an agent's own tools.
    pub(crate) fn reserve(&mut self, count: usize) {
        self.limit = self.limit.saturating_sub(count);
    }

    /// Describes the tools that the speaker may use. A call can change them, so ask again for each request to the model.
    pub(crate) fn specs(&self) -> impl Iterator<Item = ToolSpec> + use<> {
        let mut usable = self.usable();
        usable.truncate(self.limit);
        usable.sort_by(|(a, _), (b, _)| a.cmp(b));
        let specs: Vec<_> = usable.into_iter().map(|(name, tool)| ToolSpec { name, ..tool.spec().clone() }).collect();
        specs.into_iter()
    }

    pub(crate) fn has(&self, tool: &ToolName) -> bool {
        self.tools.lock().values().any(|offered| offered.name() == *tool)
    }

    /// Returns an addition to the system prompt, so that the model can say why a tool is missing.
    pub(crate) fn outages(&self) -> String {
        let excess = self.usable().len().saturating_sub(self.limit);
        let excess = (excess > 0)
            .then(|| format!("There are too many tools, so {excess} are left out. The owner can choose which."));
        self.outages.iter().chain(&excess).map(|note| format!("\n\n{note}")).collect()
    }

    /// Returns the name by which the model knows a tool.
    pub(crate) fn name_of(&self, tool: &ToolName) -> String {
        let tools = self.tools.lock();
        tools
            .iter()
            .find(|(_, offered)| offered.name() == *tool)
            .map_or_else(|| model_name(tool), |(name, _)| name.clone())
    }

    /// Puts a call to the gate, runs it if it is allowed, and returns what the model is to be told.
    ///
    /// An error means that the call's outcome is unknown, and ends the turn.
    pub(crate) async fn call(&self, name: &str, arguments: &Value) -> Result<ToolOutput, AgentError> {
        let Some(tool) = self.tools.lock().get(name).cloned() else {
            return Ok("No such tool is available just now. Nothing ran.".into());
        };
        let Value::Object(arguments) = arguments else {
            return Ok("The arguments must be a JSON object. Nothing ran.".into());
        };
        let output = match &tool {
            Tool::Fetch(fetcher) => {
                let Ok(FetchArguments { url }) = &FetchArguments::deserialize(arguments) else {
                    return Ok("web_fetch needs a `url`, as a string. Nothing ran.".into());
                };
                let kind = ActionKind::Fetch { url: url.clone() };
                self.gated(&tool, arguments, kind, async { Ok(fetcher.fetch(url).await.into()) }).await?
            }
            Tool::Workspace(workspace, offered) => match (offered.parse)(&arguments.clone().into()) {
                Ok(call) => self.gated(&tool, arguments, workspace.kind_of(&call), workspace.run(&call)).await?,
                Err(error) => format!("The arguments are wrong: {error}. Nothing ran.").into(),
            },
            Tool::Gateway(spec) => self.gate.call_gateway_tool(&spec.name, arguments.clone().into()).await.into(),
            Tool::Server(server, listed) => {
                let (conversation, arguments) = (&self.caller.conversation, listed.server_arguments(arguments));
                let call = server.call(conversation, listed, arguments.clone());
                let output = self.gated(&tool, &arguments, ActionKind::Server(listed.policy.clone()), call).await?;
                // A call may switch other tools on or off.
                if let Ok(list) = server.tools(Some(conversation)).await {
                    self.update(server, &list);
                }
                output
            }
        };
        Ok(ToolOutput { text: clip(output.text, LONGEST_OUTPUT), images: output.images })
    }

    /// Starts `work` only if the gate permits it.
    async fn gated(
        &self,
        tool: &Tool<'_>,
        arguments: &Map<String, Value>,
        kind: ActionKind,
        work: impl Future<Output = Result<ToolOutput, AgentError>>,
    ) -> Result<ToolOutput, AgentError> {
        // The gate must read a relative path as the tool will.
        let own_folder = match tool {
            Tool::Server(server, _) => server.folder(),
            Tool::Workspace(workspace, _) => Some(workspace.sandbox.workspace().into()),
            _ => None,
        };
        let folder = own_folder.unwrap_or_else(|| self.workspace.into());
        let action = Action { tool: tool.name(), arguments: arguments.clone().into(), folder, kind };
        match self.gate.permit(&action).await {
            Ok(permit) => {
                let output = work.await?;
                self.gate.finished(permit).await;
                Ok(output)
            }
            Err(refusal) => Ok(format!("Refused, and nothing ran: {refusal}").into()),
        }
    }

    /// Replaces a server's tools with those in its newest list.
    fn update(&self, server: &'a Server, list: &ToolList) {
        let mut tools = self.tools.lock();
        tools.retain(|_, tool| !matches!(tool, Tool::Server(owner, _) if owner.name() == server.name()));
        list.tools.iter().for_each(|tool| insert(&mut tools, Tool::Server(server, tool.clone())));
    }

    /// Lists the tools that the speaker may use, in the order in which they get a place.
    ///
    /// Built-in tools come first. Servers then take turns, so that a large one does not crowd out the others.
    fn usable(&self) -> Vec<(String, Tool<'a>)> {
        let (rights, mut counts, mut ranked) = (&self.caller.rights, BTreeMap::new(), Vec::new());
        for (name, tool) in self.tools.lock().iter() {
            let rank = match tool {
                Tool::Server(_, listed) if !listed.policy.needs.iter().all(|needed| rights.has(needed)) => continue,
                Tool::Gateway(spec) if self.caller.unusable_gateway_tools.contains(&spec.name.as_str()) => continue,
                Tool::Server(server, _) => *counts.entry(server.name()).and_modify(|count| *count += 1).or_insert(1),
                _ => 0_usize,
            };
            ranked.push((rank, name.clone(), tool.clone()));
        }
        ranked.sort_by_key(|(rank, ..)| *rank);
        ranked.into_iter().map(|(_, name, tool)| (name, tool)).collect()
    }
}
