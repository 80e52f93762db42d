//! `sayso mcp login`, with the real program and a stand-in for the authorization server.

use std::os::unix::fs::PermissionsExt;

use sayso_core::origin::Platform;

use super::*;
use crate::standins::Who;
use crate::standins::mcp::ToolServer;
use crate::world::World;

async fn world_with_wiki() -> (World, ToolServer) {
    let (world, wiki) = (World::on(Platform::Telegram).await, ToolServer::start(&["read"]).await);
    wiki.state.change(|wiki| (wiki.token, wiki.uses_oauth) = (Some("not yet issued".into()), true));
    world.set("agent.mcp.wiki.url", wiki.url("/mcp"));
    (world, wiki)
}

/// Opens an address as a browser would, but without following its redirect.
async fn open(address: &str) -> reqwest::Response {
    let client = reqwest::Client::builder().tls_backend_preconfigured((*client_tls()).clone()).no_proxy();
    client.redirect(reqwest::redirect::Policy::none()).build().unwrap().get(address.trim()).send().await.unwrap()
}

/// Answers the consent page, and returns the address to which it sends the browser.
async fn consent(address: &str) -> String {
    open(address).await.headers()["location"].to_str().unwrap().into()
}

async fn log_in(world: &World) {
    let login = world.spawn(&["mcp", "login", "Wiki"]);
    let callback = consent(&login.prints("/oauth/authorize").await).await;
    assert!(open(&format!("{callback}-of-another-login")).await.text().await.unwrap().contains("did not succeed"));
    assert!(open(&callback).await.text().await.unwrap().contains("is logged in"));
    let ended = login.ended().await;
    assert!(ended.code == Some(0) && !format!("{ended:?}").contains("-token-"), "{ended:?}");
}

#[tokio::test]
async fn a_login_is_kept_privately_used_refreshed_and_masked() {
    let (world, wiki) = world_with_wiki().await;
    assert!(world.sayso(&["doctor"]).await.out.contains("Run `sayso mcp login wiki`"));
    log_in(&world).await;
    let mode = |path| std::fs::metadata(world.folder().join(path)).unwrap().permissions().mode() & 0o777;
    assert_eq!([mode("mcp-logins"), mode("mcp-logins/wiki.json")], [0o700, 0o600]);

    world.agent.calls("wiki__read", json!({}));
    let owner = world.start().await.owner;
    for issued in 1..=3 {
        owner.says("read it").await;
        owner.hears("done: {} for [secret hidden]").await;
        assert_eq!(wiki.state.read(|wiki| wiki.oauth.issued), issued);
        wiki.state.change(|wiki| wiki.token = Some("expired".into()));
    }
    assert!(world.agent.prompts().iter().all(|prompt| !prompt.holds("access-token")));
}

#[tokio::test]
async fn a_login_is_on_the_floor_and_its_tools_need_the_permission_to_see_secrets() {
    let (world, wiki) = world_with_wiki().await;
    log_in(&world).await;
    world.set("agent.mcp.notes.command", script("notes.sh", &world.folder().join("notes")).argv);
    world.role("member", &[Who::Alice]);
    world.guardrails("allow everyone anything forever").await;
    let cast = world.start().await;

    world.agent.calls("notes__add", json!({"path": world.folder().join("mcp-logins/wiki.json")}));
    cast.owner.says("show the tokens").await;
    cast.owner.hears_each(&["Sayso's own files", "done: Refused"]).await;

    world.agent.calls("wiki__read", json!({}));
    cast.alice.says("read it").await;
    cast.alice.hears_each(&["fs.see.secrets", "done: Refused"]).await;
    let offered = world.agent.prompts().pop().unwrap().tools;
    assert!(["wiki__read", "schedule"].iter().all(|tool| !offered.contains(&(*tool).into())), "{offered:?}");
    assert!(wiki.state.read(|wiki| wiki.calls.is_empty()));
}

#[tokio::test]
async fn the_last_address_can_be_pasted_and_a_login_serves_only_its_own_url_until_logout() {
    let (world, wiki) = world_with_wiki().await;
    let mut login = world.spawn(&["mcp", "login", "wiki"]);
    let callback = consent(&login.prints("/oauth/authorize").await).await;
    login.types(&format!("nonsense\n “{callback}” \r")).await;
    assert_eq!(login.ended().await.code, Some(0));
    assert!(world.sayso(&["mcp", "tools"]).await.out.contains("wiki.read"));

    world.set("agent.mcp.wiki.url", wiki.url("/mcp?another"));
    assert_eq!(world.sayso(&["mcp", "tools"]).await.code, Some(1));

    world.set("agent.mcp.wiki.url", wiki.url("/mcp"));
    assert!(world.sayso(&["mcp", "logout", "wiki"]).await.out.starts_with("Deleted"));
    assert_eq!(world.sayso(&["mcp", "tools"]).await.code, Some(1));
}

#[tokio::test]
async fn a_denied_login_says_so_and_saves_nothing() {
    let (world, wiki) = world_with_wiki().await;
    wiki.state.change(|wiki| wiki.oauth.denies = true);
    let login = world.spawn(&["mcp", "login", "wiki"]);
    open(&consent(&login.prints("/oauth/authorize").await).await).await;
    assert!(login.ended().await.err.contains("the login was refused: access_denied"));
    assert!(!world.folder().join("mcp-logins").exists());
    assert!(world.sayso(&["mcp", "login", "docs"]).await.err.contains("the servers are: wiki"));
}
