//! Spare checkouts, and the sandbox that is started ahead of its conversation.

use futures_util::future::join_all;
use sayso_core::secret::Secret;
use sayso_sandbox::{Limit, Limits, Settings, Speaker};

use crate::checkouts::{plain_settings, publish, shop};
use crate::world::{PATIENCE, id, open, sh, speaker};

#[tokio::test]
async fn conversations_that_begin_together_each_get_a_checkout_of_their_own() {
    let world = shop();
    let project = world.project(plain_settings(&world)).await;
    project.refresh().await.unwrap();
    let work = async |number: usize| {
        let lease = open(&project, &format!("thread{number}")).await;
        assert_eq!(sh(&lease, &format!("touch file{number}; git status --short")).await, format!("?? file{number}"));
    };
    join_all((0..10).map(work)).await;
}

#[tokio::test]
async fn an_adopted_sandbox_keeps_its_processes_and_gets_the_speaker_and_the_attachments() {
    let world = shop();
    let project = world.project(plain_settings(&world)).await;
    let spare = project.start_spare().await.unwrap();
    let (sandbox, line) = (spare.sandbox().clone(), "git branch --show-current > /tmp/branch");
    assert!(sandbox.run(line, PATIENCE).await.unwrap().succeeded());
    assert!(project.adopt(spare, &id("alice"), &speaker("alice")).await.unwrap());

    let lease = open(&project, "alice").await;
    let file = project.attach(&id("alice"), "list.txt", b"milk\n".into()).await.unwrap();
    assert_eq!(*lease.sandbox(), sandbox);
    let seen = sh(&lease, &format!("cat /tmp/branch {}; git config user.name", file.display())).await;
    assert_eq!(seen, format!("{}\nmilk\nalice", lease.branch().unwrap()));
}

#[tokio::test]
async fn a_spare_is_refused_with_env_earlier_files_other_settings_or_an_older_commit() {
    let world = shop();
    let sandboxes = world.sandboxes();
    let project = sandboxes.project(plain_settings(&world)).await.unwrap();
    let (new, alice) = (id("new"), speaker("alice"));

    let trusted = Speaker { env: vec![("TOKEN".into(), Secret::new("twelve-bytes"))], ..alice.clone() };
    assert!(!project.adopt(project.start_spare().await.unwrap(), &new, &trusted).await.unwrap());
    sh(&open(&project, "alice").await, "touch mine").await;
    assert!(!project.adopt(project.start_spare().await.unwrap(), &id("alice"), &alice).await.unwrap());
    sh(&open(&project, "alice").await, "ls mine").await;
    let reloaded = sandboxes.project(plain_settings(&world)).await.unwrap();
    assert!(!reloaded.adopt(project.start_spare().await.unwrap(), &new, &alice).await.unwrap());
    let spare = project.start_spare().await.unwrap();
    publish(&world, "echo 'tea 5' > prices.txt");
    assert!(!project.adopt(spare, &new, &alice).await.unwrap());
}

#[tokio::test]
async fn the_cap_on_disk_follows_an_adopted_sandbox() {
    let world = shop();
    let limits = Limits { disk: 8 << 20, ..Limits::default() };
    let project = world.project(Settings { limits, ..plain_settings(&world) }).await;
    assert!(project.adopt(project.start_spare().await.unwrap(), &id("alice"), &speaker("alice")).await.unwrap());
    let fill = "for n in $(seq 300); do head -c 2000000 /dev/zero > data$n; sleep 0.1; done";
    let output = open(&project, "alice").await.sandbox().run(fill, PATIENCE).await.unwrap();
    assert_eq!(output.exceeded, Some(Limit::Disk), "{output}");
}
