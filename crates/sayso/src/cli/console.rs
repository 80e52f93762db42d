//! `sayso console`.

use std::time::Duration;

use anyhow::Result;
use sayso_gateway::admin::{Admin, Rejection};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::{print, shell_error, store};
use crate::config::Config;

/// How long the gateway's own address gets to answer, before the link is printed with a warning.
const DEADLINE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// End every login that this command has given, in place of printing a link
    #[arg(long)]
    logout: bool,
}

pub(super) async fn run(config: &Config, Arguments { logout }: Arguments) -> Result<()> {
    if logout {
        store::require(config)?;
        Admin::operator(&store::services(config).await?).sign_out_everywhere().await?;
        return print("Every login that `sayso console` gave has ended.");
    }
    // This comes before the store is opened, so that none is created in vain.
    let Some(address) = config.listen.filter(|_| config.settings.console.is_some()) else {
        return Err(shell_error(Rejection::ConsoleOff.into()));
    };
    let link = Admin::operator(&store::services(config).await?).console_link().await.map_err(shell_error)?;
    // The gateways of a PostgreSQL store may all be on other machines.
    if config.store.file().is_some() && !matches!(timeout(DEADLINE, TcpStream::connect(address)).await, Ok(Ok(_))) {
        eprintln!("Nothing is listening on {address} yet, so start or restart Sayso first.");
    }
    eprintln!("Open this within ten minutes. It works once, and signs you in as an owner:");
    print(link.expose())
}
