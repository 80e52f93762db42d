//! Programs that run outside any sandbox, such as tool servers and custom commands.
//!
//! They see none of the gateway's environment, and end when it is done with them or dies.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;
use std::{env, fs, io};

use rustix::process::{Pid, Signal, kill_process_group};
use sayso_core::id::random_hex;
use sayso_core::secret::{Secret, Secrets};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio_util::task::AbortOnDropHandle;

use crate::kill::{kill_trees, parse_pid};

/// The variables that any program needs. None is secret.
pub(crate) const INHERITED: [&str; 6] = ["PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ"];
/// The variable that marks every process of one tree.
const MARKER: &str = "SAYSO_PROCESS_TREE";
/// Bytes of standard error that are kept to explain a failure.
const STDERR_BYTES: usize = 2048;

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
    /// Builds a command that runs the program outside any sandbox.
    pub fn command(&self) -> io::Result<Command> {
        let (program, arguments) = self.argv.split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
        let mut command = bare_command(program);
        command.args(arguments).envs(self.variables());
        Ok(command)
    }

    /// Lists the plain variables and then the secret ones.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let plain = self.vars.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        plain.chain(self.env.iter().map(|(name, value)| (name.as_str(), value.expose())))
    }

    /// Returns the values to hide in whatever the program prints.
    pub fn secrets(&self) -> Secrets {
        Secrets::new(self.env.iter().map(|(_, value)| value.clone()))
    }
}

pub(crate) fn bare_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(INHERITED.into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
    command
}

/// A running program with all that it started. Dropping it kills them.
#[derive(Debug)]
pub struct ProcessTree {
    child: Child,
    /// Leads the process group, and kills it when its input closes, as it does even if the gateway is killed.
    leader: Child,
    marker: String,
    stderr: StderrTail,
}

impl ProcessTree {
    /// Starts a command with its standard streams piped.
    pub fn spawn(command: &mut Command) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let mut leader = bare_command("/bin/sh");
        leader.args(["-c", "read line; kill -s KILL 0"]).process_group(0);
        let leader = leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let group = pid(&leader).ok_or_else(|| io::Error::other("the shell ended at once"))?;
        let marker = random_hex(20);
        command.process_group(group.as_raw_nonzero().get()).env(MARKER, &marker);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("the program has no pipes"));
        };
        Ok((Self { child, leader, marker, stderr: StderrTail::new(stderr) }, stdout, stdin))
    }

    /// Waits for the program itself. What it left running lives until the tree is dropped.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Lets what the program left running live on, such as a server that it restarted.
    pub async fn detach(mut self) {
        // With its leader gone, the group is not killed when the tree is dropped.
        let _already_gone = self.leader.kill().await;
    }

    /// Kills the tree, and returns the last lines of its standard error. They may hold secrets.
    pub async fn stderr_tail(mut self) -> String {
        self.kill();
        self.stderr.last_lines().await
    }

    /// A child has an id only until it has been waited for, so no id here can have passed to another process.
    fn kill(&self) {
        let Some(leader) = pid(&self.leader) else { return };
        let started = start_time(leader);
        kill_trees(pid(&self.child));
        let _already_gone = kill_process_group(leader, Signal::KILL);
        if let Some(started) = started {
            let marker = format!("{MARKER}={}", self.marker);
            let _best_effort = std::thread::Builder::new().spawn(move || kill_trees(daemons(started, &marker)));
        }
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A child that leads a process group. Dropping it kills the group, unless the child has been waited for.
#[derive(Debug)]
pub(crate) struct GroupLeader(pub(crate) Child);

impl GroupLeader {
    pub(crate) fn spawn(command: &mut Command) -> io::Result<Self> {
        command.process_group(0).spawn().map(Self)
    }
}

impl Drop for GroupLeader {
    fn drop(&mut self) {
        if let Some(group) = pid(&self.0) {
            let _already_gone = kill_process_group(group, Signal::KILL);
        }
    }
}

fn pid(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.try_into().ok()?)
}

/// Finds the processes that left both their group and their parent, by the marker that they inherited.
fn daemons(since: u64, marker: &str) -> Vec<Pid> {
    let is_marked = |process: &Pid| {
        let environment = fs::read(format!("/proc/{}/environ", process.as_raw_nonzero())).unwrap_or_default();
        environment.split(|byte| *byte == 0).any(|variable| variable == marker.as_bytes())
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let processes = entries.filter_map(|entry| parse_pid(entry.file_name().to_str()?));
    processes.filter(|process| start_time(*process) >= Some(since)).filter(is_marked).collect()
}

/// Returns when a process started, in clock ticks since boot.
fn start_time(process: Pid) -> Option<u64> {
    let stat = fs::read_to_string(format!("/proc/{}/stat", process.as_raw_nonzero())).ok()?;
    stat.rsplit_once(')')?.1.split_whitespace().nth(19)?.parse().ok()
}

/// A task that drains a stream and keeps its end.
#[derive(Debug)]
pub(crate) struct StderrTail(AbortOnDropHandle<Vec<u8>>);

impl StderrTail {
    pub(crate) fn new(mut stream: impl AsyncRead + Send + Unpin + 'static) -> Self {
        Self(AbortOnDropHandle::new(tokio::spawn(async move {
            let (mut kept, mut chunk) = (VecDeque::new(), Vec::with_capacity(STDERR_BYTES));
            while stream.read_buf(&mut chunk).await.is_ok_and(|read| read > 0) {
                kept.extend(chunk.drain(..));
                kept.drain(..kept.len().saturating_sub(STDERR_BYTES));
            }
            kept.into()
        })))
    }

    /// Waits briefly for the stream to end, and returns its last lines. Call this only once.
    pub(crate) async fn last_lines(&mut self) -> String {
        let tail = tokio::time::timeout(Duration::from_secs(1), &mut self.0).await;
        let tail = tail.ok().and_then(Result::ok).unwrap_or_default();
        let tail = String::from_utf8_lossy(&tail);
        let mut lines: Vec<_> = tail.trim().lines().rev().take(3).collect();
        lines.reverse();
        lines.join(" ")
    }
}
