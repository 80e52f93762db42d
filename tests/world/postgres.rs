//! Databases on the server that `SAYSO_TEST_POSTGRES` names, which is taken to be a throwaway one.

use sayso_core::id::random_hex;
use sqlx::postgres::PgConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, PgConnection};
use url::Url;

/// Connects with no start-up parameter that PgBouncer refuses, so that the tests can run behind it too.
pub(crate) async fn connect_to_postgres(url: &str) -> PgConnection {
    url.parse::<PgConnectOptions>().unwrap().extra_float_digits(None).connect().await.unwrap()
}

/// The URL of a new database, empty or a copy of the one at `template`. None if no server is named.
pub(crate) async fn new_postgres_database(template: Option<&str>) -> Option<String> {
    let mut url: Url = std::env::var("SAYSO_TEST_POSTGRES").ok()?.parse().unwrap();
    let template = template.map_or("template1".to_owned(), |url| Url::parse(url).unwrap().path().replace('/', ""));
    let name = format!("sayso_{}", random_hex(12));
    let mut server = connect_to_postgres(url.as_str()).await;
    sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name} TEMPLATE {template}")))
        .execute(&mut server)
        .await
        .unwrap();
    url.set_path(&name);
    Some(url.into())
}
