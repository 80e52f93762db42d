//! Sayso's adapters: a module for each platform, and one for the terminal.

pub mod discord;
pub mod slack;
pub mod telegram;
pub mod terminal;

mod cache;
mod clock;
mod http;
mod markup;
mod media;
mod retry;
mod websocket;

use std::sync::Arc;

use url::Url;

/// How an adapter reaches its platform.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub api_url: Url,
    pub tls: Arc<rustls::ClientConfig>,
}
