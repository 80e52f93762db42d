//! The whole way against a real Gitea.

use std::path::Path;

use reqwest::Method;
use sayso_core::forge::{CommentKind, Draft, ForgeError, ForgeKind, IssueState};
use sayso_core::proposal::{Proposal, PullRequestText};
use sayso_core::secret::Secret;
use sayso_forge::{MirrorSettings, Remote, connect};
use serde_json::{Value, json};

use crate::server::tls;
use crate::shop::Shop;

fn variable(suffix: &str) -> String {
    std::env::var(format!("SAYSO_TEST_GITEA{suffix}")).expect("run this under .ci/gitea")
}

/// Makes a call as the maintainer. Gitea answers 405 to a merge until it has checked the newest commit.
async fn maintain(method: Method, path: &str, body: Value) -> Value {
    let client = reqwest::Client::builder().tls_backend_preconfigured(tls()).no_proxy().build().unwrap();
    for _ in 0..100 {
        let request = client.request(method.clone(), format!("{}/api/v1/{path}", variable("")));
        let response = request.bearer_auth(variable("_ADMIN_TOKEN")).json(&body).send().await.unwrap();
        let (status, text) = (response.status(), response.text().await.unwrap());
        if status != 405 {
            assert!(status.is_success(), "{path}: {text}");
            return serde_json::from_str(&text).unwrap_or_default();
        }
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    }
    panic!("Gitea never allowed {path}");
}

fn draft(proposal: &Proposal, title: &str) -> Draft {
    let text = PullRequestText { title: title.into(), body: "Asked for by Alice.".into() };
    Draft { branch: proposal.branch.clone(), base: proposal.base.clone(), tip: proposal.tip.clone(), text }
}

#[tokio::test]
#[ignore = "needs Gitea: run it under .ci/gitea"]
async fn a_push_becomes_a_pull_request_that_is_reviewed_fixed_and_merged() {
    let at = |path: &str| format!("repos/maintainer/shop/{path}");
    maintain(Method::POST, "user/repos", json!({"name": "shop", "private": true, "auto_init": true})).await;
    maintain(Method::PUT, &at("collaborators/gate"), json!({"permission": "write"})).await;
    maintain(Method::POST, &at("issues"), json!({"title": "No rye", "body": "Please sell it."})).await;
    maintain(Method::POST, &at("issues/1/comments"), json!({"body": "And spelt."})).await;
    let address = format!("{}/maintainer/shop", variable(""));
    let remote = |token| Remote::parse(&address, Path::new("/"), Some(Secret::new(variable(token)))).unwrap();
    let [forge, reader] =
        ["_TOKEN", "_READ_TOKEN"].map(|token| connect(ForgeKind::Gitea, &remote(token), None, &tls()).unwrap());
    assert_eq!(forge.missing_rights().await.unwrap(), []);
    let missing: Vec<_> = reader.missing_rights().await.unwrap().iter().map(|missing| missing.right).collect();
    assert_eq!(missing, ["write:repository", "read:issue"]);
    let issue = forge.read_issue(1).await.unwrap();
    assert_eq!((issue.body.as_str(), issue.comments[0].body.as_str()), ("Please sell it.", "And spelt."));
    assert!(matches!(forge.read_issue(9).await, Err(ForgeError::NotFound(_))));

    let mut shop = Shop::with(tempfile::tempdir().unwrap(), MirrorSettings::new(remote("_TOKEN"))).await;
    let first = shop.push("commit prices.txt 'rye 40'; git push -q origin HEAD:rye").await;
    let read_only =
        sayso_forge::Mirror::new(&shop.folder.path().join("reader"), MirrorSettings::new(remote("_READ_TOKEN")));
    assert!(matches!(read_only.publish(&first.proposal, &first.pack).await, Err(ForgeError::Denied(_))));
    shop.publish(&first).await;
    let link = forge.open_pull_request(&draft(&first.proposal, "Sell rye")).await.unwrap();
    assert_eq!(maintain(Method::GET, &at("pulls/2"), Value::Null).await["draft"], true);

    let remark = json!({"path": "prices.txt", "new_position": 1, "body": "Too dear."});
    maintain(
        Method::POST,
        &at("pulls/2/reviews"),
        json!({"event": "REQUEST_CHANGES", "body": "No.", "comments": [remark]}),
    )
    .await;
    maintain(
        Method::POST,
        &at(&format!("statuses/{}", first.proposal.tip)),
        json!({"state": "failure", "context": "audit"}),
    )
    .await;
    let read = forge.read_pull_request(link.number).await.unwrap();
    let kinds: Vec<_> = read.discussion.comments.into_iter().map(|comment| comment.kind).collect();
    let inline = CommentKind::Inline { path: "prices.txt".into(), line: Some(1) };
    assert!(kinds.len() == 2 && kinds.contains(&CommentKind::ChangesRequested) && kinds.contains(&inline), "{kinds:?}");
    assert_eq!(forge.poll(link.number).await.unwrap().failed_checks[0].name, "audit");

    let second =
        shop.push("echo rye 4 > prices.txt; git commit -qa --amend --no-edit; git push -qf origin HEAD:rye").await;
    shop.publish(&second).await;
    let reworded = draft(&second.proposal, "Sell cheap rye");
    assert_eq!(forge.open_pull_request(&reworded).await.unwrap(), link);
    assert_eq!(forge.read_pull_request(link.number).await.unwrap().discussion.title, "WIP: Sell cheap rye");

    maintain(Method::PATCH, &at("pulls/2"), json!({"title": "Sell cheap rye"})).await;
    maintain(Method::POST, &at("pulls/2/merge"), json!({"Do": "merge", "delete_branch_after_merge": true})).await;
    assert_eq!(forge.poll(link.number).await.unwrap().state, IssueState::Merged);
    assert_eq!(forge.open_pull_request(&reworded).await.unwrap(), link);
}
