//! The turns that are running in this process, so that admins can see how far each has come.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use sayso_core::agent::progress::Progress;
use sayso_core::id::RequestId;
use sayso_core::time::Timestamp;

/// The start and the live progress of each running turn.
#[derive(Default)]
pub(crate) struct RunningTurns(Mutex<HashMap<RequestId, Entry>>);

struct Entry {
    started_at: Timestamp,
    progress: Arc<Mutex<Progress>>,
}

/// Keeps a turn listed as running until it is dropped.
pub(crate) struct Listed<'a>(&'a RunningTurns, RequestId);

impl RunningTurns {
    pub(crate) fn list(&self, id: RequestId, started_at: Timestamp, progress: Arc<Mutex<Progress>>) -> Listed<'_> {
        self.0.lock().insert(id, Entry { started_at, progress });
        Listed(self, id)
    }

    /// Returns when a request's turn started and how far it has come, if it is running here.
    pub(crate) fn get(&self, id: RequestId) -> Option<(Timestamp, Progress)> {
        self.0.lock().get(&id).map(|entry| (entry.started_at, entry.progress.lock().clone()))
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.0.0.lock().remove(&self.1);
    }
}
