//! `sayso run` and `sayso chat`.

use std::io::{self, IsTerminal, stdin};
use std::sync::Arc;

use anyhow::Result;
use sayso_core::claim::ClaimCode;
use sayso_gateway::admin::Admin;
use sayso_gateway::{Gateway, GatewayError};
use sayso_store::{ErrorCause, StoreError};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tracing::{info, warn};

use super::shell_error;
use crate::clock::SystemClock;
use crate::config::{AgentChoice, Config};
use crate::http;
use crate::logging::{self, Format, Level};
use crate::wiring::Console;

/// The exit status of a failure that a restart may mend: `EX_TEMPFAIL` in `sysexits.h`.
pub(super) const TEMPORARY_FAILURE: u8 = 75;

/// Returns whether a restart may mend the error that ended a gateway, so that a service manager can tell.
pub(super) fn is_temporary(error: &anyhow::Error) -> bool {
    let store = error.downcast_ref::<StoreError>().or(match error.downcast_ref() {
        Some(GatewayError::Store(error)) => Some(error),
        _ => None,
    });
    store.is_some_and(|error| matches!(error.cause(), ErrorCause::Unavailable | ErrorCause::Disk))
        || error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::AddrNotAvailable)
}

pub(super) async fn run(config: &Config, console: Console) -> Result<()> {
    let falls_back = console == Console::Detached && config.connections.is_empty();
    let console = if falls_back { Console::Attached } else { console };
    // Routine lines would break up the chat.
    let _log = logging::start(config.log, if console == Console::Attached { Level::Warn } else { Level::Info })?;
    if falls_back && !stdin().is_terminal() {
        warn!("no platform's token is set, so this is the terminal chat, and it ends with its input");
    }
    config.warnings.iter().for_each(|warning| warn!("{warning}"));
    if matches!(config.agents.agent, AgentChoice::Echo) {
        info!("the agent only echoes requests; OPENAI_API_KEY or ANTHROPIC_API_KEY gives it a model");
    }
    let signals = Signals {
        terminate: signal(SignalKind::terminate())?,
        interrupt: signal(SignalKind::interrupt())?,
        hang_up: signal(SignalKind::hangup())?,
    };

    let running = config.gateway(Arc::new(SystemClock), console).await?;
    let gateway = &running.gateway;
    http::serve(config, gateway).await?;
    if !config.connections.is_empty()
        && let Some(code) = Admin::operator(gateway.services()).first_claim().await.map_err(shell_error)?
    {
        announce(&code, config.log.format);
        if config.log.format == Format::Text {
            tokio::spawn(super::claim_link::print(config, &code));
        }
    }
    gateway.run(signals.until_stopped(gateway)).await?;
    info!("stopped");
    Ok(())
}

fn announce(code: &ClaimCode, format: Format) {
    const WHAT: &str =
        "Nobody owns this bot yet. To become its owner, send it this code in a direct chat within ten minutes";
    match format {
        Format::Text => eprintln!("\n{WHAT}:\n\n    {code}\n\n`sayso role claim` prints another.\n"),
        Format::Json => warn!("{WHAT}: {code}"),
    }
}

struct Signals {
    terminate: Signal,
    interrupt: Signal,
    hang_up: Signal,
}

impl Signals {
    async fn until_stopped(mut self, gateway: &Gateway) {
        loop {
            tokio::select! {
                _ = self.terminate.recv() => return,
                _ = self.interrupt.recv() => return,
                // The gateway logs how it went.
                _ = self.hang_up.recv() => drop(gateway.reload().await),
            }
        }
    }
}
