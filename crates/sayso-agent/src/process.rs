//! Runs child programs. They see none of the gateway's environment, and end when it drops them or dies.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::process::Stdio;
use std::time::Duration;
use std::{env, fs, io};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use sayso_core::secret::Secret;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio_util::task::AbortOnDropHandle;

/// The variables that every program inherits. None of them is secret.
const INHERITED: [&str; 6] = ["PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ"];
/// How many bytes of standard error are kept to explain a failure.
const STDERR_TAIL_BYTES: usize = 2048;

/// A command line, with the variables that it is handed.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub argv: Vec<String>,
    /// Secret variables, whose values are masked in all that the program says.
    pub env: Vec<(String, Secret)>,
    /// Plain variables.
    pub vars: Vec<(String, String)>,
}

impl Program {
    pub(crate) fn command(&self) -> io::Result<Command> {
        let (program, arguments) = self.parts()?;
        let mut command = self.with_environment(program);
        command.args(arguments);
        Ok(command)
    }

    pub(crate) fn parts(&self) -> io::Result<(&String, &[String])> {
        self.argv.split_first().ok_or_else(|| io::Error::other("the command is empty"))
    }

    /// Builds a command for any executable, with this program's variables.
    pub(crate) fn with_environment(&self, executable: impl AsRef<OsStr>) -> Command {
        let mut command = bare_command(executable);
        command.envs(self.variables());
        command
    }

    /// Lists the plain variables and then the secret ones.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let plain = self.vars.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        plain.chain(self.env.iter().map(|(name, value)| (name.as_str(), value.expose())))
    }
}

fn bare_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(INHERITED.into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
    command
}

/// A running program with all that it started. Dropping it kills them.
#[derive(Debug)]
pub(crate) struct ProcessTree {
    child: Child,
    /// A shell that leads the process group and kills it when its input closes, which happens even on `SIGKILL`.
    watchdog: Child,
    stderr: AbortOnDropHandle<Vec<u8>>,
}

impl ProcessTree {
    pub(crate) fn spawn(command: &mut Command) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let mut watchdog = bare_command("/bin/sh");
        watchdog.args(["-c", "read line; kill -s KILL 0"]).process_group(0);
        let watchdog = watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let group = pid(&watchdog).ok_or_else(|| io::Error::other("the shell ended at once"))?;
        command.process_group(group.as_raw_nonzero().get());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("the program has no pipes"));
        };
        let stderr = AbortOnDropHandle::new(tokio::spawn(tail(stderr)));
        Ok((Self { child, watchdog, stderr }, stdout, stdin))
    }

    /// Kills the program, and returns the last lines that it wrote to standard error. They may hold secrets.
    pub(crate) async fn stderr_tail(mut self) -> String {
        self.kill();
        let tail = tokio::time::timeout(Duration::from_secs(1), &mut self.stderr).await;
        let tail = tail.ok().and_then(Result::ok).unwrap_or_default();
        let tail = String::from_utf8_lossy(&tail);
        let mut lines: Vec<_> = tail.trim().lines().rev().take(3).collect();
        lines.reverse();
        lines.join(" ")
    }

    /// Kills the program and its descendants.
    ///
    /// Neither child has been waited for, so their ids can't have passed to other processes.
    fn kill(&self) {
        // Coding agents start each shell in a group of its own, so the tree is walked before it comes apart.
        let mut tree: Vec<_> = pid(&self.child).into_iter().collect();
        while let Some(process) = tree.pop() {
            tree.extend(children(process));
            let _already_gone = kill_process(process, Signal::KILL);
        }
        let _already_gone = pid(&self.watchdog).map(|group| kill_process_group(group, Signal::KILL));
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.kill();
    }
}

fn pid(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.try_into().ok()?)
}

/// Lists a process's children. On systems other than Linux it finds none.
fn children(parent: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{}/task", parent.as_raw_nonzero())).into_iter().flatten().flatten();
    let listed: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    listed.split_whitespace().filter_map(|child| Pid::from_raw(child.parse().ok()?)).collect()
}

/// Reads standard error to its end, and keeps only the last bytes.
async fn tail(mut stderr: ChildStderr) -> Vec<u8> {
    let (mut kept, mut chunk) = (VecDeque::new(), Vec::with_capacity(STDERR_TAIL_BYTES));
    while stderr.read_buf(&mut chunk).await.is_ok_and(|read| read > 0) {
        kept.extend(chunk.drain(..));
        kept.drain(..kept.len().saturating_sub(STDERR_TAIL_BYTES));
    }
    kept.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_program_ends_when_the_gateways_pipes_close_even_if_nothing_is_dropped() {
        let (mut tree, mut stdout, _stdin) = ProcessTree::spawn(bare_command("sleep").arg("600")).unwrap();
        drop(tree.watchdog.stdin.take());
        let ending = tokio::time::timeout(Duration::from_secs(30), stdout.read(&mut [0])).await;
        assert_eq!(ending.unwrap().unwrap(), 0);
    }
}
