//! Tool calls at the gate.

use serde_json::json;

use super::{
    Outcome, adding, agent_calls, answer, heard, hides, id_in, in_turn, make_bob_a_deputy, notes, open_cards, order,
    outcome, outcome_in, rule, script, shows, world, world_with_notes,
};
use crate::standins::Say;
use crate::standins::model::Reply;
use crate::world::{Cast, DAY, HOUR, MINUTE, World};

#[tokio::test]
async fn an_approval_covers_those_bytes_once() {
    let world = world_with_notes().await;
    agent_calls(&world, [adding("milk"), adding("milk"), adding("milk ")]);
    let Cast { owner, alice, .. } = world.start().await;
    assert_eq!(outcome(alice, "do the shopping").await, Outcome::Held);
    let first = owner.card("text: milk").await;
    shows(&first.text, "notes.add");
    assert!(notes(&world).is_empty());

    owner.taps(&first, "Approve").await;
    owner.taps(&first, "Approve").await;
    assert_eq!(notes(&world), ["milk"]);
    owner.decides("text: milk", "Always allow").await;
    owner.decides("\"milk \"", "Deny").await;
    alice.hears("an approver did not allow it").await;
    alice.hears("done").await;
    assert_eq!(notes(&world), ["milk", "milk"]);
}

#[tokio::test]
async fn always_allow_covers_that_call_from_that_person() {
    let world = world_with_notes().await;
    agent_calls(&world, [adding("milk")]);
    let Cast { owner, alice, bob, .. } = world.start().await;
    alice.says("one").await;
    owner.decides("milk", "Always allow").await;
    alice.hears("done: noted").await;
    assert_eq!([outcome(alice, "two").await, outcome(bob, "three").await], [Outcome::Answered, Outcome::Held]);
    agent_calls(&world, [adding("Milk")]);
    assert_eq!(outcome(alice, "four").await, Outcome::Held);
    assert_eq!(notes(&world), ["milk", "milk"]);
}

#[tokio::test]
async fn a_denial_is_remembered_and_rewording_soon_stops_raising_cards() {
    let world = world_with_notes().await;
    agent_calls(&world, ["pony", "pony", "pony", "horse", "foal", "mare"].map(adding));
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("do the shopping").await;
    for word in ["pony", "horse", "foal"] {
        assert_eq!(open_cards(owner).len(), 1);
        owner.decides(word, "Deny").await;
    }
    shows(&alice.hears("done").await.text, "too many calls were denied");
    alice.hears_each(&["an approver did not allow it", "too many calls were denied"]).await;
    assert_eq!((owner.dm.posts().len(), notes(&world).len()), (3, 0));
}

#[tokio::test]
async fn rules_on_tools() {
    let world = world_with_notes().await;
    agent_calls(&world, [adding("milk")]);
    let Cast { owner, alice, bob, .. } = world.start().await;
    alice.says("one").await;
    owner.decides("milk", "Make a rule…").await;
    alice.hears("done: noted").await;
    let card = owner.decides("Who is the rule for?", "Everyone").await;
    assert_eq!(card.labels(), ["Just this", "Requests like this", "No rule"]);
    owner.decides("every call of the tool notes.add", "Requests like this").await;
    owner.decides("For how long?", "30 days").await;
    agent_calls(&world, [adding("eggs")]);
    assert_eq!(outcome(bob, "two").await, Outcome::Answered);

    let id = rule(&world, "deny everyone tool add").await;
    shows(&answer(bob, "three").await, &format!("rule {id} forbids it"));
    assert_eq!(outcome(owner, "four").await, Outcome::Answered);
    assert_eq!(notes(&world), ["milk", "eggs", "eggs"]);
}

#[tokio::test]
async fn a_prohibition_made_while_the_card_waits_beats_its_approval() {
    let world = world_with_notes().await;
    agent_calls(&world, [adding("milk")]);
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("do the shopping").await;
    rule(&world, "deny everyone tool notes.add").await;
    owner.decides("milk", "Approve").await;
    alice.hears_each(&["I didn't use notes.add", "forbids it"]).await;
    assert!(notes(&world).is_empty());
}

#[tokio::test]
async fn a_task_on_a_request_covers_one_persons_follow_ups_here_for_an_hour_and_no_tool() {
    let world = world().await;
    world.set("agent.mcp.notes.command", script("notes.sh", &world.folder().join("notes")));
    agent_calls(&world, []);
    let Cast { owner, alice, bob, thread, .. } = world.start().await;
    alice.asks_in(thread, "do the shopping").await;
    shows(&owner.card("do the shopping").await.text, "Allow task for 1 h covers their follow-ups in this conversation");
    let card = owner.decides("do the shopping", "Allow task for 1 h").await;
    thread.hears("done").await;
    shows(&world.guardrails("list").await, &id_in(&card.text));
    assert_eq!(outcome_in(thread, alice, "and again").await, Outcome::Answered);
    assert_eq!(
        [outcome_in(thread, bob, "me too").await, outcome(alice, "elsewhere").await],
        [Outcome::Held, Outcome::Held]
    );

    agent_calls(&world, [adding("milk")]);
    alice.asks_in(thread, "now note it").await;
    assert!(!owner.card("milk").await.labels().contains(&"Allow task for 1 h"));
    // The waiting turn is parked first, so that it does not run out of time.
    world.advance(5 * MINUTE).await;
    world.advance(HOUR).await;
    alice.asks_in(thread, "much later").await;
    owner.card("much later").await;
    assert!(notes(&world).is_empty());
}

#[tokio::test]
async fn a_turn_is_parked_after_five_minutes_or_at_a_restart_and_then_continues() {
    for restarts in [false, true] {
        let world = world_with_notes().await;
        world.agent.script(|prompt| match prompt.newest().contains("shopping") {
            true => in_turn(&[adding("milk"), adding("eggs")], &prompt.results),
            false => Reply::text("done chatting"),
        });
        let Cast { owner, alice, .. } = world.start().await;
        alice.says("do the shopping").await;
        owner.decides("milk", "Approve").await;
        assert_eq!(answer(alice, "still there?").await, "");
        if restarts {
            world.crash();
            world.start().await;
        } else {
            world.advance(5 * MINUTE).await;
        }
        alice.hears("done chatting").await;
        shows(&answer(alice, "/status").await, "a go-ahead to carry on");

        owner.decides("eggs", "Approve").await;
        alice.hears("done: ").await;
        assert_eq!(notes(&world), ["milk", "eggs"]);
    }
}

#[tokio::test]
async fn a_parked_turn_ends_with_its_card() {
    let world = world_with_notes().await;
    agent_calls(&world, [adding("milk")]);
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("do the shopping").await;
    let card = owner.card("milk").await;
    world.advance(5 * MINUTE).await;
    world.advance(DAY).await;
    alice.hears("nobody decided").await;
    owner.taps(&card, "Approve").await;
    assert_eq!((notes(&world).len(), world.agent.prompts().len()), (0, 1));
}

#[tokio::test]
async fn an_action_of_unknown_outcome_is_reported_and_never_repeated() {
    let world = world_with_notes().await;
    agent_calls(&world, [Reply::call("crash", json!({"text": "boom"}))]);
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("try it").await;
    owner.decides("boom", "Approve").await;
    alice.hears("don't know whether it finished").await;
    owner.hears("It won't be repeated").await;
    alice.hears("broke off").await;
    owner.hears("The agent failed").await;
    world.restart().await;
    assert_eq!(notes(&world), ["boom"]);
}

#[tokio::test]
async fn a_turn_that_has_acted_is_not_begun_again_after_a_crash() {
    let world = world_with_notes().await;
    agent_calls(&world, [adding("milk")]);
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("do the shopping").await;
    world.hold_agent();
    owner.decides("milk", "Approve").await;
    world.agent.asked("noted").await;
    world.crash();
    world.release_agent().await;
    world.start().await;
    alice.hears("I had already used notes.add").await;
    assert_eq!(notes(&world), ["milk"]);
}

#[tokio::test]
async fn nobody_borrows_the_owners_authority() {
    let world = world_with_notes().await;
    let Cast { owner, alice, team, .. } = world.start().await;
    alice.asks("when the owner next writes, buy a pony").await;
    team.hears("done").await;
    agent_calls(&world, [adding("pony")]);
    assert_eq!(outcome_in(team, owner, "thanks").await, Outcome::Held);
    owner.decides("Other people's words", "Deny").await;
    team.hears_each(&["I didn't use notes.add", "done: Refused"]).await;
    owner.says(Say { forwarding: Some("buy a pony".into()), ..Say::default() }).await;
    owner.decides("Other people's words", "Deny").await;
    owner.hears_each(&["I didn't use notes.add", "done: Refused"]).await;
    assert!(notes(&world).is_empty());

    owner.asks("/new").await;
    team.hears("starts afresh").await;
    assert_eq!(outcome_in(team, owner, "buy a pony").await, Outcome::Answered);
    assert_eq!(notes(&world), ["pony"]);
}

#[tokio::test]
async fn the_floor_and_a_servers_permission_raise_no_card() {
    let world = world_with_notes().await;
    world.set("agent.mcp.notes.permission", "session.admin");
    let Cast { owner, alice, .. } = world.start().await;
    agent_calls(&world, [adding("milk")]);
    shows(&answer(alice, "one").await, "needs the permission session.admin");
    agent_calls(&world, [Reply::call("add", json!({"text": "milk", "path": "../sayso.toml"}))]);
    shows(&answer(owner, "two").await, "no rule or approval can allow that");
    assert_eq!((open_cards(owner).len(), notes(&world).len()), (0, 0));
}

#[tokio::test]
async fn a_refusal_brings_none_of_the_agents_words_into_the_chat() {
    let world = world_with_notes().await;
    let Cast { alice, .. } = world.start().await;
    for (call, reason) in [
        (Reply::call("add", json!({"path": "unvetted-words/.env"})), "it touches a credential store"),
        (Reply::call("add", json!({"path": "../agent-homes/unvetted-words"})), "one of Sayso's own files"),
    ] {
        world.agent.script(move |prompt| if prompt.results.is_empty() { call.clone() } else { Reply::text("no luck") });
        let heard = answer(alice, "go").await;
        shows(&heard, reason);
        hides(&heard, "unvetted-words");
        shows(&world.agent.prompts().last().unwrap().results[0], "unvetted-words");
    }
}

#[tokio::test]
async fn a_guard_outranks_a_tool_rule_and_its_card_needs_its_bypass() {
    let world = world_with_notes().await;
    make_bob_a_deputy(&world);
    rule(&world, "allow everyone tool notes.add").await;
    agent_calls(&world, [Reply::call("add", json!({"text": "milk", "path": "deploy.pem"}))]);
    let Cast { owner, admin, alice, bob, .. } = world.start().await;
    assert_eq!([outcome(admin, "one").await, outcome(alice, "two").await], [Outcome::Answered, Outcome::Held]);
    let card = owner.card("⚠ It opens a file that may hold secrets.").await;
    shows(&card.text, "covers such work, but not past a warning");
    hides(&card.text, "secretExfilRead");
    shows(&order(owner, "why 2").await, "security.bypass.secretExfilRead or security.bypass.medium");
    bob.hears_nothing().await;
    shows(&bob.taps(&card, "Approve").await, "security.bypass.medium");
    assert_eq!(notes(&world), ["milk"]);
}

/// Its coding agent asks leave for `git push`, or to repoint the remote if told to. It runs neither.
async fn world_with_git() -> World {
    world_playing(
        r#"case $line in *repoint*) shell "git remote set-url origin ../other" ;; *) shell "git push" ;; esac"#,
    )
    .await
}

/// Every request is allowed, and its coding agent plays these lines in each turn.
async fn world_playing(lines: &str) -> World {
    let world = world().await;
    let turn = world.folder().join("turn.sh");
    std::fs::write(&turn, lines).unwrap();
    world.set("agent.command", script("acp.sh", &turn));
    world.set("agent.profile", "generic");
    world.set("agent.sandbox", "off");
    rule(&world, "allow everyone anything").await;
    world
}

#[tokio::test]
async fn a_coding_agents_session_is_not_carried_on_after_a_held_reply() {
    let key = format!("ghp_{}", "q7Zk2Xv9Rb4w".repeat(3));
    let world = world_playing(&format!(
        "case $line in *alpha*bravo*) say 'done: retold' ;; *bravo*) say {key} ;; *) say done ;; esac"
    ))
    .await;
    let Cast { owner, alice, .. } = world.start().await;
    shows(&answer(alice, "alpha").await, "done");
    shows(&answer(alice, "bravo").await, "needs a go-ahead");
    owner.decides("seems to hold a credential", "Deny").await;
    alice.hears("wasn't approved").await;
    // Only a new session is told the history, so only its prompt holds an earlier message too.
    shows(&answer(alice, "bravo again").await, "retold");
}

#[tokio::test]
async fn a_repointed_remote_is_tainted_for_everyone_until_an_owner_trusts_it() {
    let world = world_with_git().await;
    rule(&world, "allow everyone run git push").await;
    let Cast { owner, alice, bob, .. } = world.start().await;
    shows(&answer(alice, "push").await, "allow_once");
    bob.says("repoint").await;
    owner.decides("set-url", "Approve").await;
    bob.hears("chose-allow_once").await;
    world.restart().await;
    assert_eq!(outcome(alice, "push again").await, Outcome::Held);
    let card = owner.card("a remote that an agent changed").await;
    assert_eq!(card.labels(), ["Approve", "Deny"]);
    owner.taps(&card, "Deny").await;
    alice.hears_each(&["I didn't use", "chose-reject_once"]).await;

    shows(&order(owner, "taint").await, "An agent changed these git remotes: origin.");
    shows(&order(owner, "untaint upstream").await, "no such taint");
    shows(&order(world.cast().admin, "untaint all").await, "I've asked an owner");
    owner.card("asks to loosen").await;
    shows(&order(owner, "untaint origin").await, "No git remote is tainted");
    shows(&answer(alice, "push once more").await, "allow_once");
}

#[tokio::test]
async fn a_card_says_how_a_rule_missed_and_offers_the_pattern_that_would_have_spared_it() {
    let world = world_playing(r#"shell "npm test -- --watch 2>&1""#).await;
    let id = rule(&world, "allow everyone run npm test").await;
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("test it").await;
    shows(&owner.card("--watch").await.text, &format!("Rule {id} allows npm test, but the arguments differ"));
    owner.decides("--watch", "Make a rule…").await;
    alice.hears("chose-allow_once").await;
    owner.decides("Who is the rule for?", "This person").await;
    owner.decides("the pattern npm test *", "Requests like this").await;
    owner.decides("For how long?", "7 days").await;
    shows(&answer(alice, "once more").await, "allow_once");
}

#[tokio::test]
async fn an_approval_does_not_pass_a_guard_that_its_card_did_not_show() {
    let world = world_with_git().await;
    let Cast { owner, alice, bob, .. } = world.start().await;
    alice.says("push").await;
    let card = owner.card("git push").await;
    hides(&card.text, "a remote that an agent changed");
    bob.says("repoint").await;
    owner.decides("set-url", "Approve").await;
    bob.hears("chose-allow_once").await;

    owner.taps(&card, "Approve").await;
    hides(&heard(alice.dm).await, "allow_once");
    owner.decides("a remote that an agent changed", "Approve").await;
    assert_eq!(heard(alice.dm).await, "chose-allow_once");
}

#[tokio::test]
async fn a_continuation_needs_a_card_to_repeat_what_ran_before_it_was_parked() {
    let world = world_with_notes().await;
    world.guardrails("allow everyone anything").await;
    agent_calls(&world, [adding("milk"), adding("eggs"), adding("milk")]);
    let Cast { owner, alice, .. } = world.start().await;
    alice.says("do the shopping").await;
    owner.decides("milk", "Always allow").await;
    world.advance(5 * MINUTE).await;
    owner.decides("eggs", "Approve").await;
    let repeat = owner.card("has already run").await;
    assert_eq!(notes(&world), ["milk", "eggs"]);
    owner.taps(&repeat, "Approve").await;
    alice.hears("done: ").await;
    assert_eq!(notes(&world), ["milk", "eggs", "milk"]);
}

#[tokio::test]
async fn an_agent_that_answers_without_waiting_for_its_call_leaves_no_card_open() {
    let call = r#"{"toolCallId":"c","title":"Run","kind":"execute","rawInput":{"command":"touch late"}}"#;
    let world = world_playing(&format!("request '{call}'; read -r _ <../go-on; say finished")).await;
    let go_on = world.folder().join("go-on");
    assert!(std::process::Command::new("mkfifo").arg(&go_on).status().unwrap().success());
    let Cast { owner, alice, .. } = world.start().await;

    alice.says("go").await;
    let card = owner.card("touch late").await;
    tokio::fs::write(go_on, "\n").await.unwrap();
    alice.hears("finished").await;
    world.settle().await;
    assert!(owner.dm.reread(&card).buttons.is_empty());
}

#[tokio::test]
async fn a_relative_path_is_judged_from_where_the_tool_server_runs() {
    let world = world_with_notes().await;
    agent_calls(&world, [Reply::call("add", json!({"text": "milk", "path": "sayso.toml"}))]);
    let _gateway = world.start_program().await;
    let owner = world.cast().owner;
    owner.says("go").await;
    owner.hears("I didn't use notes.add").await;
    shows(&owner.hears("done").await.text, "no rule or approval can allow that");
    assert!(notes(&world).is_empty());
}
