//! Publishing happens once, and overwrites nothing.

use sayso_core::forge::ForgeError;
use sayso_core::forge::repository::Push;
use sayso_core::proposal::{BranchUpdate, Concern};
use sayso_forge::Mirror;

use crate::shop::{Shop, branch};

const RYE: &str = "commit prices.txt 'rye 4'; git push -q origin HEAD:rye";
const ADD_TO_RYE: &str = "git fetch -q; git checkout -q rye; commit more.txt more; git push -q origin rye";

#[tokio::test]
async fn another_gateway_publishes_from_the_saved_bytes_after_an_outage_and_only_once() {
    let (shop, server) = Shop::start().await;
    let Push { proposal, pack } = shop.push(RYE).await;
    let other = Mirror::new(&shop.folder.path().join("other"), shop.settings.clone());
    *server.outage.lock() = Some(502);
    assert!(other.publish(&proposal, &pack).await.unwrap_err().is_transient());
    *server.outage.lock() = None;
    assert!(matches!(other.publish(&proposal, &pack[..pack.len() / 2]).await, Err(ForgeError::Invalid(_))));
    other.publish(&proposal, &pack).await.unwrap();
    assert_eq!(shop.remote_tip("rye").await.as_ref(), Some(&proposal.tip));

    for later in ["true", ADD_TO_RYE, "git push -q origin rye:main :rye"] {
        shop.run("colleague", later).await;
        let before = shop.remote_tip("rye").await;
        shop.mirror.publish(&proposal, &pack).await.unwrap();
        assert_eq!(shop.remote_tip("rye").await, before);
    }
}

#[tokio::test]
async fn a_branch_that_appeared_or_moved_after_the_card_is_left_alone() {
    let (mut shop, _server) = Shop::start().await;
    let push = shop.push(RYE).await;
    shop.run("colleague", "git push -q origin main:rye").await;
    assert_eq!(shop.mirror.publish(&push.proposal, &push.pack).await, Err(ForgeError::Moved(branch("rye"))));
    shop.run("colleague", "git push -q origin :rye").await;
    shop.publish(&push).await;

    let rewrite = "git commit -q --amend -m Better; git push -qf origin HEAD:rye";
    let Push { proposal, pack } = shop.push(rewrite).await;
    assert!(proposal.update == BranchUpdate::RewritesOwn && proposal.is_routine());
    shop.run("colleague", ADD_TO_RYE).await;
    assert_eq!(shop.mirror.publish(&proposal, &pack).await, Err(ForgeError::Moved(branch("rye"))));

    let again = shop.push(rewrite).await;
    assert_eq!(again.proposal.concerns, [Concern::DropsOthersCommits]);
    shop.publish(&again).await;
    assert_eq!(shop.remote_tip("rye").await, Some(again.proposal.tip));
}

#[tokio::test]
async fn a_remote_that_refuses_is_quoted_and_not_retried() {
    let (shop, _server) = Shop::start().await;
    shop.run(
        "shop.git",
        r"mkdir -p hooks; printf '#!/bin/sh\necho Sign your commits; exit 1' > hooks/pre-receive; chmod +x hooks/*",
    )
    .await;
    let Push { proposal, pack } = shop.push(RYE).await;
    let error = shop.mirror.publish(&proposal, &pack).await.unwrap_err();
    assert!(!error.is_transient() && error.to_string().contains("Sign your commits"), "{error}");
}

#[tokio::test]
async fn a_branch_with_no_new_commit_is_published_too() {
    let (mut shop, _server) = Shop::start().await;
    let push = shop.push("git push -q origin HEAD:release").await;
    shop.publish(&push).await;
    assert_eq!(shop.remote_tip("release").await, shop.remote_tip("main").await);
}
