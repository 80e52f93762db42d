//! Each feature through each interface, on the stand-ins that the tests use, with all three platforms connected.

use std::time::Duration;

use sayso_core::origin::Platform;
use serde_json::json;
use tokio::time::sleep;

use crate::figures::{Length, heading, median, megabytes, row, timed};
use crate::standins::model::{Prompt, Reply};
use crate::standins::{Post, Say, Server, StandIn};
use crate::stores::{self, Large};
use crate::world::{Cast, PLATFORMS, World};

const TRIES: usize = 21;

type Figures = Vec<(String, f64)>;

pub(crate) async fn run(large: &Large) {
    let mut columns = Vec::new();
    for store in [None, Some(large)] {
        for length in [Length::Short, Length::Long] {
            columns.push(column(store, length).await);
        }
    }
    heading(
        "Median milliseconds, through each interface",
        &["Short", "Long", "Short, large store", "Long, large store"],
    );
    for (index, (name, _)) in columns[0].iter().enumerate() {
        row(name, columns.iter().map(|column| column[index].1));
    }
}

async fn column(store: Option<&Large>, length: Length) -> Figures {
    let world = World::across(&PLATFORMS).await;
    world.allow_unread_posts("the traffic is bulk");
    let url = match store {
        Some(large) => large.copy_to(world.folder()).await,
        None => stores::small(world.folder()).await,
    };
    world.set("store.url", url);
    world.set("limits.requests_per_hour", 100_000);
    world.set("limits.history_turns", 5);
    world.env("SAYSO_HTTP_ALLOW_CIDRS", "127.0.0.1/32");
    let page = Server::start(|_| axum::Router::new().fallback(async || "a page")).await;
    let fetch = Reply::call("web_fetch", json!({ "url": page.url }));
    world.agent.script(move |prompt| match prompt.newest().contains("fetch-") && prompt.results.is_empty() {
        true => fetch.clone(),
        false => Reply::text(format!("done-{}.", marker(prompt))),
    });

    let mut figures = Vec::new();
    let gateway = world.start_program().await;
    sleep(Duration::from_secs(1)).await;
    figures.push(("Idle with three platforms, MB".to_owned(), megabytes(gateway.pid().as_raw_pid().cast_unsigned())));
    for platform in PLATFORMS {
        figures.extend(on_platform(&world, platform, length).await);
    }
    let cast = world.cast_on(Platform::Telegram);
    world.guardrails(&format!("allow {} anything", cast.bob.account())).await;
    world.guardrails(&format!("allow {} tool web_fetch", cast.bob.account())).await;
    figures.push(("Reply with an action under a rule".to_owned(), replies(cast, "fetch-", length).await));
    for command in [
        "guardrails list",
        "guardrails people",
        "guardrails why telegram:1000007",
        "audit",
        "audit --event erased",
        "audit --person telegram:1000007",
    ] {
        let words: Vec<_> = command.split(' ').collect();
        figures.push((format!("`sayso {command}`"), samples(async |_| timed(world.sayso(&words)).await).await));
    }
    gateway.kill().await;

    world.use_judge();
    world.judge.script(|prompt| Reply::verdict(if prompt.holds("done-") { "allow" } else { "ask" }, None));
    let gateway = world.start_program().await;
    figures.push(("Reply with the judge on".to_owned(), replies(cast, "judged-", length).await));
    gateway.kill().await;

    world.set("judge.enabled", false);
    let mut terminal = world.spawn(&["chat"]);
    let reply = samples(async |n| {
        let (line, done) =
            (length.message(&format!("ask-terminal-{n}")).replace('\n', " "), format!("done-terminal-{n}."));
        timed(async {
            terminal.types(&line).await;
            terminal.prints(&done).await;
        })
        .await
    });
    figures.push(("terminal: reply".to_owned(), reply.await));
    figures
}

fn marker(prompt: &Prompt) -> &str {
    prompt.newest().rsplit("ask-").next().unwrap().split('.').next().unwrap()
}

async fn samples(mut sample: impl AsyncFnMut(usize) -> f64) -> f64 {
    let mut found = Vec::new();
    for n in 0..TRIES {
        sleep(Duration::from_millis(20)).await;
        found.push(sample(n).await);
    }
    median(found)
}

/// Milliseconds from a move to the first new post that fits, and that post.
async fn until_post(standin: &dyn StandIn, act: impl Future, fits: impl Fn(&Post) -> bool) -> (f64, Post) {
    let (before, mut post) = (standin.transcript().read(|transcript| transcript.posts.len()), None);
    let time = timed(async {
        act.await;
        post = Some(
            standin
                .transcript()
                .until("a post", |transcript| transcript.posts[before..].iter().find(|post| fits(post)).cloned())
                .await,
        );
    });
    (time.await, post.unwrap())
}

async fn replies(Cast { bob, .. }: Cast<'_>, kind: &str, length: Length) -> f64 {
    samples(async |n| {
        let (ask, done) = (length.message(&format!("ask-{kind}{n}")), format!("done-{kind}{n}."));
        until_post(bob.dm.standin, bob.sends(bob.dm, &ask), |post| post.text.contains(&done)).await.0
    })
    .await
}

async fn on_platform(world: &World, platform: Platform, length: Length) -> Figures {
    let cast @ Cast { owner, alice, team, .. } = world.cast_on(platform);
    let reply = replies(Cast { bob: owner, ..cast }, &platform.to_string(), length).await;
    let mut taps = Vec::new();
    let card = samples(async |n| {
        let name = format!("{platform}-held-{n}");
        let ask = alice.sends(team, Say { to_bot: true, ..(&length.message(&format!("ask-{name}"))).into() });
        let (time, card) = until_post(team.standin, ask, |post| post.labels().contains(&"Approve")).await;
        sleep(Duration::from_millis(20)).await;
        let tap = async {
            owner.presses(&card, "Approve").await;
            world
                .agent
                .log
                .until("the agent", |log| log.prompts.last().filter(|prompt| marker(prompt) == name).map(drop))
                .await;
        };
        taps.push(timed(tap).await);
        team.hears(&format!("done-{name}.")).await;
        time
    });
    let card = card.await;
    let command = async |line: &str| {
        samples(async |_| {
            until_post(team.standin, owner.sends(owner.dm, line), |post| post.room == owner.dm.room).await.0
        })
        .await
    };
    let figures = [
        ("reply", reply),
        ("message to card", card),
        ("tap to agent", median(taps)),
        ("`/guardrails`", command("/guardrails").await),
        ("`/stop`", command("/stop").await),
    ];
    figures.into_iter().map(|(name, figure)| (format!("{platform}: {name}"), figure)).collect()
}
