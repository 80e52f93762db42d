//! How several gateways share a PostgreSQL store.
//!
//! Each has a row in `gateways`, which it must keep renewing, and whose number is its fencing token. A duty is a row in
//! `duties`, held by one gateway or on offer. Striking a gateway off frees its duties, and no write of its commits
//! after that. Times here are the server's, so the gateways' own clocks don't come into it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use sayso_core::id::ConversationId;
use sayso_core::origin::Platform;
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};

use crate::column::args;
use crate::link::Link;
use crate::link::postgres::{self, in_time};
use crate::row::Row;
use crate::store::{NO_TOKEN, Site};
use crate::tx::Counter;
use crate::{Lane, Result, Store, StoreError, WriteTx};

/// How long after its last renewal a gateway may be struck off.
pub const LEASE: Duration = Duration::from_secs(5);
const CHANNEL: &str = "sayso";

macro_rules! server_now {
    () => {
        "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)"
    };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Assignment {
    /// Reading a platform's events and sending to it. With one sender, its pacing holds for all.
    Platform(Platform),
    Conversation(ConversationId),
}

/// What a commit tells every gateway.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signal {
    Lane(Lane),
    Conversation(ConversationId),
    Timers,
    /// A gateway has gone, and its duties are on offer.
    Vacancy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    Released,
    MoreToDo,
}

/// How things stood at a renewal.
#[derive(Clone, Debug)]
pub struct ClusterStatus {
    pub gateways: u32,
    pub has_expired_leases: bool,
    /// The platforms whose holders say that they are delivering.
    pub delivering: Vec<Platform>,
}

/// One gateway's place on the roster. It has a connection to itself, so that no queue of writes delays a renewal.
pub struct Lease {
    token: i64,
    platforms: String,
    counter: Arc<Counter>,
}

pub struct Signals(PgListener);

impl Store {
    /// Takes a new token, which fences off all that this process began under an earlier one.
    pub async fn acquire_lease(&self, platforms: &[Platform]) -> Result<Lease> {
        let counter = Counter::new(postgres::Link::to(self.server()?));
        let sql = concat!("INSERT INTO gateways (expires_at) VALUES (", server_now!(), " + $1) RETURNING token");
        let token = counter.read().await.one(sql, args![lease_millis()], Row::next).await?;
        self.token.store(token, Ordering::SeqCst);

        let mut tx = self.write().await?;
        for platform in platforms {
            tx.run(
                "INSERT INTO duties (duty, platform) VALUES ($1, $1) ON CONFLICT DO NOTHING",
                args![platform.to_string()],
            )
            .await?;
        }
        // A store that was copied in has work that nobody has offered.
        let sql = "INSERT INTO duties (duty) SELECT DISTINCT conversation FROM requests WHERE ended_at IS NULL AND state = 'queued' ON CONFLICT DO NOTHING";
        tx.run(sql, args![]).await?;
        tx.commit().await.map(|()| Lease { token, platforms: listed(platforms), counter })
    }

    pub async fn signals(&self) -> Result<Signals> {
        let options = self.server()?;
        let pool = PgPoolOptions::new().max_connections(1).max_lifetime(None).idle_timeout(None).acquire_timeout(LEASE);
        let mut listener = in_time(PgListener::connect_with(&pool.connect_lazy_with(options.as_ref().clone()))).await?;
        listener.eager_reconnect(false);
        in_time(listener.listen(CHANNEL)).await.map(|()| Signals(listener))
    }

    fn server(&self) -> Result<&Arc<PgConnectOptions>> {
        match &self.site {
            Site::Server(options) => Ok(options),
            Site::File(_) => Err(StoreError::Unsupported("only a PostgreSQL store can be shared")),
        }
    }
}

impl Lease {
    /// None if this gateway has been struck off. `delivering` is those of its platforms that are.
    pub async fn renew(&self, delivering: &[Platform]) -> Result<Option<ClusterStatus>> {
        let sql = concat!(
            "UPDATE gateways SET expires_at = ",
            server_now!(),
            " + $2, delivering = $3 WHERE token = $1
             RETURNING (SELECT COUNT(*) FROM gateways),
                       (SELECT COUNT(*) FROM gateways WHERE token <> $1 AND expires_at < ",
            server_now!(),
            "),
                       (SELECT string_agg(delivering, ' ') FROM gateways WHERE token <> $1)"
        );
        let status = |row: &mut Row| {
            let (gateways, has_expired_leases, delivering) = (row.next()?, row.next()?, row.next::<Option<String>>()?);
            let delivering =
                delivering.iter().flat_map(|names| names.split(' ')).filter_map(|name| name.parse().ok()).collect();
            Ok(ClusterStatus { gateways, has_expired_leases, delivering })
        };
        self.counter.read().await.maybe(sql, args![self.token, lease_millis(), listed(delivering)], status).await
    }

    /// Takes up to `count` duties that are on offer, passing over any that another gateway is taking.
    pub async fn claim(&self, count: u32) -> Result<Vec<Assignment>> {
        let sql = "UPDATE duties SET holder = $1 WHERE duty IN (
                       SELECT duty FROM duties WHERE holder IS NULL AND (platform IS NULL OR platform = ANY (string_to_array($2, ' ')))
                       ORDER BY offered LIMIT $3 FOR UPDATE SKIP LOCKED
                   ) RETURNING duty";
        let assignment = |row: &mut Row| {
            let name: ConversationId = row.next()?;
            Ok(name.as_str().parse().map_or(Assignment::Conversation(name), Assignment::Platform))
        };
        self.counter.read().await.all(sql, args![self.token, self.platforms, count], assignment).await
    }

    /// Hands every duty back at once, so that nobody waits for the lease to run out.
    pub async fn leave(&self) -> Result<()> {
        let mut tx = self.counter.write(postgres::begin(NO_TOKEN)).await?;
        tx.run("DELETE FROM gateways WHERE token = $1", args![self.token]).await?;
        tx.signal(&Signal::Vacancy).await?;
        tx.commit().await
    }
}

impl Signals {
    /// An error means that some may have been missed.
    pub async fn next(&mut self) -> Result<Signal> {
        let heard = self.0.try_recv().await?.ok_or(StoreError::Disconnected)?;
        Ok(match heard.payload().split_once(' ') {
            Some(("lane", lane)) => Signal::Lane(lane.parse().map_err(|_| StoreError::Unreadable(lane.to_owned()))?),
            Some(("conversation", id)) => Signal::Conversation(ConversationId::new(id)),
            Some(("timers", _)) => Signal::Timers,
            _ => Signal::Vacancy,
        })
    }
}

impl WriteTx {
    /// It is sent if and when the transaction commits. A conversation that nobody holds goes on offer.
    /// SQLite has no signals, and its one gateway needs none.
    pub async fn signal(&mut self, signal: &Signal) -> Result<()> {
        if matches!(self.window()?.link, Link::Sqlite(_)) {
            return Ok(());
        }
        let payload = match signal {
            Signal::Lane(lane) => format!("lane {lane}"),
            Signal::Conversation(id) => {
                self.run("INSERT INTO duties (duty) VALUES ($1) ON CONFLICT DO NOTHING", args![id]).await?;
                format!("conversation {id}")
            }
            Signal::Timers => "timers ".to_owned(),
            Signal::Vacancy => "vacancy ".to_owned(),
        };
        self.run("SELECT pg_notify($1, $2)", args![CHANNEL.to_owned(), payload]).await
    }

    /// Gives a conversation up, unless it has a request queued.
    pub async fn release(&mut self, lease: &Lease, id: &ConversationId) -> Result<Release> {
        let sql = "WITH released AS (
                       DELETE FROM duties WHERE duty = $1 AND holder = $2
                       AND NOT EXISTS (SELECT 1 FROM requests WHERE conversation = $1 AND ended_at IS NULL AND state = 'queued') RETURNING duty
                   ) SELECT COUNT(*) FROM duties WHERE duty = $1 AND holder = $2 AND duty NOT IN (SELECT duty FROM released)";
        Ok(if self.one(sql, args![id, lease.token], Row::next).await? { Release::MoreToDo } else { Release::Released })
    }

    /// Returns how many gateways were struck off.
    pub async fn evict_expired(&mut self) -> Result<u64> {
        let struck = self.count(concat!("DELETE FROM gateways WHERE expires_at < ", server_now!()), args![]).await?;
        self.signal(&Signal::Vacancy).await.map(|()| struck)
    }
}

fn lease_millis() -> u64 {
    LEASE.as_secs() * 1_000
}

fn listed(platforms: &[Platform]) -> String {
    platforms.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}
