//! The real clock.

use async_trait::async_trait;
use sayso_core::time::{Clock, Timestamp, between};

pub(crate) struct SystemClock;

#[async_trait]
impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        std::time::SystemTime::now().into()
    }

    async fn sleep_until(&self, time: Timestamp) {
        tokio::time::sleep(between(self.now(), time)).await;
    }
}
