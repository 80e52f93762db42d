//! Mirrors, the quarantine, publishing, and the forges' APIs.
//!
//! Git runs here only on repositories that this crate made, and never on a checkout. Work leaves a sandbox by a push to
//! [`Origin`], waits in a quarantine, and becomes a proposal that any gateway can publish.
//!
//! ```no_run
//! # use std::path::Path;
//! # use sayso_core::{forge::ForgeError, forge::repository::Push, secret::Secret};
//! # use sayso_forge::*;
//! # async fn example(token: Secret, listener: tokio::net::TcpListener) -> Result<(), ForgeError> {
//! // Once for each repository. Mount `mirror.path()` read-only, and clone it with `--shared` inside.
//! let remote = Remote::parse("https://github.com/acme/shop", Path::new("."), Some(token))?;
//! let mirror = Mirror::new(Path::new("mirrors/shop"), MirrorSettings::new(remote));
//! let head = mirror.refresh().await?;
//!
//! // Once for each sandbox, whose `origin` is `git://127.0.0.1:PORT/shop`.
//! let origin = Origin::serve(listener);
//!
//! // Once for each turn. Drop it instead of finishing it if the turn was stopped.
//! let open = origin.open(&mirror, QuarantineSettings::default());
//! for Push { proposal, pack } in open.finish().await? {
//!     // Store both with a card. Once it is approved, and again after each transient error:
//!     mirror.publish(&proposal, &pack).await?;
//!     // Then open its pull request, through the `Forge` that `connect` returns.
//! }
//! # Ok(())
//! # }
//! ```

mod api;
mod git;
mod mirror;
mod origin;
mod quarantine;
mod remote;
mod repository;

pub use self::api::connect;
pub use self::mirror::{Head, Mirror, MirrorSettings, Submodule};
pub use self::origin::{OpenOrigin, Origin};
pub use self::quarantine::QuarantineSettings;
pub use self::remote::Remote;
pub use self::repository::MirroredRepository;
