//! Reloads the configuration, and brings the platforms' menus and the waiting cards into line with it.

use std::sync::Arc;

use futures_util::FutureExt;
use sayso_core::adapter::SendError;
use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason};
use sayso_core::role::Speaker;
use sayso_store::{Result, StoreError};
use tracing::{info, warn};

use super::Commands;
use super::caller::{Answer, Response};
use super::registry::Command;
use crate::admin::setup::has_chat_owner;
use crate::cancel::reconcile;
use crate::settings::{BuiltIn, MINUTE, Settings};
use crate::step::Step;
use crate::wording;

/// Reads the configuration again, or says what is wrong with it. It may block, so it is called on another thread.
pub type Reload = Arc<dyn Fn() -> Result<Settings, String> + Send + Sync>;

/// Why a reload left the old configuration in force.
#[derive(Debug, thiserror::Error)]
pub enum ReloadError {
    #[error("{0}")]
    Invalid(String),
    #[error(
        "it would leave the bot with no owner in any chat. Name one in match under [roles.owner], and leave that role \
         channel.respond; or restart, if that is meant"
    )]
    NoOwner,
    #[error("its owners could not be checked: {0}")]
    Store(#[from] StoreError),
}

/// Runs `/reload`. The files are read after the step has committed.
pub(super) async fn run(commands: &Arc<Commands>, step: &mut Step, caller: &Speaker) -> Result<Response> {
    let entry = AuditEntry::new(AuditEvent::CommandRun, AuditReason::Command(BuiltIn::Reload.to_string()));
    step.record(entry.about(&caller.origin.account())).await?;
    let commands = commands.clone();
    let work = async move {
        match commands.reload().await {
            Ok(()) => Answer::public(wording::answer::reloaded()),
            // The error may quote the configuration.
            Err(error) => Answer::private(wording::answer::not_reloaded(&error.to_string())),
        }
    };
    Ok(Response::Later(work.boxed()))
}

impl Commands {
    /// Applies the configuration anew, and logs how that went. Call it with no step open.
    pub(crate) async fn reload(&self) -> Result<(), ReloadError> {
        let load = self.load_settings.lock().await;
        let settings = self.read_settings(load.clone()).await;
        self.services.replace_settings(
            settings.inspect_err(|error| warn!("the old configuration stays, as the new one is wrong: {error}"))?,
        );
        self.apply_settings();
        info!("the configuration is reloaded");
        Ok(())
    }

    async fn read_settings(&self, load: Reload) -> Result<Settings, ReloadError> {
        let loaded = tokio::task::spawn_blocking(move || load()).await;
        let settings = loaded.unwrap_or_else(|error| Err(error.to_string())).map_err(ReloadError::Invalid)?;
        let mut step = self.services.read().await;
        let had_owner = has_chat_owner(&mut step).await?;
        step.settings = Arc::new(settings.clone());
        if had_owner && !has_chat_owner(&mut step).await? { Err(ReloadError::NoOwner) } else { Ok(settings) }
    }

    /// Brings the platforms' menus and the waiting cards into line with the settings.
    pub(crate) fn apply_settings(&self) {
        self.publish_menus();
        let (services, busy) = (self.services.clone(), self.scheduler.activity.busy());
        self.scheduler.spawn(async move {
            services.retry_forever("checking the waiting cards", || reconcile::all_cards(&services)).await;
            drop(busy);
        });
    }

    fn publish_menus(&self) {
        for adapter in self.platforms.adapters() {
            let (adapter, services) = (adapter.clone(), self.services.clone());
            self.scheduler.spawn(async move {
                loop {
                    let menu: Vec<_> = Command::all(&services.settings()).map(Command::info).collect();
                    match adapter.publish_commands(&menu).await {
                        Ok(()) => return,
                        Err(SendError::Wait(wait)) => services.sleep(wait).await,
                        Err(SendError::Transient(_)) => services.sleep(MINUTE).await,
                        Err(error) => return warn!("{} did not take the command menu: {error}", adapter.platform()),
                    }
                }
            });
        }
    }
}
