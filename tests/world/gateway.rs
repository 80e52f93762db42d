//! A gateway on a thread and runtime of its own, so that it can be dropped as a crash would drop it.

use std::sync::Arc;
use std::thread::JoinHandle;

use sayso::{Config, Console};
use sayso_gateway::Gateway;
use tokio::runtime;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::TestClock;
use crate::standins::PATIENCE;

/// What the program has on its main thread. An unoptimised build needs more than a spawned thread gets.
const MAIN_STACK: usize = 8 << 20;

pub(super) struct Hosted {
    handle: Handle,
    shutdown: CancellationToken,
    crash: CancellationToken,
    ended: oneshot::Receiver<Result<(), String>>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Clone)]
pub(super) struct Handle {
    gateway: Gateway,
    runtime: runtime::Handle,
}

impl Hosted {
    pub(super) async fn start(config: Config, clock: Arc<TestClock>) -> Self {
        let (shutdown, crash) = (CancellationToken::new(), CancellationToken::new());
        let (stopping, crashing) = (shutdown.clone(), crash.clone());
        let ((started, handle), (end, ended)) = (oneshot::channel(), oneshot::channel());
        let thread = std::thread::Builder::new().stack_size(MAIN_STACK).spawn(move || {
            let runtime = runtime::Builder::new_current_thread().enable_all().build().unwrap();
            let running = runtime.block_on(config.gateway(clock, Console::Detached)).unwrap();
            drop(started.send(Handle { gateway: running.gateway.clone(), runtime: runtime.handle().clone() }));
            let outcome = runtime.block_on(crashing.run_until_cancelled(running.gateway.run(stopping.cancelled())));
            drop(end.send(outcome.unwrap_or(Ok(())).map_err(|error| error.to_string())));
            // The store stays held until no task is left.
            drop(runtime);
        });
        Self {
            handle: handle.await.expect("the gateway to start"),
            shutdown,
            crash,
            ended,
            thread: Some(thread.unwrap()),
        }
    }

    pub(super) fn handle(&self) -> Handle {
        self.handle.clone()
    }

    pub(super) async fn stop(mut self) {
        self.shutdown.cancel();
        (&mut self.ended).await.unwrap().unwrap();
    }
}

impl Drop for Hosted {
    fn drop(&mut self) {
        self.crash.cancel();
        let panicked = self.thread.take().is_some_and(|thread| thread.join().is_err());
        assert!(!panicked || std::thread::panicking(), "the gateway panicked");
    }
}

impl Handle {
    /// The work queues behind every task that is already awake, so it sees what they have begun.
    pub(super) async fn run<F>(self, work: impl FnOnce(Gateway) -> F) -> F::Output
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let task = tokio::time::timeout(PATIENCE, self.runtime.spawn(work(self.gateway)));
        task.await.expect("the gateway to settle").expect("the gateway to be running")
    }
}
