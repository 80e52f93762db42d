//! Counts each call to a model as soon as it ends, and knows of the calls that the store has yet to count.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use backon::Retryable;
use sayso_core::id::ProjectName;
use sayso_core::origin::{Account, SessionOrigin};
use sayso_core::request::Request;
use sayso_core::time::Clock;
use sayso_core::usage::{CallPermit, CallRefused, CallUsage, ModelGate, Price, TokenUsage, Usage};
use sayso_core::zone::Zone;
use sayso_store::{ErrorCause, Payer, Store, StoreError};
use tokio::sync::watch;
use tracing::error;

use super::Services;
use super::retry::BACKOFF;

/// The output that is reserved for a call until its real usage is known.
const EXPECTED_OUTPUT_TOKENS: u64 = 4_000;

/// What a model is called for, which decides its price.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Agent,
    Judge,
    Transcription,
}

/// This process's calls that are not yet in the store, oldest first.
#[derive(Default)]
pub(crate) struct OpenCalls {
    calls: watch::Sender<Vec<OpenCall>>,
    next_id: AtomicU64,
}

struct OpenCall {
    id: u64,
    payer: Payer,
    /// An estimate until the call has ended.
    usage: Usage,
    has_ended: bool,
}

/// Counts calls against one payer, at one price. It refuses none: a turn's gate adds the daily limits.
#[derive(Clone)]
pub(crate) struct Meter {
    payer: Payer,
    price: Option<Price>,
    zone: Zone,
    store: Store,
    clock: Arc<dyn Clock>,
    open: Arc<OpenCalls>,
    tokens: prometheus_client::metrics::counter::Counter,
}

/// One call's place among the open calls, which it gives up when it is dropped.
pub(crate) struct Reservation {
    id: u64,
    meter: Meter,
}

impl Services {
    /// Makes the meter for a request's calls. Those that no request caused are counted against the operator.
    pub(crate) fn meter(&self, purpose: Purpose, request: Option<&Request>) -> Meter {
        let (settings, origin) = (self.settings(), request.map(|request| &request.input.origin));
        let payer = Payer {
            account: origin.unwrap_or(&SessionOrigin::Tui).account(),
            project: origin.map_or_else(ProjectName::default, SessionOrigin::project),
            request: request.map(|request| request.id),
        };
        let price = match purpose {
            Purpose::Agent => settings.prices.agents.get(&payer.project).copied(),
            Purpose::Judge => settings.prices.judge,
            Purpose::Transcription => settings.prices.transcriber,
        };
        Meter {
            payer,
            price,
            zone: settings.timezone.clone(),
            store: self.store.clone(),
            clock: self.clock.clone(),
            open: self.open_calls.clone(),
            tokens: self.metrics().tokens.clone(),
        }
    }

    /// Waits until every call that has ended is in the store.
    pub(crate) async fn usage_recorded(&self) {
        self.open_calls.recorded(|_| true).await;
    }
}

impl OpenCalls {
    async fn recorded(&self, is_awaited: impl Fn(&Payer) -> bool) {
        let is_done = |calls: &Vec<OpenCall>| !calls.iter().any(|call| call.has_ended && is_awaited(&call.payer));
        // The sender is `self`'s own, so the wait can't fail.
        drop(self.calls.subscribe().wait_for(is_done).await);
    }
}

impl Meter {
    /// Enters a call that is about to start among the open ones, with an estimate of its usage.
    pub(crate) fn reserve(&self, prompt_tokens: u64) -> Reservation {
        let estimate = TokenUsage { input: prompt_tokens, cached: 0, output: EXPECTED_OUTPUT_TOKENS };
        let (id, usage) = (self.open.next_id.fetch_add(1, Ordering::Relaxed), self.priced(estimate.into()));
        self.open
            .calls
            .send_modify(|calls| calls.push(OpenCall { id, payer: self.payer.clone(), usage, has_ended: false }));
        Reservation { id, meter: self.clone() }
    }

    /// Waits until each of this request's calls that has ended is in the store.
    pub(crate) async fn recorded(&self) {
        self.open.recorded(|payer| payer.request == self.payer.request).await;
    }

    fn priced(&self, call: CallUsage) -> Usage {
        Usage::of_call(call, self.price.as_ref())
    }

    /// Stores one call, trying for as long as the store may recover.
    async fn store(&self, usage: &Usage) {
        let at = self.zone.at(self.clock.now());
        let attempt = || async {
            let mut tx = self.store.write().await?;
            tx.add_usage(&self.payer, usage, &at).await?;
            tx.commit().await
        };
        let may_pass = |error: &StoreError| error.cause() != ErrorCause::BadData;
        if let Err(error) = attempt.retry(BACKOFF).when(may_pass).await {
            error!(request = self.payer.request.map(|id| id.0), "a call to a model could not be counted: {error}");
        }
    }
}

#[async_trait]
impl ModelGate for Meter {
    async fn permit_call(&self, prompt_tokens: u64) -> Result<CallPermit, CallRefused> {
        Ok(self.reserve(prompt_tokens).into_permit())
    }
}

impl Reservation {
    /// Totals the open calls of these accounts that were entered before this one.
    pub(crate) fn ahead(&self, accounts: &[Account]) -> Usage {
        let calls = self.meter.open.calls.borrow();
        calls
            .iter()
            .filter(|call| call.id < self.id && accounts.contains(&call.payer.account))
            .map(|call| call.usage)
            .sum()
    }

    /// Waits until [`Self::ahead`] is no longer `seen`.
    pub(crate) async fn ahead_changed(&self, accounts: &[Account], seen: Usage) {
        let mut changes = self.meter.open.calls.subscribe();
        while self.ahead(accounts) == seen && changes.changed().await.is_ok() {}
    }

    pub(crate) fn into_permit(self) -> CallPermit {
        CallPermit::new(move |call| self.record(call))
    }

    /// Stores the call in a task of its own, so that it is counted even if its turn is being dropped.
    fn record(self, call: CallUsage) {
        let usage = self.meter.priced(call);
        self.meter.tokens.inc_by(usage.tokens.total());
        self.meter.open.calls.send_modify(|calls| {
            if let Some(call) = calls.iter_mut().find(|call| call.id == self.id) {
                (call.usage, call.has_ended) = (usage, true);
            }
        });
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move {
                self.meter.store(&usage).await;
                drop(self);
            });
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.meter.open.calls.send_modify(|calls| calls.retain(|call| call.id != self.id));
    }
}
