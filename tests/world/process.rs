//! The real program, in the world's folder and with only the world's environment. It keeps real time.

use std::process::Stdio;
use std::sync::Arc;

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::task::JoinSet;

use super::World;
use crate::standins::{PATIENCE, Watched};

/// It is killed when dropped.
pub(crate) struct Process {
    child: Child,
    out: Arc<Watched<String>>,
    err: Arc<Watched<String>>,
    readers: JoinSet<()>,
}

#[derive(Debug)]
pub(crate) struct Ended {
    /// None if a signal killed it.
    pub(crate) code: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl World {
    /// The program with these arguments, ready to start.
    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        // With SIGXFSZ ignored, a limit on file size fails a write as a full disk would.
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "trap '' XFSZ; exec \"$0\" \"$@\"", env!("CARGO_BIN_EXE_sayso")]);
        command.args(arguments).current_dir(self.folder()).env_clear().envs(self.state(|it| it.variables.clone()));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        command
    }

    pub(crate) fn spawn(&self, arguments: &[&str]) -> Process {
        let mut child = self.command(arguments).spawn().unwrap();
        let (out, err, mut readers) = (Arc::default(), Arc::default(), JoinSet::new());
        readers.spawn(record(child.stdout.take().unwrap(), Arc::clone(&out)));
        readers.spawn(record(child.stderr.take().unwrap(), Arc::clone(&err)));
        Process { child, out, err, readers }
    }

    /// Runs a command to its end, with no input.
    pub(crate) async fn sayso(&self, arguments: &[&str]) -> Ended {
        self.spawn(arguments).ended().await
    }

    /// `sayso run`, once it has connected to every platform. Moves don't wait for it to settle.
    pub(crate) async fn start_program(&self) -> Process {
        self.connected_by(async { self.spawn(&["run"]) }).await
    }
}

impl Process {
    pub(crate) async fn types(&mut self, lines: &str) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{lines}\n").as_bytes()).await.unwrap();
    }

    /// Waits for the text on standard output, and returns all of that so far.
    pub(crate) async fn prints(&self, text: &str) -> String {
        self.out.until(text, |out| out.contains(text).then(|| out.clone())).await
    }

    /// Likewise for standard error.
    pub(crate) async fn logs(&self, text: &str) -> String {
        self.err.until(text, |err| err.contains(text).then(|| err.clone())).await
    }

    /// Waits until standard error has held the text this many times.
    pub(crate) async fn logs_times(&self, text: &str, times: usize) {
        self.err.until(text, |err| (err.matches(text).count() >= times).then_some(())).await;
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().unwrap().cast_signed()).unwrap()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// It must still have been running.
    pub(crate) async fn kill(self) {
        self.signal(Signal::KILL);
        let ended = self.ended().await;
        assert!(ended.code.is_none() && !ended.err.contains("panicked"), "{ended:#?}");
    }

    /// Ends its input, and waits for it to exit.
    pub(crate) async fn ended(mut self) -> Ended {
        let status = tokio::time::timeout(PATIENCE, self.child.wait()).await;
        let code = status.unwrap_or_else(|_| panic!("it did not exit: {:?}", self.err)).unwrap().code();
        self.readers.join_all().await;
        Ended { code, out: self.out.read(String::clone), err: self.err.read(String::clone) }
    }
}

async fn record(pipe: impl AsyncRead + Unpin, into: Arc<Watched<String>>) {
    let mut lines = BufReader::new(pipe).lines();
    while let Some(line) = lines.next_line().await.unwrap() {
        into.change(|text| text.extend([&line, "\n"]));
    }
}
