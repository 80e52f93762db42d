//! Runs the programs of custom commands.

use std::io;

use async_trait::async_trait;
use sayso_gateway::{ProgramCall, ProgramOutput, ProgramRunner};
use sayso_sandbox::process::ProcessTree;
use tokio::io::AsyncReadExt;
use tokio::process::Command;

/// Runs each program as a process tree, so that cutting it short also ends all that it started.
pub(crate) struct Programs;

#[async_trait]
impl ProgramRunner for Programs {
    async fn run(&self, call: ProgramCall) -> io::Result<ProgramOutput> {
        let mut command = Command::new(&call.program);
        command.args(&call.arguments).current_dir(&call.folder).env_clear();
        command.envs(call.environment.iter().map(|(name, value)| (name, value.expose())));
        let (mut tree, output, input) = ProcessTree::spawn(&mut command)?;
        drop(input);

        let mut stdout = Vec::new();
        output.take(call.max_output_bytes.saturating_add(1)).read_to_end(&mut stdout).await?;
        if stdout.len() as u64 > call.max_output_bytes {
            return Ok(ProgramOutput::PrintedTooMuch);
        }
        let status = tree.wait().await?;
        if !status.success() {
            return Ok(ProgramOutput::Failed { status, stdout, stderr_tail: tree.stderr_tail().await });
        }
        // A program that succeeded may mean to leave something running, such as a server that it restarted.
        tree.detach().await;
        Ok(ProgramOutput::Succeeded { stdout })
    }
}
