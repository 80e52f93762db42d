//! One running sandbox, as the gateway sees it.

mod command;
mod commits;
mod files;

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream as StdUnixStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::net::UnixStream;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use self::files::Occurrences;
use crate::bubblewrap;
use crate::cgroup::Cgroup;
use crate::disk::{Meter, Quota};
use crate::error::{Error, Result, blocking};
use crate::limits::Limit;
use crate::listeners::{Listeners, Service, Sockets};
use crate::process::{GroupLeader, Program, StderrTail};
use crate::protocol::{Channel, Config, Exit, Reply, Request, receive_descriptors, send_descriptors};

/// How long the launcher may take to start, to answer or to end.
const LAUNCHER_TIMEOUT: Duration = Duration::from_secs(30);

/// All that is needed to start a sandbox.
pub(crate) struct Launch {
    pub(crate) command: Command,
    pub(crate) config: Config,
    pub(crate) paths: Paths,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) cgroup: Option<Cgroup>,
    pub(crate) quota: Option<Quota>,
}

/// The folders of a sandbox.
#[derive(Clone, Debug)]
pub(crate) struct Paths {
    pub(crate) workspace: PathBuf,
    pub(crate) home: PathBuf,
    pub(crate) attachments: PathBuf,
    pub(crate) launcher: PathBuf,
}

/// A handle to one running sandbox. Clones share it, and it stops when the last is dropped.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    control: Arc<UnixStream>,
    sockets: Sockets,
    paths: Paths,
    env: Vec<(String, String)>,
    quota: Option<Arc<Mutex<Quota>>>,
    stopping: CancellationToken,
    stopped: CancellationToken,
    _stop_on_drop: DropGuard,
}

impl std::fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // The variables may hold secrets.
        f.debug_struct("Sandbox").field("paths", &self.0.paths).finish_non_exhaustive()
    }
}

/// Two handles are equal if they lead to the same running sandbox.
impl PartialEq for Sandbox {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Sandbox {
    pub(crate) async fn start(Launch { mut command, config, paths, env, cgroup, quota }: Launch) -> Result<Self> {
        let (ours, theirs) = StdUnixStream::pair()?;
        command.env_clear().stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::piped());
        // If bubblewrap alone were killed as it starts, the child that it has forked would wait for it for ever.
        let spawned = GroupLeader::spawn(&mut command);
        // The command holds the launcher's end of the socket, which would keep ours from closing.
        drop(command);
        let mut child = spawned.map_err(|error| bubblewrap::failure(format!("execvp: {error}")))?;
        let mut stderr = StderrTail::new(child.0.stderr.take().ok_or(Error::Stopped)?);
        let handshake = async {
            let mut channel = Channel::new(ours).ok()?;
            channel.send(&config).await.ok()?;
            let control = channel.into_socket();
            let sockets = <[OwnedFd; 4]>::try_from(receive_descriptors(&control).await.ok()?).ok()?;
            Some((Arc::new(control), Sockets(sockets.map(TcpListener::from))))
        };
        let Ok(Some((control, sockets))) = timeout(LAUNCHER_TIMEOUT, handshake).await else {
            let cause = Some(stderr.last_lines().await).filter(|cause| !cause.is_empty());
            return blocking(|| Err(bubblewrap::failure(cause.unwrap_or("the launcher did not answer".into())))).await;
        };
        let (stopping, stopped) = (CancellationToken::new(), CancellationToken::new());
        let quota = quota.map(|quota| Arc::new(Mutex::new(quota)));
        let meter = quota.clone().map(Meter::new);
        let (supervised, done) = (supervise(child, control.clone(), meter, stopping.clone()), stopped.clone());
        tokio::spawn(async move {
            supervised.await;
            drop((cgroup, stderr));
            done.cancel();
        });
        let guard = stopping.clone().drop_guard();
        Ok(Self(Arc::new(Shared { control, sockets, paths, env, quota, stopping, stopped, _stop_on_drop: guard })))
    }

    /// Returns the working folder, as programs inside see it.
    pub fn workspace(&self) -> &Path {
        &self.0.paths.workspace
    }

    /// Returns the home folder, as programs inside see it.
    pub fn home(&self) -> &Path {
        &self.0.paths.home
    }

    /// Returns the `sayso` binary, as programs inside see it.
    pub fn launcher(&self) -> &Path {
        &self.0.paths.launcher
    }

    /// Returns the address at which programs inside reach a service.
    pub fn address(&self, service: Service) -> Result<SocketAddr> {
        Ok(self.0.sockets.address(service)?)
    }

    /// Opens the ways out for one turn. Dropping the listeners closes them.
    ///
    /// Connections that were made before this call are reset, so call it before the agent starts or is prompted.
    pub fn listeners(&self) -> Result<Listeners> {
        Ok(self.0.sockets.listeners()?)
    }

    /// Starts a long-lived program, such as a coding agent, in the workspace.
    pub async fn spawn(&self, program: &Program) -> Result<(Process, ChildStdout, ChildStdin)> {
        let ((input, stdin), (stdout, output), (stderr, errors)) = (io::pipe()?, io::pipe()?, io::pipe()?);
        let env = program.variables().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let channel = self.launch(program.argv.clone(), env, [input.into(), output.into(), errors.into()]).await?;
        let stderr = StderrTail::new(ChildStderr::from_std(OwnedFd::from(stderr).into())?);
        let stdout = ChildStdout::from_std(OwnedFd::from(stdout).into())?;
        Ok((Process { channel, exit: None, stderr }, stdout, ChildStdin::from_std(OwnedFd::from(stdin).into())?))
    }

    /// Ends every process, and waits until they are gone. The sandbox stays usable.
    pub async fn end_processes(&self) -> Result<()> {
        end_all(&self.0.control, None).await
    }

    /// Ends the sandbox for all who hold it, and waits until its processes are gone.
    pub async fn stop(&self) {
        self.0.stopping.cancel();
        self.0.stopped.cancelled().await;
    }

    pub fn is_running(&self) -> bool {
        !self.0.stopping.is_cancelled() && !self.0.stopped.is_cancelled()
    }

    /// Has the cap on disk follow the folder that holds the checkout and the home, which has been renamed.
    pub(crate) fn note_moved(&self, root: &Path) {
        if let Some(quota) = &self.0.quota {
            let mut quota = quota.lock();
            (quota.root, quota.workspace) = (root.into(), root.join("workspace"));
        }
    }

    /// Starts a program, and returns the channel on which its exit is reported. Dropping that kills it.
    async fn launch(&self, argv: Vec<String>, env: Vec<(String, String)>, streams: [OwnedFd; 3]) -> Result<Channel> {
        let program = argv.first().cloned().unwrap_or_default();
        let env = self.0.env.iter().cloned().chain(env).collect();
        match request(&self.0.control, &Request::Spawn { argv, env }, &streams).await? {
            (Reply::Failed(cause), _) => Err(Error::Spawn { program, cause }),
            (_, channel) => Ok(channel),
        }
    }
}

/// A program that runs in a sandbox. Dropping it kills the program and its descendants.
#[derive(Debug)]
pub struct Process {
    channel: Channel,
    exit: Option<Exit>,
    stderr: StderrTail,
}

impl Process {
    /// Waits for the program to end. Cancelling this loses nothing.
    pub async fn wait(&mut self) -> Result<Exit> {
        let exit = match self.exit {
            Some(exit) => exit,
            None => exit(&mut self.channel).await?,
        };
        Ok(*self.exit.insert(exit))
    }

    /// Kills the program, and returns the last lines of its standard error. They may hold secrets.
    pub async fn stderr_tail(mut self) -> String {
        drop(self.channel);
        self.stderr.last_lines().await
    }
}

async fn exit(channel: &mut Channel) -> Result<Exit> {
    match channel.receive().await {
        Ok(Reply::Exited(exit)) => Ok(exit),
        _ => Err(Error::Stopped),
    }
}

async fn request(control: &UnixStream, request: &Request, streams: &[OwnedFd]) -> Result<(Reply, Channel)> {
    let (ours, theirs) = StdUnixStream::pair()?;
    let mut channel = Channel::new(ours)?;
    let exchange = async {
        let descriptors: Vec<_> = [theirs.as_fd()].into_iter().chain(streams.iter().map(AsFd::as_fd)).collect();
        send_descriptors(control, &descriptors).await.ok()?;
        drop(descriptors);
        drop(theirs);
        channel.send(request).await.ok()?;
        channel.receive().await.ok()
    };
    let reply = timeout(LAUNCHER_TIMEOUT, exchange).await.ok().flatten().ok_or(Error::Stopped)?;
    Ok((reply, channel))
}

async fn end_all(control: &UnixStream, limit: Option<Limit>) -> Result<()> {
    request(control, &Request::EndAll(limit), &[]).await.map(drop)
}

/// Watches the sandbox's disk until it is told to stop, and then waits for the launcher to end.
async fn supervise(
    mut child: GroupLeader,
    control: Arc<UnixStream>,
    meter: Option<Meter>,
    stopping: CancellationToken,
) {
    let watch_disk = async {
        let Some(mut meter) = meter else { return std::future::pending().await };
        loop {
            let limit = meter.exceeded().await;
            tracing::warn!(?limit, "ending the processes of a sandbox that went past a cap");
            if end_all(&control, Some(limit)).await.is_err() {
                break;
            }
        }
    };
    tokio::select! {
        _ = child.0.wait() => {}
        () = stopping.cancelled() => {}
        () = watch_disk => {}
    }
    let _already_closed = rustix::net::shutdown(&*control, rustix::net::Shutdown::Both);
    if timeout(LAUNCHER_TIMEOUT, child.0.wait()).await.is_err() {
        let _already_gone = child.0.kill().await;
    }
}
