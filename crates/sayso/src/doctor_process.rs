//! Runs `sayso doctor` for the console. It is a process of its own, so that its probes hold up nothing in the gateway.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::BoxFuture;
use sayso_core::adapter::{Fault, Finding};
use sayso_web::{Check, Doctor};
use tokio::process::Command;

use crate::config::Config;
use crate::environment::Environment;

const DEADLINE: Duration = Duration::from_mins(5);

/// The command that examines one configuration.
pub(crate) struct DoctorProcess {
    program: PathBuf,
    config: PathBuf,
    environment: Environment,
}

impl DoctorProcess {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        Ok(Self { program: config.program()?, config: config.path.clone(), environment: config.inherited.clone() })
    }

    async fn run(&self) -> Result<Vec<Check>> {
        let mut command = Command::new(&self.program);
        command.arg("--config").arg(&self.config).args(["doctor", "--json"]);
        command.env_clear().envs(self.environment.variables()).stdin(Stdio::null()).kill_on_drop(true);
        let output = tokio::time::timeout(DEADLINE, command.output()).await.context("it took over five minutes")??;
        // It exits with 1 when a finding is an error, and has then still printed them all.
        serde_json::from_slice(&output.stdout).with_context(|| format!("it ended with {}", output.status))
    }
}

impl Doctor for DoctorProcess {
    fn examine(&self) -> BoxFuture<'_, Vec<Check>> {
        Box::pin(async move {
            self.run().await.unwrap_or_else(|cause| {
                let fault =
                    Fault::new(format!("The checks could not be run: {cause}."), "Run `sayso doctor` yourself.");
                vec![Check { check: "doctor".into(), finding: Finding::Error(fault) }]
            })
        })
    }
}
