//! A site that records what it is sent, and a gate that records what it is asked.

use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use rcgen::{CertifiedKey, KeyPair};
use reqwest::Body;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use sayso_core::address::AddressPolicy;
use sayso_core::agent::Refusal;
use sayso_core::host::HostName;
use sayso_core::proxy::{Access, HostGate};
use sayso_sandbox::proxy::{HostRules, HttpProxy, Network, OpenProxy};
use tokio::net::TcpListener;
use tokio::sync::{Notify, Semaphore};
use tokio_rustls::TlsAcceptor;
use tokio_util::either::Either;

static SITE_KEY: LazyLock<CertifiedKey<KeyPair>> =
    LazyLock::new(|| rcgen::generate_simple_self_signed(["127.0.0.1".into(), "localhost".into()]).unwrap());

#[expect(deprecated, reason = "ring is the project's one provider")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn trusting(certificate: CertificateDer<'static>) -> ClientConfig {
    let mut roots = RootCertStore::empty();
    roots.add(certificate).unwrap();
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
    builder.with_root_certificates(roots).with_no_client_auth()
}

/// The gateway's own TLS settings, which trust every [`Site`].
pub(crate) fn tls() -> ClientConfig {
    trusting(SITE_KEY.cert.der().clone())
}

pub(crate) async fn listen() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

pub(crate) struct Site {
    pub url: String,
    pub requests: Arc<Mutex<Vec<Request<Bytes>>>>,
    pub connections: Arc<AtomicUsize>,
}

impl Site {
    pub(crate) async fn start(
        scheme: &'static str,
        answer: impl Fn(&Request<Bytes>) -> Response<Body> + Send + Sync + 'static,
    ) -> Self {
        let (listener, port) = listen().await;
        let site =
            Self { url: format!("{scheme}://127.0.0.1:{port}"), requests: Arc::default(), connections: Arc::default() };
        let key = PrivatePkcs8KeyDer::from(SITE_KEY.signing_key.serialize_der());
        let config = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
        let config = config.with_no_client_auth().with_single_cert(vec![SITE_KEY.cert.der().clone()], key.into());
        let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
        let (requests, connections, answer) = (site.requests.clone(), site.connections.clone(), Arc::new(answer));
        let service = service_fn(move |request: Request<Incoming>| {
            let (requests, answer) = (requests.clone(), answer.clone());
            async move {
                let (head, body) = request.into_parts();
                let request = Request::from_parts(head, body.collect().await.unwrap().to_bytes());
                let response = answer(&request);
                requests.lock().push(request);
                Ok::<_, Infallible>(response)
            }
        });
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                connections.fetch_add(1, Ordering::Relaxed);
                let stream = match scheme {
                    "https" => Either::Left(acceptor.accept(stream).await.unwrap()),
                    _ => Either::Right(stream),
                };
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service.clone()));
            }
        });
        site
    }

    pub(crate) async fn page(scheme: &'static str) -> Self {
        Self::start(scheme, |_| Response::new("the page".into())).await
    }

    /// Returns one header of each request so far.
    pub(crate) fn headers(&self, name: &str) -> Vec<Option<String>> {
        let value = |request: &Request<Bytes>| Some(request.headers().get(name)?.to_str().unwrap().to_owned());
        self.requests.lock().iter().map(value).collect()
    }
}

/// Allows reads, and sends if it is told to. It holds every request while `answers` has no permit.
pub(crate) struct Gate {
    pub allowed: Mutex<Access>,
    pub asked: Mutex<Vec<Access>>,
    pub blocked: Mutex<Vec<String>>,
    pub waiting: Notify,
    pub answers: Semaphore,
}

#[async_trait]
impl HostGate for Gate {
    async fn permit(&self, _: &HostName, access: Access) -> Result<(), Refusal> {
        self.asked.lock().push(access);
        self.waiting.notify_one();
        let _answer = self.answers.acquire().await.unwrap();
        if access <= *self.allowed.lock() { Ok(()) } else { Err(Refusal("sending needs approval".into())) }
    }

    fn blocked(&self, _: &HostName, _: Access, reason: &Refusal) {
        self.blocked.lock().push(reason.0.clone());
    }
}

/// An HTTP proxy, and a client that goes through it.
pub(crate) struct Proxied {
    pub proxy: HttpProxy,
    pub url: String,
    pub certificate: String,
    pub client: reqwest::Client,
    pub gate: Arc<Gate>,
}

impl Proxied {
    /// Starts a proxy for which `public` networks count as public.
    pub(crate) async fn start(public: &str) -> Self {
        let network = Network::new(Arc::new(tls()), AddressPolicy::new("", public).unwrap()).unwrap();
        let (listener, port) = listen().await;
        let (url, certificate) = (format!("http://127.0.0.1:{port}"), network.certificate_pem());
        let tls = trusting(CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap());
        let client =
            reqwest::Client::builder().tls_backend_preconfigured(tls).redirect(reqwest::redirect::Policy::none());
        let client = client.proxy(reqwest::Proxy::all(&url).unwrap()).build().unwrap();
        let gate = Arc::new(Gate {
            allowed: Mutex::new(Access::Read),
            asked: Mutex::default(),
            blocked: Mutex::default(),
            waiting: Notify::new(),
            answers: Semaphore::new(1),
        });
        Self { proxy: HttpProxy::serve(listener, &network).unwrap(), url, certificate, client, gate }
    }

    pub(crate) fn open(&self, rules: HostRules) -> OpenProxy {
        self.proxy.open(rules, self.gate.clone())
    }
}

pub(crate) const LOOPBACK: &str = "127.0.0.0/8 ::1";

pub(crate) async fn send(request: reqwest::RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}
