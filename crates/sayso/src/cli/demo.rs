//! `sayso demo`: the terminal chat in a sample repository, with no key and nothing kept.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tokio::fs;
use tokio::process::Command;

use crate::config::{Config, FILE_NAME};
use crate::wiring::Console;

const REPOSITORY: &str = "shop";
const FILES: [(&str, &str); 2] =
    [("README.md", "# Shop\n\nA sample repository for `sayso demo`.\n"), ("NOTES.md", "Sell tea.\n")];
const CONFIGURATION: &str = r#"
[agent]
kind = "echo"

[projects.shop]
match = ["*", "tui"]
repository = "shop"
"#;

pub(super) async fn run() -> Result<()> {
    let folder = tempfile::Builder::new().prefix("sayso-demo-").tempdir().context("could not make a scratch folder")?;
    let (repository, path) = (folder.path().join(REPOSITORY), folder.path().join(FILE_NAME));
    create_repository(&repository).await?;
    fs::write(&path, CONFIGURATION).await?;
    eprintln!("The sample repository is {}, and is deleted when you leave.\n", repository.display());
    // No token or key is passed on, so the demo connects to no platform and calls no model.
    let environment = std::env::var("PATH").into_iter().map(|search| ("PATH", search)).collect();
    super::run::run(&Config::load(&path, environment)?, Console::Attached).await
}

async fn create_repository(folder: &Path) -> Result<()> {
    fs::create_dir(folder).await?;
    for (name, text) in FILES {
        fs::write(folder.join(name), text).await?;
    }
    let commit = ["-c", "user.name=Sayso", "-c", "user.email=sayso@localhost", "commit", "--message=Open the shop"];
    for arguments in [&["init", "--initial-branch=main"][..], &["add", "."], &commit] {
        let mut git = Command::new("git");
        // The user's own settings could ask for a signature or run hooks.
        git.args(arguments).current_dir(folder).env_clear().env("GIT_CONFIG_NOSYSTEM", "1");
        git.envs(std::env::var_os("PATH").map(|search| ("PATH", search)));
        let output = git.output().await.context("the demo needs git, which could not be started")?;
        ensure!(output.status.success(), "git failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(())
}
