//! Sayso beside the bare relay.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::time::sleep;

use crate::figures::{Length, cpu_millis, heading, median, megabytes, millis, quantile, row};
use crate::firehose::{FIRST_MEMBER, Firehose};
use crate::floor;
use crate::stores::Large;

const ROWS: [&str; 8] = [
    "Start, ms",
    "Idle, MB",
    "Loaded, MB",
    "Reply p50, ms",
    "Reply p95, ms",
    "CPU per reply, ms",
    "Burst of 20, ms",
    "Reply behind 2,000 guest messages, ms",
];
const REPLIES: u64 = 200;
const TRIES: usize = 7;
/// Long enough for every thread to have gone to sleep, as between real messages.
const LULL: Duration = Duration::from_millis(20);

pub(crate) async fn run(large: &Large) {
    for length in [Length::Short, Length::Long] {
        let hose = Firehose::start(length).await;
        let relay = measure(&hose, || hose.command(std::env::current_exe().unwrap(), &[floor::MODE, hose.url()])).await;
        let mut stores = Vec::new();
        for store in [None, Some(large)] {
            let hose = Firehose::start(length).await;
            if let Some(large) = store {
                large.copy_to(hose.folder.path()).await;
            }
            hose.configure("sqlite://sayso.db");
            hose.allow_everyone();
            stores.push(measure(&hose, || hose.sayso(&["run"])).await);
        }
        heading(&format!("{length:?} messages"), &["Relay", "Sayso", "× relay", "Large store", "× empty"]);
        for (index, name) in ROWS.into_iter().enumerate() {
            let (relay, empty, large) = (relay[index], stores[0][index], stores[1][index]);
            row(name, [relay, empty, empty / relay, large, large / empty]);
        }
    }
}

async fn measure(hose: &Firehose, command: impl Fn() -> std::process::Command) -> [f64; ROWS.len()] {
    let mut starts = Vec::new();
    for _ in 0..TRIES {
        let start = Instant::now();
        let subject = hose.launch(command()).await;
        starts.push(millis(start.elapsed()));
        sleep(5 * LULL).await;
        drop(subject);
    }
    let subject = hose.launch(command()).await;
    let (pid, speakers) = (subject.0.id(), FIRST_MEMBER..FIRST_MEMBER + 20);
    sleep(Duration::from_secs(1)).await;
    let idle = megabytes(pid);

    // Each speaker's first message is not counted.
    for speaker in speakers.clone() {
        hose.ask(speaker).await;
    }
    let (cpu_before, mut replies) = (cpu_millis(pid), Vec::new());
    for speaker in speakers.clone().cycle().take(REPLIES as usize) {
        sleep(LULL).await;
        replies.push(hose.ask(speaker).await);
    }
    let cpu = (cpu_millis(pid) - cpu_before) / REPLIES as f64;

    let (mut bursts, mut floods) = (Vec::new(), Vec::new());
    for _ in 0..TRIES {
        sleep(5 * LULL).await;
        bursts.push(quantile(join_all(speakers.clone().map(|speaker| hose.ask(speaker))).await, 1.0));
    }
    let loaded = megabytes(pid);
    for _ in 0..TRIES {
        sleep(5 * LULL).await;
        hose.flood(2_000, 500);
        floods.push(hose.ask(FIRST_MEMBER).await);
    }
    [
        median(starts),
        idle,
        loaded,
        median(replies.clone()),
        quantile(replies, 0.95),
        cpu,
        median(bursts),
        median(floods),
    ]
}
