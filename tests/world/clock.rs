//! A clock that keeps real time, and that a test can move on.

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use sayso_core::time::{Clock, Timestamp, between};
use tokio::sync::watch;

#[derive(Debug, Default)]
pub(crate) struct TestClock {
    ahead: watch::Sender<Duration>,
}

impl TestClock {
    pub(crate) fn advance(&self, span: Duration) {
        self.ahead.send_modify(|ahead| *ahead += span);
    }
}

#[async_trait]
impl Clock for TestClock {
    fn now(&self) -> Timestamp {
        (SystemTime::now() + *self.ahead.borrow()).into()
    }

    async fn sleep_until(&self, time: Timestamp) {
        let mut moves = self.ahead.subscribe();
        while self.now() < time {
            drop(tokio::time::timeout(between(self.now(), time), moves.changed()).await);
        }
    }
}
