//! The pool of read-only connections.

use futures_util::future::select_all;
use tokio::sync::Mutex;

use crate::Result;
use crate::connection::{Connection, QueryResult, Statement};

const POOL_SIZE: usize = 3;

/// Read-only connections, each lent for one statement at a time, so that no reader can wait for itself.
///
/// sqlx's own pool pings a connection each time it comes back, which would double the trips to SQLite's threads.
pub(crate) struct ReaderPool([Mutex<Connection>; POOL_SIZE]);

impl ReaderPool {
    pub(crate) fn new(connection: impl Fn() -> Connection) -> Self {
        Self(std::array::from_fn(|_| Mutex::new(connection())))
    }

    /// Runs a statement on the first free connection. The later ones are opened only when reads overlap.
    pub(crate) async fn run(&self, statement: Statement) -> Result<QueryResult> {
        let mut connection = select_all(self.0.iter().map(|connection| Box::pin(connection.lock()))).await.0;
        connection.run_autocommit(statement).await
    }
}

#[cfg(test)]
mod tests {
    use crate::column::args;
    use crate::{Location, Store};

    #[tokio::test]
    async fn the_database_refuses_a_write_on_a_reader() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&Location::File(folder.path().join("sayso.db"))).await.unwrap();
        let written = store.read().await.fetch_all("INSERT INTO state VALUES ('a', 'b')", args![], |_| Ok(())).await;
        assert_eq!(written.unwrap_err().to_string(), "attempt to write a readonly database");
    }
}
