//! Trying out every project, for `sayso doctor` and `sayso init`.

use std::path::Path;

use anyhow::{Context, Result};
use sayso_core::adapter::{Fault, Finding};
use sayso_core::workspace::ProjectEvent;

use super::Registry;
use crate::config::Config;

/// Returns each project's findings under a heading.
///
/// All is fetched and built in a scratch folder, so that a running gateway is not disturbed and nothing is left behind.
pub(crate) async fn diagnose(config: &Config) -> Result<Vec<(String, Vec<Finding>)>> {
    let scratch = tempfile::tempdir().context("could not make a scratch folder")?;
    let registry = Registry::in_folder(config, scratch.path())?;
    let mut sections = Vec::new();
    for runtime in config.projects.iter().filter_map(|project| registry.runtime(&project.policy.name)) {
        let mut findings = runtime.diagnose().await;
        while let Ok((_, event)) = registry.events.lock().await.try_recv() {
            findings.push(match event {
                ProjectEvent::Broken(fault) => Finding::Error(fault),
                ProjectEvent::SetupFailed { output } => Finding::Error(Fault::new(
                    format!("`setup` failed:\n{output}"),
                    "Correct `setup`, or install what it lacks. Until then, turns go on without it.",
                )),
                ProjectEvent::SetupRead { hosts } => {
                    let hosts: Vec<_> = hosts.iter().map(ToString::to_string).collect();
                    Finding::Ok { detail: format!("`setup` read from {}.", hosts.join(", ")) }
                }
            });
        }
        let name = runtime.name();
        sections.push((if name.is_default() { "agent".into() } else { format!("project {name}") }, findings));
    }
    make_deletable(scratch.path()).await;
    Ok(sections)
}

/// Opens up folders that `setup` made read-only, as Go does its cache.
async fn make_deletable(folder: &Path) {
    let _best_effort = tokio::process::Command::new("chmod").args(["-R", "u+rwX"]).arg(folder).output().await;
}
