//! Times the real binary against stand-ins on loopback, beside a bare relay.
//!
//! `cargo bench` runs every part, and `cargo bench -- relay engine` only those named. The rows for PostgreSQL need
//! `SAYSO_TEST_POSTGRES`, which `.ci/postgres cargo bench` provides. The parts that time projects are listed in
//! [`projects::PARTS`], and `.ci/install-comparisons` installs the programs that they are compared with.

#![cfg(test)]

mod console;
mod engine;
mod figures;
mod firehose;
mod floor;
mod interfaces;
mod load;
mod projects;
mod relay;
mod stores;

#[path = "../tests"]
#[expect(dead_code, unused_imports, unused_macros, reason = "the tests use the rest")]
mod support {
    pub(crate) mod standins;
    pub(crate) mod world;
}

use support::{standins, world};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    sayso::install_crypto();
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let [mode, url] = arguments.as_slice()
        && mode == floor::MODE
    {
        return floor::relay(url).await;
    }
    // `cargo test --all-targets` runs this too, without the flag.
    if !arguments.iter().any(|argument| argument == "--bench") {
        return;
    }
    let named: Vec<_> = arguments.iter().filter(|argument| !argument.starts_with('-')).collect();
    let wanted = |part: &str| named.is_empty() || named.iter().any(|name| *name == part);
    let large = stores::Large::default();
    if wanted("relay") {
        relay::run(&large).await;
    }
    if wanted("load") {
        load::sustained(&large).await;
    }
    if wanted("flood") {
        load::flood().await;
    }
    if wanted("takeover") {
        load::takeover().await;
    }
    if wanted("interfaces") {
        interfaces::run(&large).await;
    }
    projects::run(&projects::PARTS.into_iter().filter(|part| wanted(part)).collect::<Vec<_>>()).await;
    if wanted("console") {
        console::run(&large).await;
    }
    if wanted("engine") {
        engine::run(&large).await;
    }
}
