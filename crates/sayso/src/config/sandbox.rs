//! The keys of `[agent]` that shape its sandbox.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sayso_core::secret::Secret;
use sayso_sandbox::{Isolation, Limits, Settings};

use super::agent::{AgentChoice, Agents};
use super::file::{AgentTable, Switch};
use super::handed_on;
use crate::environment::Environment;

/// One project's sandbox.
#[derive(Debug)]
pub(crate) struct SandboxConfig {
    /// All but the name and the workspace.
    pub(crate) settings: Settings,
    /// The variables for speakers who may see secrets.
    pub(crate) env: Vec<(String, Secret)>,
}

pub(super) fn read(
    table: &AgentTable,
    agents: &Agents,
    environment: &Environment,
    folder: &Path,
) -> Result<SandboxConfig> {
    let (stated, default) = (&table.limits, Limits::default());
    let bytes =
        |megabytes: Option<NonZeroU64>, default| megabytes.map_or(default, |size| size.get().saturating_mul(1 << 20));
    let place = |path: &PathBuf| match (path.strip_prefix("~"), environment.text("HOME")) {
        (Ok(rest), Some(home)) => Path::new(home).join(rest),
        _ => folder.join(path),
    };
    let settings = Settings {
        isolation: if table.sandbox.is_some_and(|word| word.0 == Switch::Off) { Isolation::Off } else { Isolation::On },
        read_only: table.read_only.0.iter().map(place).collect(),
        vars: table.vars.beside(&table.env.0)?,
        program: if let AgentChoice::Acp { command, .. } = &agents.agent { command.clone() } else { Vec::new() },
        limits: Limits {
            processes: stated.processes.map_or(default.processes, NonZeroU64::get),
            memory: bytes(stated.memory_mb, default.memory),
            temporary: bytes(stated.temporary_mb, default.temporary),
            disk: bytes(stated.disk_mb, default.disk),
            ..default
        },
        ..Settings::default()
    };
    Ok(SandboxConfig { settings, env: handed_on(&table.env.0, environment)? })
}
