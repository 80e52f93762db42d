//! The `shell` tool, for coding agents whose own shell can't be held to the gate.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sayso_core::action::Confinement;
use sayso_core::agent::ToolSpec;
use sayso_core::secret::Secret;
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use crate::process::{ProcessTree, Program};
use crate::sandbox::{Bubblewrap, Mount};

const DEADLINE: Duration = Duration::from_secs(600);
const MOST_BYTES: u64 = 40_000;
/// Runs the line that it is given, with nothing to read. What the line leaves running ends with it.
const WRAPPER: &str = r#"line=$SAYSO_LINE; unset SAYSO_LINE; bash -c -- "$line" </dev/null 2>&1; printf '\n[exit code %s]' $?; kill -s KILL 0"#;

/// Where a coding agent and its commands run.
#[derive(Clone, Debug)]
pub(crate) struct ExecEnv {
    pub(crate) workspace: PathBuf,
    pub(crate) sandbox: Option<Arc<Bubblewrap>>,
}

impl ExecEnv {
    pub(crate) fn confinement(&self) -> Confinement {
        if self.sandbox.is_some() { Confinement::Sandboxed } else { Confinement::Unconfined }
    }

    /// A command that runs the program in the workspace, with a home of its own.
    pub(crate) async fn command(&self, program: Program, home: &Path, mut shown: Vec<Mount>) -> io::Result<Command> {
        shown.push(Mount::Writable(home.into()));
        let mut command = match &self.sandbox {
            Some(sandbox) => sandbox.command(program, shown).await?,
            None => program.command()?,
        };
        command.current_dir(&self.workspace).env("HOME", home);
        Ok(command)
    }
}

#[derive(Debug)]
pub(crate) struct Shell {
    pub(crate) spec: ToolSpec,
    pub(crate) exec_env: ExecEnv,
    /// The agent's program, whose variables each command gets.
    agent: Program,
}

impl Shell {
    pub(crate) fn new(exec_env: ExecEnv, agent: Program) -> Self {
        let spec = ToolSpec {
            name: "shell".into(),
            description:
                "Runs a bash command line in the workspace, and returns its output. Use it to read files too. \
                Each call starts afresh, and leaves nothing running."
                    .into(),
            parameters: json!({"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}),
        };
        Self { spec, exec_env, agent }
    }

    pub(crate) async fn run(&self, line: &str) -> String {
        match tokio::time::timeout(DEADLINE, self.output(line)).await {
            Ok(Ok(output)) => output,
            Ok(Err(error)) => format!("The command could not be run: {error}"),
            Err(_) => format!("The command was stopped after {} s.", DEADLINE.as_secs()),
        }
    }

    /// The command gets an empty home, so it can't alter the agent's settings.
    async fn output(&self, line: &str) -> io::Result<String> {
        let mut program = Program { argv: ["/bin/sh", "-c", WRAPPER].map(Into::into).into(), ..self.agent.clone() };
        // As an argument, a line that is a file's path would have the sandbox show that file.
        program.env.push(("SAYSO_LINE".into(), Secret::new(line)));
        let home = tempfile::tempdir()?;
        let (_tree, mut stdout, _) =
            ProcessTree::spawn(&mut self.exec_env.command(program, home.path(), Vec::new()).await?)?;
        let mut output = Vec::new();
        (&mut stdout).take(MOST_BYTES).read_to_end(&mut output).await?;
        let more = tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await?;
        let output = String::from_utf8_lossy(&output);
        Ok(if more == 0 { output.into() } else { format!("{output}\n[and {more} more bytes]") })
    }
}
