//! Requests from a checkout to a host: its card, its rules and its record.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::Method;
use axum::routing::any;

use super::*;
use crate::standins::{Server, Watched};

/// A site on loopback, and the methods of the requests that have reached it.
struct Site {
    server: Server,
    methods: Arc<Watched<Vec<Method>>>,
}

impl Site {
    async fn start() -> Self {
        let methods = Arc::<Watched<Vec<Method>>>::default();
        let noted = methods.clone();
        let page = async move |method: Method| noted.change(|methods| (methods.push(method), "Soup").1);
        Self { server: Server::start(|_| Router::new().route("/", any(page))).await, methods }
    }

    fn curl(&self, flags: &str) -> String {
        format!("curl -sS --noproxy '' {flags} {}", self.server.url.replace("127.0.0.1", "localhost"))
    }

    fn reached(&self) -> Vec<Method> {
        self.methods.read(Vec::clone)
    }
}

/// Makes the world of [`shop`], in which `localhost` counts as a public host.
async fn online_shop(keys: &str) -> World {
    let world = shop(keys).await;
    world.env("SAYSO_HTTP_ALLOW_HOSTS", "localhost");
    world
}

/// Has the agent start a command for someone, and does not wait for it.
async fn start(world: &World, person: Person<'_>, line: &str) {
    world.agent.calls("shell", json!({"command": line}));
    person.sends(person.dm, "go on").await;
}

#[tokio::test]
async fn one_card_serves_a_host_and_opens_it_for_a_day() {
    let world = online_shop("").await;
    let site = Site::start().await;
    let Cast { owner, alice, .. } = world.start().await;
    start(&world, alice, &format!("{0} & {0}; wait", site.curl(""))).await;
    let card = owner.card("read from localhost").await;
    assert!(site.reached().is_empty());
    owner.taps(&card, "Approve").await;
    assert_holds(&alice.hears("done: ").await.text, "SoupSoup");
    assert_holds(&run(&world, alice, &site.curl("")).await, "Soup");
    owner.hears_nothing().await;

    world.advance(Duration::from_secs(25 * 3600)).await;
    start(&world, alice, &site.curl("")).await;
    owner.decides("read from localhost", "Deny").await;
    assert_holds(&alice.hears("done: ").await.text, "did not allow it");
    assert_eq!(site.reached().len(), 3);
    alice.dm.news().await;
}

#[tokio::test]
async fn an_approval_continues_the_work_if_the_read_had_given_up() {
    let world = online_shop("").await;
    let site = Site::start().await;
    let Cast { owner, alice, .. } = world.start().await;
    let shell = |line: &str| Reply::call("shell", json!({"command": line}));
    let held = |reply| Reply::ThenHold(Box::new(reply));
    world.agent.replies([
        held(shell(&format!("{} > /dev/null 2>&1 & echo $! > /tmp/pid", site.curl("")))),
        held(shell("kill $(cat /tmp/pid); tail -f /dev/null -s 0.01 --pid $(cat /tmp/pid); echo gave-$((1 + 1))")),
        Reply::text("I couldn't reach it."),
        shell(&site.curl("")),
        Reply::text("I have read it now."),
    ]);
    alice.sends(alice.dm, "go on").await;
    let card = owner.card("read from localhost").await;
    world.agent.release();
    world.agent.asked("gave-2").await;
    owner.presses(&card, "Approve").await;
    owner.dm.closed(&card).await;
    world.agent.release();
    alice.hears_each(&["I couldn't reach it.", "I have read it now."]).await;
    assert_eq!(site.reached(), [Method::GET]);
    alice.dm.news().await;
}

#[tokio::test]
async fn sending_is_refused_at_once_and_its_approval_continues_the_work() {
    let world = online_shop("hosts = [\"localhost\"]").await;
    let site = Site::start().await;
    let Cast { owner, alice, .. } = world.start().await;
    assert_holds(&run(&world, alice, &site.curl("-d @prices.txt")).await, "waits for an approver");
    assert!(site.reached().is_empty());
    assert_holds(&owner.decides("send data to localhost", "Always allow").await.text, "project:shop");
    assert_holds(&alice.hears("done: ").await.text, "Soup");
    world.agent.asked("has now allowed you to send data to localhost").await;
    assert_eq!(site.reached(), [Method::POST]);
    alice.dm.news().await;
}

#[tokio::test]
async fn a_prohibition_beats_a_listed_host_and_is_recorded() {
    let world = online_shop("hosts = [\"localhost\"]").await;
    let site = Site::start().await;
    let Cast { alice, bob, .. } = world.start().await;
    world.guardrails(&format!("deny {} host localhost in project:shop", alice.account())).await;
    assert_holds(&run(&world, alice, &site.curl("")).await, "forbids it");
    assert_holds(&run(&world, bob, &site.curl("")).await, "Soup");
    assert_eq!(site.reached(), [Method::GET]);
    assert_holds(&world.guardrails(&format!("why {}", alice.account())).await, "read from localhost: rule");
}

#[tokio::test]
async fn the_hosts_that_setup_read_are_offered_on_one_card() {
    let site = Site::start().await;
    let world = online_shop(&format!("setup = {:?}", site.curl(""))).await;
    let Cast { owner, alice, .. } = world.start().await;
    assert_holds(&owner.decides("localhost", "Approve").await.text, "That made 1 rule");
    assert_holds(&run(&world, alice, &site.curl("")).await, "Soup");
}

#[tokio::test]
async fn setup_may_not_read_a_host_that_is_forbidden_to_everyone() {
    let site = Site::start().await;
    let world = online_shop(&format!("setup = {:?}", format!("{}; false", site.curl("")))).await;
    world.guardrails("deny everyone host localhost").await;
    let Cast { owner, .. } = world.start().await;
    assert_holds(&owner.hears("failed in the project").await.text, "forbids localhost to everyone");
    assert!(site.reached().is_empty());
}
