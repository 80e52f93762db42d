//! The third-party programs that Sayso is compared with, and the isolation in which they run.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::json;
use tempfile::TempDir;
use tokio::process::Command;

use super::repository::CHECKOUTS_VARIABLE;
use crate::figures::millis;

const FOLDER_VARIABLE: &str = "SAYSO_TEST_AGENTS";
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";

/// Returns the folder that `.ci/install-comparisons` fills.
fn folder() -> PathBuf {
    let named = |variable| env::var_os(variable).map(PathBuf::from);
    let cache = named("XDG_CACHE_HOME").or(named("HOME").map(|home| home.join(".cache"))).unwrap_or_default();
    named(FOLDER_VARIABLE).unwrap_or(cache.join("sayso-agents"))
}

fn is_isolated() -> bool {
    let interfaces = std::fs::read_to_string("/proc/self/net/dev").unwrap_or_default();
    interfaces.lines().filter_map(|line| Some(line.split_once(':')?.0.trim())).eq(["lo"])
}

/// Runs these parts in a copy of the benchmark, under `.ci/isolated`. Returns false if this is that copy, or if the
/// machine allows no such namespaces.
///
/// Unless a folder is named for them, the copy keeps checkouts in memory. The parts make over a million files, and
/// some disks take an hour to delete so many.
pub(super) fn run_isolated(parts: &[&str]) -> bool {
    let memory = TempDir::new().unwrap();
    let isolated = || {
        let mut command = std::process::Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../.ci/isolated"));
        command.env(FOLDER_VARIABLE, folder());
        if env::var_os(CHECKOUTS_VARIABLE).is_none() {
            command.args([
                "unshare",
                "--mount",
                "sh",
                "-c",
                r#"mount -t tmpfs -o nr_inodes=0 tmpfs "$0" && exec "$@""#,
            ]);
            command.arg(memory.path()).env(CHECKOUTS_VARIABLE, memory.path());
        }
        command
    };
    if is_isolated() || !isolated().arg("true").status().is_ok_and(|status| status.success()) {
        return false;
    }
    assert!(isolated().arg(env::current_exe().unwrap()).arg("--bench").args(parts).status().unwrap().success());
    true
}

/// Finds a program in the comparisons' folder, if it is installed and may run here.
pub(super) fn installed(path: &str) -> Option<PathBuf> {
    Some(folder().join(path)).filter(|program| program.exists() && is_isolated())
}

/// Returns a `PATH` that has the comparisons' Node.
pub(super) fn search_path() -> String {
    format!("{}:{SYSTEM_PATH}", folder().join("node/bin").display())
}

/// Returns a command that has no variables but `PATH` and `HOME`.
pub(super) fn command(program: impl AsRef<Path>, home: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env_clear().env("PATH", search_path()).env("HOME", home);
    command
}

/// Runs a command that must succeed. Returns its output and the milliseconds that it took.
pub(super) async fn output(command: &mut Command) -> (String, f64) {
    let start = Instant::now();
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    (String::from_utf8(output.stdout).unwrap(), millis(start.elapsed()))
}

/// Anthropic's sandbox-runtime, through its command line.
pub(super) struct SandboxRuntime {
    program: PathBuf,
    home: TempDir,
}

impl SandboxRuntime {
    /// Sets it up to write in its working folder and to reach 127.0.0.1, if it is installed.
    pub(super) fn find() -> Option<Self> {
        let (program, home) = (installed("comparisons/node_modules/.bin/srt")?, TempDir::new().unwrap());
        let settings = json!({
            "network": {"allowedDomains": ["127.0.0.1"], "deniedDomains": []},
            "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []},
        });
        std::fs::write(home.path().join(".srt-settings.json"), settings.to_string()).unwrap();
        Some(Self { program, home })
    }

    /// Runs a shell line in a folder, as [`output`] does.
    pub(super) async fn run(&self, folder: &Path, line: &str) -> (String, f64) {
        output(command(&self.program, self.home.path()).current_dir(folder).args(["-c", line])).await
    }
}
