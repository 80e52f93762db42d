//! Child programs that see none of the gateway's environment, and end when it is done with them or dies.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::process::Stdio;
use std::time::Duration;
use std::{env, fs, io};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use sayso_core::secret::{Secret, Secrets};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio_util::task::AbortOnDropHandle;

/// What any program needs, and none of it secret.
const INHERITED: [&str; 6] = ["PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ"];
/// Bytes of standard error that are kept to explain a failure.
const LAST_WORDS: usize = 2048;

/// A command line, with the variables that it is handed.
#[derive(Clone, Debug)]
pub struct Program {
    pub argv: Vec<String>,
    pub env: Vec<(String, Secret)>,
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

    /// A command for any executable, with this program's variables.
    pub(crate) fn with_environment(&self, executable: impl AsRef<OsStr>) -> Command {
        let mut command = bare_command(executable);
        command.envs(self.env.iter().map(|(name, value)| (name, value.expose())));
        command
    }

    pub(crate) fn secrets(&self) -> Secrets {
        Secrets::new(self.env.iter().map(|(_, value)| value.clone()))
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
    /// Leads the process group, and kills it when its input closes, as it does even if the gateway is killed.
    warden: Child,
    stderr: AbortOnDropHandle<Vec<u8>>,
}

impl ProcessTree {
    pub(crate) fn spawn(command: &mut Command) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let mut warden = bare_command("/bin/sh");
        warden.args(["-c", "read line; kill -s KILL 0"]).process_group(0);
        let warden = warden.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let group = pid(&warden).ok_or_else(|| io::Error::other("the shell ended at once"))?;
        command.process_group(group.as_raw_nonzero().get());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("the program has no pipes"));
        };
        let stderr = AbortOnDropHandle::new(tokio::spawn(tail(stderr)));
        Ok((Self { child, warden, stderr }, stdout, stdin))
    }

    /// Kills the program, and returns the last lines that it wrote to standard error. They may hold secrets.
    pub(crate) async fn last_words(mut self) -> String {
        self.kill();
        let tail = tokio::time::timeout(Duration::from_secs(1), &mut self.stderr).await;
        let tail = tail.ok().and_then(Result::ok).unwrap_or_default();
        let tail = String::from_utf8_lossy(&tail);
        let mut lines: Vec<_> = tail.trim().lines().rev().take(3).collect();
        lines.reverse();
        lines.join(" ")
    }

    /// Neither child has been waited for, so their ids can't have passed to other processes.
    fn kill(&self) {
        // Coding agents start each shell in a group of its own, so the tree is walked before it comes apart.
        let mut tree: Vec<_> = pid(&self.child).into_iter().collect();
        while let Some(process) = tree.pop() {
            tree.extend(children(process));
            let _already_gone = kill_process(process, Signal::KILL);
        }
        let _already_gone = pid(&self.warden).map(|group| kill_process_group(group, Signal::KILL));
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

/// Only Linux can tell.
fn children(parent: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{}/task", parent.as_raw_nonzero())).into_iter().flatten().flatten();
    let listed: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    listed.split_whitespace().filter_map(|child| Pid::from_raw(child.parse().ok()?)).collect()
}

async fn tail(mut stderr: ChildStderr) -> Vec<u8> {
    let (mut kept, mut chunk) = (VecDeque::new(), Vec::with_capacity(LAST_WORDS));
    while stderr.read_buf(&mut chunk).await.is_ok_and(|read| read > 0) {
        kept.extend(chunk.drain(..));
        kept.drain(..kept.len().saturating_sub(LAST_WORDS));
    }
    kept.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_program_ends_when_the_gateways_pipes_close_even_if_nothing_is_dropped() {
        let (mut tree, mut stdout, _stdin) = ProcessTree::spawn(bare_command("sleep").arg("600")).unwrap();
        drop(tree.warden.stdin.take());
        let ending = tokio::time::timeout(Duration::from_secs(30), stdout.read(&mut [0])).await;
        assert_eq!(ending.unwrap().unwrap(), 0);
    }
}
