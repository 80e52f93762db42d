//! The tools that Sayso itself runs for an agent, each behind the gate.

mod tool;
mod tool_set;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::join_all;
use rustls::ClientConfig;
use sayso_core::adapter::{Fault, Finding};
use sayso_core::address::AddressPolicy;
use sayso_core::agent::{Gate, ToolCatalog, ToolSpec};

use self::tool::{Tool, insert};
pub(crate) use self::tool_set::ToolSet;
use crate::fetch::Fetcher;
use crate::mcp::{Server, ServerSettings};
pub(crate) use crate::tool_output::ToolOutput;

/// How many tools a model is offered at once. OpenAI refuses a request with more.
const MAX_TOOLS: usize = 128;
/// How many of those `doctor` expects to go to tools that are no server's.
const BUILT_IN_ALLOWANCE: usize = 12;

/// All the tools of one agent, for as long as the gateway runs.
#[derive(Debug)]
pub(crate) struct Toolbox {
    workspace: PathBuf,
    servers: Vec<Server>,
    fetcher: Fetcher,
}

impl Toolbox {
    /// Creates the toolbox without starting any server.
    pub(crate) fn new(
        workspace: PathBuf,
        servers: Vec<ServerSettings>,
        addresses: AddressPolicy,
        tls: &Arc<ClientConfig>,
    ) -> Self {
        let servers = servers.into_iter().map(|settings| Server::new(settings, tls.clone())).collect();
        Self { workspace, servers, fetcher: Fetcher::new(addresses, tls.clone()) }
    }

    /// Gathers the tools for the turn to which the gate belongs.
    pub(crate) async fn offer<'a>(&'a self, gate: &'a dyn Gate) -> ToolSet<'a> {
        let built_in = [Tool::Fetch(&self.fetcher)].into_iter().chain(gate.gateway_tools().iter().map(Tool::Gateway));
        ToolSet::gather(gate, &self.workspace, built_in.collect(), &self.servers).await
    }

    /// Describes the tools as a speaker with every permission is offered them, less the gateway's own.
    pub(crate) async fn all_specs(&self) -> Vec<ToolSpec> {
        let lists = join_all(self.servers.iter().map(async |server| (server, server.tools(None).await))).await;
        let mut tools = BTreeMap::new();
        insert(&mut tools, Tool::Fetch(&self.fetcher));
        for (server, list) in lists {
            list.iter()
                .flat_map(|list| &list.tools)
                .for_each(|tool| insert(&mut tools, Tool::Server(server, tool.clone())));
        }
        tools.into_iter().take(MAX_TOOLS).map(|(name, tool)| ToolSpec { name, ..tool.spec().clone() }).collect()
    }

    /// Lists the names of all tools, whoever may use them.
    pub(crate) async fn catalog(&self) -> ToolCatalog {
        let mut catalog = ToolCatalog { tools: vec![Tool::Fetch(&self.fetcher).name()], ..ToolCatalog::default() };
        for (server, list) in join_all(self.servers.iter().map(async |server| (server, server.tools(None).await))).await
        {
            match list {
                Ok(list) => {
                    catalog.tools.extend(list.tools.iter().map(|tool| Tool::Server(server, tool.clone()).name()))
                }
                Err(_) => catalog.unreachable_servers.push(server.name().into()),
            }
        }
        catalog
    }

    /// Starts each tool server, and reports on it for `sayso doctor`.
    pub(crate) async fn diagnose(&self) -> Vec<Finding> {
        let mut findings: Vec<_> =
            join_all(self.servers.iter().map(Server::diagnose)).await.into_iter().flatten().collect();
        let count = self.catalog().await.tools.iter().filter(|tool| tool.server.is_some()).count();
        if count + BUILT_IN_ALLOWANCE > MAX_TOOLS {
            findings.push(Finding::Warning(Fault::new(
                format!("The servers have {count} tools, and a model is offered at most {MAX_TOOLS}, built-in ones included."),
                "List the tools that you want in tools under each [agent.mcp.<name>].",
            )));
        }
        findings
    }
}
