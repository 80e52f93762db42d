//! Each adapter alone, between its stand-in and an intake that only takes notes.

mod discord;
mod network;
mod rendering;
mod slack;
mod telegram;
mod terminal;

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use sayso_chat::Endpoint;
use sayso_core::adapter::{Disposition, Health, Intake, IntakeError};
use sayso_core::id::PlatformGroupId;
use sayso_core::inbound::Inbound;

use crate::standins::{Watched, client_tls};

#[derive(Debug, Default)]
struct IntakeLog {
    events: Vec<Inbound>,
    memory: HashMap<String, String>,
    health: Option<Health>,
    platform_groups_in_use: Vec<PlatformGroupId>,
    /// How many deliveries are still to fail, as they do when the store is locked.
    failures: usize,
    /// While this is set, deliveries wait.
    busy: bool,
    /// Tells the events to drop. Without it all are admitted.
    is_from_guest: Option<fn(&Inbound) -> bool>,
}

#[async_trait]
impl Intake for Watched<IntakeLog> {
    async fn deliver(&self, events: Vec<Inbound>) -> Result<Vec<Disposition>, IntakeError> {
        self.until("the intake to be free", |heard| (!heard.busy).then_some(())).await;
        self.change(|heard| {
            if heard.failures > 0 {
                heard.failures -= 1;
                return Err(IntakeError("database is locked".into()));
            }
            let is_dropped = |event| heard.is_from_guest.is_some_and(|is_from_guest| is_from_guest(event));
            let dispositions = events
                .iter()
                .map(|event| if is_dropped(event) { Disposition::Dropped } else { Disposition::Admitted })
                .collect();
            heard.events.extend(events);
            Ok(dispositions)
        })
    }

    async fn save_state(&self, key: &str, value: &str) -> Result<(), IntakeError> {
        self.change(|heard| heard.memory.insert(key.into(), value.into()));
        Ok(())
    }

    async fn load_state(&self, key: &str) -> Result<Option<String>, IntakeError> {
        Ok(self.read(|heard| heard.memory.get(key).cloned()))
    }

    fn report(&self, health: Health) {
        self.change(|heard| heard.health = Some(health));
    }

    fn platform_groups_in_use(&self) -> Vec<PlatformGroupId> {
        self.read(|heard| heard.platform_groups_in_use.clone())
    }

    async fn settled(&self) {}
}

impl Watched<IntakeLog> {
    /// Takes the oldest event that the test has yet to look at.
    async fn next_event(&self) -> Inbound {
        self.until("an event", |heard| heard.events.first().map(drop)).await;
        self.change(|heard| heard.events.remove(0))
    }
}

fn endpoint(api_url: &str) -> Endpoint {
    Endpoint { api_url: api_url.parse().unwrap(), tls: client_tls() }
}

fn intake() -> Arc<Watched<IntakeLog>> {
    Arc::default()
}
