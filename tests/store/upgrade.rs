//! Upgrading a store that the first release wrote: its history becomes facts, and its buttons still work.

use sayso_core::action::Action;
use sayso_core::card::CardStatus;
use sayso_core::id::{CardId, RequestId, RuleId};
use sayso_core::origin::Platform;
use sayso_core::policy::request::AllowReason;
use sayso_core::request::RequestState;
use serde_json::{Value, json};

use super::open;
use super::samples::restore;
use crate::standins::{Post, Room, Who};
use crate::world::{Cast, World};

const ROWS: &str = include_str!("0001_history.sql");
const BUTTONS: &str = include_str!("0001_history.json");
/// The folder in which the sample's tool server ran.
const FOLDER: &str = "/srv/sayso";

/// Makes a world whose store holds the sample, as the first release left it.
async fn released_world() -> World {
    let world = World::on(Platform::Telegram).await;
    let server = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/agents/notes.sh");
    world.set("agent.mcp.notes.command", json!(["/bin/sh", server, world.folder().join("notes")]));
    world.set("admission.guests", "ask");

    // An approval is bound to the folder of its call, which for a tool server is the gateway's working directory.
    let folder = std::env::current_dir().unwrap();
    let folder = folder.to_str().unwrap();
    let digest_in = |folder| {
        let call = json!({
            "tool": {"server": "notes", "name": "add"}, "arguments": {"text": "milk"}, "folder": folder,
            "kind": {"server": {"risk": "mild", "needs": []}},
        });
        serde_json::from_value::<Action>(call).unwrap().digest().to_string()
    };
    assert!(ROWS.contains(&digest_in(FOLDER)), "a call's digest must stay what the first release made it");
    let rows = ROWS.replace(&digest_in(FOLDER), &digest_in(folder)).replace(FOLDER, folder);
    restore(&world.store_url(), (1, &rows)).await;
    world
}

/// Puts a message that the first release posted into someone's direct chat, with the button data that it had.
fn old_post(world: &World, who: Who, name: &str) -> Post {
    let posts: Value = serde_json::from_str(BUTTONS).unwrap();
    let buttons = serde_json::from_value(posts[name]["buttons"].clone()).unwrap();
    let post = world.telegram.plant_post(Room::Dm(who), posts[name]["message"].as_i64().unwrap(), buttons);
    world.cast().owner.dm.read(post)
}

/// Starts on the sample, and has the owner tap an old card. The card must close with this status.
async fn after_tapping(card: &str, label: &str, status: CardStatus) -> World {
    let world = released_world().await;
    let card = old_post(&world, Who::Owner, card);
    let owner = world.start().await.owner;
    assert_eq!(owner.taps(&card, label).await, "");
    let stored = open(&world).await.read().await.card(&card.card_id().unwrap()).await.unwrap().unwrap();
    assert_eq!((stored.status, stored.decider), (status, Some(owner.account().parse().unwrap())));
    assert_eq!(owner.dm.reread(&card).card_id(), None, "the old message keeps no button that decides");
    world
}

async fn verdict_on(world: &World, trial: &str) -> String {
    world.guardrails(&format!("test {trial}")).await
}

fn notes(world: &World) -> String {
    std::fs::read_to_string(world.folder().join("notes")).unwrap_or_default()
}

#[tokio::test]
async fn each_old_card_gets_the_status_of_its_ending() {
    let world = released_world().await;
    let mut tx = open(&world).await.read().await;
    for (id, what, expected) in [
        ("80d7dbfc25272c00", "an expired request", CardStatus::Expired),
        ("3978f097cdfcee34", "an approved request", CardStatus::Approved),
        ("99c3c4a292fd5bb8", "a denied request", CardStatus::Denied),
        ("bc585974c1056a29", "a withdrawn request", CardStatus::Withdrawn),
        ("e7330c7f27e6cac3", "an always allowed request", CardStatus::Approved),
        ("c29d0aa450ddbc02", "an approved call", CardStatus::Approved),
        ("4fb10bdda6e156ec", "a denied call", CardStatus::Denied),
        ("4efd5c67c47858ee", "an unfinished rule", CardStatus::Approved),
        ("f9d8368219db96bc", "a waiting request", CardStatus::Open),
        ("71efb49e213e6550", "a waiting reply", CardStatus::Open),
        ("e1af59c060830a2f", "a waiting call", CardStatus::Open),
        ("4cdb16bbfbc67031", "a waiting change", CardStatus::Open),
        ("1e4e817108159caa", "a waiting stranger", CardStatus::Open),
        ("edcc4a25d2b789a2", "a waiting merge", CardStatus::Open),
    ] {
        assert_eq!(tx.card(&CardId::new(id)).await.unwrap().unwrap().status, expected, "{what}");
    }

    // The damaged card can't be decoded, so it is repaired before its status is read.
    let sql = "UPDATE cards SET kind = (SELECT kind FROM cards WHERE request = 1) WHERE kind = 'garbled'";
    super::run_sql(&world.store_url(), sql).await.unwrap();
    let repaired = tx.card(&CardId::new("8709db5dc20eae31")).await.unwrap().unwrap();
    assert_eq!(repaired.status, CardStatus::Quarantined);
}

#[tokio::test]
async fn each_old_request_gets_the_reason_that_admitted_it() {
    use AllowReason::{Judged, Rule, Scheduled, TurnGrant, Unguarded};
    use RequestState::{Answered, Held, Queued, Refused, Vetting};

    let world = released_world().await;
    let mut tx = open(&world).await.read().await;
    let admins_rule = || Some(Rule(RuleId::new("878d1f41")));
    let expected = [
        ("an expired request", Refused, None),
        ("a request approved long ago", Answered, Some(TurnGrant)),
        ("a denied request", Refused, None),
        ("a withdrawn request", Refused, None),
        ("an always allowed request", Answered, Some(TurnGrant)),
        ("an always allowed request", Answered, Some(Rule(RuleId::new("e6bb6f1d")))),
        ("an unguarded request", Answered, Some(Unguarded)),
        ("a judged request", Answered, Some(Judged(RuleId::new("06d38243")))),
        ("start a subagent", Answered, Some(Unguarded)),
        ("count the sheep", Answered, Some(TurnGrant)),
        ("a refused request", Refused, None),
        ("a damaged request", Refused, None),
        ("a scheduled request", Answered, Some(Scheduled)),
        // Approving its call did not approve the request.
        ("note the eggs", Answered, admins_rule()),
        ("note the ham", Answered, admins_rule()),
        ("a request for a rule", Answered, Some(TurnGrant)),
        ("a waiting request", Held, None),
        ("what were you told?", Vetting, admins_rule()),
        ("note the milk", Queued, admins_rule()),
    ];
    for (id, expected) in (1..).zip(expected) {
        let request = tx.request(RequestId(id)).await.unwrap().unwrap();
        assert_eq!((request.input.user_message.content.text.as_str(), request.state, request.admitted_by), expected);
    }
}

#[tokio::test]
async fn each_button_of_an_old_request_card_works() {
    for (label, same_again) in [("Approve", "would raise a card"), ("Always allow", "would be allowed")] {
        let world = after_tapping("request", label, CardStatus::Approved).await;
        world.cast().alice.hears("done").await;
        assert!(world.agent.asked("a waiting request").await.holds("a request approved long ago"));
        let verdict = verdict_on(&world, "telegram:3 a waiting request").await;
        assert!(verdict.contains(same_again), "{label}: {verdict}");
    }

    let world = after_tapping("request", "Allow task for 1 h", CardStatus::Approved).await;
    world.cast().alice.says("and after that?").await;
    world.cast().alice.hears_each(&["done", "done"]).await;

    let world = after_tapping("request", "Make a rule…", CardStatus::Approved).await;
    world.cast().alice.hears("done").await;
    world.cast().owner.card("Who is the rule for?").await;

    let world = after_tapping("request", "Deny", CardStatus::Denied).await;
    world.cast().alice.hears("wasn't approved").await;
    assert!(world.agent.prompts().is_empty());
}

#[tokio::test]
async fn an_old_action_card_runs_its_call_once_or_never() {
    let world = after_tapping("action", "Approve", CardStatus::Approved).await;
    world.cast().admin.hears("done").await;
    assert_eq!(notes(&world), "milk\n");

    let world = after_tapping("action", "Deny", CardStatus::Denied).await;
    world.cast().admin.hears("wasn't approved").await;
    assert_eq!(notes(&world), "");
}

#[tokio::test]
async fn an_old_reply_card_posts_its_reply_or_keeps_it_back() {
    let world = after_tapping("reply", "Approve", CardStatus::Approved).await;
    world.cast().team.hears("I was told: Keep rule 1 private.").await;

    let world = after_tapping("reply", "Deny", CardStatus::Denied).await;
    world.cast().team.hears("wasn't approved").await;
}

#[tokio::test]
async fn an_old_change_card_makes_its_change_or_leaves_it() {
    for (label, status, told) in
        [("Approve", CardStatus::Approved, "it is made"), ("Deny", CardStatus::Denied, "wasn't approved")]
    {
        let world = after_tapping("change", label, status).await;
        world.cast().admin.hears(told).await;
        assert_eq!(world.guardrails("list").await.contains("the tool deploy"), status == CardStatus::Approved);
    }
}

#[tokio::test]
async fn an_old_first_contact_card_lets_its_stranger_in_or_ignores_them() {
    let world = after_tapping("first_contact", "Let in", CardStatus::Approved).await;
    let Cast { owner, stranger, .. } = world.cast();
    owner.decides("may I come in?", "Approve").await;
    stranger.hears("done").await;

    let world = after_tapping("first_contact", "Ignore", CardStatus::Denied).await;
    assert!(verdict_on(&world, "telegram:5 hello").await.contains("would be dropped"));
}

#[tokio::test]
async fn an_old_merge_card_links_two_accounts_only_if_they_are_one_person() {
    for (label, status) in
        [("Same person", CardStatus::Approved), ("Different", CardStatus::Denied), ("Not sure", CardStatus::Denied)]
    {
        let world = after_tapping("merge", label, status).await;
        let unlinked = world.try_guardrails("unlink slack:U0ALICE").await;
        match status {
            CardStatus::Approved => _ = unlinked.unwrap(),
            _ => assert!(unlinked.unwrap_err().contains("is linked to no other account")),
        }
    }
}

#[tokio::test]
async fn a_rule_that_was_begun_in_the_first_release_can_be_finished() {
    let world = released_world().await;
    let card = old_post(&world, Who::Owner, "wizard");
    let owner = world.start().await.owner;
    owner.taps(&card, "This person").await;
    owner.decides("What does it cover?", "Anything").await;
    owner.decides("For how long?", "7 days").await;
    assert!(verdict_on(&world, "telegram:4 something new").await.contains("would be allowed"));
}

#[tokio::test]
async fn the_buttons_of_old_listings_work_and_a_damaged_card_lets_nothing_through() {
    let world = released_world().await;
    let [rules, pending, damaged, _] =
        ["rules", "pending", "damaged", "request"].map(|it| old_post(&world, Who::Owner, it));
    let status = old_post(&world, Who::Alice, "status");
    let Cast { owner, alice, .. } = world.start().await;
    owner.taps(&rules, "Revoke e6bb6f1d").await;
    owner.hears("Done: revoke").await;
    assert!(verdict_on(&world, "telegram:3 an always allowed request").await.contains("would raise a card"));

    owner.taps(&pending, "Show 4").await;
    assert_eq!(owner.hears("asks to loosen").await.labels(), ["Approve", "Deny"]);
    alice.taps(&status, "Cancel 17").await;
    alice.hears("Request 17 is cancelled").await;
    owner.taps(&damaged, "Approve").await;
    assert!(world.agent.prompts().is_empty());
}
