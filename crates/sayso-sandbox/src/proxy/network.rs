//! What all proxies of a gateway share.

use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use reqwest::Client;
use rustls::ClientConfig;
use sayso_core::address::AddressPolicy;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use super::ProxyError;
use super::authority::Authority;
use super::server::client_builder;

/// A model may think for many minutes before it sends anything.
const MODEL_READ_TIMEOUT: Duration = Duration::from_secs(20 * 60);

/// What all proxies of a gateway share. Cloning it is cheap.
#[derive(Clone)]
pub struct Network {
    pub(super) authority: Arc<Authority>,
    pub(super) addresses: Arc<AddressPolicy>,
    pub(super) tls: Arc<ClientConfig>,
    /// One client serves every turn, so that a turn's first call finds a connection to the provider open.
    pub(super) model_client: Client,
    pub(super) transfers: Arc<TransferThread>,
}

impl Network {
    /// Makes a new certificate authority, and starts the thread for transfers. `tls` verifies the real hosts.
    pub fn new(tls: Arc<ClientConfig>, addresses: AddressPolicy) -> Result<Self, ProxyError> {
        Ok(Self {
            authority: Arc::new(Authority::new(tls.crypto_provider().clone())?),
            addresses: Arc::new(addresses),
            model_client: client_builder(&tls).read_timeout(MODEL_READ_TIMEOUT).build()?,
            transfers: Arc::new(TransferThread::start()?),
            tls,
        })
    }

    /// Returns the certificate that clients inside must trust. It differs at each start of the gateway.
    pub fn certificate_pem(&self) -> String {
        self.authority.certificate_pem()
    }
}

/// The thread on which the HTTP proxies run, until this is dropped.
///
/// A download can keep a core busy. On the gateway's own thread, it would delay every tap.
pub(super) struct TransferThread {
    pub(super) runtime: Handle,
    _stop_on_drop: oneshot::Sender<()>,
}

impl TransferThread {
    fn start() -> io::Result<Self> {
        let (runtime, (stop, stopped)) = (Builder::new_current_thread().enable_all().build()?, oneshot::channel());
        let handle = runtime.handle().clone();
        thread::Builder::new().name("transfers".into()).spawn(move || {
            // When every core is busy, a tap should come before a download. Only Linux gives each thread a priority.
            #[cfg(target_os = "linux")]
            let _best_effort = rustix::process::nice(10);
            let _dropped = runtime.block_on(stopped);
            runtime.shutdown_background();
        })?;
        Ok(Self { runtime: handle, _stop_on_drop: stop })
    }
}
