//! Maintains projects outside any turn: it fetches, reports to the owners, and ends finished conversations' sandboxes.

use std::sync::Arc;

use sayso_core::id::ProjectName;
use sayso_core::workspace::ProjectEvent;
use sayso_store::{RateLimitKey, Result};

use super::Turns;
use super::retirement::Retirement;
use crate::settings::{HOUR, MINUTE};
use crate::{cards, wording};

impl Turns {
    /// Keeps the projects ready and tidy, for as long as the gateway runs.
    pub(crate) async fn run_upkeep(self: Arc<Self>) {
        let (services, projects) = (&self.services, &self.projects);
        let maintain = async {
            loop {
                projects.maintain(services.settings().limits.retention);
                tokio::time::sleep(MINUTE).await;
            }
        };
        let report = async {
            loop {
                let (project, event) = projects.next_event().await;
                services.retry("reporting on a project", || self.report(&project, &event)).await;
            }
        };
        let retire = async {
            let retirement = Retirement::new(services, &**projects);
            loop {
                services.retry("ending sandboxes", || retirement.run()).await;
                let _either = tokio::time::timeout(MINUTE, services.upkeep_wanted()).await;
            }
        };
        tokio::join!(maintain, report, retire);
    }

    async fn report(&self, project: &ProjectName, event: &ProjectEvent) -> Result<()> {
        let mut step = self.services.write().await?;
        match event {
            ProjectEvent::Broken(fault) => {
                // A gateway that restarts again and again must not say so each time.
                if step.once_per(HOUR, RateLimitKey::ProjectFault(project)).await? {
                    step.tell_owners(wording::workspace::broken(project, fault)).await?;
                }
            }
            ProjectEvent::SetupFailed { output } => {
                step.tell_owners(wording::workspace::setup_failed(project, output)).await?;
            }
            ProjectEvent::SetupRead { hosts } => cards::hosts::offer_from_setup(&mut step, project, hosts).await?,
        }
        step.commit().await
    }
}
