//! An HTTP server on a free loopback port, in the clear or over TLS.

use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::serve::{Listener, ListenerExt};
use rcgen::{CertifiedKey, KeyPair};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tokio_util::task::AbortOnDropHandle;

static IDENTITY: LazyLock<CertifiedKey<KeyPair>> =
    LazyLock::new(|| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());

/// Trusts the stand-ins' certificate and no other.
pub(crate) fn client_tls() -> Arc<ClientConfig> {
    let mut roots = RootCertStore::empty();
    roots.add(IDENTITY.cert.der().clone()).unwrap();
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
    Arc::new(builder.with_root_certificates(roots).with_no_client_auth())
}

/// The stand-ins' certificate, for a client that reads whom to trust from a file.
pub(crate) fn certificate_pem() -> String {
    IDENTITY.cert.pem()
}

fn provider() -> Arc<CryptoProvider> {
    sayso::install_crypto();
    CryptoProvider::get_default().unwrap().clone()
}

#[derive(Debug)]
pub(crate) struct Server {
    /// Without a trailing slash.
    pub(crate) url: String,
    _serving: AbortOnDropHandle<()>,
}

impl Server {
    /// `routes` is told the server's own address.
    pub(crate) async fn start(routes: impl FnOnce(&str) -> Router) -> Self {
        let listener = bind().await.tap_io(|stream| stream.set_nodelay(true).unwrap_or_default());
        Self::serve("http", listener, routes)
    }

    pub(crate) async fn start_tls(routes: impl FnOnce(&str) -> Router) -> Self {
        let key = PrivateKeyDer::Pkcs8(IDENTITY.signing_key.serialize_der().into());
        let config = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
        let config = config.with_no_client_auth().with_single_cert(vec![IDENTITY.cert.der().clone()], key).unwrap();
        Self::serve("https", TlsListener(bind().await, Arc::new(config).into()), routes)
    }

    fn serve(scheme: &str, listener: impl Listener<Addr = SocketAddr>, routes: impl FnOnce(&str) -> Router) -> Self {
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let routes = routes(&url);
        let serving = tokio::spawn(async move { axum::serve(listener, routes).await.unwrap() });
        Self { url, _serving: AbortOnDropHandle::new(serving) }
    }
}

async fn bind() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").await.unwrap()
}

struct TlsListener(TcpListener, TlsAcceptor);

impl Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, Self::Addr) {
        loop {
            let (stream, peer) = Listener::accept(&mut self.0).await;
            if let Ok(stream) = self.1.accept(stream).await {
                return (stream, peer);
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<Self::Addr> {
        self.0.local_addr()
    }
}
