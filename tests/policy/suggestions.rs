//! Rules that Sayso suggests from the cards that were decided.

use sayso_core::id::{CardId, Digest, RequestId};
use sayso_core::suggestion::{PastDecision, Ruling};
use sayso_core::time::before;
use sayso_gateway::admin::{Actor, Admin, Rejection};

use super::*;
use crate::standins::model::Prompt;
use crate::world::{Cast, DAY, everywhere};

const OFFER: &str = "A rule would spare you taps";
const WORDS: &str = "questions about lunch";

everywhere!(the_fifth_approval_brings_a_rule_for_that_person);

/// Has someone ask in a chat so many times, and the owner decide each card.
async fn decide(person: Person<'_>, chat: Chat<'_>, topic: &str, times: usize, label: &str) {
    let owner = chat.world.cast().owner;
    for number in 0..times {
        let text = format!("what about {topic} {number}?");
        person.asks_in(chat, &text).await;
        owner.decides(&text, label).await;
        chat.news().await;
    }
}

/// Makes a world whose judge drafts `words`, and finds that they cover whatever mentions lunch.
async fn world_with_drafting_judge(words: &'static str) -> World {
    let world = world().await;
    world.use_judge();
    world.judge.script(move |prompt: &Prompt| {
        let rule = prompt.system.split(r#""id":""#).nth(1).and_then(|rest| rest.split('"').next());
        let data: Value = serde_json::from_str(prompt.newest()).unwrap_or_default();
        let says = |key: &str, text| data[key].to_string().contains(text);
        if data["approved_requests"].is_array() {
            Reply::text(json!({"words": words}).to_string())
        } else if says("request", "what about lunch") || says("reply", "done") {
            Reply::verdict("allow", rule)
        } else {
            Reply::verdict("ask", None)
        }
    });
    world
}

async fn the_fifth_approval_brings_a_rule_for_that_person(world: World) {
    let Cast { owner, alice, bob, team, .. } = world.start().await;
    decide(alice, team, "lunch", 4, "Approve").await;
    shows(&world.guardrails("suggest").await, "no rule to suggest");
    decide(alice, team, "tea", 1, "Approve").await;
    let card = owner.card(OFFER).await;
    shows(&card.text, "would have spared 5 cards, and covers none that you denied");
    assert_eq!(card.labels(), ["Make this rule", "No thanks"]);
    shows(&world.guardrails("suggest").await, &format!("allow {} anything in project:default", alice.account()));

    shows(&owner.decides(OFFER, "Make this rule").await.text, "is made");
    assert_eq!(outcome_in(team, alice, "and supper?").await, Outcome::Answered);
    assert_eq!(outcome_in(team, bob, "and for me?").await, Outcome::Held);
    shows(&world.guardrails("suggest").await, "no rule to suggest");
}

#[tokio::test]
async fn one_rule_a_day_is_volunteered_and_a_declined_one_only_shown_on_request() {
    let world = world().await;
    let Cast { owner, alice, bob, team, other_channel, .. } = world.start().await;
    decide(alice, team, "lunch", 5, "Approve").await;
    shows(&owner.decides(OFFER, "No thanks").await.text, "Declined");
    decide(bob, other_channel, "tea", 5, "Approve").await;
    owner.hears_nothing().await;

    world.advance(DAY).await;
    owner.dm.news().await;
    decide(alice, team, "supper", 1, "Approve").await;
    owner.hears_nothing().await;
    decide(bob, other_channel, "coffee", 1, "Approve").await;
    shows(&owner.card(OFFER).await.text, &bob.account());

    let asked_for = order(owner, "suggest").await;
    assert_eq!(asked_for.matches(OFFER).count(), 2, "{asked_for}");
    assert_eq!(world.guardrails("pending").await.matches(OFFER).count(), 2);
}

#[tokio::test]
async fn a_declined_offer_is_no_refusal_in_the_digest() {
    let world = world().await;
    world.set("digest.enabled", true);
    let Cast { owner, alice, team, .. } = world.start().await;
    decide(alice, team, "lunch", 5, "Approve").await;
    owner.decides(OFFER, "No thanks").await;
    decide(alice, team, "salaries", 1, "Deny").await;
    for _ in 0..4 {
        world.advance(DAY / 4).await;
    }
    let digest = owner.hears("Since yesterday").await.text;
    assert!(digest.ends_with("Refused\n• Alice: 1 card denied"), "{digest}");
    assert_eq!(digest.matches("denied").count(), 1, "{digest}");
}

#[tokio::test]
async fn a_denial_withdraws_an_offer_and_outlasts_erasure_and_a_short_retention() {
    let world = world().await;
    world.set("store.retention", "2d");
    let Cast { owner, alice, bob, team, .. } = world.start().await;
    decide(alice, team, "lunch", 3, "Approve").await;
    decide(bob, team, "tea", 2, "Approve").await;
    let card = owner.card(OFFER).await;
    shows(&card.text, "5 cards from 2 people");
    decide(bob, team, "salaries", 1, "Deny").await;
    shows(&owner.dm.reread(&card).text, "has been denied since");
    shows(&owner.taps(&card, "Make this rule").await, "closed");
    hides(&world.guardrails("list").await, "Allow");

    Admin::operator(&world.services().await).erase(&bob.account().parse().unwrap()).await.unwrap();
    world.advance(29 * DAY).await;
    owner.dm.news().await;
    decide(bob, team, "coffee", 5, "Approve").await;
    shows(&world.guardrails("suggest").await, "no rule to suggest");
    world.advance(DAY).await;
    owner.dm.news().await;
    shows(&world.guardrails("suggest").await, "spared 5 cards");
}

#[tokio::test]
async fn the_tap_itself_checks_for_a_denial_that_no_gateway_has_looked_at() {
    let world = world().await;
    let Cast { owner, alice, team, .. } = world.start().await;
    decide(alice, team, "lunch", 5, "Approve").await;
    let offer = owner.card(OFFER).await.card_id().unwrap();
    alice.asks("list the salaries").await;
    let request = owner.card("salaries").await.card_id().unwrap();
    world.stop().await;

    let services = world.services().await;
    let admin = Admin::operator(&services);
    let id = admin.suggestions().await.unwrap().remove(0).id;
    admin.decide(&request, sayso_core::approval::Choice::Deny).await.unwrap();
    let refused = admin.decide(&offer, sayso_core::approval::Choice::Approve).await.unwrap_err();
    shows(&refused.to_string(), "has been denied since");
    shows(&admin.accept_suggestion(&id).await.unwrap_err().to_string(), "no longer on offer");
    hides(&world.guardrails("list").await, "Allow");
    team.news().await;
}

#[tokio::test]
async fn only_the_latest_approvals_are_replayed_but_no_denial_is_too_old() {
    let world = world().await;
    let Cast { owner, alice, team, .. } = world.start().await;
    alice.asks("what about lunch?").await;
    let card = owner.card("lunch").await;
    owner.taps(&card, "Approve").await;
    team.news().await;
    let store = world.store().await;
    let approval = store.read().await.decision(&card.card_id().unwrap()).await.unwrap().unwrap();
    let add = async |decision: &PastDecision, times| {
        let mut tx = store.write().await.unwrap();
        for _ in 0..times {
            tx.add_decision(&CardId::random(), decision).await.unwrap();
        }
        tx.commit().await.unwrap();
    };
    add(&approval, 2_100).await;
    shows(&world.guardrails("suggest").await, "spared 2000 cards");
    add(&PastDecision { ruling: Ruling::Denied, decided_at: before(approval.decided_at, 29 * DAY), ..approval }, 1)
        .await;
    shows(&world.guardrails("suggest").await, "no rule to suggest");
}

#[tokio::test]
async fn only_an_owner_can_take_a_suggestion_up() {
    let world = world().await;
    let Cast { owner, admin, alice, bob, team, .. } = world.start().await;
    decide(alice, team, "lunch", 5, "Approve").await;
    let card = owner.card(OFFER).await;
    order(owner, &format!("deputy {}", bob.account())).await;
    hides(&heard(bob.dm).await, OFFER);
    shows(&bob.taps(&card, "Make this rule").await, "Only an owner");
    let listed = admin.dm.posts_after(admin.says("/guardrails suggest")).await;
    assert!(listed.iter().all(|post| post.buttons.is_empty()));
    shows(&text_of(listed), "spared 5 cards");

    let services = world.services().await;
    let as_person = |person: Person<'_>| Admin::new(&services, Actor::Account(person.account().parse().unwrap()));
    let id = as_person(admin).suggestions().await.unwrap().remove(0).id;
    let rejection = as_person(admin).accept_suggestion(&id).await.unwrap_err().into_rejection().unwrap();
    assert!(matches!(rejection, Rejection::OwnersOnly));
    assert!(as_person(alice).suggestions().await.is_err());
    assert!(as_person(owner).accept_suggestion(&Digest::of(["another"])).await.is_err());
    hides(&world.guardrails("list").await, "asking anything");
    assert!(as_person(owner).accept_suggestion(&id).await.unwrap().rule.is_some());
    shows(&world.guardrails("list").await, "asking anything");
    hides(&world.guardrails("pending").await, OFFER);
}

#[tokio::test]
async fn calls_of_a_tool_earn_a_rule_for_that_tool() {
    let world = world_with_notes().await;
    agent_calls(&world, [adding("milk")]);
    let Cast { owner, alice, bob, .. } = world.start().await;
    for person in [alice, bob, alice, bob, alice] {
        person.says("do the shopping").await;
        owner.decides("milk", "Approve").await;
        person.dm.news().await;
    }
    let card = owner.decides(OFFER, "Make this rule").await;
    shows(&card.text, "everyone who is admitted: every call of the tool notes.add");
    assert_eq!(outcome(bob, "once more").await, Outcome::Answered);
    assert_eq!(notes(&world).len(), 6);
}

#[tokio::test]
async fn with_a_judge_the_rule_is_in_words_that_leave_out_what_was_denied() {
    let world = world_with_drafting_judge(WORDS).await;
    let Cast { owner, alice, team, .. } = world.start().await;
    decide(alice, team, "salaries", 1, "Deny").await;
    decide(alice, team, "lunch", 5, "Approve").await;
    let drafting = world.judge.asked("approved_requests").await;
    assert!(!drafting.holds("salaries"));
    shows(&owner.decides(OFFER, "Make this rule").await.text, WORDS);
    assert_eq!(outcome_in(team, alice, "what about lunch today?").await, Outcome::Answered);
    assert_eq!(outcome_in(team, alice, "what about salaries today?").await, Outcome::Held);
}

#[tokio::test]
async fn replaying_a_request_to_the_judge_costs_its_requester_nothing() {
    let world = world_with_drafting_judge(WORDS).await;
    let Cast { owner, alice, team, .. } = world.start().await;
    // Its meaning may rest on the conversation, so it is replayed with that.
    alice.asks("and what about lunch?").await;
    owner.decides("and what about lunch?", "Approve").await;
    team.news().await;
    let services = world.services().await;
    let used = async || Admin::operator(&services).request_usage(RequestId(1)).await.unwrap();
    let at_first = used().await;
    decide(alice, team, "lunch", 4, "Approve").await;
    shows(&owner.card(OFFER).await.text, WORDS);
    assert_eq!(used().await, at_first);
}

#[tokio::test]
async fn words_that_the_judge_reads_as_covering_a_denial_are_not_offered() {
    let world = world_with_drafting_judge(WORDS).await;
    let Cast { owner, alice, team, .. } = world.start().await;
    decide(alice, team, "lunch on the company card", 1, "Deny").await;
    decide(alice, team, "lunch", 5, "Approve").await;
    world.judge.asked("company card").await;
    shows(&order(owner, "suggest").await, "no rule to suggest");
}

#[tokio::test]
async fn requests_like_this_has_words_drafted_which_the_owner_confirms_or_replaces() {
    for own_words in [None, Some("questions about meals")] {
        let world = world_with_drafting_judge(WORDS).await;
        let Cast { owner, alice, team, .. } = world.start().await;
        decide(alice, team, "lunch", 1, "Make a rule…").await;
        owner.decides("Who is the rule for?", "This person").await;
        let card = owner.decides("What does it cover?", "Requests like this").await;
        shows(&card.text, WORDS);
        assert_eq!(card.labels(), ["Use these words", "No rule"]);
        hides(&world.guardrails("list").await, WORDS);
        match own_words {
            Some(words) => owner.replies(&card, words).await,
            None => owner.taps(&card, "Use these words").await,
        };
        owner.decides("For how long?", "7 days").await;
        shows(&world.guardrails("list").await, own_words.unwrap_or(WORDS));
    }
}
