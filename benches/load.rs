//! Sustained load, a flood, and one gateway taking over from another.

use std::cell::Cell;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use rustix::process::{Pid, Signal, kill_process};
use tokio::time::sleep;

use crate::figures::{Length, heading, in_turns, median, megabytes, row};
use crate::firehose::{FIRST_MEMBER, Firehose, OWNER, Subject};
use crate::stores::Large;
use crate::world::new_postgres_database;

const IN_FLIGHT: usize = 100;
const SPEAKERS: u64 = 10_000;
const SPELL: Duration = Duration::from_secs(2);
const SPELLS: u64 = 3;
/// For what the last spell left to be written.
const REST: Duration = Duration::from_millis(700);

pub(crate) async fn sustained(large: &Large) {
    heading("Requests a second", &["Short", "Long", "Short, large store", "Long, large store"]);
    for (name, gateways_on_postgres) in [("SQLite", 0), ("PostgreSQL, one gateway", 1), ("PostgreSQL, two gateways", 2)]
    {
        let (mut hoses, mut gateways) = (Vec::new(), Vec::new());
        for store in [None, Some(large)] {
            for length in [Length::Short, Length::Long] {
                let hose = Firehose::start(length).await;
                let url = match (gateways_on_postgres, store) {
                    (0, None) => Some("sqlite://sayso.db".to_owned()),
                    (0, Some(large)) => Some(large.copy_to(hose.folder.path()).await),
                    (_, None) => new_postgres_database(None).await,
                    (_, Some(large)) => large.copy_on_postgres().await,
                };
                let Some(url) = url else { return };
                gateways.push(start(&hose, &url, gateways_on_postgres.max(1)).await);
                hoses.push((hose, Cell::new(0)));
            }
        }
        let hoses: &[_; 4] = hoses.as_slice().try_into().unwrap();
        row(name, in_turns(hoses, SPELLS, REST, async |(hose, asked), _| rate(hose, asked).await).await.map(median));
    }
}

/// The first holds the platform.
async fn start(hose: &Firehose, url: &str, count: usize) -> Vec<Subject> {
    hose.configure(url);
    hose.allow_everyone();
    let mut gateways = vec![hose.launch(hose.sayso(&["run"])).await];
    gateways.extend((1..count).map(|_| Subject(hose.sayso(&["run"]).spawn().unwrap())));
    if count > 1 {
        // Long enough for each to have seen the others on the roster.
        sleep(Duration::from_millis(1_500)).await;
    }
    gateways
}

/// Each request comes from the next speaker.
async fn rate(hose: &Firehose, asked: &Cell<u64>) -> f64 {
    let (start, before) = (Instant::now(), asked.get());
    let keep_asking = async || {
        while start.elapsed() < SPELL {
            hose.ask(FIRST_MEMBER + asked.replace(asked.get() + 1) % SPEAKERS).await;
        }
    };
    join_all((0..IN_FLIGHT).map(|_| keep_asking())).await;
    (asked.get() - before) as f64 / start.elapsed().as_secs_f64()
}

pub(crate) async fn flood() {
    let hose = Firehose::start(Length::Short).await;
    hose.configure("sqlite://sayso.db");
    let gateway = hose.launch(hose.sayso(&["run"])).await;
    hose.flood(100_000, 100_000);
    hose.drained().await;
    for thousands in 1..=10 {
        (0..1_000).for_each(|n| hose.tell(FIRST_MEMBER + thousands * 200 + n / 5, &format!("request {n}")));
        hose.feed.until("the cards", |feed| (feed.cards >= thousands * 1_000).then_some(())).await;
    }
    heading("After 100,000 guest messages, with 10,000 cards pending", &["Memory, MB", "The owner's reply, ms"]);
    row("SQLite", [megabytes(gateway.0.id()), hose.ask(OWNER).await]);
}

pub(crate) async fn takeover() {
    let mut waits = Vec::new();
    for signal in [Signal::TERM, Signal::KILL, Signal::STOP] {
        let Some(url) = new_postgres_database(None).await else { return };
        let hose = Firehose::start(Length::Short).await;
        let gateways = start(&hose, &url, 3).await;
        let speak = async |speaker| {
            let (start, mut longest) = (Instant::now(), 0.0_f64);
            while start.elapsed() < Duration::from_secs(2) {
                longest = longest.max(hose.ask(speaker).await);
            }
            longest / 1e3
        };
        let strike = async {
            sleep(Duration::from_secs(1)).await;
            kill_process(Pid::from_child(&gateways[0].0), signal).unwrap();
        };
        let (longest, ()) = tokio::join!(join_all((FIRST_MEMBER..FIRST_MEMBER + 20).map(speak)), strike);
        waits.push(longest.into_iter().fold(0.0, f64::max));
    }
    heading("Three gateways under load lose the one that holds the platform", &["SIGTERM", "SIGKILL", "SIGSTOP"]);
    row("Longest wait for a reply, s", waits);
}
