//! The proxies that are a sandbox's only ways to the network and to the model.
//!
//! Each serves one listener for as long as it lives, and knows the conversation by that listener alone. It refuses
//! everything until it is opened for a turn. Dropping the [`OpenProxy`] closes it, and cuts whatever is in flight.
//!
//! ```no_run
//! # use std::sync::Arc;
//! # use sayso_core::{address::AddressPolicy, proxy::HostGate, usage::ModelGate};
//! # use sayso_sandbox::proxy::*;
//! # use tokio::net::TcpListener;
//! # fn example(
//! #     tls: Arc<rustls::ClientConfig>, ports: (TcpListener, TcpListener), route: ModelRoute,
//! #     hosts: Arc<dyn HostGate>, budget: Arc<dyn ModelGate>,
//! # ) -> Result<(), ProxyError> {
//! // Once for the gateway. Clients inside need to trust this certificate, and no other.
//! let network = Network::new(tls, AddressPolicy::default())?;
//! let certificate = network.certificate_pem();
//!
//! // Once for each sandbox. Inside, the model's base address is `http://127.0.0.1:PORT/v1`, with any key.
//! let http = HttpProxy::serve(ports.0, &network)?;
//! let model = ModelProxy::serve(ports.1, &network);
//!
//! // Once for each turn.
//! let open = (http.open(HostRules::default(), hosts), model.open(route, budget));
//! drop(open);
//! # Ok(())
//! # }
//! ```

mod authority;
mod http;
mod model;
mod network;
mod server;

pub use self::http::{HostRules, HttpProxy};
pub use self::model::{ModelApi, ModelProxy, ModelRoute};
pub use self::network::Network;
pub use self::server::OpenProxy;

/// A proxy could not be set up.
#[derive(Debug, thiserror::Error)]
pub enum ProxyError {
    #[error("the proxy could not make a certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("the proxy could not set up TLS: {0}")]
    Tls(#[from] rustls::Error),
    #[error("the proxy could not make an HTTP client: {0}")]
    Client(#[from] reqwest::Error),
    #[error("the proxy could not start: {0}")]
    Io(#[from] std::io::Error),
}
