//! Where the token goes, and SSH.

use sayso_core::forge::ForgeError;
use sayso_forge::Mirror;

use crate::server::{Server, respond};
use crate::shop::{Shop, TOKEN, attempt, repository, settings, sh};

#[tokio::test]
async fn the_token_is_in_no_file_and_no_error() {
    let (mut shop, _server) = Shop::start().await;
    let push = shop.push("commit a b; git push -q origin HEAD:rye").await;
    shop.publish(&push).await;
    assert_eq!(attempt(shop.folder.path(), &format!("grep -rl {TOKEN} .")).await, (false, String::new()));

    let echo = Server::start(|_| respond(403, &[("content-type", "text/plain")], format!("{TOKEN} has expired"))).await;
    let error = Mirror::new(&shop.folder.path().join("echo"), settings(&echo.url)).refresh().await.unwrap_err();
    assert!(error.to_string().contains("[secret hidden] has expired"), "{error}");
}

#[tokio::test]
async fn the_token_does_not_follow_a_redirect_to_another_server() {
    let (shop, other) = Shop::start().await;
    other.requests.lock().clear();
    let target = other.url.clone();
    let moved =
        Server::start(move |request| respond(302, &[("location", &format!("{target}{}", request.uri()))], "")).await;
    let mirror = Mirror::new(&shop.folder.path().join("moved"), settings(&format!("{}/shop.git", moved.url)));
    assert!(matches!(mirror.refresh().await, Err(ForgeError::Denied(_))));
    let requests = other.requests.lock();
    assert!(!requests.is_empty() && requests.iter().all(|request| !request.headers().contains_key("authorization")));
}

/// Runs itself again with an `ssh` that runs its command on this machine, since a test cannot set its own environment.
#[tokio::test]
async fn an_ssh_address_is_mirrored_and_published_to() {
    const SSH: &str = r#"sh -c 'for last; do :; done; test "$1" != -G && exec sh -c "$last"' ssh"#;
    let folder = repository().await;
    if std::env::var("GIT_SSH_COMMAND").as_deref() != Ok(SSH) {
        let mut again = tokio::process::Command::new(std::env::current_exe().unwrap());
        let output = again.arg("an_ssh_address_is_mirrored").env("GIT_SSH_COMMAND", SSH).output().await.unwrap();
        let output = String::from_utf8_lossy(&output.stdout);
        return assert!(output.contains("1 passed"), "{output}");
    }
    let address = format!("git@127.0.0.1:{}/shop.git", folder.path().display());
    let mut shop = Shop::with(folder, settings(&address)).await;
    let push = shop.push("commit a b; git push -q origin HEAD:rye").await;
    shop.publish(&push).await;
    assert_eq!(sh(shop.mirror.path(), "git rev-parse rye").await, shop.remote_tip("rye").await.unwrap().as_str());
}
