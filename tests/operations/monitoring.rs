//! Health, metrics, logs and signals.

use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit};
use serde_json::Value;

use super::*;
use crate::standins::{PATIENCE, client_tls};
use crate::world::{Cast, Process};

/// Starts the program on a free port, tells later commands which, and returns its address.
async fn serving(world: &World) -> (Process, String) {
    world.env("SAYSO_HTTP_LISTEN", "127.0.0.1:0");
    let gateway = world.start_program().await;
    let log = gateway.logs("/metrics on ").await;
    let address = log.split_once("/metrics on ").unwrap().1.lines().next().unwrap().to_owned();
    world.env("SAYSO_HTTP_LISTEN", &address);
    (gateway, address)
}

async fn get(address: &str, path: &str) -> (u16, String) {
    let client = reqwest::Client::builder().tls_backend_preconfigured((*client_tls()).clone()).no_proxy();
    let response = client.build().unwrap().get(format!("http://{address}{path}")).send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

#[tokio::test]
async fn readiness_follows_the_platform_and_health_follows_the_process() {
    let world = on_telegram().await;
    let (gateway, address) = serving(&world).await;
    let Cast { stranger, .. } = world.cast();
    assert_eq!(output(&world, "health --ready").await, "telegram: delivering\n");

    world.telegram.state().change(|state| state.webhook = Some("https://example.org"));
    stranger.says("this ends the poll that is open").await;
    gateway.logs("has a webhook").await;
    let (status, body) = get(&address, "/readyz").await;
    assert!(status == 503 && body.contains("deleteWebhook"), "{status} {body}");
    assert!(get(&address, "/metrics").await.1.contains("sayso_platform_up{platform=\"telegram\"} 0"));
    assert!(complaint(&world, "health --ready").await.contains("503"));
    assert_eq!(output(&world, "health").await, "ok\n");

    world.telegram.state().change(|state| state.webhook = None);
    world.cast().owner.says("and now?").await;
    world.cast().owner.hears("done").await;
    assert_eq!(get(&address, "/readyz").await.0, 200);

    gateway.signal(Signal::TERM);
    assert_eq!(gateway.ended().await.code, Some(0));
    assert!(complaint(&world, "health").await.contains("no gateway answers"));
}

#[tokio::test]
async fn metrics_count_what_happened_and_name_nobody() {
    let world = on_telegram().await;
    let (_gateway, address) = serving(&world).await;
    let Cast { owner, alice, bob, team, .. } = world.cast();
    alice.asks("first").await;
    bob.asks("second").await;
    owner.card("second").await;
    owner.decides("first", "Approve").await;
    team.hears("done").await;

    let (_, text) = get(&address, "/metrics").await;
    let value = |name: &str| -> f64 {
        let line = text.lines().find_map(|line| line.strip_prefix(&format!("sayso_{name} ")));
        line.unwrap_or_else(|| panic!("no {name} in {text}")).parse().unwrap()
    };
    let decisions = |outcome| value(&format!("decisions_total{{outcome=\"{outcome}\"}}"));
    assert_eq!([decisions("request_held"), decisions("card_approved"), value("pending_cards")], [2.0, 1.0, 1.0]);
    assert!(["tokens_total", "turn_seconds_count", "delivery_seconds_count"].iter().all(|name| value(name) > 0.0));
    assert!(!text.contains("telegram:") && !text.contains("Alice"), "{text}");

    let manual = include_str!("../../docs/operations.md");
    for name in text.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        assert!(manual.contains(name), "the manual leaves out {name}");
    }
}

#[tokio::test]
async fn every_json_log_line_is_an_object_and_none_holds_a_message_or_a_token() {
    let world = on_telegram().await;
    world.set("log.format", "json");
    world.set("log.level", "debug");
    world.role("owner", &[]);
    let gateway = world.start_program().await;
    let Cast { stranger, .. } = world.cast();
    stranger.asks("private words").await;
    gateway.logs("denied by permissions").await;
    gateway.signal(Signal::HUP);
    gateway.logs("reloaded").await;
    gateway.signal(Signal::TERM);

    let log = gateway.ended().await.err;
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    assert!(lines.iter().all(|line| ["timestamp", "level", "message"].iter().all(|key| line[key].is_string())));
    assert!(lines.iter().any(|line| line["account"] == stranger.account() && line["cause"] == "guest"), "{log}");
    assert!(log.contains("claim-") && !log.contains("private words") && !log.contains("FAKE"), "{log}");
}

#[tokio::test]
async fn a_gateway_whose_disk_is_full_is_not_ready_and_says_why() {
    let world = on_sqlite().await;
    let (gateway, address) = serving(&world).await;
    let limit_files_to = |current| prlimit(Some(gateway.pid()), Resource::Fsize, Rlimit { current, maximum: None });
    limit_files_to(Some(1)).unwrap();
    let (status, body) = get(&address, "/readyz").await;
    assert!(status == 503 && body.starts_with("store: ") && body.contains("Free some space"), "{status} {body}");

    limit_files_to(None).unwrap();
    // Work that failed meanwhile counts as stuck until its next retry.
    let recovered = async { while get(&address, "/readyz").await.0 != 200 {} };
    tokio::time::timeout(PATIENCE, recovered).await.unwrap();
}

#[tokio::test]
async fn a_log_that_nobody_reads_stops_neither_the_answers_nor_a_shutdown() {
    let world = on_telegram().await;
    // The socket's buffer is filled first, so that the very first line would block.
    let (_unread, mut log) = UnixStream::pair().unwrap();
    log.set_nonblocking(true).unwrap();
    while log.write(&[0; 4096]).is_ok() {}
    log.set_nonblocking(false).unwrap();

    let mut command = world.command(&["run"]);
    command.stderr(OwnedFd::from(log));
    let mut gateway = world.connected_by(async { command.spawn().unwrap() }).await;
    world.cast().owner.says("are you there?").await;
    world.cast().owner.hears("done").await;
    kill_process(Pid::from_raw(gateway.id().unwrap().cast_signed()).unwrap(), Signal::TERM).unwrap();
    assert!(tokio::time::timeout(PATIENCE, gateway.wait()).await.unwrap().unwrap().success());
}
