//! One tool of any kind, and its names.

use std::collections::BTreeMap;
use std::sync::Arc;

use sayso_core::action::ToolName;
use sayso_core::agent::ToolSpec;

use crate::fetch::Fetcher;
use crate::mcp::{McpTool, Server};
use crate::workspace::{Workspace, WorkspaceTool};

/// Both providers take a tool's name up to this length, in letters, digits, `_` and `-`.
const MAX_NAME: usize = 64;

#[derive(Clone)]
pub(super) enum Tool<'a> {
    Fetch(&'a Fetcher),
    /// The shell or a file tool, in a turn's sandbox.
    Workspace(&'a Workspace, &'static WorkspaceTool),
    /// A tool that the gateway provides.
    Gateway(&'a ToolSpec),
    Server(&'a Server, Arc<McpTool>),
}

impl Tool<'_> {
    pub(super) fn spec(&self) -> &ToolSpec {
        match self {
            Self::Fetch(fetcher) => &fetcher.spec,
            Self::Workspace(_, tool) => &tool.spec,
            Self::Gateway(spec) => spec,
            Self::Server(_, tool) => &tool.spec,
        }
    }

    /// Returns the name that rules and cards use.
    pub(super) fn name(&self) -> ToolName {
        let server = if let Self::Server(server, _) = self { Some(server.name().into()) } else { None };
        ToolName { server, name: self.spec().name.clone() }
    }
}

/// Spells a tool's name for a model. It leaves room for a number that tells two such names apart.
pub(super) fn model_name(tool: &ToolName) -> String {
    let name = tool.server.as_ref().map_or_else(|| tool.name.clone(), |server| format!("{server}__{}", tool.name));
    name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).take(MAX_NAME - 4).collect()
}

/// Adds a tool under a name that no other has.
pub(super) fn insert<'a>(tools: &mut BTreeMap<String, Tool<'a>>, tool: Tool<'a>) {
    let plain = model_name(&tool.name());
    let mut name = plain.clone();
    for number in 2.. {
        if !tools.contains_key(&name) {
            break;
        }
        name = format!("{plain}_{number}");
    }
    tools.insert(name, tool);
}
