//! The two proxies: downloads, taps beside them, and calls to the model.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::header::CONTENT_LENGTH;
use futures_util::stream;
use serde_json::json;
use tempfile::TempDir;
use tokio::process::Command;
use tokio::sync::oneshot;
use tokio::time::sleep;

use super::comparisons::{SandboxRuntime, output};
use super::repository::Repository;
use super::shop::{Shop, numbers};
use crate::figures::{NOT_MEASURED, heading, median, quantile, row, timed};
use crate::standins::{Server, Transcript, certificate_pem};

const DOWNLOAD_BYTES: usize = 400 << 20;
const CHUNK_BYTES: usize = 1 << 20;
const ROUNDS: usize = 5;
const TAPS: usize = 41;
const CALLS: usize = 101;

/// Serves one large file in the clear and over TLS, on a thread of its own. Returns the two addresses.
async fn serve_downloads() -> [String; 2] {
    let file = async || {
        let chunks = std::iter::repeat_n(Bytes::from(vec![7; CHUNK_BYTES]), DOWNLOAD_BYTES / CHUNK_BYTES);
        ([(CONTENT_LENGTH, DOWNLOAD_BYTES)], Body::from_stream(stream::iter(chunks.map(Ok::<_, Infallible>))))
    };
    let (started, addresses) = oneshot::channel();
    std::thread::spawn(move || {
        // A real server is on another machine, so this one should not take a core from the gateway.
        rustix::process::nice(19).unwrap();
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let routes = move |_: &str| Router::new().fallback(file);
            let servers = [Server::start(routes).await, Server::start_tls(routes).await];
            started.send(servers.each_ref().map(|server| server.url.clone())).unwrap();
            std::future::pending::<()>().await;
        });
    });
    addresses.await.unwrap()
}

fn curl(url: &str) -> String {
    format!("curl -fsS --noproxy '' -o /dev/null -w '%{{size_download}} %{{time_total}}\\n' {url}")
}

/// Reads megabytes a second from the output of [`curl`].
fn rate(output: &str) -> f64 {
    let [bytes, seconds] = numbers(output)[..] else { panic!("curl printed {output}") };
    assert_eq!(bytes as usize, DOWNLOAD_BYTES);
    bytes / seconds / 1e6
}

async fn run_outside(line: &str) -> String {
    output(Command::new("bash").args(["-c", line]).env_clear().env("PATH", "/usr/bin:/bin")).await.0
}

pub(super) async fn downloads(repository: &Repository) {
    let (urls, folder) = (serve_downloads().await, TempDir::new().unwrap());
    let certificate = folder.path().join("ca.pem");
    std::fs::write(&certificate, certificate_pem()).unwrap();
    let shop = Shop::start(repository, |world| {
        world.toml("hosts = [\"127.0.0.1\"]");
        world.env("SAYSO_HTTP_ALLOW_CIDRS", "127.0.0.1/32");
        world.env("SSL_CERT_FILE", certificate.to_str().unwrap());
        // The proxy passes nothing to the model's own host, so that needs another name.
        world.set("agent.base_url", world.agent.base_url().replace("127.0.0.1", "localhost"));
    })
    .await;
    shop.turn(&[]).await;
    shop.wait_for_spares().await;

    heading("A download, MB/s", &["Sayso", "sandbox-runtime", "× sandbox-runtime", "Direct"]);
    let runtime = SandboxRuntime::find();
    for (name, url) in ["Plain", "TLS"].into_iter().zip(&urls) {
        let trusting = format!("{} --cacert {}", curl(url), certificate.display());
        let mut samples = [const { Vec::new() }; 3];
        for _ in 0..ROUNDS {
            samples[0].push(rate(&shop.turn(&[curl(url)]).await.results[0]));
            samples[1].push(match &runtime {
                Some(runtime) => rate(&runtime.run(folder.path(), &trusting).await.0),
                None => NOT_MEASURED,
            });
            samples[2].push(rate(&run_outside(&trusting).await));
        }
        let [ours, theirs, direct] = samples.map(median);
        row(name, [ours, theirs, ours / theirs, direct]);
    }
    taps_under_load(&shop, &urls[1]).await;
}

async fn taps_under_load(shop: &Shop, url: &str) {
    let repeat = |line: &str| format!("(while [ $SECONDS -lt 6 ]; do {line} > /dev/null || exit; done) &");
    let download = repeat(&curl(url));
    // Compressing the checkout on every core stands for a build: it starts processes, reads files and computes.
    let build = repeat("tar c . | gzip").repeat(std::thread::available_parallelism().unwrap().get());
    heading("A tap to its card's update, ms", &["Median", "× idle", "95th percentile"]);
    let mut idle = None;
    for (name, load) in
        [("Idle", ""), ("A download", &download), ("A build", &build), ("Both", &format!("{download}{build}"))]
    {
        let lines = [format!("{load} wait")];
        let mut turn = Box::pin(shop.turn(&lines));
        let tapping = async {
            sleep(Duration::from_millis(300)).await;
            let mut times = Vec::new();
            for number in 0..TAPS {
                times.push(tap(shop, &format!("{name} {number}.")).await);
            }
            times
        };
        let mut tapping = Box::pin(tapping);
        let times = tokio::select! {
            times = &mut tapping => (times, turn.await).0,
            _ = &mut turn => {
                assert!(load.is_empty(), "the load ended before the taps");
                tapping.await
            }
        };
        let middle = median(times.clone());
        row(name, [middle, middle / *idle.get_or_insert(middle), quantile(times, 0.95)]);
    }
}

/// Has Bob ask, and returns the milliseconds from the owner's denial to the card losing its buttons.
async fn tap(shop: &Shop, text: &str) -> f64 {
    let cast = shop.world.cast();
    cast.bob.says(text).await;
    let card = cast.owner.card(text).await;
    sleep(Duration::from_millis(20)).await;
    let is_closed = |transcript: &Transcript| {
        let post = transcript.posts.iter().rfind(|post| post.id == card.id)?;
        (!post.labels().contains(&"Deny")).then_some(())
    };
    timed(async {
        cast.owner.presses(&card, "Deny").await;
        cast.owner.dm.standin.transcript().until("the card's update", is_closed).await;
    })
    .await
}

/// The stand-in's whole answer is one packet, so the time to its first byte is that to its last.
pub(super) async fn model_proxy(repository: &Repository) {
    let folder = TempDir::new().unwrap();
    let [agent, turn, body] = ["agent.sh", "turn.sh", "body.json"].map(|name| folder.path().join(name));
    std::fs::write(&agent, include_str!("../../tests/agents/acp.sh")).unwrap();
    std::fs::write(&turn, format!("say \"timed $({})\"", calls("$OPENAI_BASE_URL", &body))).unwrap();
    let shop = Shop::start(repository, |world| {
        let (command, shown) = (json!(["sh", agent, turn]), json!([folder.path()]));
        world.toml(&format!("[projects.shop.agent]\nkind = \"acp\"\nprofile = \"generic\"\ncommand = {command}"));
        world.toml(&format!("read_only = {shown}"));
    })
    .await;
    heading("A call to the model, to its first byte, ms", &["Through the proxy", "Direct", "Added"]);
    let alice = shop.world.cast().alice;
    for kilobytes in [2, 30, 300] {
        let message = json!({"role": "user", "content": "The \"price\" of oats is 2.\n".repeat(35)});
        let request = json!({"model": "standin", "stream": true, "messages": vec![message; kilobytes]});
        std::fs::write(&body, request.to_string()).unwrap();
        let mut samples = [const { Vec::new() }; 2];
        for _ in 0..3 {
            shop.script(&[]);
            alice.says("please go on").await;
            samples[0].extend(numbers(&alice.hears("timed").await.text));
            shop.wait_for_spares().await;
            samples[1].extend(numbers(&run_outside(&calls(&shop.world.agent.base_url(), &body)).await));
            assert_eq!(shop.world.agent.log.read(|log| log.prompts.len()), 2 * CALLS, "a call was refused");
        }
        let [ours, direct] = samples.map(|seconds| median(seconds) * 1e3);
        row(&format!("A request of {kilobytes} kB"), [ours, direct, ours - direct]);
    }
}

/// Writes a command that makes many calls on one connection, and prints the seconds that each took.
fn calls(root: &str, body: &Path) -> String {
    let options = "-fsS -o /dev/null -w '%{time_total} ' -H content-type:application/json";
    format!("curl {options} --data-binary @{} {root}/chat/completions?[1-{CALLS}]", body.display())
}
