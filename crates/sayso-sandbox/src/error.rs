//! What can go wrong with a sandbox or a checkout.

use std::io;

/// A failure, in words that name the cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No sandbox can start on this machine until the operator applies `fix`.
    #[error("the sandbox does not start ({cause}). {fix}")]
    Unavailable {
        /// What bubblewrap said. It may name paths of the host, so it is for owners.
        cause: String,
        fix: &'static str,
    },
    /// The project's settings can't work. The text may name paths of the host, so it is for owners.
    #[error("{0}")]
    Settings(String),
    #[error("the sandbox has stopped")]
    Stopped,
    #[error("`{program}` could not be started: {cause}")]
    Spawn { program: String, cause: String },
    /// A file could not be read, written or edited, for a reason that the agent can act on.
    #[error("{0}")]
    File(String),
    #[error("it is larger than the limit of {limit} bytes")]
    TooLarge { limit: usize },
    #[error("the gateway's disk is nearly full")]
    DiskFull,
    #[error("the repository has no commit on the branch `{0}`")]
    NoBranch(String),
    #[error("the project has no repository")]
    NoRepository,
    /// One of the gateway's own steps failed inside. The output comes from the sandbox, so it is untrusted.
    #[error("could not {step}: {output}")]
    Step { step: &'static str, output: String },
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Runs file system work off the runtime's thread.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::from)?
}
