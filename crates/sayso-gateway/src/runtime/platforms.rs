//! The platforms that are on: their adapters, and how each is doing.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use sayso_core::adapter::{Adapter, Health};
use sayso_core::origin::Platform;
use tracing::{error, info};

/// Holds each platform's adapter and its last reported health.
pub(crate) struct Platforms {
    adapters: BTreeMap<Platform, Arc<dyn Adapter>>,
    health: Mutex<BTreeMap<Platform, Health>>,
}

impl Platforms {
    pub(crate) fn new(adapters: Vec<Arc<dyn Adapter>>) -> Self {
        let adapters = adapters.into_iter().map(|adapter| (adapter.platform(), adapter)).collect();
        Self { adapters, health: Mutex::default() }
    }

    pub(crate) fn adapter(&self, platform: Platform) -> Option<&Arc<dyn Adapter>> {
        self.adapters.get(&platform)
    }

    pub(crate) fn adapters(&self) -> impl Iterator<Item = &Arc<dyn Adapter>> {
        self.adapters.values()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = Platform> {
        self.adapters.keys().copied()
    }

    /// Returns a platform's health, or None while it has yet to connect.
    pub(crate) fn health(&self, platform: Platform) -> Option<Health> {
        self.health.lock().get(&platform).cloned()
    }

    /// Records a platform's health, and logs it if it has changed.
    pub(crate) fn report(&self, platform: Platform, health: Health) {
        if self.health.lock().insert(platform, health.clone()).as_ref() != Some(&health) {
            match health {
                Health::Delivering => info!("{platform} is connected"),
                Health::Down(fault) => error!("{platform} is not delivering: {fault}"),
            }
        }
    }

    /// Records the health of a platform that another gateway reads. That gateway logs it, so this one does not.
    pub(super) fn set_remote_health(&self, platform: Platform, health: Health) {
        self.health.lock().insert(platform, health);
    }

    pub(super) fn mark_connecting(&self, platform: Platform) {
        self.health.lock().remove(&platform);
    }
}
