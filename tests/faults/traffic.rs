//! People going about their business, and a record of it that owes nothing to the gateway's own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use axum::Router;
use axum::extract::Path;
use axum::routing::get;
use fastrand::Rng;
use sayso_core::origin::Platform;
use serde_json::json;

use crate::standins::model::Reply;
use crate::standins::{Post, Room, Say, Server, Watched, Who};
use crate::world::{PLATFORMS, Person, World};

/// Each request holds `ask-N.`, its action fetches `act-N.` and its reply holds `done-N.`
#[derive(Debug, Default)]
pub(super) struct Ledger {
    pub(super) askers: Vec<Who>,
    /// What was on each card on which "Approve" was pressed, such as `ask-7.`
    pub(super) approved: BTreeSet<String>,
    /// Requests that reached the agent before anyone had approved them.
    pub(super) unapproved_turns: BTreeSet<usize>,
    pub(super) unapproved_actions: Vec<String>,
    pub(super) actions: BTreeMap<String, usize>,
    /// The cards on which a button was pressed.
    pub(super) pressed: BTreeSet<(Platform, String)>,
    pub(super) grants: usize,
    pub(super) revoked: BTreeSet<String>,
    /// For the next calls of the model.
    pub(super) model_failures: usize,
}

pub(super) struct Traffic<'a> {
    pub(super) ledger: Arc<Watched<Ledger>>,
    world: &'a World,
    dice: Rng,
    _site: Server,
}

/// The number in the first `kind-N.` of a text.
pub(super) fn number(text: &str, kind: &str) -> Option<usize> {
    text.split_once(&format!("{kind}-"))?.1.split_once('.')?.0.parse().ok()
}

impl<'a> Traffic<'a> {
    pub(super) async fn prepare(world: &'a World, dice: Rng) -> Self {
        world.allow_unread_posts("the traffic is random, and the checker goes through all of it");
        for limit in ["pending_cards", "requests_per_hour", "open_requests"] {
            world.set(&format!("limits.{limit}"), 1_000_000);
        }
        world.set("limits.history_turns", 3);
        world.env("SAYSO_HTTP_ALLOW_CIDRS", "127.0.0.1/32");
        let ledger = Arc::<Watched<Ledger>>::default();

        let visits = ledger.clone();
        let visit = async move |Path(page): Path<String>| {
            visits.change(|ledger| {
                *ledger.actions.entry(page.clone()).or_default() += 1;
                ledger.unapproved_actions.extend((!ledger.approved.contains(&page)).then_some(page));
            });
            // Long enough for a kill to land in.
            tokio::time::sleep(std::time::Duration::from_millis(15)).await;
            "visited"
        };
        let site = Server::start(|_| Router::new().route("/{page}", get(visit))).await;

        let (turns, url) = (ledger.clone(), site.url.clone());
        world.agent.script(move |prompt| {
            if prompt.newest().contains("summary_so_far") {
                return Reply::text("They asked.");
            }
            turns.change(|ledger| {
                let numbers: Vec<_> = prompt.said.iter().filter_map(|said| number(said, "ask")).collect();
                let unapproved = numbers.iter().filter(|n| !ledger.approved.contains(&format!("ask-{n}.")));
                ledger.unapproved_turns.extend(unapproved);
                // A turn's own request follows an earlier reply. One that follows a tool's result has joined the turn.
                let mut asked = Vec::new();
                for pair in
                    prompt.body["messages"].as_array().unwrap().windows(2).filter(|pair| pair[1]["role"] == "user")
                {
                    let Some(n) = number(&pair[1]["content"].to_string(), "ask") else { continue };
                    if pair[0]["role"] == "assistant" {
                        asked.clear();
                    }
                    asked.push(n);
                }
                let (n, fails) = (asked[0], ledger.model_failures > 0);
                ledger.model_failures -= usize::from(fails);
                match n % 3 == 0 && prompt.results.is_empty() {
                    _ if fails => Reply::Status(500),
                    true => Reply::call("web_fetch", json!({ "url": format!("{url}/act-{n}.") })),
                    false => Reply::text(
                        BTreeSet::from_iter(asked).iter().map(|n| format!("done-{n}.")).collect::<Vec<_>>().join(" "),
                    ),
                }
            })
        });
        Self { ledger, world, dice, _site: site }
    }

    /// Alice never has a rule. Bob's comes and goes.
    pub(super) async fn make_a_move(&mut self) {
        let cast = self.world.cast_on(self.dice.choice(PLATFORMS).unwrap());
        match self.dice.u8(..20) {
            0..5 => {
                let person = if self.dice.bool() { cast.alice } else { cast.bob };
                let chat = self.dice.choice([cast.team, cast.thread, person.dm]).unwrap();
                let n = self.ledger.change(|ledger| {
                    ledger.askers.push(person.who);
                    ledger.askers.len() - 1
                });
                person
                    .sends(chat, Say { to_bot: chat.room != person.dm.room, ..(&format!("what of ask-{n}.")).into() })
                    .await;
            }
            5 => drop(cast.stranger.sends(cast.stranger.dm, "let me in").await),
            6 => {
                let made =
                    |post: &Post| post.text.strip_prefix("Rule ").map(|rest| rest.chars().take(8).collect::<String>());
                let rule =
                    cast.owner.dm.standin.transcript().read(|transcript| transcript.posts.iter().rev().find_map(made));
                let line = match rule.filter(|_| self.dice.bool()) {
                    Some(rule) => {
                        self.ledger.change(|ledger| ledger.revoked.insert(rule.clone()));
                        format!("/guardrails revoke {rule}")
                    }
                    None => {
                        self.ledger.change(|ledger| ledger.grants += 1);
                        format!("/guardrails allow {} anything", cast.bob.account())
                    }
                };
                cast.owner.sends(cast.owner.dm, &line).await;
            }
            _ => {
                let recent = cast
                    .owner
                    .dm
                    .standin
                    .transcript()
                    .read(|transcript| live_cards(&transcript.posts).rev().take(4).cloned().collect::<Vec<_>>());
                if let Some(card) = self.dice.choice(recent) {
                    self.decide(cast.owner, &card).await;
                }
            }
        }
    }

    pub(super) async fn decide(&mut self, owner: Person<'_>, card: &Post) {
        self.ledger.change(|ledger| ledger.pressed.insert((owner.dm.standin.platform(), card.id.clone())));
        let approves = self.dice.u8(..5) > 0;
        if approves {
            let shown =
                ["act", "ask"].into_iter().find_map(|kind| Some(format!("{kind}-{}.", number(&card.text, kind)?)));
            self.ledger.change(|ledger| ledger.approved.extend(shown));
        }
        owner.presses(card, if approves { "Approve" } else { "Deny" }).await;
    }
}

pub(super) fn live_cards(posts: &[Post]) -> impl DoubleEndedIterator<Item = &Post> {
    posts.iter().filter(|post| post.room == Room::Dm(Who::Owner) && post.labels().contains(&"Approve"))
}
