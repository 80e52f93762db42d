//! What a gateway and the command line have in common: the store, the settings, the clock and the judge.

mod judging;

use std::sync::Arc;

use sayso_core::judge::Judge;
use sayso_core::origin::Platform;
use sayso_core::time::Clock;
use sayso_store::{ReadTx, Readable, Result, Store};
use tokio::sync::watch;

use self::judging::Judging;
use crate::settings::Settings;
use crate::step::Step;

pub struct Services {
    pub(crate) store: Store,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) judging: Judging,
    settings: watch::Sender<Arc<Settings>>,
    /// The platforms that messages can be sent to.
    platforms: Arc<[Platform]>,
}

impl Services {
    pub fn new(
        store: Store,
        settings: Settings,
        clock: Arc<dyn Clock>,
        judge: Option<Arc<dyn Judge>>,
        platforms: &[Platform],
    ) -> Self {
        Self {
            store,
            clock,
            judging: Judging::new(judge),
            settings: watch::Sender::new(Arc::new(settings)),
            platforms: platforms.into(),
        }
    }

    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.settings.borrow().clone()
    }

    pub(crate) fn replace_settings(&self, settings: Settings) {
        self.settings.send_replace(Arc::new(settings));
    }

    /// A step that only reads, and so needs no commit.
    pub(crate) async fn read(&self) -> Step<ReadTx> {
        self.step(self.store.read().await)
    }

    pub(crate) async fn write(&self) -> Result<Step> {
        Ok(self.step(self.store.write().await?))
    }

    fn step<T: Readable>(&self, tx: T) -> Step<T> {
        Step::new(tx, self.clock.now(), self.settings(), self.platforms.clone())
    }
}
