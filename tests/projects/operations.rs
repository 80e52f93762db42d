//! What the operator is told about a project, by the gateway, `doctor` and `init`.

use super::*;

#[tokio::test]
async fn a_broken_bubblewrap_refuses_the_owner_and_names_the_fix() {
    let world = shop("").await;
    outside(
        world.folder(),
        "mkdir bin; printf '#!/bin/sh\\necho no uid map >&2; exit 1' > bin/bwrap; chmod +x bin/bwrap",
    );
    world.env("PATH", &format!("{}/bin:/usr/bin:/bin", world.folder().display()));
    let Cast { owner, .. } = world.start().await;
    assert_holds(&owner.hears("no uid map").await.text, "AppArmor");
    owner.says("list the files").await;
    owner
        .hears_each(&[
            "The agent failed: the sandbox does not start",
            "Sorry, I couldn't answer: the sandbox does not start",
        ])
        .await;
    assert!(world.agent.prompts().is_empty());
}

#[tokio::test]
async fn a_missing_repository_is_named_to_the_owner_alone() {
    let world = shop("").await;
    outside(world.folder(), "rm -rf shop/.git");
    let Cast { owner, alice, .. } = world.start().await;
    owner.hears("The repository can't be fetched").await;
    alice.says("list the files").await;
    let refusal = alice.hears("the project's repository could not be reached").await;
    owner.hears("The agent failed").await;
    assert!(!refusal.text.contains(world.folder().to_str().unwrap()));
}

#[tokio::test]
async fn a_failed_setup_is_shown_to_the_owner_and_turns_go_on() {
    let world = shop("setup = \"echo lacks-$((6 * 7)); exit 1\"").await;
    let Cast { owner, alice, .. } = world.start().await;
    owner.hears("lacks-42").await;
    assert_holds(&run(&world, alice, "cat prices.txt").await, "tea 3");
}

#[tokio::test]
async fn doctor_runs_setup_names_a_missing_tool_and_leaves_nothing() {
    let world = shop("setup = \"echo lacks-$((6 * 7)); exit 1\"").await;
    publish(&world, "touch bun.lock");
    let report = world.sayso(&["doctor"]).await.out;
    for part in ["project shop", "The sandbox works", "main is at", "lacks-42", "`bun` is not found"] {
        assert_holds(&report, part);
    }
    assert!(!world.folder().join("sandboxes").exists() && !world.folder().join("mirrors").exists());
}

#[tokio::test]
async fn init_writes_a_project_only_if_its_repository_works() {
    let world = shop("").await;
    let (model, telegram) = (world.agent.base_url(), world.standin(Platform::Telegram).api_url());
    let init = async |setup| {
        let flags = ["--base-url", &model, "--telegram-api-url", &telegram, "--repository", "shop/", "--setup", setup];
        world.sayso(&[&["init", "--config", "new/sayso.toml"], &flags[..]].concat()).await.err
    };
    assert_holds(&init("false").await, "nothing was written");
    init("touch ready").await;
    let written = std::fs::read_to_string(world.folder().join("new/sayso.toml")).unwrap();
    assert_holds(&written, "[projects.shop]");
    assert_holds(&written, "setup = \"touch ready\"");
}
