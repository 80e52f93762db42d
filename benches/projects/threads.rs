//! New threads with the built-in agent: one at a time, ten at once, and thirty at work.

use std::time::Instant;

use super::repository::Repository;
use super::shop::Shop;
use crate::figures::{heading, median, millis, row};

const BURST: usize = 10;
const AT_WORK: usize = 30;

pub(super) async fn run(repositories: &[Repository]) {
    let columns = ["One thread", "One clone", "Last of ten at once", "× clone"];
    heading("A new thread to its first model request, built-in agent, ms", &columns);
    for repository in repositories {
        let shop = Shop::start(repository, |_| ()).await;
        let (mut singles, mut clones) = (Vec::new(), Vec::new());
        for _ in 0..repository.rounds() {
            let turn = shop.new_thread(&[]).await;
            singles.push(millis(turn.requests[0] - turn.asked));
            shop.wait_for_spares().await;
            clones.push(repository.time_clone());
        }
        let (answer, start) = (shop.script(&[]), Instant::now());
        // A real model takes seconds to answer, so no turn's end competes with the start of the others.
        shop.world.agent.hold();
        ask_in_threads(&shop, BURST).await;
        shop.world.agent.log.until_ever(|log| log.prompts.len() >= BURST).await;
        let (last, clone) = (millis(start.elapsed()), median(clones));
        row(&repository.label(), [median(singles), clone, last, last / clone]);
        shop.world.agent.release();
        shop.world.cast().team.hears_each(&[&*answer; BURST]).await;
        shop.wait_for_spares().await;
    }
}

/// Measures the gateway while each conversation is twenty steps into a turn, and has a command running.
pub(super) async fn memory(repository: &Repository) {
    let shop = Shop::start(repository, |_| ()).await;
    let resident = |field: &str| {
        let status = std::fs::read_to_string(format!("/proc/{}/status", shop.gateway.pid().as_raw_pid())).unwrap();
        let kilobytes = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        kilobytes.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
    };
    let idle = resident("VmRSS:");
    let reads = (1..20).map(|step| format!("cat {} {}", Repository::file(step), Repository::file(step + 20)));
    let lines: Vec<_> = reads.chain(["sleep 600".into()]).collect();
    shop.script(&lines);
    ask_in_threads(&shop, AT_WORK).await;
    shop.requested(AT_WORK * lines.len()).await;
    heading("The gateway's resident memory, MB", &["Idle", "30 conversations at work", "Peak"]);
    row(&repository.label(), [idle, resident("VmRSS:"), resident("VmHWM:")]);
}

async fn ask_in_threads(shop: &Shop, count: usize) {
    for number in 0..count {
        shop.world.cast().alice.asks(&format!("please do task {number}")).await;
    }
}
