//! Stores with a past.

use std::path::{Path, PathBuf};

use sayso_core::secret::Secret;
use sayso_store::{Location, Store};
use sqlx::{AssertSqlSafe, Connection};
use tempfile::TempDir;
use tokio::sync::OnceCell;

use crate::world::{connect_to_sqlite, new_postgres_database};

struct Size {
    people: u32,
    rules: u32,
    /// Each has an audit row.
    requests: u32,
}

const LARGE: Size = Size { people: 10_000, rules: 100_000, requests: 1_000_000 };
/// Just enough for a listing to print as much as it does from the large store.
const SMALL: Size = Size { people: 11, rules: 11, requests: 1_100 };

/// Returns its URL.
pub(crate) async fn small(folder: &Path) -> String {
    let path = folder.join("sayso.db");
    fill(&path, SMALL).await;
    flushed(&path)
}

/// Built when it is first needed.
#[derive(Default)]
pub(crate) struct Large {
    folder: OnceCell<TempDir>,
    template: OnceCell<Option<String>>,
}

impl Large {
    pub(crate) async fn path(&self) -> PathBuf {
        let build = async || {
            let folder = TempDir::new().unwrap();
            fill(&folder.path().join("sayso.db"), LARGE).await;
            folder
        };
        self.folder.get_or_init(build).await.path().join("sayso.db")
    }

    /// Returns the copy's URL.
    pub(crate) async fn copy_to(&self, folder: &Path) -> String {
        let copy = folder.join("sayso.db");
        std::fs::copy(self.path().await, &copy).unwrap();
        flushed(&copy)
    }

    pub(crate) async fn copy_on_postgres(&self) -> Option<String> {
        let copy = async || {
            let url = new_postgres_database(None).await?;
            let target = Store::open(&Location::Postgres { url: Secret::new(&url), password: None }).await.unwrap();
            Store::open(&Location::File(self.path().await)).await.unwrap().copy_to(&target).await.unwrap();
            sqlx::raw_sql("VACUUM ANALYZE")
                .execute(&mut sqlx::PgConnection::connect(&url).await.unwrap())
                .await
                .unwrap();
            Some(url)
        };
        new_postgres_database(Some(self.template.get_or_init(copy).await.as_ref()?)).await
    }
}

async fn fill(path: &Path, Size { people, rules, requests }: Size) {
    Store::open(&Location::File(path.to_owned())).await.unwrap();
    let size =
        format!("CREATE TEMP TABLE size AS SELECT {people} AS people, {rules} AS rules, {requests} AS requests;");
    let mut connection = connect_to_sqlite(path).await;
    sqlx::raw_sql(AssertSqlSafe(size + include_str!("past.sql"))).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
}

/// Or the first commit to be timed would wait for the whole file to reach the disk. Returns the store's URL.
fn flushed(path: &Path) -> String {
    std::fs::File::open(path).unwrap().sync_all().unwrap();
    format!("sqlite://{}", path.display())
}
