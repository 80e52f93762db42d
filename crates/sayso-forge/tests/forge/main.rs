//! Mirrors, pushes and publishing with the real git, and the forges' APIs against servers on loopback.
#![cfg(test)]

mod api;
mod gitea;
mod mirror;
mod publishing;
mod pushes;
mod server;
mod shop;
mod transports;
