//! The real program with one project, on Slack, where each mention opens a thread.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sayso_core::origin::Platform;
use serde_json::json;
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

use super::comparisons;
use super::repository::{Repository, folder_for_checkouts};
use crate::figures::millis;
use crate::standins::Watched;
use crate::standins::model::Reply;
use crate::world::{Chat, MODEL_KEY, Process, World};

const PATIENCE: Duration = Duration::from_secs(120);

/// A gateway in which Alice, a member, may ask anything.
pub(super) struct Shop {
    /// It comes first, so that it is killed before its folder is deleted.
    pub(super) gateway: Process,
    pub(super) world: World,
    /// When each request reached the model, with the newest result in it.
    requests: Arc<Watched<Vec<(Instant, String)>>>,
    turns: Cell<usize>,
    sandboxes: TempDir,
}

/// When the steps of one turn happened.
pub(super) struct Timeline {
    pub(super) asked: Instant,
    /// When each request reached the model, which answers at once.
    pub(super) requests: Vec<Instant>,
    /// The output of each command.
    pub(super) results: Vec<String>,
    pub(super) replied: Instant,
}

impl Timeline {
    /// Returns the milliseconds from the model's call of each command to its next request.
    pub(super) fn steps(&self) -> Vec<f64> {
        self.requests.windows(2).map(|pair| millis(pair[1] - pair[0])).collect()
    }

    /// Returns the milliseconds from the model's last answer to a later time.
    pub(super) fn since_answer(&self, time: Instant) -> f64 {
        millis(time - *self.requests.last().unwrap())
    }
}

impl Shop {
    /// Starts the gateway, and waits for its spares. `configure` may add keys to `[projects.shop]`, or set others.
    pub(super) async fn start(repository: &Repository, configure: impl FnOnce(&World)) -> Self {
        let world = World::on(Platform::Slack).await;
        world.allow_unread_posts("a benchmark only times them");
        world.env("PATH", &comparisons::search_path());
        world.env("ANTHROPIC_API_KEY", MODEL_KEY);
        world.set("limits.requests_per_hour", 100_000);
        world.set("limits.pending_cards", 100);
        world.toml(&format!("[projects.shop]\nmatch = [\"*\"]\nrepository = {}", json!(repository.path())));
        let sandboxes = folder_for_checkouts();
        std::os::unix::fs::symlink(sandboxes.path(), world.folder().join("sandboxes")).unwrap();
        configure(&world);
        world.guardrails(&format!("allow {} anything", world.cast().alice.account())).await;
        let shop = Self {
            gateway: world.start_program().await,
            world,
            requests: Arc::default(),
            turns: Cell::new(0),
            sandboxes,
        };
        shop.wait_for_spares().await;
        shop
    }

    /// Waits until the gateway has made all the spare checkouts that it will.
    pub(super) async fn wait_for_spares(&self) {
        let list = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let state = self.sandboxes.path();
        let (started, mut changed, mut last) = (Instant::now(), Instant::now(), 0);
        while changed.elapsed() < Duration::from_millis(450) {
            let spares = list(state.join("templates")).flat_map(|template| list(template.join("spares"))).count();
            if spares == 0 || spares != last || list(state.join("scratch")).count() > 0 {
                (changed, last) = (Instant::now(), spares);
            }
            assert!(started.elapsed() < PATIENCE, "the spares were never ready");
            sleep(Duration::from_millis(25)).await;
        }
    }

    /// Has the model run these commands in each turn from now on. Returns the words with which it then answers.
    pub(super) fn script(&self, lines: &[String]) -> String {
        let answer = format!("done-{}.", self.turns.replace(self.turns.get() + 1));
        let (lines, requests, text) = (lines.to_vec(), self.requests.clone(), answer.clone());
        requests.change(Vec::clear);
        self.world.agent.log.change(|log| log.prompts.clear());
        self.world.agent.script(move |prompt| {
            let result = prompt.results.last().cloned().unwrap_or_default();
            requests.change(|requests| requests.push((Instant::now(), result)));
            let call = |line| Reply::call("shell", json!({"command": line}));
            lines.get(prompt.results.len()).map_or_else(|| Reply::text(&text), call)
        });
        answer
    }

    /// Waits until the model has had this many requests since it was last scripted. Returns when the last one came.
    pub(super) async fn requested(&self, count: usize) -> Instant {
        let waited = timeout(PATIENCE, self.requests.until_ever(|requests| requests.len() >= count)).await;
        assert!(waited.is_ok(), "the model was not asked: {}", self.gateway.logs("").await);
        self.requests.read(|requests| requests[count - 1].0)
    }

    /// Runs one turn in a new thread.
    pub(super) async fn new_thread(&self, lines: &[String]) -> Timeline {
        self.turn_in(self.world.cast().team, lines).await
    }

    /// Runs the next turn of Alice's direct chat.
    pub(super) async fn turn(&self, lines: &[String]) -> Timeline {
        self.turn_in(self.world.cast().alice.dm, lines).await
    }

    async fn turn_in(&self, chat: Chat<'_>, lines: &[String]) -> Timeline {
        let (answer, asked) = (self.script(lines), Instant::now());
        self.world.cast().alice.asks_in(chat, "please go on").await;
        self.requested(lines.len() + 1).await;
        chat.hears(&answer).await;
        let (replied, (requests, results)): (_, (Vec<_>, Vec<_>)) =
            (Instant::now(), self.requests.read(Vec::clone).into_iter().unzip());
        let results: Vec<String> = results.into_iter().skip(1).take(lines.len()).collect();
        assert!(results.iter().all(|result| result.ends_with("[exit code 0]")), "{results:#?}");
        Timeline { asked, requests, results, replied }
    }
}

/// Returns the numbers among the words of a command's first line.
pub(super) fn numbers(output: &str) -> Vec<f64> {
    output.lines().next().unwrap().split_whitespace().filter_map(|word| word.parse().ok()).collect()
}
