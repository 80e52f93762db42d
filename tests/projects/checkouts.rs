//! Working in a checkout, and what outlives the gateway and its disk.

use super::*;

#[tokio::test]
async fn two_people_commit_apart_as_themselves_with_no_card() {
    let world = shop("").await;
    let Cast { owner, alice, bob, .. } = world.start().await;
    run(&world, alice, "echo draft > hers.txt").await;
    let commit = "touch his.txt; git add -A; git commit -qm Add; git show --format=by-%an --name-only | xargs";
    let answer = run(&world, bob, commit).await;
    assert!(answer.contains("by-Bob") && answer.contains("his.txt") && !answer.contains("hers.txt"), "{answer}");
    owner.hears_nothing().await;
}

#[tokio::test]
async fn a_new_or_untouched_checkout_is_at_the_newest_commit() {
    let world = shop("").await;
    let Cast { alice, bob, .. } = world.start().await;
    assert_holds(&run(&world, alice, "cat prices.txt").await, "tea 3");
    publish(&world, "echo 'tea 5' > prices.txt");
    assert_holds(&run(&world, bob, "cat prices.txt").await, "tea 5");
    assert_holds(&run(&world, alice, "cat prices.txt").await, "tea 5");
    world.agent.asked("has moved to the newest commit").await;
}

#[tokio::test]
async fn work_is_rebuilt_from_the_store_when_the_disk_is_lost() {
    let world = shop("setup = \"mkdir -p build; echo installed > build/tool\"").await;
    let Cast { alice, .. } = world.start().await;
    run(&world, alice, "git commit -q --allow-empty -m Kept; echo 'rye 4' > prices.txt").await;
    world.stop().await;
    outside(world.folder(), "mv sandboxes lost; mv mirrors lost/");
    world.start().await;
    assert_holds(
        &run(&world, alice, "(git log -1 --format=%s; cat prices.txt build/tool) | xargs").await,
        "Kept rye 4 installed",
    );
    world.agent.asked("Ignored files").await;
}

#[tokio::test]
async fn a_turn_that_a_crash_cut_short_carries_on() {
    let world = shop("").await;
    let call = |line: &str| Reply::call("shell", json!({"command": line}));
    world.agent.replies([call("echo half-$((6 * 7)) | tee note"), call("sleep 600")]);
    let Cast { owner, alice, .. } = world.start().await;
    alice.sends(alice.dm, "write the note").await;
    world.agent.asked("half-42").await;
    world.crash();
    world.agent.calls("shell", json!({"command": "cat note"}));
    world.start().await;
    assert_holds(&alice.hears("done: ").await.text, "half-42");
    world.agent.asked("The gateway restarted").await;
    owner.hears_nothing().await;
}

#[tokio::test]
async fn env_reaches_only_a_speaker_who_may_see_secrets() {
    let world = shop("").await;
    world.toml("[projects.shop.agent]\nenv = [\"DEPLOY_TOKEN\"]\nvars = { COLOUR = \"teal\" }");
    world.env("DEPLOY_TOKEN", "twelve-bytes");
    let Cast { admin, alice, .. } = world.start().await;
    let line = "echo $COLOUR-${#DEPLOY_TOKEN}";
    assert_holds(&run(&world, alice, line).await, "teal-0");
    assert_holds(&run(&world, admin, line).await, "teal-12");
}

#[tokio::test]
async fn env_is_withheld_where_someone_else_could_have_planted_a_hook() {
    let world = shop("").await;
    world.toml("[projects.shop.agent]\nenv = [\"DEPLOY_TOKEN\"]");
    world.env("DEPLOY_TOKEN", "twelve-bytes");
    let Cast { admin, alice, thread, .. } = world.start().await;
    for (person, expected) in [(admin, "length-12"), (alice, "length-0"), (admin, "length-0")] {
        world.agent.calls("shell", json!({"command": "echo length-${#DEPLOY_TOKEN}"}));
        person.asks_in(thread, "go on").await;
        assert_holds(&thread.hears("done: ").await.text, expected);
    }
}

#[tokio::test]
async fn a_reload_keeps_an_unchanged_projects_processes_and_replaces_a_changed_one() {
    let world = shop("").await;
    let Cast { alice, .. } = world.start().await;
    run(&world, alice, "echo warm > /tmp/cache; echo kept > note").await;
    world.set("approvals.card_ttl", "1h");
    world.reload().await.unwrap();
    assert_holds(&run(&world, alice, "cat /tmp/cache").await, "warm");
    world.toml("[projects.shop.agent]\nvars = { COLOUR = \"teal\" }");
    world.reload().await.unwrap();
    assert_holds(&run(&world, alice, "echo $COLOUR $(cat note)").await, "teal kept");
}
