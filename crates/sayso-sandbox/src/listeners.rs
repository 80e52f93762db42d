//! The ports on a sandbox's loopback at which the gateway answers.

use std::io;
use std::net::{self, Ipv4Addr, SocketAddr};

use tokio::net::TcpListener;

/// One way out of a sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Http,
    Model,
    Tools,
    Git,
}

impl Service {
    pub(crate) const ALL: [Self; 4] = [Self::Http, Self::Model, Self::Tools, Self::Git];

    /// Returns the address inside a confined sandbox. The ports lie below the range that the kernel hands out.
    pub(crate) fn address(self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, 29_701 + self as u16).into()
    }
}

/// The listening sockets of one sandbox. Whatever connects to them is that conversation, so no password is needed.
#[derive(Debug)]
pub struct Listeners {
    pub http: TcpListener,
    pub model: TcpListener,
    pub tools: TcpListener,
    pub git: TcpListener,
}

/// The sockets that the launcher passed out, in the order of [`Service::ALL`].
#[derive(Debug)]
pub(crate) struct Sockets(pub(crate) [net::TcpListener; 4]);

impl Sockets {
    pub(crate) fn address(&self, service: Service) -> io::Result<SocketAddr> {
        self.0.get(service as usize).ok_or(io::ErrorKind::NotFound)?.local_addr()
    }

    pub(crate) fn listeners(&self) -> io::Result<Listeners> {
        let [http, model, tools, git] = self.0.each_ref().map(|socket| {
            socket.set_nonblocking(true)?;
            // Connections that were made between turns must not be served as the next turn's.
            socket.incoming().take(4096).map_while(Result::ok).for_each(drop);
            TcpListener::from_std(socket.try_clone()?)
        });
        Ok(Listeners { http: http?, model: model?, tools: tools?, git: git? })
    }
}
