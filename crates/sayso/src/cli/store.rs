//! Finding the store, and the commands that work on it as a whole: `backup`, `copy-store` and `erase`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use sayso_core::origin::Account;
use sayso_gateway::Services;
use sayso_gateway::admin::Admin;
use sayso_store::{Location, Store};
use tokio::signal::unix::{SignalKind, signal};

use super::print;
use crate::clock::SystemClock;
use crate::config::Config;
use crate::projects::Registry;

const INTERRUPTED: &str = "the backup was interrupted, and no file was written";
const ELSEWHERE: &str = "run this in the gateway's folder, or pass --config";

/// Fails if there is no store. In the wrong folder, a new and empty one would otherwise pass for the real one.
pub(super) fn require(config: &Config) -> Result<()> {
    ensure!(config.has_store(), "there is no store at {}; {ELSEWHERE}", config.store);
    Ok(())
}

pub(super) async fn services(config: &Config) -> Result<Services> {
    if !config.has_store() {
        eprintln!("This makes a new store at {}. If you have one, {ELSEWHERE}.", config.store);
    }
    config.services(Arc::new(SystemClock)).await
}

pub(super) async fn back_up(config: &Config, file: &Path) -> Result<()> {
    require(config)?;
    ensure!(!file.exists(), "{} exists already; choose a new name", file.display());
    let store = config.open_store().await?;
    // A signal would otherwise end the process at once, and leave the partial copy behind.
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    tokio::select! {
        written = store.back_up(file) => written.context("could not write the backup")?,
        _ = terminate.recv() => bail!(INTERRUPTED),
        _ = interrupt.recv() => bail!(INTERRUPTED),
    }
    print(format!("Backed up to {}.", file.display()))
}

pub(super) async fn copy(config: &Config, from: PathBuf) -> Result<()> {
    ensure!(config.store.file().is_none(), "first set [store] url to the PostgreSQL database to copy into");
    ensure!(from.is_file(), "there is no store at {}", from.display());
    let tables = Store::open(&Location::File(from)).await?.copy_to(&config.open_store().await?).await?;
    let rows: u64 = tables.iter().map(|(_, rows)| rows).sum();
    print(format!("Copied {rows} rows of {} tables to {}.", tables.len(), config.store))
}

pub(super) async fn erase(config: &Config, person: &Account) -> Result<()> {
    require(config)?;
    let services = services(config).await?;
    let erased = Admin::operator(&services).erase(person).await?;
    services.delete_ended_sandboxes(&Registry::new(config)?).await?;
    print(match erased {
        0 => format!("No request of {person} was on record. Any card or job of theirs is erased."),
        requests => {
            format!("Erased what {person} wrote. Requests erased: {requests}. Their role, rules and audit rows stay.")
        }
    })
}
