//! The HTTP proxy: its connections and tunnels.

mod access;
mod forward;
mod gate;
mod git_fetch;
mod rejection;
mod resolver;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use reqwest::Body;
use sayso_core::host::HostName;
use sayso_core::proxy::HostGate;
use sayso_core::secret::Secret;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tracing::debug;

use self::forward::{Destination, Forwarder, Scheme, Turn};
use self::gate::GateHandle;
use self::rejection::Rejection;
use self::resolver::CheckedResolver;
use super::ProxyError;
use super::authority::Authority;
use super::network::{Network, TransferThread};
use super::server::{IDLE_TIMEOUT, OpenProxy, Server, client_builder, serve_requests};

/// The first byte of a TLS handshake.
const TLS_HANDSHAKE: u8 = 0x16;
const POOL_IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const POOLED_PER_HOST: usize = 32;

/// The hosts that a project treats specially, whatever its [`HostGate`] would say.
#[derive(Clone, Debug, Default)]
pub struct HostRules {
    /// The model's provider. Nothing reaches these hosts or their subdomains.
    pub providers: Vec<HostName>,
    /// The hosts of the repository and of its API. Nothing is sent to them or to their subdomains.
    pub forges: Vec<HostName>,
    /// Bearer tokens, each added to requests for exactly that host, over TLS.
    pub tokens: BTreeMap<HostName, Secret>,
}

/// One sandbox's way to the network. It stops when dropped.
pub struct HttpProxy {
    server: Server<Turn>,
    _thread: Arc<TransferThread>,
}

impl HttpProxy {
    /// Starts serving, closed.
    pub fn serve(listener: TcpListener, network: &Network) -> Result<Self, ProxyError> {
        let Network { authority, addresses, tls, transfers, .. } = network.clone();
        // An upstream proxy would resolve names by itself, and so dial addresses that were never checked.
        let client = client_builder(&tls).no_proxy().dns_resolver(CheckedResolver(addresses.clone()));
        let client = client.pool_idle_timeout(POOL_IDLE_TIMEOUT).pool_max_idle_per_host(POOLED_PER_HOST).build()?;
        let listener = listener.into_std()?;
        let _on_its_thread = transfers.runtime.enter();
        let server = Server::spawn(TcpListener::from_std(listener)?, move |stream, turn| {
            let forwarder = Forwarder { client: client.clone(), addresses: addresses.clone(), turn };
            serve_connection(stream, forwarder, authority.clone())
        });
        Ok(Self { server, _thread: transfers.clone() })
    }

    /// Opens the proxy for one turn, or for one run of `setup`.
    pub fn open(&self, rules: HostRules, gate: Arc<dyn HostGate>) -> OpenProxy {
        self.server.open(Turn { rules, gate: GateHandle::new(gate) })
    }
}

async fn serve_connection(stream: TcpStream, forwarder: Forwarder, authority: Arc<Authority>) {
    let tunnel = Mutex::new(None);
    let answer = async |request: Request<Incoming>| {
        let destination = Destination::of(request.uri())?;
        if request.method() == Method::CONNECT {
            // Clients hide the body of a refused CONNECT, so each request inside the tunnel is decided instead.
            *tunnel.lock() = Some((destination, hyper::upgrade::on(request)));
            return Ok(Response::new(Body::default()));
        }
        let scheme = Scheme::of(request.uri())?;
        Ok(forwarder.answer(scheme, &destination, request).await)
    };
    serve_requests(stream, |request| {
        let answered = answer(request);
        async { answered.await.unwrap_or_else(Rejection::into_response) }
    })
    .await;
    if let Some((destination, upgrade)) = tunnel.into_inner()
        && let Err(error) = serve_tunnel(upgrade, &destination, &forwarder, &authority).await
    {
        debug!(host = %destination.host, %error, "a tunnel could not be set up");
    }
}

async fn serve_tunnel(
    upgrade: OnUpgrade,
    destination: &Destination,
    forwarder: &Forwarder,
    authority: &Authority,
) -> io::Result<()> {
    let mut stream = BufReader::new(TokioIo::new(upgrade.await.map_err(io::Error::other)?));
    // Node tunnels plain HTTP too.
    if timeout(IDLE_TIMEOUT, stream.fill_buf()).await??.first() == Some(&TLS_HANDSHAKE) {
        let config = authority.server_config(&destination.host).map_err(io::Error::other)?;
        let stream = timeout(IDLE_TIMEOUT, TlsAcceptor::from(config).accept(stream)).await??;
        serve_requests(stream, |request| forwarder.answer(Scheme::Https, destination, request)).await;
    } else {
        serve_requests(stream, |request| forwarder.answer(Scheme::Http, destination, request)).await;
    }
    Ok(())
}
