//! The whole way, with the real program, the real Claude Code and a real Gitea. Only the model and the chat are stand-ins.

use std::env;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::process::Command;

use super::{Shop, pull_request};
use crate::standins::model::Reply;
use crate::world::{Cast, MODEL_KEY};

/// Makes a call as the maintainer. Gitea refuses a merge until it has checked the newest commit, so curl retries.
async fn maintain(method: &str, path: &str, body: Value) -> Value {
    let (url, token) = (env::var("SAYSO_TEST_GITEA").unwrap(), env::var("SAYSO_TEST_GITEA_ADMIN_TOKEN").unwrap());
    let mut curl = Command::new("curl");
    curl.args(["-fsS", "--retry", "5", "--retry-all-errors", "-X", method, "--oauth2-bearer", &token]);
    let output = curl.args(["--json", &body.to_string(), &format!("{url}/api/v1/{path}")]).output().await.unwrap();
    assert!(output.status.success(), "{path}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap_or_default()
}

fn price(line: &str) -> Reply {
    let command = format!(
        "echo '{line}' > prices.txt && git add -A && git commit -qm 'Price the rye' && git push origin HEAD:rye"
    );
    Reply::call("Bash", json!({"command": command}))
}

#[tokio::test]
#[ignore = "needs Gitea and the real agent: run .ci/real-pull-request"]
async fn a_request_becomes_a_pull_request_that_is_reviewed_fixed_and_merged() {
    let at = |path: &str| format!("repos/maintainer/shop/{path}");
    maintain("POST", "user/repos", json!({"name": "shop", "private": true, "auto_init": true})).await;
    maintain("PUT", &at("collaborators/gate"), json!({"permission": "write"})).await;
    let shop = Shop::new().await;
    let world = &shop.world;
    world.set("projects.shop.repository", format!("{}/maintainer/shop", env::var("SAYSO_TEST_GITEA").unwrap()));
    world.set("projects.shop.forge", "gitea");
    world.set(
        "agent.command",
        [format!("{}/node_modules/.bin/claude-agent-acp", env::var("SAYSO_TEST_AGENTS").unwrap())],
    );
    world.set("agent.profile", "claude");
    world.set("agent.model", Value::Null);
    world.env("ANTHROPIC_API_KEY", MODEL_KEY);
    world.env("FORGE_TOKEN", &env::var("SAYSO_TEST_GITEA_TOKEN").unwrap());
    world.env("PATH", &env::var("PATH").unwrap());
    let _gateway = world.start_program().await;
    let Cast { owner, alice, .. } = world.cast();

    shop.does(alice, [price("rye 40"), pull_request("Sell rye")]).await;
    owner.presses(&owner.card("+rye 40").await, "Approve").await;
    alice.hears("/maintainer/shop/pulls/1").await;
    assert_eq!(maintain("GET", &at("pulls/1"), Value::Null).await["draft"], true);

    let remark = json!({"path": "prices.txt", "new_position": 1, "body": "Too dear."});
    maintain("POST", &at("pulls/1/reviews"), json!({"event": "COMMENT", "body": "One thing.", "comments": [remark]}))
        .await;
    let results = shop.does(alice, [Reply::call("read_pull_request", json!({"number": 1})), price("rye 4")]).await;
    assert!(results[0].contains("Too dear."), "{results:?}");
    owner.presses(&owner.card("-rye 40").await, "Approve").await;
    alice.hears("/maintainer/shop/pulls/1").await;

    maintain("PATCH", &at("pulls/1"), json!({"title": "Sell rye"})).await;
    maintain("POST", &at("pulls/1/merge"), json!({"Do": "merge"})).await;
    // The real program keeps real time, and polls a minute after a push.
    tokio::time::sleep(Duration::from_secs(45)).await;
    alice.hears("#1 was merged").await;
    assert_eq!(owner.dm.posts().iter().filter(|post| post.text.contains("Approved by")).count(), 2);
    let merged = maintain("GET", &at("contents/prices.txt?ref=main"), Value::Null).await;
    assert_eq!(merged["size"], "rye 4\n".len());
}
