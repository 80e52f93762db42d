//! The `origin` that a sandbox sees: git's own protocol, on a listener.

use std::sync::Arc;
use std::time::Duration;

use sayso_core::forge::ForgeError;
use sayso_core::forge::repository::Push;
use sayso_core::proposal::BranchName;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;
use tracing::{debug, warn};

use crate::git::local;
use crate::mirror::Mirror;
use crate::quarantine::{Quarantine, QuarantineSettings, Service};

/// Each connection runs git outside the sandbox's limits, so there are few at a time.
const MAX_CONNECTIONS: usize = 4;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(200);

type Current = Option<Arc<Quarantine>>;

/// Serves `git://127.0.0.1:PORT/` and any path to one sandbox, until it is dropped. It refuses between turns.
pub struct Origin {
    current: watch::Sender<Current>,
    _accepting: AbortOnDropHandle<()>,
}

impl Origin {
    /// Starts serving, closed.
    pub fn serve(listener: TcpListener) -> Self {
        let (current, changes) = watch::channel(None);
        Self { current, _accepting: AbortOnDropHandle::new(tokio::spawn(accept(listener, changes))) }
    }

    /// Opens `origin` for one turn, with an empty quarantine. That costs nothing until git connects.
    pub fn open(&self, mirror: &Mirror, settings: QuarantineSettings) -> OpenOrigin {
        let quarantine = Arc::new(Quarantine::new(mirror.clone(), settings));
        self.current.send_replace(Some(quarantine.clone()));
        OpenOrigin { quarantine, current: self.current.clone() }
    }
}

/// One turn's use of `origin`. Dropping it discards what was pushed, so that the same commits can be pushed again.
#[must_use = "`origin` closes when this is dropped"]
pub struct OpenOrigin {
    quarantine: Arc<Quarantine>,
    current: watch::Sender<Current>,
}

impl OpenOrigin {
    /// Lists the branches that this turn has pushed so far, with the one last pushed at the end.
    pub async fn pushed(&self) -> Result<Vec<BranchName>, ForgeError> {
        Ok(self.quarantine.pushes().await?.into_iter().map(|push| push.branch).collect())
    }

    /// Closes `origin`, and returns the facts and the commits of each pushed branch, in the order of [`Self::pushed`].
    pub async fn finish(self) -> Result<Vec<Push>, ForgeError> {
        let quarantine = self.quarantine.clone();
        drop(self);
        quarantine.proposals().await
    }
}

impl Drop for OpenOrigin {
    fn drop(&mut self) {
        self.current.send_if_modified(|current| current.take_if(|open| Arc::ptr_eq(open, &self.quarantine)).is_some());
    }
}

async fn accept(listener: TcpListener, changes: watch::Receiver<Current>) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((stream, _)) => drop(connections.spawn(serve_within_turn(stream, changes.clone()))),
                Err(error) => {
                    warn!(%error, "`origin` could not accept a connection");
                    tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
                }
            },
        }
    }
}

async fn serve_within_turn(stream: TcpStream, mut changes: watch::Receiver<Current>) {
    let quarantine = changes.borrow_and_update().clone();
    tokio::select! {
        biased;
        _ = changes.changed() => {}
        served = serve(stream, quarantine) => if let Err(error) = served {
            debug!(%error, "a connection to `origin` failed");
        },
    }
}

async fn serve(mut stream: TcpStream, quarantine: Current) -> Result<(), ForgeError> {
    stream.set_nodelay(true).map_err(local)?;
    let request = tokio::time::timeout(REQUEST_TIMEOUT, read_packet(&mut stream)).await.map_err(local)??;
    // The path in the request is ignored, because the listener alone says whose repository this is.
    let service = match request.split(' ').next() {
        Some("git-upload-pack") if request.split('\0').any(|field| field == "version=2") => Some(Service::FetchV2),
        Some("git-upload-pack") => Some(Service::Fetch),
        Some("git-receive-pack") => Some(Service::Push),
        _ => None,
    };
    let refusal = match (&quarantine, service) {
        (None, _) => "no request is being worked on, so `origin` is closed".into(),
        (_, None) => "`origin` serves only fetches and pushes".into(),
        (Some(quarantine), Some(service)) => match quarantine.prepare(service).await {
            Ok(git) => return git.serve(stream.into_std().map_err(local)?).await,
            // The cause may name the gateway's own paths, so it goes to the log alone.
            Err(error) => {
                warn!(%error, "`origin` could not be served");
                String::from("the repository is not available just now: the gateway's log says why")
            }
        },
    };
    let line = format!("ERR Sayso: {refusal}");
    stream.write_all(format!("{:04x}{line}", line.len() + 4).as_bytes()).await.map_err(local)
}

/// Reads exactly one packet, whose first four bytes give its length in hex, and leaves the rest for git.
async fn read_packet(stream: &mut TcpStream) -> Result<String, ForgeError> {
    let mut length = [0; 4];
    stream.read_exact(&mut length).await.map_err(local)?;
    let length = usize::from_str_radix(&String::from_utf8_lossy(&length), 16).map_err(local)?;
    let mut packet = vec![0; length.saturating_sub(4)];
    stream.read_exact(&mut packet).await.map_err(local)?;
    Ok(String::from_utf8_lossy(&packet).into_owned())
}
