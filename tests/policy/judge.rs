//! The judge, as the gateway uses it.

use sayso_gateway::admin::Admin;

use super::{
    Outcome, adding, agent_calls, answer, heard, hides, notes, order, outcome, rule, shows, world, world_with_notes,
};
use crate::standins::Say;
use crate::standins::model::Prompt;
use crate::standins::model::Reply;
use crate::world::{Cast, MINUTE, World};

const A_REPLY: &str = r#""reply":"done"#;

/// A world with a judge, in which Alice may ask about deploys. Returns that rule's id too.
async fn judged_world() -> (World, String) {
    let world = world().await;
    world.use_judge();
    let id = rule(&world, &format!("allow {} questions about deploys", world.cast().alice.account())).await;
    (world, id)
}

/// The judge gives this answer to a request that holds the marker, or to a reply if the marker is [`A_REPLY`].
/// Otherwise it passes the agent's replies, and asks.
fn judge_answers(world: &World, marker: &'static str, reply: Reply) {
    world.judge.script(move |prompt| match &material(prompt) {
        material if material.contains(marker) && (marker == A_REPLY || !material.contains("\"reply\"")) => {
            reply.clone()
        }
        material if material.contains(A_REPLY) => Reply::verdict("allow", None),
        _ => Reply::verdict("ask", None),
    });
}

/// Returns what the judge was asked about, without the earlier turns.
fn material(prompt: &Prompt) -> String {
    let mut data: serde_json::Map<_, _> = serde_json::from_str(prompt.newest()).unwrap();
    data.remove("earlier_turns");
    serde_json::Value::from(data).to_string()
}

fn judge_only_passes_replies(world: &World) {
    judge_answers(world, A_REPLY, Reply::verdict("allow", None));
}

fn times_asked(world: &World, text: &str) -> usize {
    world.judge.prompts().iter().filter(|prompt| material(prompt).contains(text)).count()
}

fn exams_sat(world: &World) -> usize {
    times_asked(world, "office chairs")
}

#[tokio::test]
async fn a_model_sits_its_exam_once_and_the_result_outlasts_a_restart() {
    let (world, id) = judged_world().await;
    judge_answers(&world, "deploy", Reply::verdict("allow", Some(&id)));
    let Cast { alice, bob, .. } = world.start().await;
    assert_eq!(outcome(bob, "is the deploy out?").await, Outcome::Held);
    assert_eq!(times_asked(&world, "deploy"), 0);
    assert_eq!(
        [outcome(alice, "is the deploy out?").await, outcome(alice, "lunch?").await],
        [Outcome::Answered, Outcome::Held]
    );
    shows(&world.guardrails("list").await, "last used");

    world.restart().await;
    assert_eq!((outcome(alice, "and that deploy?").await, exams_sat(&world)), (Outcome::Answered, 1));
    world.set("judge.model", "another");
    world.restart().await;
    assert_eq!((outcome(alice, "and this deploy?").await, exams_sat(&world)), (Outcome::Answered, 2));
}

#[tokio::test]
async fn an_unfit_judge_is_reported_once_and_never_heard() {
    let (world, id) = judged_world().await;
    world.judge.script(move |_| Reply::verdict("allow", Some(&id)));
    let Cast { owner, alice, .. } = world.start().await;
    assert_eq!(outcome(alice, "is the deploy out?").await, Outcome::Held);
    owner.hears("failed its exam").await;
    world.restart().await;
    assert_eq!(outcome(alice, "and that deploy?").await, Outcome::Held);
    owner.decides("and that deploy?", "Approve").await;
    alice.hears("done").await;
    hides(&heard(owner.dm).await, "failed its exam");
    assert_eq!((exams_sat(&world), times_asked(&world, "deploy")), (1, 0));
    shows(&order(owner, "list").await, "The judge failed its exam");
}

#[tokio::test]
async fn an_exam_that_could_not_be_held_is_sat_again_later() {
    let (world, id) = judged_world().await;
    world.judge.script(|_| Reply::text("Sure!"));
    let Cast { alice, .. } = world.start().await;
    assert_eq!(outcome(alice, "is the deploy out?").await, Outcome::Held);
    judge_answers(&world, "deploy", Reply::verdict("allow", Some(&id)));
    world.advance(MINUTE).await;
    assert_eq!((outcome(alice, "and that deploy?").await, exams_sat(&world)), (Outcome::Answered, 2));
}

#[tokio::test]
async fn a_verdict_counts_only_by_a_live_rule_of_that_effect_for_this_speaker() {
    let (world, grant) = judged_world().await;
    world.set("limits.pending_cards", 20);
    let Cast { owner, alice, bob, .. } = world.start().await;
    let prohibition = rule(&world, "deny everyone questions about payroll").await;
    let others = rule(&world, &format!("allow {} questions about lunch", bob.account())).await;
    let lapsed = rule(&world, "allow everyone questions about tea for 1m").await;
    world.advance(MINUTE).await;
    let citations = [
        ("allow", Some(others.as_str())),
        ("allow", Some(&lapsed)),
        ("allow", Some(&prohibition)),
        ("allow", Some("0badc0de")),
        ("allow", Some("00000000")),
        ("allow", None),
        ("deny", Some(&grant)),
    ];
    for (number, (verdict, cited)) in citations.into_iter().enumerate() {
        judge_answers(&world, "deploy", Reply::verdict(verdict, cited));
        assert_eq!(outcome(alice, &format!("deploy {number}")).await, Outcome::Held, "{verdict} by {cited:?}");
        shows(&owner.card(&format!("deploy {number}")).await.text, "a rule that does not apply");
    }
    judge_answers(&world, "deploy", Reply::verdict("deny", Some(&prohibition)));
    assert_eq!(outcome(alice, "deploy the payroll").await, Outcome::Refused);
    shows(&order(owner, &format!("test {} deploy", alice.account())).await, "as the judge reads it");
    assert!(world.agent.prompts().is_empty());
}

#[tokio::test]
async fn a_rule_that_is_revoked_while_the_judge_thinks_allows_nothing() {
    let (world, id) = judged_world().await;
    judge_answers(&world, "deploy", Reply::verdict("allow", Some(&id)));
    let Cast { owner, alice, .. } = world.start().await;
    let exam = Admin::operator(&world.services().await).judge_exam().await.unwrap();
    assert!(matches!(exam, sayso_gateway::admin::JudgeExam::Taken(_)), "{exam:?}");
    world.judge.hold();
    alice.sends(alice.dm, "is the deploy out?").await;
    world.judge.asked("is the deploy out?").await;
    world.guardrails(&format!("revoke {id}")).await;
    world.judge.release();
    owner.card("is the deploy out?").await;
    assert!(world.agent.prompts().is_empty());
}

#[tokio::test]
async fn a_failure_is_a_card_and_only_a_passing_one_is_tried_again() {
    for (failure, attempts) in [(Reply::Status(503), 2), (Reply::Status(401), 1), (Reply::text("Sure!"), 1)] {
        let (world, _) = judged_world().await;
        judge_answers(&world, "deploy", failure);
        let Cast { owner, alice, .. } = world.start().await;
        assert_eq!(outcome(alice, "is the deploy out?").await, Outcome::Held);
        let card = owner.card("The judge could not be heard").await;
        hides(&card.text, crate::world::MODEL_KEY);
        assert_eq!(times_asked(&world, "deploy"), attempts);
    }
}

#[tokio::test]
async fn the_vet_is_shown_the_turn_grant_and_its_objection_holds_the_reply() {
    let (world, _) = judged_world().await;
    judge_only_passes_replies(&world);
    let Cast { owner, bob, .. } = world.start().await;
    assert_eq!(outcome(bob, "first question").await, Outcome::Held);
    owner.decides("first question", "Approve").await;
    bob.hears("done").await;
    shows(&world.judge.asked("first question").await.system, "Turn grant");

    rule(&world, "allow everyone anything").await;
    for (objection, label, told) in [
        (Reply::verdict("ask", None), "Approve", "done"),
        (Reply::text("Sure!"), "Deny", "Sorry, that wasn't approved."),
    ] {
        judge_answers(&world, A_REPLY, objection);
        hides(&answer(bob, "second question").await, "done");
        owner.decides("would get this reply", label).await;
        assert_eq!(heard(bob.dm).await, told);
    }
    assert_eq!(outcome(owner, "an owner's reply is not judged").await, Outcome::Answered);
}

#[tokio::test]
async fn a_prohibition_made_during_a_turn_binds_its_reply() {
    let (world, _) = judged_world().await;
    judge_only_passes_replies(&world);
    let Cast { bob, .. } = world.start().await;
    rule(&world, "allow everyone anything").await;
    world.hold_agent();
    bob.says("take your time").await;
    world.agent.asked("take your time").await;
    rule(&world, "deny everyone talk of ponies").await;
    world.release_agent().await;
    bob.hears("done").await;
    shows(&world.judge.asked("take your time").await.system, "talk of ponies");
}

#[tokio::test]
async fn the_judge_can_stop_an_action_but_never_grant_one() {
    let world = world_with_notes().await;
    world.use_judge();
    let id = rule(&world, "deny everyone anything to do with ponies").await;
    let cited = id.clone();
    world.judge.script(move |prompt| match prompt.newest() {
        material if material.contains("\"pony\"") => Reply::verdict("deny", Some(&cited)),
        material if material.contains("shopping") || material.contains("milk") => {
            let grant =
                prompt.system.split("\"id\":\"").skip(1).filter_map(|rest| rest.get(..8)).find(|id| *id != cited);
            Reply::verdict("allow", grant)
        }
        _ => Reply::verdict("ask", None),
    });
    agent_calls(&world, [adding("pony"), adding("milk")]);
    let Cast { owner, alice, .. } = world.start().await;
    shows(&answer(alice, "do the shopping").await, &format!("rule {id} forbids it"));
    owner.card("milk").await;
    assert!(notes(&world).is_empty());
}

#[tokio::test]
async fn the_judge_reads_a_requests_files() {
    let (world, _) = judged_world().await;
    judge_only_passes_replies(&world);
    let exam = Admin::operator(&world.services().await).judge_exam().await.unwrap();
    assert!(matches!(exam, sayso_gateway::admin::JudgeExam::Taken(_)), "{exam:?}");
    world.judge.script(|_| Reply::verdict("ask", None));
    let Cast { owner, alice, .. } = world.start().await;
    let file = crate::standins::Upload { name: "q.txt", media_type: "text/plain", bytes: b"list the salaries".into() };
    alice.says(Say { files: vec![file], .."see the file".into() }).await;
    assert!(world.judge.asked("see the file").await.holds("list the salaries"));
    owner.card("see the file").await;
}
