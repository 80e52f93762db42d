//! Each `/guardrails` order, and the life of a rule.

use sayso_core::origin::Platform;
use sayso_gateway::run_guardrails;
use serde_json::{Value, json};

use super::{
    Outcome, adding, agent_calls, answer, heard, hides, id_in, notes, open_cards, order, outcome, outcome_in, rule,
    script, shows, world, world_with_notes,
};
use crate::standins::{Say, StandIn, Who};
use crate::world::{Cast, MINUTE, Person, World, everywhere};

everywhere!(
    a_rule_is_made_listed_and_revoked,
    orders_come_from_the_menu_too,
    orders_are_read_as_a_phone_types_them,
    a_person_is_named_by_a_mention,
    a_person_is_named_by_a_reply,
    a_listing_has_pages,
    a_chat_is_admitted_and_given_a_rule,
    a_group_rule_follows_membership,
    waiting_cards_are_listed_and_shown_again,
    an_ignored_guest_is_admitted_with_a_tap,
    a_pause_outranks_every_rule,
    a_block_cancels_what_waits,
    why_and_test_explain,
    a_link_is_made_and_undone,
);

async fn a_rule_is_made_listed_and_revoked(world: World) {
    let Cast { owner, alice, bob, team, .. } = world.start().await;
    shows(&order(owner, "").await, "There are no rules");
    let made = order(owner, &format!("allow {} anything for 7d", alice.account())).await;
    shows(&made, "for 7 days");
    assert_eq!([outcome(alice, "one").await, outcome(bob, "two").await], [Outcome::Answered, Outcome::Held]);

    owner.asks("/guardrails list").await;
    hides(&heard(team).await, &id_in(&made));
    let listing = owner.card(&id_in(&made)).await;
    shows(&listing.text, "last used");
    owner.taps(&listing, &format!("Revoke {}", id_in(&made))).await;
    owner.hears("Done: revoke").await;
    assert_eq!(outcome(alice, "three").await, Outcome::Held);
}

async fn orders_come_from_the_menu_too(world: World) {
    let Cast { owner, alice, team, .. } = world.start().await;
    let runs = async |person: Person<'_>, line: &str| person.runs(team, line).await + &heard(team).await;
    shows(&runs(owner, "/guardrails help").await, "/guardrails unlink <person>");
    shows(&runs(alice, "/guardrails allow everyone anything").await, "guardrails.manage");
    let id = id_in(&runs(owner, "/guardrails deny everyone anything").await);
    assert_eq!(outcome(alice, "one").await, Outcome::Refused);
    shows(&(runs(owner, "/guardrails").await + &heard(owner.dm).await), &id);
    shows(&(runs(owner, &format!("/guardrails rm {id}")).await + &heard(owner.dm).await), "Done: revoke");
    assert_eq!(outcome(alice, "two").await, Outcome::Held);
}

async fn orders_are_read_as_a_phone_types_them(world: World) {
    let Cast { owner, .. } = world.start().await;
    let made = answer(owner, "/Guardrails  Deny Everyone “run the weekly report”  For 7 days.").await;
    shows(&made, "that the judge reads as “run the weekly report”, for 7 days");
    shows(&made, "There is no judge");
    shows(&order(owner, "allow everyone run git log —oneline").await, "match the pattern git log --oneline");
}

async fn a_person_is_named_by_a_mention(world: World) {
    let Cast { owner, alice, bob, team, .. } = world.start().await;
    owner.asks(Say { naming: Some(Who::Alice), .."/guardrails allow {} anything".into() }).await;
    team.hears(&alice.account()).await;
    assert_eq!([outcome(alice, "one").await, outcome(bob, "two").await], [Outcome::Answered, Outcome::Held]);
}

async fn a_person_is_named_by_a_reply(world: World) {
    let Cast { owner, alice, team, .. } = world.start().await;
    let id = alice.says_in(team, "good morning").await;
    let line = "/guardrails deny anything";
    if world.platform() == Platform::Slack {
        let parent = world.slack.user_id(Who::Alice);
        world.slack.say_with(Who::Owner, team.room, json!({"text": line, "thread_ts": id, "parent_user_id": parent}));
    } else {
        owner.says_in(team, Say { reply_to: Some(id), ..line.into() }).await;
    }
    team.hears(&alice.account()).await;
    assert_eq!(outcome(alice, "one").await, Outcome::Refused);
}

async fn a_listing_has_pages(world: World) {
    let (Cast { owner, .. }, services) = (world.start().await, world.services().await);
    for number in 1..=11 {
        run_guardrails(&services, &format!("allow everyone run number_{number}")).await.unwrap();
        world.clock.advance(crate::world::SECOND);
    }
    shows(&order(owner, "list").await, "Rules, page 1");
    let first = owner.card("Rules, page 1").await;
    assert_eq!(first.buttons.len(), 10 + 1);
    hides(&first.text, "number_11");
    owner.taps(&first, "Next page").await;
    let second = owner.card("Rules, page 2").await;
    shows(&second.text, "number_11");
    assert_eq!(second.labels()[1..], ["Previous page"]);
    shows(&order(owner, "list 3").await, "There is no page 3");
}

async fn a_chat_is_admitted_and_given_a_rule(world: World) {
    let Cast { owner, stranger, team, thread, .. } = world.start().await;
    owner.asks("/guardrails admit here").await;
    team.hears("Done: admit").await;
    assert_eq!(outcome_in(team, stranger, "one").await, Outcome::Held);
    owner.asks("/guardrails allow here anything").await;
    team.hears("is made").await;
    assert_eq!(outcome_in(thread, stranger, "two").await, Outcome::Answered);
    assert_eq!(outcome(stranger, "three").await, Outcome::Ignored);
    owner.asks("/guardrails admit here as guest").await;
    team.hears("take back the admission").await;
    assert_eq!(outcome_in(team, stranger, "four").await, Outcome::Ignored);
    assert!(open_cards(owner).is_empty(), "the card for the first request is withdrawn");
}

async fn a_group_rule_follows_membership(world: World) {
    let Cast { owner, alice, bob, .. } = world.start().await;
    order(owner, &format!("group Devs add {}", alice.account())).await;
    order(owner, "allow group:devs anything").await;
    assert_eq!([outcome(alice, "one").await, outcome(bob, "two").await], [Outcome::Answered, Outcome::Held]);
    shows(&order(owner, "groups").await, "in group:devs");
    order(owner, &format!("group devs remove {}", alice.account())).await;
    assert_eq!(outcome(alice, "three").await, Outcome::Held);
}

async fn waiting_cards_are_listed_and_shown_again(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("what is the plan?").await;
    owner.card("what is the plan?").await;
    shows(&order(owner, "pending").await, "what is the plan?");
    owner.decides("Waiting for a decision", "Show 1").await;
    assert_eq!(open_cards(owner).len(), 2);
    owner.decides("what is the plan?", "Approve").await;
    alice.hears("done").await;
    assert!(open_cards(owner).is_empty());
    shows(&order(owner, "pending").await, "No card is waiting");
}

async fn an_ignored_guest_is_admitted_with_a_tap(world: World) {
    let Cast { owner, stranger, .. } = world.start().await;
    assert_eq!(outcome(stranger, "one").await, Outcome::Ignored);
    shows(&order(owner, &format!("allow {} tool web_fetch", stranger.account())).await, "a rule lets nobody in");
    owner.says("/guardrails people").await;
    let listing = owner.card("Ignored this week").await;
    let admit = listing.labels()[0];
    owner.taps(&listing, admit).await;
    owner.hears("Done: admit").await;
    assert_eq!(outcome(stranger, "two").await, Outcome::Held);

    order(owner, &format!("admit {} as trusted", stranger.account())).await;
    owner.taps(&listing, admit).await;
    owner.hears("has the role trusted already").await;
}

async fn a_pause_outranks_every_rule(world: World) {
    let Cast { owner, alice, bob, .. } = world.start().await;
    rule(&world, &format!("allow {} anything", alice.account())).await;
    assert_eq!(outcome(bob, "one").await, Outcome::Held);
    order(owner, "pause").await;
    assert_eq!([outcome(alice, "two").await, outcome(owner, "three").await], [Outcome::Refused, Outcome::Answered]);
    shows(&order(owner, "list").await, "Work is paused");
    let card = open_cards(owner).remove(0);
    shows(&owner.taps(&card, "Approve").await, "still waits");

    order(owner, "resume").await;
    owner.taps(&card, "Approve").await;
    bob.hears("done").await;
    assert_eq!(outcome(alice, "four").await, Outcome::Answered);
}

async fn a_block_cancels_what_waits(world: World) {
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("what is the plan?").await;
    let card = owner.card("what is the plan?").await;
    order(owner, &format!("block {}", alice.account())).await;
    shows(&owner.dm.reread(&card).text, "Withdrawn");
    assert_eq!(outcome(alice, "one").await, Outcome::Ignored);
    shows(&order(owner, &format!("admit {}", alice.account())).await, "They stay blocked");

    order(owner, &format!("unblock {}", alice.account())).await;
    owner.taps(&card, "Approve").await;
    assert_eq!(outcome(alice, "two").await, Outcome::Held);
    assert!(world.agent.prompts().is_empty());
}

async fn why_and_test_explain(world: World) {
    let Cast { owner, alice, bob, stranger, .. } = world.start().await;
    alice.says("what is the plan?").await;
    owner.decides("what is the plan?", "Approve").await;
    alice.hears("done").await;
    let story = order(owner, "why 1").await;
    for fact in ["what is the plan?", "no rule allows it", &format!("approved by {}", owner.account()), "delivered"] {
        shows(&story, fact);
    }
    let id = rule(&world, &format!("deny {} anything", bob.account())).await;
    shows(&order(owner, &format!("why {}", bob.account())).await, &id);
    shows(&order(owner, &format!("why {}", stranger.account())).await, "channel.respond");

    for (person, outcome) in [
        (alice, "raise a card: no rule allows it".to_owned()),
        (bob, format!("be refused: rule {id} forbids it")),
        (stranger, "be dropped".to_owned()),
    ] {
        shows(&order(owner, &format!("test {} hello", person.account())).await, &outcome);
    }
    assert_eq!(world.agent.prompts().len(), 1);
    shows(&order(owner, "list").await, "never used");
}

async fn a_link_is_made_and_undone(world: World) {
    let Cast { owner, alice, bob, .. } = world.start().await;
    rule(&world, &format!("allow {} anything", alice.account())).await;
    order(owner, &format!("link {} {}", alice.account(), bob.account())).await;
    assert_eq!(outcome(bob, "one").await, Outcome::Answered);
    order(owner, &format!("unlink {}", bob.account())).await;
    assert_eq!([outcome(alice, "two").await, outcome(bob, "three").await], [Outcome::Answered, Outcome::Held]);
}

#[tokio::test]
async fn a_wrong_or_needless_order_says_so_and_changes_nothing() {
    let world = world().await;
    let Cast { owner, alice, .. } = world.start().await;
    for (line, hint) in [
        ("alow everyone anything", "Did you mean /guardrails allow?"),
        ("allow everyone anything until 2020-01-01", "2020-01-01 is in the past"),
        ("allow group:devs anything", "There is no group devs"),
        ("allow everyone run the weekly report", "could be words or a shell pattern"),
        ("allow here anything", "this direct chat"),
        ("admit here", "this direct chat"),
        ("admit ALICE as boss", "There is no role boss"),
        ("admit chat:telegram:-5 as owner", "can't be owner"),
        ("block OWNER", "An owner can't be blocked"),
        ("revoke 0badc0de", "There is no live rule 0badc0de"),
        ("resume", "Work is not paused"),
        ("unblock ALICE", "is not blocked"),
        ("unlink ALICE", "is linked to no other account"),
        ("why 7", "There is no request 7"),
    ] {
        shows(&order(owner, &line.replace("ALICE", &alice.account()).replace("OWNER", &owner.account())).await, hint);
    }
    shows(&order(owner, "list").await, "There are no rules");
}

#[tokio::test]
async fn an_owner_cannot_give_up_the_role_by_a_slip() {
    let world = world().await;
    let Cast { stranger, .. } = world.start().await;
    world.guardrails(&format!("admit {} as owner", stranger.account())).await;
    shows(&order(stranger, &format!("admit {}", stranger.account())).await, "your own role");
    shows(&order(stranger, &format!("deny {} anything", stranger.account())).await, "no prohibition binds an owner");
    assert_eq!(outcome(stranger, "one").await, Outcome::Answered);
    shows(&world.guardrails(&format!("admit {}", stranger.account())).await, "takes away their role owner");
}

#[tokio::test]
async fn granting_again_refreshes() {
    let world = world().await;
    let Cast { alice, .. } = world.start().await;
    let id = rule(&world, "allow everyone anything for 1h").await;
    world.advance(50 * MINUTE).await;
    shows(&world.guardrails("allow everyone anything for 1h").await, &format!("Rule {id} is refreshed"));
    world.advance(50 * MINUTE).await;
    assert_eq!(outcome(alice, "one").await, Outcome::Answered);
    world.advance(3 * MINUTE).await;
    shows(&world.guardrails("list").await, "last used 3 minutes ago");
    world.advance(7 * MINUTE).await;
    assert_eq!(outcome(alice, "two").await, Outcome::Held);
}

#[tokio::test]
async fn one_persons_rules_hold_4000_characters_on_all_their_accounts() {
    let world = world().await;
    let (alice, bob) = (world.cast().alice.account(), world.cast().bob.account());
    let long = format!("deny {alice} {}", "語".repeat(3_999));
    for line in [&long, &long, &format!("deny {alice} x"), &format!("deny {alice} anything"), &format!("deny {bob} y")]
    {
        world.guardrails(line).await;
    }
    for line in [format!("deny {alice} z"), format!("link {alice} {bob}")] {
        shows(&world.try_guardrails(&line).await.unwrap_err(), "that would make 4001");
    }
}

#[tokio::test]
async fn a_pause_or_a_prohibition_of_anything_stops_a_running_turn() {
    for (line, confirmation) in [
        ("pause", "Done: pause"),
        ("deny everyone anything", "is made"),
        ("group barred add {alice}", "Done: add"),
        ("link {alice} {bob}", "as one person"),
    ] {
        let world = world().await;
        let Cast { owner, alice, bob, .. } = world.start().await;
        let line = line.replace("{alice}", &alice.account()).replace("{bob}", &bob.account());
        world.guardrails(&format!("group barred add {}", bob.account())).await;
        rule(&world, "deny group:barred anything").await;
        rule(&world, "allow everyone anything").await;
        world.hold_agent();
        alice.says("take your time").await;
        world.agent.asked("take your time").await;
        owner.says(&format!("/guardrails {line}")).await;
        owner.hears(confirmation).await;
        alice.hears("Sorry").await;
        world.release_agent().await;
        alice.hears_nothing().await;
    }
}

#[tokio::test]
async fn the_command_line_takes_the_same_words() {
    let world = world().await;
    let made = world.sayso(&["guardrails", "deny", "everyone", "run the weekly report", "for", "7d"]).await;
    shows(&made.out, "the judge reads as “run the weekly report”");
    let listed: Value = serde_json::from_str(&world.sayso(&["guardrails", "list", "--json"]).await.out).unwrap();
    assert_eq!(listed[0]["id"], id_in(&made.out));
    let wrong = world.sayso(&["guardrails", "allow", "here", "anything"]).await;
    assert_eq!(wrong.code, Some(1));
    shows(&wrong.err, "chat:<platform>:<id>");
}

#[tokio::test]
async fn a_tool_rule_binds_however_it_is_spelt_or_is_refused() {
    let world = world_with_notes().await;
    agent_calls(&world, [adding("milk")]);
    let Cast { owner, alice, .. } = world.start().await;
    shows(&order(owner, "deny everyone tool notes.ad").await, "no rule was made. Did you mean notes.add?");
    shows(&world.try_guardrails("deny everyone tool calendar").await.unwrap_err(), "It has web_fetch, notes.add");
    shows(&order(owner, "allow everyone tool notes").await, "name one of notes.add, notes.crash");
    shows(&order(owner, "allow everyone tool Notes__Add.").await, "every call of the tool notes.add,");
    for name in ["notes__add", "notes-add", "Notes"] {
        let id = id_in(&order(owner, &format!("deny everyone tool {name}")).await);
        shows(&answer(alice, "do the shopping").await, &format!("rule {id} forbids it"));
        order(owner, &format!("revoke {id}")).await;
    }
    assert_eq!(outcome(alice, "do the shopping").await, Outcome::Answered);
    assert_eq!(notes(&world), ["milk"]);
}

#[tokio::test]
async fn the_doctor_names_a_rule_whose_tool_is_gone() {
    let world = world().await;
    world.set("agent.mcp.notes.command", script("notes.sh", &world.folder().join("notes")));
    let (gone, sound) = (rule(&world, "deny everyone tool add").await, rule(&world, "deny everyone tool shell").await);
    world.set("agent.mcp.notes.command", Value::Null);
    let report = world.sayso(&["doctor"]).await.out;
    shows(&report, &format!("Rule {gone} (deny tool add) fits none"));
    hides(&report, &sound);
}

#[tokio::test]
async fn words_that_rest_on_their_context_cannot_be_allowed_always() {
    let world = world().await;
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("Yes, do it").await;
    assert_eq!(owner.card("Yes, do it").await.labels(), ["Approve", "Deny", "Allow task for 1 h", "Make a rule…"]);
}
