//! Runs `doctor` in the background when an owner asks, and keeps its findings.
//!
//! A run calls the platforms and the models, and may cost money, so merely opening a page never starts one.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use sayso_core::adapter::{Finding, Health};
use sayso_core::origin::Platform;
use sayso_core::time::Timestamp;
use sayso_gateway::admin::{AdminResult, Diagnostics};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::Console;
use super::visitor::Visitor;

/// Checks the whole set-up, as `sayso doctor` does.
pub trait Doctor: Send + Sync {
    /// Returns the findings, which hold no secret. It may take many seconds.
    fn examine(&self) -> BoxFuture<'_, Vec<Check>>;
}

/// One finding, with its heading.
#[derive(Clone, Debug, Deserialize)]
pub struct Check {
    pub check: String,
    #[serde(flatten)]
    pub finding: Finding,
}

/// How the gateway is doing now, and what `doctor` last found.
pub(crate) struct HealthReport {
    /// A platform that has yet to connect has no health.
    pub(crate) platforms: Vec<(Platform, Option<Health>)>,
    pub(crate) diagnostics: Diagnostics,
    pub(crate) checks: Vec<Check>,
    pub(crate) checked_at: Option<Timestamp>,
    pub(crate) is_checking: bool,
}

/// The doctor, and its latest findings.
pub(super) struct Examination {
    doctor: Arc<dyn Doctor>,
    state: Mutex<Findings>,
}

#[derive(Clone, Default)]
struct Findings {
    checks: Vec<Check>,
    checked_at: Option<Timestamp>,
    is_checking: bool,
    runs: u64,
}

impl Examination {
    pub(super) fn new(doctor: Arc<dyn Doctor>) -> Self {
        Self { doctor, state: Mutex::default() }
    }

    /// Returns how many runs have finished.
    pub(super) async fn runs(&self) -> u64 {
        self.state.lock().await.runs
    }
}

impl Console {
    /// Reports to an owner, without waiting for a run that is under way.
    pub(crate) async fn health(&self, visitor: &Visitor) -> AdminResult<HealthReport> {
        let diagnostics = visitor.admin().diagnostics().await?;
        let Findings { checks, checked_at, is_checking, .. } = self.0.examination.state.lock().await.clone();
        Ok(HealthReport { platforms: self.0.gateway.health(), diagnostics, checks, checked_at, is_checking })
    }

    /// Starts a run for an owner, unless one is under way.
    pub(crate) async fn check_health_again(&self, visitor: &Visitor) -> AdminResult<()> {
        visitor.admin().diagnostics().await?;
        let mut state = self.0.examination.state.lock().await;
        if !state.is_checking {
            state.is_checking = true;
            let console = self.clone();
            tokio::spawn(async move {
                let Examination { doctor, state } = &console.0.examination;
                let checks = doctor.examine().await;
                let mut state = state.lock().await;
                let checked_at = Some(console.logins().now());
                *state = Findings { checks, checked_at, is_checking: false, runs: state.runs + 1 };
            });
        }
        Ok(())
    }
}
