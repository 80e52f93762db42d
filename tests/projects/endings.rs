//! `/new`, retention, `erase` and the limit on tokens.

use super::*;
use crate::world::DAY;

fn files_named(world: &World, name: &str) -> usize {
    outside(world.folder(), &format!("find sandboxes/conversations -name {name}")).lines().count()
}

#[tokio::test]
async fn starting_afresh_offers_the_work_as_a_patch() {
    let world = shop("").await;
    let Cast { alice, .. } = world.start().await;
    run(&world, alice, "echo 'rye 4' >> prices.txt").await;
    alice.says("/new").await;
    alice.hears("afresh").await;
    alice.hears("These were its changes").await;
    alice.hears("+rye 4").await;
    assert!(!run(&world, alice, "cat prices.txt").await.contains("rye"));
}

#[tokio::test]
async fn a_patch_that_holds_a_secret_goes_to_the_owner_instead() {
    let world = shop("").await;
    let Cast { owner, alice, .. } = world.start().await;
    run(&world, alice, "printf -- '-----BEGIN RSA %s KEY-----\\n%s\\n' PRIVATE $(seq -s '' 60) > notes").await;
    alice.says("/new").await;
    alice.hears("afresh").await;
    alice.hears("the owners have them").await;
    owner.hears_each(&["held back its changes", "PRIVATE KEY"]).await;
    assert!(alice.dm.posts().iter().all(|post| !post.text.contains("PRIVATE KEY")));
}

#[tokio::test]
async fn work_is_offered_before_retention_deletes_it() {
    let world = shop("").await;
    let Cast { alice, .. } = world.start().await;
    run(&world, alice, "echo 'rye 4' >> prices.txt").await;
    world.stop().await;
    world.advance(29 * DAY).await;
    world.start().await;
    alice.hears_each(&["These were its changes", "+rye 4"]).await;
}

#[tokio::test]
async fn erasing_a_person_deletes_their_checkout_and_home_and_nobody_elses() {
    let world = shop("").await;
    let Cast { alice, bob, .. } = world.start().await;
    run(&world, alice, "touch hers ~/hers").await;
    run(&world, bob, "touch his").await;
    assert_eq!(files_named(&world, "hers"), 2);
    world.sayso(&["erase", &alice.account()]).await;
    assert_eq!((files_named(&world, "hers"), files_named(&world, "his")), (0, 1));
    assert!(!run(&world, alice, "ls . ~").await.contains("hers"));
}

#[tokio::test]
async fn work_that_is_on_the_remote_is_not_offered() {
    let world = shop("").await;
    let Cast { alice, bob, .. } = world.start().await;
    let dates = "GIT_AUTHOR_DATE='@9 +0000' GIT_COMMITTER_DATE='@9 +0000' GIT_AUTHOR_NAME=A GIT_COMMITTER_NAME=A";
    let commit = format!("echo rye > prices.txt; {dates} git -c user.email=a@example.com commit -qam Rye");
    // The same commit is made on both sides, as if it had been published.
    run(&world, alice, &commit).await;
    outside(&world.folder().join("shop"), &commit);
    run(&world, bob, "echo oats > prices.txt").await;
    alice.says("/new").await;
    bob.says("/new").await;
    alice.hears("afresh").await;
    bob.hears_each(&["afresh", "These were its changes"]).await;
    bob.hears("+oats").await;
    assert!(alice.dm.posts().iter().all(|post| !post.text.contains("These were its changes")));
}

#[tokio::test]
async fn the_patch_also_holds_other_branches_and_stashes() {
    let world = shop("").await;
    let Cast { alice, .. } = world.start().await;
    let branch = "git switch -qc side; echo rye > prices.txt; git commit -qam Rye; git switch -q -";
    run(&world, alice, &format!("{branch}; echo oats > new.txt; git stash -qu")).await;
    alice.says("/new").await;
    alice.hears("afresh").await;
    alice.hears("These were its changes").await;
    assert_holds(&alice.hears("+rye").await.text, "+oats");
}

#[tokio::test]
async fn a_turn_whose_daily_limit_is_not_lifted_ends_and_keeps_its_work() {
    let world = shop("").await;
    // The stand-in counts 12 tokens an answer, so the third call is the last.
    world.set("limits.tokens_per_day", 30);
    let Cast { owner, alice, .. } = world.start().await;
    world.agent.script(|_| Reply::call("shell", json!({"command": "echo rye >> prices.txt"})));
    alice.says("go on").await;
    alice.hears("30 tokens a day").await;
    owner.decides("daily limit", "Deny").await;
    alice.hears("wasn't lifted").await;
    assert_eq!(world.agent.prompts().len(), 3);
    assert_eq!(
        outside(world.folder(), "cat sandboxes/conversations/*/*/workspace/prices.txt"),
        "tea 3\nrye\nrye\nrye\n"
    );
}

#[tokio::test]
async fn work_whose_project_was_removed_is_kept_and_offered_when_the_project_returns() {
    let world = shop("").await;
    let Cast { alice, .. } = world.start().await;
    run(&world, alice, "echo 'rye 4' >> prices.txt").await;
    world.stop().await;
    let config = world.folder().join("sayso.toml");
    let with_project = std::fs::read_to_string(&config).unwrap();
    std::fs::write(&config, with_project.replace("projects.shop", "projects.store")).unwrap();
    world.advance(28 * DAY + DAY / 2).await;
    world.start().await;
    alice.hears("no longer configured").await;

    world.stop().await;
    std::fs::write(&config, with_project).unwrap();
    world.start().await;
    alice.hears_each(&["These were its changes", "+rye 4"]).await;
}
