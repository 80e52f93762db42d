//! The `sayso` program: command line, configuration and wiring.

mod cli;
mod clock;
mod config;
mod doctor_process;
mod environment;
mod http;
mod logging;
mod programs;
mod projects;
mod tls;
mod wiring;

pub use cli::main;
pub use config::Config;
pub use environment::Environment;
pub use tls::install_crypto;
pub use wiring::{Console, Running};
