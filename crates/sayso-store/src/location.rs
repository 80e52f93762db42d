//! Where a store is.

use std::fmt;
use std::path::{Path, PathBuf};

use sayso_core::secret::Secret;

use crate::connection::postgres;

/// A SQLite file or a PostgreSQL database, as the configuration names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    File(PathBuf),
    /// What the URL leaves out comes from `PGHOST` and the like.
    Postgres {
        url: Secret,
        password: Option<Secret>,
    },
}

impl Location {
    /// Returns the path of a SQLite store.
    pub fn file(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }
}

/// Shows the location without any password.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Postgres { url, .. } => match postgres::options(url, None) {
                Ok(server) => {
                    let database = server.get_database().unwrap_or_default();
                    write!(f, "postgres://{}:{}/{database}", server.get_host(), server.get_port())
                }
                Err(_) => f.write_str("on PostgreSQL"),
            },
        }
    }
}
