//! How several gateways share a PostgreSQL store.
//!
//! Each gateway has a lease: a row in `gateways` that it must keep renewing, and whose number is its fencing token. An
//! assignment is a row, held by one gateway or by none. Evicting a gateway frees its assignments, and none of
//! its writes commits after that. Times here are the server's, so the gateways' own clocks don't matter.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use sayso_core::id::ConversationId;
use sayso_core::origin::Platform;
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};

use crate::column::args;
use crate::connection::postgres::with_timeout;
use crate::connection::{Access, Statement};
use crate::row::Row;
use crate::store::{Backend, NO_TOKEN};
use crate::writer::Writer;
use crate::{Lane, Result, Store, StoreError, WriteTx};

/// How long after its last renewal a gateway may be evicted.
pub const LEASE: Duration = Duration::from_secs(5);
const CHANNEL: &str = "sayso";

macro_rules! server_now {
    () => {
        "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)"
    };
}

/// A piece of work that one gateway at a time holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Assignment {
    /// Reading a platform's events and sending to it. With one sender, its pacing holds for all.
    Platform(Platform),
    Conversation(ConversationId),
}

/// A notification that a commit sends to every gateway.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signal {
    Lane(Lane),
    Conversation(ConversationId),
    Timers,
    /// A gateway has gone, and its assignments are free.
    Vacancy,
}

/// The outcome of trying to release a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    Released,
    MoreToDo,
}

/// The state of the cluster at a lease renewal.
#[derive(Clone, Debug)]
pub struct ClusterStatus {
    pub gateways: u32,
    pub has_expired_leases: bool,
    /// The platforms whose holders say that they are delivering.
    pub delivering: Vec<Platform>,
}

/// One gateway's membership of the cluster. It has its own connection, so that no queue of writes delays a renewal.
pub struct Lease {
    token: i64,
    platforms: String,
    writer: Arc<Writer>,
}

/// A subscription to every gateway's signals.
pub struct Signals(PgListener);

impl Store {
    /// Joins the cluster with a new token, which fences off all that this process began under an earlier one.
    pub async fn acquire_lease(&self, platforms: &[Platform]) -> Result<Lease> {
        self.server()?;
        let writer = Writer::new(self.backend.connection(Access::ReadWrite));
        let sql = concat!("INSERT INTO gateways (expires_at) VALUES (", server_now!(), " + $1) RETURNING token");
        let token = writer.run_autocommit(Statement::new(sql, args![lease_millis()])).await?.one(Row::scalar)?;
        self.token.store(token, Ordering::SeqCst);

        let mut tx = self.write().await?;
        for platform in platforms {
            tx.execute(
                "INSERT INTO assignments (name, platform) VALUES ($1, $1) ON CONFLICT DO NOTHING",
                args![platform.to_string()],
            )
            .await?;
        }
        // A store that was copied in has work that nobody has offered.
        let sql = "INSERT INTO assignments (name) SELECT DISTINCT conversation FROM requests WHERE ended_at IS NULL AND state = 'queued' ON CONFLICT DO NOTHING";
        tx.execute(sql, args![]).await?;
        tx.commit().await?;
        Ok(Lease { token, platforms: listed(platforms), writer })
    }

    /// Subscribes to signals.
    pub async fn signals(&self) -> Result<Signals> {
        let options = self.server()?;
        let pool = PgPoolOptions::new().max_connections(1).max_lifetime(None).idle_timeout(None).acquire_timeout(LEASE);
        let mut listener =
            with_timeout(PgListener::connect_with(&pool.connect_lazy_with(options.as_ref().clone()))).await?;
        listener.eager_reconnect(false);
        with_timeout(listener.listen(CHANNEL)).await?;
        Ok(Signals(listener))
    }

    fn server(&self) -> Result<&Arc<PgConnectOptions>> {
        match &self.backend {
            Backend::Postgres(options) => Ok(options),
            Backend::Sqlite(_) => Err(StoreError::Unsupported("only a PostgreSQL store can be shared")),
        }
    }
}

impl Lease {
    /// Extends the lease, and publishes which of its platforms are delivering. Returns None if it was evicted.
    pub async fn renew(&self, delivering: &[Platform]) -> Result<Option<ClusterStatus>> {
        let sql = concat!(
            "UPDATE gateways SET expires_at = ",
            server_now!(),
            " + $2, delivering = $3 WHERE token = $1
             RETURNING (SELECT COUNT(*) FROM gateways) AS gateways,
                       (SELECT COUNT(*) FROM gateways WHERE token <> $1 AND expires_at < ",
            server_now!(),
            ") AS expired,
                       (SELECT string_agg(delivering, ' ') FROM gateways WHERE token <> $1) AS delivering"
        );
        let status = |row: &mut Row| {
            let (gateways, has_expired_leases) = (row.get("gateways")?, row.get("expired")?);
            let delivering: Option<String> = row.get("delivering")?;
            let delivering =
                delivering.iter().flat_map(|names| names.split(' ')).filter_map(|name| name.parse().ok()).collect();
            Ok(ClusterStatus { gateways, has_expired_leases, delivering })
        };
        let renewal = Statement::new(sql, args![self.token, lease_millis(), listed(delivering)]);
        self.writer.run_autocommit(renewal).await?.optional(status)
    }

    /// Takes up to `count` free assignments, and skips any that another gateway is taking.
    pub async fn claim(&self, count: u32) -> Result<Vec<Assignment>> {
        let sql = "UPDATE assignments SET holder = $1 WHERE name IN (
                       SELECT name FROM assignments WHERE holder IS NULL AND (platform IS NULL OR platform = ANY (string_to_array($2, ' ')))
                       ORDER BY offered LIMIT $3 FOR UPDATE SKIP LOCKED
                   ) RETURNING name";
        let assignment = |row: &mut Row| {
            let name: ConversationId = row.get("name")?;
            Ok(name.as_str().parse().map_or(Assignment::Conversation(name), Assignment::Platform))
        };
        self.writer.run_autocommit(Statement::new(sql, args![self.token, self.platforms, count])).await?.all(assignment)
    }

    /// Frees every assignment at once, so that nobody waits for the lease to expire.
    pub async fn leave(&self) -> Result<()> {
        let mut tx = WriteTx::new(self.writer.begin(NO_TOKEN).await);
        tx.execute("DELETE FROM gateways WHERE token = $1", args![self.token]).await?;
        tx.signal(&Signal::Vacancy).await?;
        tx.commit().await
    }
}

impl Signals {
    /// Waits for the next signal. After an error, some may have been missed.
    pub async fn next(&mut self) -> Result<Signal> {
        let notification = self.0.try_recv().await?.ok_or(StoreError::Disconnected)?;
        Ok(match notification.payload().split_once(' ') {
            Some(("lane", lane)) => Signal::Lane(lane.parse().map_err(|_| StoreError::Unreadable(lane.to_owned()))?),
            Some(("conversation", id)) => Signal::Conversation(ConversationId::new(id)),
            Some(("timers", _)) => Signal::Timers,
            _ => Signal::Vacancy,
        })
    }
}

impl WriteTx {
    /// Sends a signal when the transaction commits, and offers a conversation that no gateway holds. It does nothing on
    /// SQLite, whose one gateway needs no signals.
    pub async fn signal(&mut self, signal: &Signal) -> Result<()> {
        if !self.is_on_postgres() {
            return Ok(());
        }
        let payload = match signal {
            Signal::Lane(lane) => format!("lane {lane}"),
            Signal::Conversation(id) => {
                self.execute("INSERT INTO assignments (name) VALUES ($1) ON CONFLICT DO NOTHING", args![id]).await?;
                format!("conversation {id}")
            }
            Signal::Timers => "timers ".to_owned(),
            Signal::Vacancy => "vacancy ".to_owned(),
        };
        self.execute("SELECT pg_notify($1, $2)", args![CHANNEL.to_owned(), payload]).await
    }

    /// Releases a conversation, unless it has a request queued.
    pub async fn release(&mut self, lease: &Lease, id: &ConversationId) -> Result<Release> {
        let sql = "WITH released AS (
                       DELETE FROM assignments WHERE name = $1 AND holder = $2
                       AND NOT EXISTS (SELECT 1 FROM requests WHERE conversation = $1 AND ended_at IS NULL AND state = 'queued') RETURNING name
                   ) SELECT COUNT(*) FROM assignments WHERE name = $1 AND holder = $2 AND name NOT IN (SELECT name FROM released)";
        Ok(if self.fetch_one(sql, args![id, lease.token], Row::scalar).await? {
            Release::MoreToDo
        } else {
            Release::Released
        })
    }

    /// Evicts the gateways whose leases have expired, and returns how many there were.
    pub async fn evict_expired(&mut self) -> Result<u64> {
        let evicted =
            self.execute_count(concat!("DELETE FROM gateways WHERE expires_at < ", server_now!()), args![]).await?;
        self.signal(&Signal::Vacancy).await?;
        Ok(evicted)
    }
}

fn lease_millis() -> u64 {
    LEASE.as_secs() * 1_000
}

fn listed(platforms: &[Platform]) -> String {
    platforms.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}
