//! The gate that every call to a model passes.

use async_trait::async_trait;

use super::CallUsage;

/// Limits and counts calls to a model. The model client and the sandbox's model proxy ask it before each one.
#[async_trait]
pub trait ModelGate: Send + Sync {
    /// Lets one call start, which may mean waiting on a card. `prompt_tokens` is an estimate of the call's input.
    async fn permit_call(&self, prompt_tokens: u64) -> Result<CallPermit, CallRefused>;
}

/// Why a call to a model may not start, in words for the agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallRefused(pub String);

/// The permission for one call to a model. Drop it unused if the provider refused the call or never got it.
pub struct CallPermit(Box<dyn FnOnce(CallUsage) + Send + Sync>);

impl CallPermit {
    /// Makes a permit that passes the call's usage to `record`.
    pub fn new(record: impl FnOnce(CallUsage) + Send + Sync + 'static) -> Self {
        Self(Box::new(record))
    }

    /// Counts the call. It never waits, so it can be called while the call is being dropped.
    pub fn record(self, usage: CallUsage) {
        self.0(usage);
    }
}

/// The gate for calls that are made with no store to count them in, such as those that check a set-up.
#[derive(Clone, Copy, Debug)]
pub struct Unmetered;

#[async_trait]
impl ModelGate for Unmetered {
    async fn permit_call(&self, _prompt_tokens: u64) -> Result<CallPermit, CallRefused> {
        Ok(CallPermit::new(drop))
    }
}
