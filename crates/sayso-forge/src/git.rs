//! Runs the git program with none of the machine's configuration, within limits of time and output.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use sayso_core::forge::ForgeError;
use sayso_core::proposal::CommitId;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_OUTPUT: usize = 64 << 20;
const MAX_ERROR_OUTPUT: u64 = 16 << 10;

/// Checkouts borrow a mirror's objects, so git must never prune by itself. One pack is also cheaper than loose files.
const CONFIG: [(&str, &str); 5] = [
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("receive.autoGc", "false"),
    ("transfer.unpackLimit", "1"),
    ("core.quotePath", "false"),
];

/// One run of git on a bare repository. Dropping its future ends git and everything that git started.
pub(crate) struct Git {
    command: Command,
    settings: usize,
    input: Vec<u8>,
    timeout: Duration,
    max_output: usize,
}

/// How a run of git ended.
pub(crate) struct Output {
    pub end: End,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// The ways in which git can end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Success,
    Failure,
    /// It was stopped for printing too much, and `stdout` is the start of that.
    Truncated,
    TimedOut,
}

impl Git {
    pub(crate) fn new(repository: &Path, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let mut command = Command::new("git");
        command.args(args).env_clear().current_dir("/").process_group(0);
        command.env("GIT_DIR", repository).env("LC_ALL", "C").env("GIT_TERMINAL_PROMPT", "0");
        command
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_NO_REPLACE_OBJECTS", "1");
        let git = Self { command, settings: 0, input: Vec::new(), timeout: TIMEOUT, max_output: MAX_OUTPUT };
        CONFIG.into_iter().fold(git.inherit(["PATH"]), |git, (key, value)| git.config(key, value))
    }

    pub(crate) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub(crate) fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Passes on those of the gateway's variables that are set.
    pub(crate) fn inherit<'a>(mut self, names: impl IntoIterator<Item = &'a str>) -> Self {
        self.command.envs(names.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        self
    }

    pub(crate) fn config(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        let index = self.settings;
        self.settings += 1;
        self.env(format!("GIT_CONFIG_KEY_{index}"), key)
            .env(format!("GIT_CONFIG_VALUE_{index}"), value)
            .env("GIT_CONFIG_COUNT", (index + 1).to_string())
    }

    pub(crate) fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub(crate) fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub(crate) fn max_output(self, max_output: usize) -> Self {
        Self { max_output, ..self }
    }

    /// Runs git, and fails only if it cannot be run.
    pub(crate) async fn output(mut self) -> Result<Output, ForgeError> {
        let mut process = self.spawn(Stdio::piped(), Stdio::piped())?;
        let child = &mut process.0;
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(mut stdin), Some(stdout), Some(stderr)) = (stdin, stdout, stderr) else {
            return Err(local("git has no pipes"));
        };
        let writing = async move {
            // If git stops reading, its exit status says why.
            let _ = stdin.write_all(&self.input).await;
        };
        let reading = async {
            let mut bytes = Vec::new();
            if stdout.take(self.max_output as u64 + 1).read_to_end(&mut bytes).await? > self.max_output {
                process.kill();
                bytes.truncate(self.max_output);
                return Ok((End::Truncated, bytes));
            }
            io::Result::Ok((if process.0.wait().await?.success() { End::Success } else { End::Failure }, bytes))
        };
        match tokio::time::timeout(self.timeout, async { tokio::join!(writing, reading, read_errors(stderr)) }).await {
            Ok(((), read, stderr)) => read.map(|(end, stdout)| Output { end, stdout, stderr }).map_err(local),
            Err(_) => {
                let stderr = format!("git did not finish within {} s", self.timeout.as_secs());
                Ok(Output { end: End::TimedOut, stdout: Vec::new(), stderr })
            }
        }
    }

    /// Runs git, which must succeed, and returns what it printed.
    pub(crate) async fn run(self) -> Result<String, ForgeError> {
        Ok(self.output().await?.succeeded()?.text())
    }

    /// Runs git with a connection as its input and output.
    pub(crate) async fn serve(mut self, stream: std::net::TcpStream) -> Result<(), ForgeError> {
        stream.set_nonblocking(false).map_err(local)?;
        let socket = std::os::fd::OwnedFd::from(stream);
        let mut process = self.spawn(socket.try_clone().map_err(local)?.into(), socket.into())?;
        drop(self.command);
        let stderr = process.0.stderr.take().ok_or_else(|| local("git has no pipes"))?;
        let serving = async { tokio::join!(process.0.wait(), read_errors(stderr)) };
        let (status, errors) = tokio::time::timeout(self.timeout, serving).await.map_err(local)?;
        if status.map_err(local)?.success() { Ok(()) } else { Err(local(errors)) }
    }

    fn spawn(&mut self, stdin: Stdio, stdout: Stdio) -> Result<Process, ForgeError> {
        let child = self.command.stdin(stdin).stdout(stdout).stderr(Stdio::piped()).spawn();
        child.map(Process).map_err(|error| local(format!("the program `git` could not be started: {error}")))
    }
}

impl Output {
    pub(crate) fn succeeded(self) -> Result<Self, ForgeError> {
        match self.end {
            End::Success => Ok(self),
            End::Truncated => Err(ForgeError::TooLarge { what: "git's output", limit: self.stdout.len() as u64 }),
            End::Failure | End::TimedOut => Err(local(self.stderr)),
        }
    }

    pub(crate) fn text(self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }
}

/// A running git, which leads a process group of its own.
struct Process(Child);

impl Process {
    fn kill(&self) {
        // A child has no id once it has been waited for, so this cannot hit a reused one.
        if let Some(group) = self.0.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

async fn read_errors(mut stderr: impl AsyncRead + Unpin) -> String {
    let mut bytes = Vec::new();
    // The rest is drained so that git never blocks on it. What was read is all that can be reported.
    let _ = (&mut stderr).take(MAX_ERROR_OUTPUT).read_to_end(&mut bytes).await;
    let _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
    String::from_utf8_lossy(&bytes).trim().to_owned()
}

/// Wraps a failure on the gateway's own machine.
pub(crate) fn local(error: impl ToString) -> ForgeError {
    ForgeError::Local(error.to_string())
}

/// Runs file operations off the runtime's thread.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T, ForgeError> {
    tokio::task::spawn_blocking(work).await.map_err(local)?.map_err(local)
}

/// Makes a bare repository whose object ids are as long as `sample`.
pub(crate) async fn init(repository: &Path, sample: &CommitId) -> Result<(), ForgeError> {
    let format = if sample.as_str().len() == 40 { "--object-format=sha1" } else { "--object-format=sha256" };
    Git::new(repository, ["init", "--quiet", "--bare", "--template=", format]).run().await.map(drop)
}

/// Returns the best common ancestor of two commits, if they have one.
pub(crate) async fn merge_base(repository: &Path, a: &CommitId, b: &CommitId) -> Result<Option<CommitId>, ForgeError> {
    let output = Git::new(repository, ["merge-base", a.as_str(), b.as_str()]).output().await?;
    if output.end == End::Failure && output.stderr.is_empty() {
        return Ok(None);
    }
    output.succeeded()?.text().parse().map(Some).map_err(local)
}

/// Tells whether `ancestor` is `commit`, or is in its history.
pub(crate) async fn is_ancestor(repository: &Path, ancestor: &CommitId, commit: &CommitId) -> Result<bool, ForgeError> {
    Ok(merge_base(repository, ancestor, commit).await?.as_ref() == Some(ancestor))
}

/// Returns the size of a repository's packs, those being written included.
pub(crate) async fn pack_bytes(repository: &Path) -> Result<u64, ForgeError> {
    let folder = repository.join("objects/pack");
    // A temporary pack may be renamed while the folder is read.
    blocking(|| Ok(std::fs::read_dir(folder)?.filter_map(|file| Some(file.ok()?.metadata().ok()?.len())).sum())).await
}
