//! What `sayso doctor` says of a project's agent, sandbox and repository.

use std::path::{Path, PathBuf};

use sayso_core::adapter::{Fault, Finding};
use sayso_core::forge::ForgeError;
use sayso_core::id::{ConversationId, random_hex};
use sayso_core::workspace::WorkspaceKind;
use sayso_sandbox::{Error, Project, Sandbox, Speaker};

use super::{Checkouts, Runtime};

/// The programs that a repository or folder needs if it has one of these files at its top.
const TOOLS: [(&str, &str); 17] = [
    ("package.json", "node"),
    ("package-lock.json", "npm"),
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("pyproject.toml", "python3"),
    ("requirements.txt", "python3"),
    ("uv.lock", "uv"),
    ("poetry.lock", "poetry"),
    ("Cargo.toml", "cargo"),
    ("go.mod", "go"),
    ("Gemfile", "bundle"),
    ("pom.xml", "mvn"),
    ("gradlew", "java"),
    ("composer.json", "composer"),
    ("CMakeLists.txt", "cmake"),
    ("Makefile", "make"),
];
const MASKS_NAMED: usize = 20;

impl Runtime {
    /// Tries all that a turn needs: the sandbox, the repository with its `setup`, and the agent.
    pub(in crate::projects) async fn diagnose(&self) -> Vec<Finding> {
        if self.parts.kind == WorkspaceKind::None {
            return self.parts.agent.diagnose(None).await;
        }
        let (mut findings, id) = (Vec::new(), ConversationId::new(format!("doctor{}", random_hex(12))));
        if let Err(fault) = self.try_out(&id, &mut findings).await {
            findings.push(Finding::Error(fault));
        }
        if let Some(sandboxes) = self.parts.machine.sandboxes_if_used().await {
            let _swept_later = sandboxes.remove(&id).await;
        }
        findings
    }

    async fn try_out(&self, id: &ConversationId, findings: &mut Vec<Finding>) -> Result<(), Fault> {
        let trial = self.trial_sandboxes().await.map_err(sandbox_fault)?;
        let report = trial.check(&[]).await.map_err(sandbox_fault)?;
        findings.push(match (self.parts.kind, report.has_cgroup) {
            (WorkspaceKind::Unconfined, _) => Finding::Warning(Fault::new(
                "The sandbox is off, so an approved command can read Sayso's tokens and change its rules.",
                "Install bubblewrap, and remove sandbox = \"off\" from [agent].",
            )),
            (_, true) => ok("The sandbox works, and a cgroup caps its memory and processes."),
            (_, false) => ok(
                "The sandbox works. No cgroup is delegated, so its memory is capped by measuring it five times a second.",
            ),
        });
        let toolchains = trial.toolchains().iter().map(|found| format!("{} ({})", found.path.display(), found.name));
        findings.extend(listed("Shown inside, read-only", toolchains.collect()));

        // The operator's folder may be in use by a running gateway, so nothing is started in it.
        let (sandboxes, files) = match &self.parts.checkouts {
            Some(checkouts) => (self.fetch(checkouts, findings).await?, None),
            None => (trial.clone(), Some(self.examine_folder(findings).await?)),
        };
        let lease = sandboxes.open(id, &Speaker::default(), None).await.map_err(sandbox_fault)?;
        let files = match files {
            Some(files) => files,
            None => top_level(lease.sandbox()).await.map_err(sandbox_fault)?,
        };
        let needed: Vec<_> = TOOLS.iter().filter(|(file, _)| files.iter().any(|name| name == file)).collect();
        let programs: Vec<_> = needed.iter().map(|(_, program)| *program).chain(["git"]).collect();
        let mut missing = trial.check(&programs).await.map_err(sandbox_fault)?.missing;
        missing.dedup();
        findings.extend(missing.iter().map(|program| {
            let why = needed.iter().find(|(_, needed)| needed == program).map_or("Sayso", |(file, _)| file);
            Finding::Warning(Fault::new(
                format!("`{program}` is not found inside the sandbox, and {why} needs it."),
                "Install it and put it on Sayso's PATH. If it is not in a usual place, add its folder to read_only under [agent].",
            ))
        }));
        let workspace = self.parts.agent_workspace(lease.sandbox().clone());
        findings.extend(self.parts.agent.diagnose(Some(&workspace)).await);
        Ok(())
    }

    /// Fetches the repository, and runs `setup` unless it has already succeeded on the newest commit.
    async fn fetch(&self, checkouts: &Checkouts, findings: &mut Vec<Finding>) -> Result<Project, Fault> {
        let head = checkouts.mirror().refresh().await.map_err(|error| repository_fault(&error))?;
        let commit: String = head.commit.as_str().chars().take(10).collect();
        findings.push(ok(format!("The repository is fetched, and {} is at {commit}.", head.branch)));
        findings.extend(crate::projects::forge::diagnose(&*checkouts.repository).await);
        if checkouts.mirror().uses_lfs(&head).await.unwrap_or(false) {
            findings.push(Finding::Warning(Fault::new(
                "The repository uses Git LFS, and those files stay pointers in a checkout.",
                "Nothing, unless the agent needs their content.",
            )));
        }
        let sandboxes = self.sandboxes(Some(&head)).await.map_err(sandbox_fault)?;
        sandboxes.refresh().await.map_err(sandbox_fault)?;
        Ok(sandboxes)
    }

    /// Reports on the operator's folder, and returns the names at its top.
    async fn examine_folder(&self, findings: &mut Vec<Finding>) -> Result<Vec<String>, Fault> {
        let folder: &Path = &self.layout.workspace;
        if !folder.exists() {
            findings.push(Finding::Warning(Fault::new(
                format!(
                    "The workspace {} does not exist, so the agent will start in an empty folder.",
                    folder.display()
                ),
                "Put your files there, set workspace under [agent], or give a project a repository.",
            )));
            return Ok(Vec::new());
        }
        let report = self.sandboxes(None).await.map_err(sandbox_fault)?.check(&[]).await.map_err(sandbox_fault)?;
        findings.extend(listed(
            "Masked in the workspace",
            report.masked.iter().map(|path: &PathBuf| path.display().to_string()).collect(),
        ));
        let entries = folder.read_dir().into_iter().flatten().flatten();
        Ok(entries.map(|entry| entry.file_name().to_string_lossy().into()).collect())
    }
}

async fn top_level(sandbox: &Sandbox) -> Result<Vec<String>, Error> {
    let listing = sandbox.run("git ls-tree --name-only HEAD", std::time::Duration::from_secs(60)).await?;
    if !listing.succeeded() {
        return Err(Error::Step { step: "run a command in a checkout", output: listing.to_string() });
    }
    Ok(listing.text.lines().map(Into::into).collect())
}

fn listed(heading: &str, mut items: Vec<String>) -> Option<Finding> {
    if items.len() > MASKS_NAMED {
        let more = items.split_off(MASKS_NAMED).len();
        items.push(format!("and {more} more"));
    }
    (!items.is_empty()).then(|| ok(format!("{heading}: {}.", items.join(", "))))
}

fn ok(detail: impl Into<String>) -> Finding {
    Finding::Ok { detail: detail.into() }
}

pub(super) fn sandbox_fault(error: Error) -> Fault {
    match error {
        Error::Unavailable { cause, fix } => {
            Fault::new(format!("The sandbox does not start, so every turn that needs it is refused ({cause})."), fix)
        }
        Error::DiskFull => Fault::new("The disk is nearly full, so no checkout can be made.", "Free at least 1 GB."),
        error => Fault::new(format!("The workspace can't be prepared: {error}."), "Check the project's settings."),
    }
}

pub(super) fn repository_fault(error: &ForgeError) -> Fault {
    Fault::new(
        format!("The repository can't be fetched: {error}."),
        "Check the project's repository, branch and token_env.",
    )
}
