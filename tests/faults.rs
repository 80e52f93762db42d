//! The real binary under faults, with requests, taps, rule changes and actions in flight on all three platforms.
//!
//! The dice are seeded, but the run is not exactly repeatable: where a kill lands depends on real time.

mod checker;
mod cluster;
mod injector;
mod traffic;

use std::time::Duration;

use fastrand::Rng;
use tokio::time::sleep;

use self::injector::Injector;
use self::traffic::Traffic;
use crate::world::{PLATFORMS, World};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// `SAYSO_FAULT_KILLS` and `SAYSO_FAULT_SEED` give a longer or another run.
#[tokio::test]
async fn the_promises_hold_through_kills_and_faults() {
    let mut dice = Rng::with_seed(setting("SAYSO_FAULT_SEED", 1));
    let world = World::across(&PLATFORMS).await;
    world.set("store.url", "sqlite://sayso.db");
    let mut traffic = Traffic::prepare(&world, dice.fork()).await;
    let mut injector = Injector::prepare(&world, &traffic, dice.fork());
    world.start_program().await.kill().await;

    let kills = setting("SAYSO_FAULT_KILLS", 20);
    for _ in 0..kills {
        // Some lives end before they have so much as connected. They get no faults, as a full disk rightly stops a start.
        let is_ready = dice.u8(..8) != 0;
        let gateway = if is_ready { world.start_program().await } else { world.spawn(&["run"]) };
        for _ in 0..dice.u8(..24) {
            match dice.u8(..8) {
                0 if is_ready => injector.strike(&gateway).await,
                _ => traffic.make_a_move().await,
            }
            sleep(Duration::from_millis(dice.u64(..25))).await;
        }
        gateway.kill().await;
        injector.end_those_that_block_a_start();
    }

    injector.end_all();
    let _gateway = world.start_program().await;
    let tally = checker::check(&world, &mut traffic).await;
    println!("{kills} kills, {injector}: {tally:?}");
}
