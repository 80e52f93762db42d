//! What a gateway and the command line have in common: the store, the settings, the clock and the judge.

mod drafting;
mod judging;
mod metering;
mod projects;
mod quarantine;
mod retry;
mod running;

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use sayso_core::adapter::Adapter;
use sayso_core::judge::Judge;
use sayso_core::origin::Platform;
use sayso_core::time::{Clock, after};
use sayso_core::workspace::ProjectRegistry;
use sayso_store::{ReadTx, Readable, Result, Store};

use self::judging::Judging;
use self::metering::OpenCalls;
pub(crate) use self::metering::{Meter, Purpose, Reservation};
pub(crate) use self::projects::SetupHosts;
use self::retry::Stalls;
pub(crate) use self::retry::{catching_panics, working_on};
use self::running::RunningTurns;
use crate::metrics::Metrics;
use crate::settings::Settings;
use crate::step::{Step, StepContext, WakeListener};

/// Opens steps on the store, and holds what every stage needs.
pub struct Services {
    pub(crate) store: Store,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) judging: Judging,
    pub(crate) running: RunningTurns,
    open_calls: Arc<OpenCalls>,
    settings: Mutex<Arc<Settings>>,
    context: Arc<StepContext>,
    stalls: Stalls,
    projects: OnceLock<Arc<dyn ProjectRegistry>>,
}

impl Services {
    /// Gathers the services. `platforms` are those that messages can be sent to.
    pub fn new(
        store: Store,
        settings: Settings,
        clock: Arc<dyn Clock>,
        judge: Option<Arc<dyn Judge>>,
        platforms: &[Platform],
    ) -> Self {
        let context = StepContext {
            platforms: platforms.into(),
            capabilities: OnceLock::new(),
            metrics: Metrics::default(),
            listener: OnceLock::new(),
            upkeep: Default::default(),
        };
        let settings = Mutex::new(Arc::new(settings));
        let judging = Judging::new(judge, clock.clone());
        Self {
            projects: OnceLock::new(),
            store,
            clock,
            judging,
            running: RunningTurns::default(),
            open_calls: Arc::default(),
            settings,
            context: Arc::new(context),
            stalls: Stalls::default(),
        }
    }

    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.settings.lock().clone()
    }

    pub(crate) fn replace_settings(&self, settings: Settings) {
        *self.settings.lock() = Arc::new(settings);
        self.projects.get().into_iter().for_each(|projects| projects.apply_reload());
    }

    pub(crate) fn metrics(&self) -> &Metrics {
        &self.context.metrics
    }

    /// Records each adapter's capabilities, for steps to read.
    pub(crate) fn set_capabilities(&self, adapters: &[Arc<dyn Adapter>]) {
        let all = adapters.iter().map(|adapter| (adapter.platform(), adapter.capabilities()));
        self.context.capabilities.get_or_init(|| all.collect());
    }

    /// Names who is told of each commit's wakes. The command line has nobody to wake, and never calls this.
    pub(crate) fn set_wake_listener(&self, listener: Weak<dyn WakeListener>) {
        self.context.listener.get_or_init(|| listener);
    }

    /// Opens a step that can only read, and so needs no commit.
    pub(crate) async fn read(&self) -> Step<ReadTx> {
        self.step(self.store.read().await)
    }

    /// Opens a step that can write. It holds the store's write lock, so wait for nothing else until it ends.
    pub(crate) async fn write(&self) -> Result<Step> {
        Ok(self.step(self.store.write().await?))
    }

    /// Sleeps by the gateway's clock, which tests control.
    pub(crate) async fn sleep(&self, span: Duration) {
        self.clock.sleep_until(after(self.clock.now(), span)).await;
    }

    fn step<T: Readable>(&self, tx: T) -> Step<T> {
        Step::new(tx, self.clock.now(), self.settings(), self.context.clone())
    }
}
