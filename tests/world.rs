//! The whole of Sayso in a temporary folder, between stand-ins for its platforms and models.
//!
//! ```ignore
//! everywhere!(a_member_waits_for_the_owner);
//!
//! async fn a_member_waits_for_the_owner(world: World) {
//!     world.set("approvals.card_ttl", "1h");
//!     let Cast { owner, alice, team, .. } = world.start().await;
//!     alice.asks("what is the plan?").await;
//!     owner.taps(&owner.card("what is the plan?").await, "Approve").await;
//!     team.hears("done").await;
//! }
//! ```
//!
//! Each move returns once the gateway has settled, so a test can go on to check what did not happen.
//! A test must read every post of the bot's, or it fails when its world is dropped.

mod cast;
mod clock;
mod console;
mod gateway;
mod postgres;
mod process;
mod sqlite;
mod unread;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(crate) use cast::{Cast, Chat, Person};
pub(crate) use clock::TestClock;
pub(crate) use console::{Browser, WebPage, link_in};
pub(crate) use postgres::{connect_to_postgres, new_postgres_database};
pub(crate) use process::Process;
use sayso::Config;
use sayso_core::origin::Platform;
use sayso_core::secret::Secret;
use sayso_gateway::{Gateway, Services, run_guardrails};
use sayso_store::{Location, Store};
use serde_json::{Value, json};
pub(crate) use sqlite::connect_to_sqlite;
use tempfile::TempDir;

use self::gateway::Hosted;
use self::unread::ReadLog;
use crate::standins::discord::Discord;
use crate::standins::model::Model;
use crate::standins::slack::Slack;
use crate::standins::telegram::Telegram;
use crate::standins::{StandIn, Who};

pub(crate) const PLATFORMS: [Platform; 3] = [Platform::Telegram, Platform::Discord, Platform::Slack];
pub(crate) const MODEL_KEY: &str = "standin-model-key-0123456789";
pub(crate) const SECOND: Duration = Duration::from_secs(1);
pub(crate) const MINUTE: Duration = Duration::from_secs(60);
pub(crate) const HOUR: Duration = Duration::from_secs(3_600);
pub(crate) const DAY: Duration = Duration::from_secs(86_400);

/// Makes a test on each platform of every `async fn(World)` that is named.
macro_rules! everywhere {
    ($($conversation:ident),+ $(,)?) => {$(
        mod $conversation {
            $crate::world::everywhere!(@test $conversation, telegram, Telegram);
            $crate::world::everywhere!(@test $conversation, discord, Discord);
            $crate::world::everywhere!(@test $conversation, slack, Slack);
        }
    )+};
    (@test $conversation:ident, $test:ident, $platform:ident) => {
        #[tokio::test]
        async fn $test() {
            super::$conversation($crate::world::World::on(sayso_core::origin::Platform::$platform).await).await;
        }
    };
}
pub(crate) use everywhere;

pub(crate) struct World {
    pub(crate) agent: Model,
    /// Unused until [`Self::use_judge`].
    pub(crate) judge: Model,
    pub(crate) clock: Arc<TestClock>,
    pub(crate) telegram: Telegram,
    pub(crate) discord: Discord,
    pub(crate) slack: Slack,
    /// Those that are on.
    platforms: Vec<Platform>,
    state: Mutex<State>,
    folder: TempDir,
}

#[derive(Default)]
struct State {
    settings: BTreeMap<String, Value>,
    tables: String,
    variables: BTreeMap<String, String>,
    gateway: Option<Hosted>,
    console: Option<std::net::TcpListener>,
    agent_is_held: bool,
    read: ReadLog,
}

/// With `SAYSO_TEST_POSTGRES` set, each world has a database of its own there.
async fn store_url(folder: &Path) -> String {
    new_postgres_database(None).await.unwrap_or_else(|| format!("sqlite://{}", folder.join("sayso.db").display()))
}

/// Setting up. Each change is written at once, and takes effect at the next start or reload.
impl World {
    pub(crate) async fn on(platform: Platform) -> Self {
        Self::across(&[platform]).await
    }

    /// Owner owns, Admin is trusted, Alice and Bob are members, and Stranger is a guest. Nothing runs yet.
    pub(crate) async fn across(platforms: &[Platform]) -> Self {
        sayso::install_crypto();
        let world = Self {
            agent: Model::start().await,
            judge: Model::start().await,
            clock: Arc::default(),
            telegram: Telegram::start().await,
            discord: Discord::start().await,
            slack: Slack::start().await,
            platforms: platforms.to_vec(),
            state: Mutex::default(),
            folder: TempDir::new().unwrap(),
        };
        for standin in world.standins() {
            world.set(&format!("{}.api_url", standin.platform()), standin.api_url());
            world.set(&format!("{}.pacing", standin.platform()), false);
            standin.tokens().into_iter().for_each(|(name, token)| world.env(name, token));
        }
        world.env("OPENAI_API_KEY", MODEL_KEY);
        world.env("PATH", "/usr/local/bin:/usr/bin:/bin");
        world.set("store.url", store_url(world.folder()).await);
        world.set("agent.base_url", world.agent.base_url());
        world.set("agent.model", "standin");
        world.set("judge.enabled", false);
        // A slow machine would otherwise add status messages at random.
        world.set("limits.status_after", "off");
        // The clock keeps real time, so a digest would otherwise come at random.
        world.set("digest.enabled", false);
        world.role("owner", &[Who::Owner]);
        world.role("trusted", &[Who::Admin]);
        world.role("member", &[Who::Alice, Who::Bob]);
        world
    }

    /// Sets a dotted key of `sayso.toml` to a string, number, flag or list. Null removes it.
    pub(crate) fn set(&self, key: &str, value: impl Into<Value>) {
        self.state(|state| state.settings.insert(key.into(), value.into()));
        self.write_config();
    }

    /// Adds tables, each under its `[heading]`, to the end of `sayso.toml`.
    pub(crate) fn toml(&self, tables: &str) {
        self.state(|state| state.tables.extend([tables, "\n"]));
        self.write_config();
    }

    /// An empty value unsets it.
    pub(crate) fn env(&self, name: &str, value: &str) {
        self.state(|state| state.variables.insert(name.into(), value.into()));
    }

    /// Gives a role to just these people, on every platform that is on.
    pub(crate) fn role(&self, role: &str, holders: &[Who]) {
        let rules = self.standins().flat_map(|standin| {
            holders.iter().map(move |who| format!("{}:* author:{}", standin.platform(), standin.user_id(*who)))
        });
        self.set(&format!("roles.{role}.match"), rules.collect::<Vec<_>>());
    }

    pub(crate) fn use_judge(&self) {
        self.set("judge.enabled", true);
        self.set("judge.base_url", self.judge.base_url());
        self.set("judge.model", "standin-judge");
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn store_url(&self) -> String {
        self.state(|state| state.settings["store.url"].as_str().unwrap().to_owned())
    }

    /// Opens the store, even while the configuration is broken.
    pub(crate) async fn store(&self) -> Store {
        let url = self.store_url();
        let location = match url.strip_prefix("sqlite://") {
            Some(path) => Location::File(self.folder().join(path)),
            None => Location::Postgres { url: Secret::new(&url), password: None },
        };
        Store::open(&location).await.unwrap()
    }

    fn config_path(&self) -> PathBuf {
        self.folder().join("sayso.toml")
    }

    fn write_config(&self) {
        let text = self.state(|state| {
            let settings = state.settings.iter().filter(|(_, value)| **value != json!(null));
            settings.map(|(key, value)| format!("{key} = {value}\n")).collect::<String>() + &state.tables
        });
        std::fs::write(self.config_path(), text).unwrap();
    }

    pub(crate) fn config(&self) -> Config {
        let variables = self.state(|state| state.variables.clone());
        Config::load(&self.config_path(), variables.into_iter().collect()).unwrap_or_else(|error| panic!("{error:#}"))
    }

    fn state<R>(&self, work: impl FnOnce(&mut State) -> R) -> R {
        work(&mut self.state.lock().unwrap())
    }
}

/// Running.
impl World {
    /// Starts the gateway, and waits until it has caught up on every platform. The cast is that of the first.
    pub(crate) async fn start(&self) -> Cast<'_> {
        self.connected_by(self.launch()).await;
        self.settle().await;
        self.cast()
    }

    /// Starts the gateway without waiting for any platform.
    pub(crate) async fn launch(&self) {
        let config = || self.config().with_program(env!("CARGO_BIN_EXE_sayso").into());
        let gateway = Hosted::start(config(), self.clock.clone()).await;
        self.state(|state| state.gateway = Some(gateway));
        self.serve_console(config).await;
    }

    /// Starts one more gateway on the same store, which runs until the result is dropped.
    pub(crate) async fn launch_another(&self) -> impl Sized + use<> {
        Hosted::start(self.config(), self.clock.clone()).await
    }

    /// A clean shutdown.
    pub(crate) async fn stop(&self) {
        self.state(|state| state.gateway.take()).expect("a running gateway").stop().await;
    }

    /// Drops every task where it stands.
    pub(crate) fn crash(&self) {
        drop(self.state(|state| state.gateway.take()).expect("a running gateway"));
    }

    pub(crate) async fn restart(&self) {
        self.stop().await;
        self.start().await;
    }

    pub(crate) async fn reload(&self) -> Result<(), String> {
        let outcome = self.in_gateway(async |gateway| gateway.reload().await.map_err(|error| error.to_string())).await;
        self.rest().await;
        outcome
    }

    /// Moves the clock on, and lets all that falls due happen.
    pub(crate) async fn advance(&self, span: Duration) {
        self.clock.advance(span);
        self.rest().await;
    }

    /// Waits until all that was sent has taken effect, or is waiting for a person or for time to pass.
    pub(crate) async fn settle(&self) {
        for standin in self.standins() {
            self.settle_on(standin).await;
        }
    }

    /// Keeps the agent's model from answering. Meanwhile a move waits only until the gateway has taken it in.
    pub(crate) fn hold_agent(&self) {
        self.agent.hold();
        self.state(|state| state.agent_is_held = true);
    }

    pub(crate) async fn release_agent(&self) {
        self.agent.release();
        self.state(|state| state.agent_is_held = false);
        self.rest().await;
    }

    /// Waits until a stopped turn has ended. Its model is still held meanwhile, so it can't answer first.
    pub(crate) async fn settle_stopped_turn(&self) {
        self.in_gateway(async |gateway| gateway.settled().await).await;
    }

    /// As `sayso guardrails …`, on the test's clock. The gateway notices in its own time, as with the real command.
    pub(crate) async fn try_guardrails(&self, line: &str) -> Result<String, String> {
        let answer = run_guardrails(&self.services().await, line).await;
        answer.map(|text| text.to_string()).map_err(|error| error.into_rejection().unwrap().to_string())
    }

    pub(crate) async fn guardrails(&self, line: &str) -> String {
        self.try_guardrails(line).await.unwrap_or_else(|refusal| panic!("{line}: {refusal}"))
    }

    /// What the command line works at.
    pub(crate) async fn services(&self) -> Services {
        self.config().services(self.clock.clone()).await.unwrap()
    }

    /// Runs on the gateway's own thread.
    pub(crate) async fn in_gateway<F>(&self, work: impl FnOnce(Gateway) -> F) -> F::Output
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.state(|state| state.gateway.as_ref().map(Hosted::handle)).expect("a running gateway").run(work).await
    }

    pub(crate) fn standin(&self, platform: Platform) -> &dyn StandIn {
        match platform {
            Platform::Telegram => &self.telegram,
            Platform::Discord => &self.discord,
            Platform::Slack => &self.slack,
            other => panic!("{other} has no stand-in"),
        }
    }

    /// The first that is on.
    pub(crate) fn platform(&self) -> Platform {
        self.platforms[0]
    }

    fn standins(&self) -> impl Iterator<Item = &dyn StandIn> {
        self.platforms.iter().map(|platform| self.standin(*platform))
    }

    pub(crate) async fn connected_by<T>(&self, starting: impl Future<Output = T>) -> T {
        let before: Vec<_> =
            self.standins().map(|standin| standin.transcript().read(|transcript| transcript.connections)).collect();
        let started = starting.await;
        for (standin, before) in self.standins().zip(before) {
            standin
                .transcript()
                .until("a connection", |transcript| (transcript.connections > before).then_some(()))
                .await;
        }
        started
    }

    /// With no gateway in this process there is nothing to wait on but what the bot says.
    async fn settle_on(&self, standin: &dyn StandIn) {
        if self.state(|state| state.gateway.is_some()) {
            standin.drained().await;
            self.rest().await;
        }
    }

    async fn rest(&self) {
        if self.state(|state| state.gateway.is_some() && !state.agent_is_held) {
            self.in_gateway(async |gateway| gateway.settled().await).await;
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let refused: Vec<_> =
                self.standins().flat_map(|it| it.transcript().read(|transcript| transcript.refused.clone())).collect();
            assert!(refused.is_empty(), "the platform would have refused: {refused:#?}");
            let unread = self.unread_posts();
            assert!(unread.is_empty(), "the test never read these posts:\n{}", unread.join("\n"));
        }
    }
}
