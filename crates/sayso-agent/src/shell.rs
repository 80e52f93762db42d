//! The `shell` tool, for coding agents whose own shell can't be held to the gate.

use std::time::Duration;

use sayso_core::agent::ToolSpec;
use serde_json::json;

use crate::workspace::Workspace;

const TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub(crate) struct Shell {
    pub(crate) spec: ToolSpec,
    pub(crate) workspace: Workspace,
}

impl Shell {
    pub(crate) fn new(workspace: Workspace) -> Self {
        let spec = ToolSpec {
            name: "shell".into(),
            description: "Runs a bash command line in the workspace, and returns its output.".into(),
            parameters: json!({"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}),
        };
        Self { spec, workspace }
    }

    pub(crate) async fn run(&self, line: &str) -> String {
        match self.workspace.sandbox.run(line, TIMEOUT).await {
            Ok(output) => output.to_string(),
            Err(error) => format!("The command could not be run: {error}"),
        }
    }
}
