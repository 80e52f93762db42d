//! The large store: 10,000 people, 100,000 rules, and a million past requests with their audit rows.

use std::path::{Path, PathBuf};

use sayso_core::secret::Secret;
use sayso_store::{Location, Store};
use sqlx::Connection;
use tempfile::TempDir;
use tokio::sync::OnceCell;

use crate::world::new_postgres_database;

/// Built when it is first needed.
#[derive(Default)]
pub(crate) struct Large {
    folder: OnceCell<TempDir>,
    template: OnceCell<Option<String>>,
}

impl Large {
    pub(crate) async fn path(&self) -> PathBuf {
        self.folder.get_or_init(build).await.path().join("sayso.db")
    }

    /// Returns the copy's URL.
    pub(crate) async fn copy_to(&self, folder: &Path) -> String {
        let copy = folder.join("sayso.db");
        std::fs::copy(self.path().await, &copy).unwrap();
        // Or the first commit to be timed would wait for the whole copy to reach the disk.
        std::fs::File::open(&copy).unwrap().sync_all().unwrap();
        format!("sqlite://{}", copy.display())
    }

    pub(crate) async fn copy_on_postgres(&self) -> Option<String> {
        let fill = async || {
            let url = new_postgres_database(None).await?;
            let target = Store::open(&Location::Postgres { url: Secret::new(&url), password: None }).await.unwrap();
            Store::open(&Location::File(self.path().await)).await.unwrap().copy_to(&target).await.unwrap();
            sqlx::raw_sql("VACUUM ANALYZE")
                .execute(&mut sqlx::PgConnection::connect(&url).await.unwrap())
                .await
                .unwrap();
            Some(url)
        };
        new_postgres_database(Some(self.template.get_or_init(fill).await.as_ref()?)).await
    }
}

async fn build() -> TempDir {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("sayso.db");
    Store::open(&Location::File(path.clone())).await.unwrap();
    rusqlite::Connection::open(path).unwrap().execute_batch(include_str!("large.sql")).unwrap();
    folder
}
