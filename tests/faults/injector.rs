//! Injects the faults other than kills.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use rustix::process::{Resource, Rlimit, prlimit};
use strum::VariantArray;

use super::traffic::{Ledger, Traffic};
use crate::standins::slack::Failure;
use crate::standins::telegram::Trouble;
use crate::standins::{SendFault, Watched};
use crate::world::{PLATFORMS, Process, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
enum Kind {
    RateLimit,
    ServerError,
    HungCall,
    DroppedSocket,
    Redelivery,
    SlowModel,
    FailingModel,
    LockedStore,
    FullDisk,
    ClockJump,
}

pub(super) struct Injector<'a> {
    world: &'a World,
    dice: Rng,
    ledger: Arc<Watched<Ledger>>,
    lock: Option<sqlx::SqliteConnection>,
    moves_the_clock: bool,
    struck: BTreeMap<Kind, usize>,
}

impl<'a> Injector<'a> {
    /// The clock jumps only if `SAYSO_TEST_FAKETIME` is the path of libfaketime, which then moves it for the gateway.
    pub(super) fn prepare(world: &'a World, traffic: &Traffic<'_>, dice: Rng) -> Self {
        let library = std::env::var("SAYSO_TEST_FAKETIME").ok();
        let send_faults = Self {
            world,
            dice,
            ledger: traffic.ledger.clone(),
            lock: None,
            moves_the_clock: library.is_some(),
            struck: BTreeMap::new(),
        };
        if let Some(library) = library {
            send_faults.set_clock(0);
            world.env("LD_PRELOAD", &library);
            world.env("FAKETIME_TIMESTAMP_FILE", world.folder().join("clock").to_str().unwrap());
            world.env("FAKETIME_NO_CACHE", "1");
            world.env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
        }
        send_faults
    }

    pub(super) async fn strike(&mut self, gateway: &Process) {
        let (world, kind) = (self.world, *self.dice.choice(Kind::VARIANTS).unwrap());
        let transcript = world.standin(self.dice.choice(PLATFORMS).unwrap()).transcript();
        match kind {
            Kind::RateLimit => {
                transcript.change(|transcript| transcript.send_faults.push(Some(SendFault::RateLimit { seconds: 1 })))
            }
            Kind::ServerError => {
                transcript.change(|transcript| transcript.send_faults.push(Some(SendFault::ServerError)))
            }
            Kind::HungCall if self.dice.bool() => {
                world.telegram.state().change(|state| state.troubles.push(("sendmessage", Trouble::Silence)))
            }
            Kind::HungCall => world
                .slack
                .workspace()
                .change(|workspace| workspace.failures.extend([("chat.update", Failure::NoAnswer)])),
            Kind::DroppedSocket if self.dice.bool() => world.discord.close(4_000),
            Kind::DroppedSocket => world.slack.workspace().change(|workspace| workspace.sockets.clear()),
            Kind::Redelivery => world.slack.workspace().change(|workspace| workspace.redeliver()),
            Kind::SlowModel => world.agent.hold(),
            Kind::FailingModel => self.ledger.change(|ledger| ledger.model_failures = 2),
            Kind::LockedStore if self.lock.is_some() => self.lock = None,
            Kind::LockedStore => {
                let mut connection = crate::world::connect_to_sqlite(world.folder().join("sayso.db")).await;
                sqlx::raw_sql("BEGIN IMMEDIATE").execute(&mut connection).await.unwrap();
                self.lock = Some(connection);
            }
            Kind::FullDisk => {
                // No write may reach past the first byte of a file, until the limit is lifted a moment later.
                let limit =
                    |current| prlimit(Some(gateway.pid()), Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
                limit(Some(1));
                tokio::time::sleep(Duration::from_millis(self.dice.u64(..80))).await;
                limit(None);
            }
            Kind::ClockJump if !self.moves_the_clock => return,
            Kind::ClockJump => {
                let minutes = self.dice.i32(-120..120);
                self.set_clock(minutes);
            }
        }
        *self.struck.entry(kind).or_default() += 1;
    }

    pub(super) fn end_those_that_block_a_start(&mut self) {
        self.lock = None;
        self.world.agent.release();
        self.world.slack.workspace().change(|workspace| workspace.failures.clear());
    }

    pub(super) fn end_all(&mut self) {
        self.end_those_that_block_a_start();
        self.world.telegram.state().change(|state| state.troubles.clear());
        PLATFORMS.into_iter().for_each(|platform| {
            self.world.standin(platform).transcript().change(|transcript| transcript.send_faults.clear())
        });
    }

    /// By renaming, so that the gateway never reads half a file.
    fn set_clock(&self, minutes: i32) {
        let draft = self.world.folder().join("clock.new");
        std::fs::write(&draft, format!("{minutes:+}m")).unwrap();
        std::fs::rename(draft, self.world.folder().join("clock")).unwrap();
    }
}

impl fmt::Display for Injector<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.struck)
    }
}
