//! The console's pages on stores with a million past requests, and taps while it is open.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use reqwest::Method;
use sayso_core::origin::Platform;
use sayso_core::time::{Clock, before};
use sayso_store::{Location, Store};
use sqlx::Connection;
use tokio::time::sleep;

use crate::figures::{heading, median, quantile, row, timed};
use crate::stores::Large;
use crate::world::{Browser, Cast, DAY, World, connect_to_sqlite, link_in};

const TRIES: usize = 21;
const TAPS: usize = 60;
const WAITING_CARDS: usize = 20;

const PAGES: &[&str] = &[
    "/",
    "/cards/CARD",
    "/tasks",
    "/tasks?before=500000",
    "/tasks?person=telegram:1000007",
    "/tasks?person=telegram:1000007&project=shop&state=stopped",
    "/tasks?project=shop",
    "/tasks?state=refused",
    "/tasks?to=DATE",
    "/tasks/999000",
    "/rules",
    "/people",
    "/people/telegram:1000007",
    "/audit",
    "/audit?person=telegram:1000007&event=erased",
    "/audit?event=request_answered&from=DATE&to=DATE",
    "/usage",
    "/usage?days=90",
    "/health",
];

/// The samples from one store.
struct Column {
    pages: Vec<Vec<f64>>,
    taps: [Vec<f64>; 3],
}

pub(crate) async fn run(large: &Large) {
    let columns = [column(None).await, column(Some(large)).await];
    let titles = ["50 people, median", "slowest", "10,000 people, median", "slowest"];
    heading("Milliseconds to serve a page of the console to an owner, with a million past requests", &titles);
    for (index, page) in PAGES.iter().enumerate() {
        let samples = columns.iter().map(|column| &column.pages[index]);
        row(&format!("`{page}`"), samples.flat_map(|it| [median(it.clone()), quantile(it.clone(), 1.0)]));
    }
    heading("Milliseconds from a tap to the agent", &["50 people, median", "p95", "10,000 people, median", "p95"]);
    let cases = ["No page open", "Four live pages open", "Pages fetched without a pause"];
    for (index, case) in cases.into_iter().enumerate() {
        let samples = columns.iter().map(|column| &column.taps[index]);
        row(case, samples.flat_map(|it| [median(it.clone()), quantile(it.clone(), 0.95)]));
    }
}

async fn column(large: Option<&Large>) -> Column {
    let world = World::on(Platform::Telegram).await;
    world.allow_unread_posts("the traffic is bulk");
    match large {
        Some(large) => world.set("store.url", large.copy_to(world.folder()).await),
        None => {
            world.set("store.url", team_store(&world.folder().join("team.db")).await);
            world.toml("[projects.shop]\nmatch = \"slack:*\"\n[projects.docs]\nmatch = \"discord:*\"");
        }
    }
    for limit in ["pending_cards", "open_requests", "requests_per_hour"] {
        world.set(&format!("limits.{limit}"), 100_000);
    }
    world.use_console_in_program();
    let gateway = world.start_program().await;
    let Cast { owner, bob, .. } = world.cast();
    let mut card = String::new();
    for number in 0..WAITING_CARDS {
        let text = format!("waiting-{number}.");
        bob.says(&text).await;
        card = owner.card(&text).await.card_id().unwrap().to_string();
    }
    let browser = Browser::signed_in_by(&link_in(&world.sayso(&["console"]).await.out)).await;
    let date = before(world.clock.now(), 10 * DAY).date_naive().to_string();
    let paths: Vec<_> = PAGES.iter().map(|page| page.replace("CARD", &card).replace("DATE", &date)).collect();

    let mut pages = Vec::new();
    for path in &paths {
        let mut samples = Vec::new();
        for _ in 0..TRIES {
            sleep(Duration::from_millis(20)).await;
            samples.push(timed(fetch(&browser, path)).await);
        }
        pages.push(samples);
    }

    let quiet = taps(&world, "quiet").await;
    let live = ["/", "/tasks", "/audit", "/rules"].map(|path| Box::pin(keep_open(&browser, path)));
    let watched = tokio::select! {
        samples = taps(&world, "watched") => samples,
        (never, ..) = futures_util::future::select_all(live) => match never {},
    };
    let browsed = tokio::select! {
        samples = taps(&world, "browsed") => samples,
        never = keep_fetching(&browser, &paths) => match never {},
    };
    gateway.kill().await;
    Column { pages, taps: [quiet, watched, browsed] }
}

/// Builds the store of `team.sql`, and returns its URL.
async fn team_store(path: &Path) -> String {
    Store::open(&Location::File(path.to_owned())).await.unwrap();
    let mut connection = connect_to_sqlite(path).await;
    sqlx::raw_sql(include_str!("team.sql")).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
    std::fs::File::open(path).unwrap().sync_all().unwrap();
    format!("sqlite://{}", path.display())
}

async fn fetch(browser: &Browser, path: &str) {
    let page = browser.get(path).await;
    assert_eq!(page.status, 200, "{path}: {}", page.html);
}

/// Does as a page's script does: it fetches the page again at each change.
async fn keep_open(browser: &Browser, path: &str) -> Infallible {
    let mut changes = browser.request(Method::GET, "/events").send().await.unwrap();
    loop {
        changes.chunk().await.unwrap().unwrap();
        fetch(browser, path).await;
    }
}

async fn keep_fetching(browser: &Browser, paths: &[String]) -> Infallible {
    loop {
        for path in paths {
            fetch(browser, path).await;
        }
    }
}

/// Times approvals in chat, until the agent is asked.
async fn taps(world: &World, series: &str) -> Vec<f64> {
    let Cast { owner, alice, .. } = world.cast();
    let mut samples = Vec::new();
    for number in 0..TAPS {
        let text = format!("{series}-{number}.");
        alice.says(&text).await;
        let card = owner.card(&text).await;
        sleep(Duration::from_millis(70)).await;
        let tap = async {
            owner.presses(&card, "Approve").await;
            world.agent.asked(&text).await;
        };
        samples.push(timed(tap).await);
        alice.hears("done").await;
    }
    samples
}
