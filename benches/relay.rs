//! Sayso beside the bare relay. They take turns at each step, as the speed of a virtual machine drifts.

use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::time::sleep;

use crate::figures::{Length, cpu_millis, heading, in_turns, median, megabytes, millis, quantile, row};
use crate::firehose::{FIRST_MEMBER, Firehose, Subject};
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
const TRIES: u64 = 15;
const SPEAKERS: Range<u64> = FIRST_MEMBER..FIRST_MEMBER + 20;
/// Long enough for every thread to have gone to sleep, as between real messages.
const LULL: Duration = Duration::from_millis(20);

/// A program, with stand-ins to itself.
struct Runner {
    hose: Firehose,
    arguments: Vec<String>,
}

pub(crate) async fn run(large: &Large) {
    for length in [Length::Short, Length::Long] {
        let runners =
            [Runner::relay(length).await, Runner::sayso(length, None).await, Runner::sayso(length, Some(large)).await];
        heading(&format!("{length:?} messages"), &["Relay", "Sayso", "× relay", "Large store", "× empty"]);
        for (name, [relay, empty, large]) in ROWS.into_iter().zip(measure(&runners).await) {
            row(name, [relay, empty, empty / relay, large, large / empty]);
        }
    }
}

impl Runner {
    async fn relay(length: Length) -> Self {
        let hose = Firehose::start(length).await;
        let arguments = vec![floor::MODE.to_owned(), hose.url().to_owned()];
        Self::new(hose, &std::env::current_exe().unwrap(), arguments)
    }

    async fn sayso(length: Length, store: Option<&Large>) -> Self {
        let hose = Firehose::start(length).await;
        if let Some(large) = store {
            large.copy_to(hose.folder.path()).await;
        }
        hose.configure("sqlite://sayso.db");
        hose.allow_everyone();
        Self::new(hose, Path::new(env!("CARGO_BIN_EXE_sayso")), vec!["run".to_owned()])
    }

    /// Each runs a copy, since memory that two processes share would count half for each.
    fn new(hose: Firehose, program: &Path, arguments: Vec<String>) -> Self {
        let copy = hose.folder.path().join("program");
        std::fs::copy(program, &copy).unwrap();
        std::fs::File::open(copy).unwrap().sync_all().unwrap();
        Self { hose, arguments }
    }

    async fn launch(&self) -> Subject {
        let mut command = self.hose.command(self.hose.folder.path().join("program"), &[]);
        command.args(&self.arguments);
        self.hose.launch(command).await
    }
}

async fn measure(runners: &[Runner; 3]) -> [[f64; 3]; ROWS.len()] {
    let start = async |runner: &Runner, _| {
        let start = Instant::now();
        let _subject = runner.launch().await;
        let took = millis(start.elapsed());
        sleep(5 * LULL).await;
        took
    };
    let starts = in_turns(runners, TRIES, LULL, start).await;

    let subjects = join_all(runners.iter().map(Runner::launch)).await;
    let each = |figure: fn(u32) -> f64| [0, 1, 2].map(|index| figure(subjects[index].0.id()));
    sleep(Duration::from_secs(1)).await;
    let idle = each(megabytes);

    let reply = async |runner: &Runner, n| runner.hose.ask(SPEAKERS.cycle().nth(n as usize).unwrap()).await;
    // Each speaker's first message is not counted.
    in_turns(runners, SPEAKERS.count() as u64, LULL, reply).await;
    let cpu_before = each(cpu_millis);
    let replies = in_turns(runners, REPLIES, LULL, reply).await;
    let cpu_after = each(cpu_millis);

    let burst =
        async |runner: &Runner, _| quantile(join_all(SPEAKERS.map(|speaker| runner.hose.ask(speaker))).await, 1.0);
    let bursts = in_turns(runners, TRIES, 5 * LULL, burst).await;
    let loaded = each(megabytes);

    let behind_a_flood = async |runner: &Runner, _| {
        runner.hose.flood(2_000, 500);
        runner.hose.ask(FIRST_MEMBER).await
    };
    let floods = in_turns(runners, TRIES, 5 * LULL, behind_a_flood).await;
    [
        starts.map(median),
        idle,
        loaded,
        replies.clone().map(median),
        replies.map(|replies| quantile(replies, 0.95)),
        [0, 1, 2].map(|index| (cpu_after[index] - cpu_before[index]) / REPLIES as f64),
        bursts.map(median),
        floods.map(median),
    ]
}
