//! Processes, mounts, checkouts, and the proxies that are the only ways out.
//!
//! Each conversation has a bubblewrap sandbox that lasts across commands and turns. It has no network but its own
//! loopback, on which the gateway listens, and holds no key. Its first process is the [`launcher`], so the binary
//! must call [`launcher::main`] when it is given [`launcher::SUBCOMMAND`].
//!
//! # A conversation's life
//!
//! ```no_run
//! # use std::time::Duration;
//! # use sayso_core::id::ConversationId;
//! # use sayso_sandbox::*;
//! # async fn serve(_: Listeners) {}
//! # async fn example(ca_pem: String, id: ConversationId, speaker: Speaker) -> Result<(), Error> {
//! // At start-up. Keep this across reloads.
//! let sandboxes = Sandboxes::new(Host {
//!     state: "sandboxes".into(),
//!     launcher: Launcher::current()?,
//!     ca_pem,
//!     hidden: vec!["sayso.toml".into(), "sayso.db".into()],
//!     path: std::env::var_os("PATH").unwrap_or_default(),
//! })?;
//!
//! // For each project, and again when its settings change.
//! let repository = Repository { mirror: "mirrors/shop.git".into(), branch: "main".into(), ..Repository::default() };
//! let workspace = Workspace::Repository(repository);
//! let project = sandboxes.project(Settings { name: "shop".into(), workspace, ..Settings::default() }).await?;
//! project.check(&["git"]).await?; // The error names the fix.
//! project.refresh().await?; // In the background, after each fetch: runs `setup`, and makes a spare.
//!
//! // For each turn. `stored` is the conversation's saved work, from the store.
//! let mut stored: Option<Vec<u8>> = None;
//! let lease = project.open(&id, &speaker, stored.as_deref()).await?;
//! let sandbox = lease.sandbox();
//! let exits = tokio::spawn(serve(sandbox.listeners()?));
//! let log = project.attach(&id, "crash.log", b"panic".to_vec()).await?;
//! let output = sandbox.run("cargo test", Duration::from_secs(600)).await?; // Or `spawn` a coding agent.
//! sandbox.edit_file("prices.txt", "oats 2", "oats 3", Occurrences::One).await?;
//! exits.abort();
//! if let Some(Saved::Work(work)) = lease.finish().await?.saved {
//!     stored = Some(work);
//! }
//!
//! // At any time.
//! let patch = project.diff(&id, stored.as_deref(), DiffFormat::Patch).await?;
//! sandboxes.sweep(Retention::default()).await?; // Every few minutes.
//! sandboxes.remove(&id).await?; // On `/new`, `erase` and retention.
//! # Ok(())
//! # }
//! ```
//!
//! Programs that run outside any sandbox, such as tool servers, use [`process::ProcessTree`].

mod bubblewrap;
mod cgroup;
mod checkout;
mod disk;
mod environment;
mod error;
mod folder;
mod kill;
pub mod launcher;
mod lease;
mod limits;
mod listeners;
mod output;
pub mod process;
mod profile;
mod project;
mod protocol;
pub mod proxy;
mod registry;
mod sandbox;
mod sandboxes;
mod settings;
mod state;
mod toolchain;

pub use bubblewrap::{HOME, WORKSPACE};
pub use checkout::{DiffFormat, Opened, Saved};
pub use error::Error;
pub use folder::SetAside;
pub use lease::{Finished, Lease};
pub use limits::{Limit, Limits};
pub use listeners::{Listeners, Service};
pub use output::{Ending, Output};
pub use project::{Project, Report, SpareSandbox};
pub use protocol::Exit;
pub use sandbox::{Occurrences, Process, Sandbox};
pub use sandboxes::{Retention, Sandboxes};
pub use settings::{
    FolderRights, Host, Isolation, Launcher, Repository, Settings, Setup, SetupObserver, Speaker, Workspace,
};
pub use toolchain::Toolchain;
