//! The real binary, killed while it works in checkouts and publishes.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use sayso_core::origin::Platform;
use tokio::time::sleep;

use super::{Shop, pull_request, push, shell};
use crate::standins::{Post, Room, Transcript, Who};
use crate::world::{Cast, Person, World, new_postgres_database};

/// Returns the number in the first `kind-N` of a text.
fn number(text: &str, kind: &str) -> Option<usize> {
    text.split_once(&format!("{kind}-"))?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn numbers(posts: &[Post], mark: &str, kind: &str) -> BTreeSet<usize> {
    posts.iter().filter(|post| post.text.contains(mark)).filter_map(|post| number(&post.text, kind)).collect()
}

fn open_cards(owner: Person<'_>) -> Vec<Post> {
    owner.dm.posts().into_iter().filter(|post| post.labels().contains(&"Approve")).collect()
}

/// `SAYSO_FAULT_KILLS` and `SAYSO_FAULT_SEED` give a longer or another run.
#[tokio::test]
async fn kills_lose_no_saved_work_and_publish_only_what_was_approved_once() {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (mut dice, shop) = (Rng::with_seed(setting("SAYSO_FAULT_SEED", 1)), Shop::new().await);
    let (world, mut pressed) = (&shop.world, BTreeSet::new());
    world.allow_unread_posts("the kills fall at random, and so does what is posted");
    for limit in ["pending_cards", "requests_per_hour", "open_requests"] {
        world.set(&format!("limits.{limit}"), 1_000_000);
    }
    world.set("limits.history_turns", 2);
    let Cast { owner, alice, .. } = world.cast();
    let (transcript, kills) = (alice.dm.standin.transcript(), setting("SAYSO_FAULT_KILLS", 8));
    let is_answered = |n: usize, transcript: &Transcript| numbers(&transcript.posts, "done-", "done").contains(&n);
    let mut running = None;
    for life in 0..kills {
        let gateway = world.start_program().await;
        // A message sent during a turn would join it, so the next task waits until a turn that was cut has carried on.
        running.take_if(|n| transcript.read(|transcript| is_answered(*n, transcript)));
        if running.is_none() {
            let n = shop.tasks.lock().unwrap().len();
            // Each task leaves a note uncommitted, and pushes one commit on `main` to a branch of its own.
            let commit = format!("git commit-tree -m work-{n} -p origin/main origin/main^{{tree}}");
            let work = format!("touch note-{n}; git push origin $({commit}):refs/heads/branch-{n}");
            running = Some(shop.plan([shell(&work), pull_request("Work")]));
            alice.sends(alice.dm, &format!("task-{n}.")).await;
        }
        // Some lives last until the answer, so that there is work to lose however slow the machine is.
        if let Some(n) = running.filter(|_| life % 4 == 0) {
            transcript.until("the answer", |transcript| is_answered(n, transcript).then_some(())).await;
        }
        for _ in 0..dice.u8(1..8) {
            if let Some(card) = dice.choice(open_cards(owner)) {
                let approves = dice.u8(..4) > 0;
                pressed.extend(number(&card.text, "branch").filter(|_| approves));
                owner.presses(&card, if approves { "Approve" } else { "Deny" }).await;
            }
            sleep(Duration::from_millis(dice.u64(..150))).await;
        }
        gateway.kill().await;
        // The store alone must be enough.
        if dice.u8(..3) == 0 {
            drop(std::fs::rename(world.folder().join(STATE), world.folder().join(format!("lost-{life}"))));
        }
    }

    let _gateway = world.start_program().await;
    transcript
        .until("the last answer", |transcript| running.is_none_or(|n| is_answered(n, transcript)).then_some(()))
        .await;
    let notes = shop.does(alice, [shell("ls | tr '\\n' ' '")]).await.remove(0);
    let answered = numbers(&alice.dm.posts(), "done-", "done");
    let last = shop.tasks.lock().unwrap().len() - 1;
    assert!(
        answered.iter().all(|n| *n == last || notes.contains(&format!("note-{n} "))),
        "{answered:?} against {notes}"
    );
    for card in open_cards(owner) {
        pressed.extend(number(&card.text, "branch"));
        owner.presses(&card, "Approve").await;
    }
    let settled = |transcript: &Transcript| {
        let cards: Vec<_> = transcript.posts.iter().filter(|post| post.room == Room::Dm(Who::Owner)).cloned().collect();
        let approved = numbers(&cards, "Approved by", "branch");
        let is_done = cards.iter().all(|card| !card.labels().contains(&"Approve"));
        (is_done && approved == numbers(&transcript.posts, "Its pull request", "branch")).then_some(approved)
    };
    let approved = transcript.until("every approved proposal to be announced", settled).await;
    let published: BTreeSet<_> = shop.forge.branches().await.keys().filter_map(|name| number(name, "branch")).collect();
    let mut pulls: Vec<_> =
        shop.forge.pulls().iter().filter_map(|pull| number(pull["head"]["ref"].as_str()?, "branch")).collect();
    pulls.sort_unstable();
    assert!(!published.is_empty() && published.is_subset(&pressed), "{published:?} against {pressed:?}");
    assert_eq!((&published, pulls), (&approved, Vec::from_iter(approved.iter().copied())));
    println!("{kills} kills: {} turns answered, {} proposals published", answered.len(), published.len());
}

/// The folder in which a gateway keeps its checkouts and mirrors.
const STATE: &str = "sandboxes";

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_gateway_with_another_disk_carries_on_the_work_and_publishes_the_proposal() {
    let world = World::on(Platform::Telegram).await;
    world.set("store.url", new_postgres_database(None).await.expect("SAYSO_TEST_POSTGRES, as .ci/postgres sets it"));
    let shop = Shop::in_world(world).await;
    let (world, other_disk) = (&shop.world, tempfile::tempdir().unwrap());
    let Cast { owner, alice, .. } = world.cast();
    let first = world.start_program().await;
    shop.does(alice, [push("prices.txt", "rye", "grains"), pull_request("Sell rye"), shell("echo unsaved > draft")])
        .await;
    let card = owner.card("grains").await;

    let config = other_disk.path().join("sayso.toml");
    std::fs::copy(world.folder().join("sayso.toml"), &config).unwrap();
    let second = world.spawn(&["--config", config.to_str().unwrap(), "run"]);
    second.logs("has a lease").await;
    world.connected_by(first.kill()).await;
    assert!(shop.does(alice, [shell("cat draft; git log -1 --format=%s")]).await[0].contains("unsaved\nrye"));
    owner.presses(&card, "Approve").await;
    alice.hears("pull/1").await;
    assert_eq!(shop.forge.branches().await["grains"], "rye");
    assert!(other_disk.path().join(STATE).exists());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn work_that_is_on_one_disk_alone_is_not_carried_on_from_an_older_save_by_another_gateway() {
    let world = World::on(Platform::Telegram).await;
    world.set("store.url", new_postgres_database(None).await.expect("SAYSO_TEST_POSTGRES, as .ci/postgres sets it"));
    let shop = Shop::in_world(world).await;
    let (world, other_disk) = (&shop.world, tempfile::tempdir().unwrap());
    let Cast { owner, alice, .. } = world.cast();
    let first = world.start_program().await;
    shop.does(alice, [shell("git init -q nested; cd nested; git commit -q --allow-empty -m Nested")]).await;
    alice.hears("only on this gateway's disk").await;

    let config = other_disk.path().join("sayso.toml");
    std::fs::copy(world.folder().join("sayso.toml"), &config).unwrap();
    let second = world.spawn(&["--config", config.to_str().unwrap(), "run"]);
    second.logs("has a lease").await;
    world.connected_by(first.kill()).await;
    alice.says("go on").await;
    alice.hears("on another gateway's disk").await;
    owner.hears("over 20 MB").await;

    let restarted = world.spawn(&["run"]);
    restarted.logs("has a lease").await;
    world.connected_by(second.kill()).await;
    assert!(shop.does(alice, [shell("git -C nested log --format=%s")]).await[0].contains("Nested"));
}
