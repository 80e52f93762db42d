//! The console as the real program serves it.

use rustix::process::Signal;
use sayso_core::origin::Platform;
use tokio::time::timeout;

use crate::standins::PATIENCE;
use crate::world::{Browser, World, link_in};

#[tokio::test]
async fn a_newcomer_with_no_token_or_key_decides_the_terminals_card_in_the_console() {
    let world = World::across(&[]).await;
    world.env("OPENAI_API_KEY", "");
    let url = world.use_console_in_program();
    std::fs::write(world.folder().join("sayso.toml"), format!("[console]\nurl = \"{url}\"\n")).unwrap();
    let mut chat = world.spawn(&[]);
    chat.types("/as alice order a pony").await;
    chat.prints("Approve").await;

    let printed = world.sayso(&["console"]).await;
    assert!(!printed.err.contains("Nothing is listening"), "{printed:#?}");
    let browser = Browser::signed_in_by(printed.out.trim()).await;
    let inbox = browser.get("/").await;
    let approve = inbox.field("button");
    let card = approve.split(' ').nth(1).unwrap();
    browser.post(&format!("/cards/{card}/press"), &[("button", &approve)]).await;
    chat.prints("Approved by Owner").await;

    world.sayso(&["console", "--logout"]).await;
    assert_eq!(browser.get("/").await.status, 401);
}

#[tokio::test]
async fn health_shows_doctors_findings_and_no_secret_reaches_the_log() {
    let world = World::on(Platform::Telegram).await;
    world.use_console_in_program();
    world.set("log.level", "debug");
    let (gateway, owner) = (world.start_program().await, world.cast().owner);
    owner.says("/console").await;
    let link = link_in(&owner.hears("signs you in").await.text);
    let browser = Browser::signed_in_by(&link).await;

    let mut changes = browser.request(reqwest::Method::GET, "/events").send().await.unwrap();
    assert!(browser.get("/health").await.html.contains("Not run") && world.agent.prompts().is_empty());
    browser.post("/health", &[]).await;
    while !browser.get("/health").await.html.contains("sayso.toml loads") {
        timeout(PATIENCE, changes.chunk()).await.unwrap().unwrap();
    }
    gateway.signal(Signal::TERM);
    let (log, cookie) = (gateway.ended().await.err, browser.cookie());
    assert!(log.contains("signed_in"), "{log}");
    assert!(!log.contains(link.rsplit('-').next().unwrap()) && !log.contains(cookie.rsplit('=').next().unwrap()));
}

#[tokio::test]
async fn the_command_says_what_to_set_and_an_unsafe_address_is_refused() {
    let world = World::across(&[]).await;
    for (url, advice) in [
        (None, "url = \"http://localhost:9464\""),
        (Some("http://sayso.example.com"), "plain HTTP"),
        (Some("https://example.com/sayso"), "write \"https://example.com\""),
        (Some("https://sayso.example.com"), "under [http] write listen"),
    ] {
        world.set("console.url", url);
        let ended = world.sayso(&["console"]).await;
        assert!(ended.code == Some(1) && ended.out.is_empty() && ended.err.contains(advice), "{url:?}: {ended:#?}");
    }
}

#[tokio::test]
async fn a_scripts_init_turns_the_console_on_only_by_its_flag() {
    let world = World::across(&[]).await;
    for flags in [&[][..], &["--console"]] {
        let ended = world.sayso(&[&["init", "--force", "--agent", "echo"], flags].concat()).await;
        let written = std::fs::read_to_string(world.folder().join("sayso.toml")).unwrap();
        assert_eq!(ended.code, Some(0), "{ended:#?}");
        assert_eq!(written.contains("[console]\nurl = \"http://localhost:9464\""), !flags.is_empty(), "{written}");
    }
}
