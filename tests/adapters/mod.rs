//! Each adapter alone, between its stand-in and an intake that only takes notes.

mod discord;
mod slack;
mod telegram;
mod terminal;

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use sayso_core::adapter::{Fate, Health, Intake, IntakeError};
use sayso_core::id::BadgeId;
use sayso_core::inbound::Inbound;

use crate::standins::Watched;

#[derive(Debug, Default)]
struct Heard {
    events: Vec<Inbound>,
    memory: HashMap<String, String>,
    health: Option<Health>,
    badges_in_use: Vec<BadgeId>,
    /// How many deliveries are still to fail, as they do when the store is locked.
    failures: usize,
}

#[async_trait]
impl Intake for Watched<Heard> {
    async fn deliver(&self, events: Vec<Inbound>) -> Result<Vec<Fate>, IntakeError> {
        self.change(|heard| {
            if heard.failures > 0 {
                heard.failures -= 1;
                return Err(IntakeError("database is locked".into()));
            }
            let fates = vec![Fate::Admitted; events.len()];
            heard.events.extend(events);
            Ok(fates)
        })
    }

    async fn remember(&self, key: &str, value: &str) -> Result<(), IntakeError> {
        self.change(|heard| heard.memory.insert(key.into(), value.into()));
        Ok(())
    }

    async fn recall(&self, key: &str) -> Result<Option<String>, IntakeError> {
        Ok(self.read(|heard| heard.memory.get(key).cloned()))
    }

    fn report(&self, health: Health) {
        self.change(|heard| heard.health = Some(health));
    }

    fn badges_in_use(&self) -> Vec<BadgeId> {
        self.read(|heard| heard.badges_in_use.clone())
    }

    async fn settled(&self) {}
}

fn intake() -> Arc<Watched<Heard>> {
    Arc::default()
}
