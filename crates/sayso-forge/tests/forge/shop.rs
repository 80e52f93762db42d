//! A repository, its mirror, a colleague's clone, and a checkout whose `origin` is the gateway.

use std::path::Path;

use sayso_core::forge::repository::Push;
use sayso_core::proposal::{BranchName, CommitId};
use sayso_core::secret::Secret;
use sayso_forge::{Mirror, MirrorSettings, OpenOrigin, Origin, QuarantineSettings, Remote};
use tempfile::TempDir;
use tokio::net::TcpListener;

pub(crate) const TOKEN: &str = "the-forges-token";
/// `commit PATH LINE` adds a line to a file, and commits all there is.
const PRELUDE: &str =
    r#"exec 2>&1; commit() { mkdir -p "$(dirname "$1")"; echo "$2" >>"$1"; git add -A; git commit -qm "Change $1"; }"#;

/// Runs a script, and returns whether it succeeded and what it printed.
pub(crate) async fn attempt(folder: &Path, script: &str) -> (bool, String) {
    let mut shell = tokio::process::Command::new("sh");
    shell.args(["-ec", &format!("{PRELUDE}\n{script}")]).current_dir(folder).env_clear();
    shell.env("PATH", std::env::var("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    shell.envs(["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"].map(|name| (name, "Alice"))).env("EMAIL", "alice@example.com");
    let output = shell.output().await.unwrap();
    (output.status.success(), String::from_utf8_lossy(&output.stdout).trim().into())
}

pub(crate) async fn sh(folder: &Path, script: &str) -> String {
    let (succeeded, output) = attempt(folder, script).await;
    assert!(succeeded, "{script}\n{output}");
    output
}

pub(crate) fn settings(address: &str) -> MirrorSettings {
    MirrorSettings::new(Remote::parse(address, Path::new("/"), Some(Secret::new(TOKEN))).unwrap())
}

pub(crate) fn branch(name: &str) -> BranchName {
    name.parse().unwrap()
}

/// Makes `shop.git`, with the branches `main` and `theirs`, and the clone `colleague`.
pub(crate) async fn repository() -> TempDir {
    let folder = TempDir::new().unwrap();
    let script = "git init -q --bare -b main shop.git; git init -q -b main colleague; cd colleague
        git remote add origin ../shop.git; seq 20 > list.txt; commit prices.txt 'tea 3'; git push -q origin main
        git checkout -qb theirs; commit theirs.txt 'a week of work'; git push -q origin theirs; git checkout -q main";
    sh(folder.path(), script).await;
    folder
}

pub(crate) struct Shop {
    pub folder: TempDir,
    pub settings: MirrorSettings,
    pub mirror: Mirror,
    pub origin: Origin,
    pub quarantine: QuarantineSettings,
}

impl Shop {
    /// Starts a shop whose repository is on a forge.
    pub(crate) async fn start() -> (Self, crate::server::Server) {
        let folder = repository().await;
        let server = crate::server::git_forge(folder.path()).await;
        (Self::with(folder, settings(&format!("{}/shop.git", server.url))).await, server)
    }

    pub(crate) async fn with(folder: TempDir, settings: MirrorSettings) -> Self {
        let mirror = Mirror::new(&folder.path().join("mirror"), settings.clone());
        mirror.refresh().await.unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (source, address) = (mirror.path().display(), listener.local_addr().unwrap());
        sh(
            folder.path(),
            &format!("git clone -q --shared {source} work; git -C work remote set-url origin git://{address}/x"),
        )
        .await;
        Self { folder, settings, mirror, origin: Origin::serve(listener), quarantine: QuarantineSettings::default() }
    }

    pub(crate) fn open(&self) -> OpenOrigin {
        self.origin.open(&self.mirror, self.quarantine.clone())
    }

    pub(crate) async fn run(&self, place: &str, script: &str) -> String {
        sh(&self.folder.path().join(place), script).await
    }

    /// Runs a script in the checkout that must fail, and returns what it printed.
    pub(crate) async fn refused(&self, script: &str) -> String {
        let (succeeded, output) = attempt(&self.folder.path().join("work"), script).await;
        assert!(!succeeded, "{script}\n{output}");
        output
    }

    /// Runs one turn, whose script pushes one branch.
    pub(crate) async fn push(&self, script: &str) -> Push {
        let open = self.open();
        self.run("work", script).await;
        let [push] = open.finish().await.unwrap().try_into().unwrap();
        push
    }

    pub(crate) async fn publish(&mut self, Push { proposal, pack }: &Push) {
        self.mirror.publish(proposal, pack).await.unwrap();
        self.quarantine.published.insert(proposal.branch.clone(), proposal.tip.clone());
    }

    pub(crate) async fn remote_tip(&self, branch: &str) -> Option<CommitId> {
        self.run("shop.git", &format!("git for-each-ref --format='%(objectname)' refs/heads/{branch}"))
            .await
            .parse()
            .ok()
    }
}
