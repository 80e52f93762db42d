//! What both proxies share: a listener whose connections each belong to one turn.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioIo, TokioTimer};
use reqwest::{Body, ClientBuilder, redirect};
use rustls::ClientConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;
use tracing::{debug, warn};

/// Further connections wait in the listener's queue, so that one sandbox cannot use up the gateway's descriptors.
const MAX_CONNECTIONS: usize = 128;
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(200);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// How long a connection may wait for its next request. It is longer than clients keep idle connections.
pub(super) const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

pub(super) const CLOSED: &str = "no request is being worked on, so the sandbox's exits are closed";

/// Keeps a proxy open for one turn. Dropping it closes the proxy and its connections.
#[must_use = "the proxy closes when this is dropped"]
pub struct OpenProxy(Box<dyn Fn() + Send + Sync>);

impl Drop for OpenProxy {
    fn drop(&mut self) {
        (self.0)();
    }
}

/// Accepts connections until it is dropped. `T` is what one turn may do.
pub(super) struct Server<T> {
    turn: watch::Sender<Option<Arc<T>>>,
    _accepting: AbortOnDropHandle<()>,
}

impl<T: Send + Sync + 'static> Server<T> {
    pub(super) fn spawn<F>(
        listener: TcpListener,
        serve: impl Fn(TcpStream, Option<Arc<T>>) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let (turn, turns) = watch::channel(None);
        let accepting = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                let accepted = tokio::select! {
                    Some(_) = connections.join_next() => continue,
                    accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => accepted,
                };
                match accepted.and_then(|(stream, _)| stream.set_nodelay(true).map(|()| stream)) {
                    Ok(stream) => {
                        let mut turns = turns.clone();
                        let serving = serve(stream, turns.borrow_and_update().clone());
                        connections.spawn(async move {
                            tokio::select! {
                                biased;
                                _ = turns.changed() => {}
                                () = serving => {}
                            }
                        });
                    }
                    Err(error) => {
                        warn!(%error, "a proxy could not accept a connection");
                        tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
                    }
                }
            }
        });
        Self { turn, _accepting: AbortOnDropHandle::new(accepting) }
    }

    /// Starts a turn, and ends any earlier one.
    pub(super) fn open(&self, turn: T) -> OpenProxy {
        let (turn, sender) = (Arc::new(turn), self.turn.clone());
        sender.send_replace(Some(turn.clone()));
        OpenProxy(Box::new(move || {
            sender.send_if_modified(|current| current.take_if(|current| Arc::ptr_eq(current, &turn)).is_some());
        }))
    }
}

/// Answers HTTP/1 requests until the connection ends or is upgraded.
pub(super) async fn serve_requests<F>(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    answer: impl Fn(Request<Incoming>) -> F,
) where
    F: Future<Output = Response<Body>>,
{
    let service = service_fn(|request| {
        let response = answer(request);
        async { Ok::<_, Infallible>(response.await) }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT);
    if let Err(error) = builder.serve_connection(TokioIo::new(stream), service).with_upgrades().await {
        debug!(%error, "a connection to a proxy ended early");
    }
}

/// Starts a client that passes answers on as they are. It follows no redirect, so each hop is decided by itself.
pub(super) fn client_builder(tls: &ClientConfig) -> ClientBuilder {
    let builder = reqwest::Client::builder().tls_backend_preconfigured(tls.clone());
    let builder = builder.no_gzip().no_brotli().no_zstd().no_deflate().redirect(redirect::Policy::none());
    builder.connect_timeout(CONNECT_TIMEOUT).tcp_nodelay(true)
}
