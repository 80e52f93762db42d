//! The proxies, between real clients and servers on loopback.

mod clients;
mod http;
mod model;
mod support;
