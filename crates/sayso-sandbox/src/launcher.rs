//! The first process of a sandbox, which starts every other one at the gateway's request.
//!
//! Inside bubblewrap it is process 1, so nothing there can signal it, and all ends when it does. It does so when its
//! control socket closes, which also happens if the gateway is killed.

mod watchdog;

use std::collections::HashMap;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;
use std::{fs, io};

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, wait};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};

use self::watchdog::Excess;
use crate::kill::{children, kill_trees};
use crate::limits::{Limit, Limits};
use crate::listeners::Service;
use crate::protocol::{Channel, Config, Exit, Reply, Request, receive_descriptors, send_descriptors};

/// The hidden subcommand under which the `sayso` binary calls [`main`].
pub const SUBCOMMAND: &str = "sandbox-launcher";
const WATCHDOG_PERIOD: Duration = Duration::from_millis(200);
const KILL_TIMEOUT: Duration = Duration::from_secs(10);

/// Runs the launcher until the gateway lets go of it. It makes its own runtime, so call it outside of any.
pub fn main() -> ExitCode {
    // Bubblewrap passes on whatever descriptors the gateway inherited, and they would lead past the mounts.
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime.and_then(|runtime| runtime.block_on(serve())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("the launcher failed: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Writes a generated file, and makes it executable if it is a script.
fn write_generated(path: &Path, content: &[u8]) -> io::Result<()> {
    fs::write(path, content)?;
    fs::set_permissions(path, fs::Permissions::from_mode(if content.starts_with(b"#!") { 0o755 } else { 0o644 }))
}

async fn serve() -> io::Result<()> {
    let mut control = Channel::new(io::stdin().as_fd().try_clone_to_owned()?)?;
    let Config { limits, files } = control.receive().await?;
    let control = control.into_socket();
    files.iter().try_for_each(|(path, content)| write_generated(path, content))?;
    watchdog::prepare(limits)?;
    let bind = |service: Service| match limits {
        Some(_) => TcpListener::bind(service.address()),
        None => TcpListener::bind((Ipv4Addr::LOCALHOST, 0)),
    };
    let sockets = Service::ALL.into_iter().map(bind).collect::<io::Result<Vec<_>>>()?;
    send_descriptors(&control, &sockets.iter().map(AsFd::as_fd).collect::<Vec<_>>()).await?;
    drop(sockets);

    let mut supervisor = Supervisor { limits, running: HashMap::new(), has_children: false };
    let (mut exits, mut ticks) = (signal(SignalKind::child())?, interval(WATCHDOG_PERIOD));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let outcome = loop {
        tokio::select! {
            descriptors = receive_descriptors(&control) => {
                let mut descriptors = descriptors.unwrap_or_default().into_iter();
                let Some(socket) = descriptors.next() else { break Ok(()) };
                let _abandoned = supervisor.answer(socket, descriptors.collect()).await;
            }
            _ = exits.recv() => supervisor.reap(),
            _ = ticks.tick(), if supervisor.has_children && limits.is_some() => {
                if let Err(error) = supervisor.enforce_limits().await {
                    break Err(error);
                }
            }
        }
    };
    supervisor.end_all().await;
    outcome
}

/// The launcher's view of its children.
struct Supervisor {
    limits: Option<Limits>,
    running: HashMap<Pid, Running>,
    /// Orphans count too.
    has_children: bool,
}

/// A program whose end the gateway awaits.
struct Running {
    exit: oneshot::Sender<Exit>,
    exceeded: Option<Limit>,
}

impl Supervisor {
    async fn answer(&mut self, socket: OwnedFd, streams: Vec<OwnedFd>) -> io::Result<()> {
        let mut channel = Channel::new(socket)?;
        match channel.receive().await? {
            Request::EndAll(limit) => {
                self.blame(limit);
                self.end_all().await;
                channel.send(&Reply::Done).await
            }
            Request::Spawn { argv, env } => match spawn(&argv, env, streams) {
                Ok(process) => {
                    let (exit, exited) = oneshot::channel();
                    self.running.insert(process, Running { exit, exceeded: None });
                    self.has_children = true;
                    tokio::spawn(report(channel, process, exited));
                    Ok(())
                }
                Err(error) => channel.send(&Reply::Failed(error.to_string())).await,
            },
        }
    }

    fn reap(&mut self) {
        self.has_children = loop {
            let (process, status) = match wait(WaitOptions::NOHANG) {
                Ok(Some(exited)) => exited,
                Ok(None) => break true,
                Err(error) => break error != rustix::io::Errno::CHILD,
            };
            if let Some(Running { exit, exceeded }) = self.running.remove(&process) {
                let code = status.exit_status().unwrap_or(128 + status.terminating_signal().unwrap_or(0));
                let _unwanted = exit.send(Exit { code, exceeded });
            }
        };
    }

    fn blame(&mut self, limit: Option<Limit>) {
        self.running.values_mut().for_each(|running| running.exceeded = limit.or(running.exceeded));
    }

    async fn enforce_limits(&mut self) -> io::Result<()> {
        match self.limits.map(watchdog::excess).transpose()?.flatten() {
            Some(Excess::Processes) => {
                self.blame(Some(Limit::Processes));
                self.end_all().await;
            }
            Some(Excess::Memory { largest }) => {
                self.blame(Some(Limit::Memory));
                let _already_gone = kill_process(largest, Signal::KILL);
            }
            None => {}
        }
        Ok(())
    }

    async fn end_all(&mut self) {
        let deadline = Instant::now() + KILL_TIMEOUT;
        while self.has_children && Instant::now() < deadline {
            if self.limits.is_some() && getpid().is_init() {
                // The group of process 1 is written -1, which means every other process of this namespace at once.
                let _none_left = kill_process_group(Pid::INIT, Signal::KILL);
            } else {
                kill_trees(children(getpid()));
                for group in self.running.keys() {
                    let _already_gone = kill_process_group(*group, Signal::KILL);
                }
            }
            sleep(Duration::from_millis(1)).await;
            self.reap();
        }
    }
}

fn spawn(argv: &[String], env: Vec<(String, String)>, streams: Vec<OwnedFd>) -> io::Result<Pid> {
    let (program, arguments) = argv.split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
    let [stdin, stdout, stderr] = streams.try_into().map_err(|_| io::Error::other("its streams did not arrive"))?;
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(env).process_group(0);
    Ok(Pid::from_child(&command.stdin(stdin).stdout(stdout).stderr(stderr).spawn()?))
}

/// Tells the gateway how a program ends, or kills it with its descendants if the gateway hangs up first.
async fn report(mut channel: Channel, process: Pid, exited: oneshot::Receiver<Exit>) {
    let _seen_below = channel.send(&Reply::Done).await;
    tokio::select! {
        biased;
        Ok(exit) = exited => drop(channel.send(&Reply::Exited(exit)).await),
        _ = channel.receive::<Request>() => {
            kill_trees([process]);
            let _already_gone = kill_process_group(process, Signal::KILL);
        }
    }
}
