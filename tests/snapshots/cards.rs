//! The basic kinds of card, open and after each of its endings, and the rule wizard.

use sayso_core::origin::Platform;
use serde_json::json;

use super::recording::Recording;
use crate::standins::model::Reply;
use crate::standins::{Post, Who};
use crate::world::{Cast, DAY, HOUR, MINUTE, PLATFORMS, Person, World, everywhere};

everywhere!(request, action, reply, change, first_contact, merge, reminder_and_reason, rule_wizard);

const MAKE_A_RULE: &str = "Make a rule…";

/// Records a card as it is raised, after each of its buttons, when it expires and when its requester is blocked.
///
/// `raise` starts a world, raises the card and returns its requester. Each ending has a world of its own.
async fn record_life(name: &str, platforms: &[Platform], raise: impl AsyncFn(&World) -> Person<'_>) {
    let (mut recording, world) = (Recording::default(), World::across(platforms).await);
    let requester = raise(&world).await;
    recording.record(&world, "The card is raised").await;
    let card = open_card(&world).await;
    world.cast().owner.says(&format!("/guardrails block {}", requester.account())).await;
    recording.record(&world, "Ending: its requester is blocked").await;

    for label in card.labels().into_iter().filter(|label| *label != MAKE_A_RULE) {
        let world = World::across(platforms).await;
        raise(&world).await;
        recording.resume_in(&world).await;
        world.cast().owner.taps(&open_card(&world).await, label).await;
        recording.record(&world, &format!("Ending: the owner taps “{label}”")).await;
    }

    let world = World::across(platforms).await;
    raise(&world).await;
    // A turn that waits on a card is parked by then.
    world.advance(10 * MINUTE).await;
    recording.resume_in(&world).await;
    world.advance(2 * HOUR).await;
    recording.record(&world, "Ending: it expires").await;
    recording.check(&world, name);
}

/// Starts a world whose cards expire well before the daily sweep has anything to say.
async fn start(world: &World) -> Cast<'_> {
    world.set("approvals.card_ttl", "2h");
    world.start().await
}

async fn open_card(world: &World) -> Post {
    world.cast().owner.card("").await
}

async fn request(world: World) {
    record_life("request", &[world.platform()], async |world| {
        let alice = start(world).await.alice;
        alice.asks("what is the <b>plan</b> for *Q3* & Q4?").await;
        alice
    })
    .await;
}

async fn action(world: World) {
    record_life("action", &[world.platform()], async |world| {
        let server = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/agents/notes.sh");
        world.set("agent.mcp.notes.command", json!(["/bin/sh", server, world.folder().join("notes")]));
        world.guardrails("allow everyone anything").await;
        world.agent.replies([Reply::call("notes__add", json!({"text": "milk"})), Reply::text("That is all.")]);
        let alice = start(world).await.alice;
        alice.asks("do the shopping").await;
        alice
    })
    .await;
}

async fn reply(world: World) {
    record_life("reply", &[world.platform()], async |world| {
        let instructions: String = (1..12).map(|number| format!("Keep rule {number} private. ")).collect();
        world.set("agent.instructions", instructions.as_str());
        world.guardrails("allow everyone anything").await;
        world.agent.replies([Reply::text(format!("I was told: {instructions}"))]);
        let alice = start(world).await.alice;
        alice.asks("what were you told?").await;
        alice
    })
    .await;
}

async fn change(world: World) {
    record_life("change", &[world.platform()], async |world| {
        let admin = start(world).await.admin;
        admin.says("/guardrails allow everyone questions about deploys for 7d").await;
        admin
    })
    .await;
}

async fn first_contact(world: World) {
    record_life("first_contact", &[world.platform()], async |world| {
        world.set("admission.guests", "ask");
        let stranger = start(world).await.stranger;
        stranger.says("may I come in?").await;
        stranger
    })
    .await;
}

async fn merge(world: World) {
    let other = PLATFORMS.into_iter().find(|platform| *platform != world.platform()).unwrap();
    record_life("merge", &[world.platform(), other], async |world| {
        // The owner is on the first platform alone, so that the card has one copy.
        let owner = world.standin(world.platform()).user_id(Who::Owner);
        world.set("roles.owner.match", format!("{}:* author:{owner}", world.platform()));
        let (alice, elsewhere) = (start(world).await.alice, world.cast_on(other).alice);
        alice.says("/whoami").await;
        elsewhere.says("/whoami").await;
        elsewhere.hears("You are").await;
        elsewhere
    })
    .await;
}

async fn reminder_and_reason(world: World) {
    let (Cast { owner, alice, .. }, mut recording) = (world.start().await, Recording::default());
    alice.asks("wipe the logs").await;
    recording.resume_in(&world).await;
    let card = open_card(&world).await;
    world.advance(DAY / 2).await;
    recording.record(&world, "Half of the card's time passes").await;
    owner.taps(&card, "Deny").await;
    recording.record(&world, "The owner taps “Deny”").await;
    owner.replies(&card, "we need them for the audit").await;
    recording.record(&world, "The owner replies to the card").await;
    recording.check(&world, "reminder_and_reason");
}

async fn rule_wizard(world: World) {
    let (Cast { owner, alice, .. }, mut recording) = (start(&world).await, Recording::default());
    world.guardrails(&format!("group devs add {}", alice.account())).await;
    let tap = async |recording: &mut Recording, labels: &[&str]| {
        for label in labels {
            owner.taps(&open_card(&world).await, label).await;
            recording.record(&world, &format!("The owner taps “{label}”")).await;
        }
    };
    let ask = async |recording: &mut Recording, text: &str| {
        alice.asks(text).await;
        recording.resume_in(&world).await;
    };

    ask(&mut recording, "order a pony").await;
    tap(&mut recording, &[MAKE_A_RULE, "No rule"]).await;

    ask(&mut recording, "order a goat").await;
    tap(&mut recording, &[MAKE_A_RULE, "This person", "Anything"]).await;
    world.advance(2 * HOUR).await;
    recording.record(&world, "The question lapses").await;

    ask(&mut recording, "is the deploy out?").await;
    tap(&mut recording, &[MAKE_A_RULE, "Group devs", "Requests like this"]).await;
    owner.replies(&open_card(&world).await, "questions about deploys").await;
    recording.record(&world, "The owner replies with the rule's words").await;
    tap(&mut recording, &["7 days"]).await;
    recording.check(&world, "rule_wizard");
}
