//! A gateway's worth of sandboxes in a temporary folder.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use sayso_core::id::ConversationId;
use sayso_sandbox::{Host, Launcher, Lease, Project, Sandboxes, Settings, Speaker};
use tempfile::TempDir;

pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

pub(crate) struct World {
    pub(crate) host: Host,
    folder: TempDir,
}

impl World {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let arguments = ["--exact", "launcher", "--ignored", "--nocapture"].map(Into::into).into();
        let host = Host {
            state: folder.path().join("state"),
            launcher: Launcher { arguments, ..Launcher::current().unwrap() },
            ca_pem: String::new(),
            hidden: Vec::new(),
            path: "/usr/bin:/bin".into(),
        };
        Self { host, folder }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a file, which is executable if it starts as a script does.
    pub(crate) fn write(&self, name: &str, content: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        if content.starts_with("#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        path
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn sandboxes(&self) -> Sandboxes {
        Sandboxes::new(self.host.clone()).unwrap()
    }

    pub(crate) async fn project(&self, settings: Settings) -> Project {
        self.sandboxes().project(settings).await.unwrap()
    }

    /// Opens a turn for Alice.
    pub(crate) async fn lease(&self, settings: Settings) -> Lease {
        open(&self.project(settings).await, "alice").await
    }
}

pub(crate) fn id(name: &str) -> ConversationId {
    ConversationId::new(name)
}

pub(crate) fn speaker(name: &str) -> Speaker {
    Speaker { account: name.into(), name: name.into(), email: format!("{name}@example.com"), ..Speaker::default() }
}

/// Opens a turn in a person's own conversation.
pub(crate) async fn open(project: &Project, name: &str) -> Lease {
    project.open(&id(name), &speaker(name), None).await.unwrap()
}

/// Runs a command that must succeed, and returns what it printed.
pub(crate) async fn sh(lease: &Lease, line: &str) -> String {
    let output = lease.sandbox().run(line, PATIENCE).await.unwrap();
    assert!(output.succeeded(), "{line}: {output}");
    output.text.trim_end().into()
}

/// Runs each command, all of which must fail.
pub(crate) async fn refused(lease: &Lease, lines: &[&str]) {
    for line in lines {
        let output = lease.sandbox().run(line, PATIENCE).await.unwrap();
        assert!(!output.succeeded(), "{line}: {output}");
    }
}

/// Runs a command outside, in a folder of the test's own.
pub(crate) fn outside(folder: &Path, line: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-ec", line]).current_dir(folder).env_clear().env("PATH", "/usr/bin:/bin");
    command.envs([("GIT_AUTHOR_NAME", "Owner"), ("GIT_COMMITTER_NAME", "Owner"), ("EMAIL", "owner@example.com")]);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().into()
}
