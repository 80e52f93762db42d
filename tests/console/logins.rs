//! Links, and the ways in which a login ends.

use sayso_gateway::admin::Admin;

use super::{is_signed_in, page_of, with_console};
use crate::standins::Who;
use crate::world::{Browser, Cast, DAY, HOUR, MINUTE, World, everywhere};

everywhere!(a_link_survives_a_preview_and_then_works_once);

async fn a_link_survives_a_preview_and_then_works_once(world: World) {
    let home = world.use_console();
    let link = world.start().await.alice.console_link().await;
    let (preview, second) = (Browser::new(&home), Browser::new(&home));
    let path = link.strip_prefix(&home).unwrap();
    assert!(preview.get(path).await.html.contains("Alice"));
    assert!(!is_signed_in(&preview).await);

    let browser = Browser::new(&home);
    let (one, other) = tokio::join!(browser.confirms(&link), second.confirms(&link));
    assert_eq!((one.status.min(other.status), one.status.max(other.status)), (303, 410));
    assert_ne!(is_signed_in(&browser).await, is_signed_in(&second).await);
    assert_eq!(preview.get(path).await.status, 410);
}

#[tokio::test]
async fn a_link_lasts_ten_minutes_and_a_login_seven_days() {
    let world = with_console().await;
    let Cast { alice, .. } = world.start().await;
    let (early, late) = (alice.console_link().await, alice.console_link().await);
    world.advance(9 * MINUTE).await;
    let browser = Browser::signed_in_by(&early).await;
    world.advance(MINUTE).await;
    assert_eq!(Browser::new(&browser.home).confirms(&late).await.status, 410);

    world.advance(7 * DAY - HOUR).await;
    world.restart().await;
    assert!(is_signed_in(&browser).await);
    world.advance(HOUR).await;
    assert!(!is_signed_in(&browser).await);
}

#[tokio::test]
async fn a_link_is_no_cookie_and_a_cookie_is_no_link() {
    let world = with_console().await;
    let Cast { alice, .. } = world.start().await;
    let (browser, link) = (alice.signs_in().await, alice.console_link().await);
    let (cookie, other) = (browser.cookie(), Browser::new(&browser.home));
    let (name, login) = cookie.split_once('=').unwrap();
    assert_eq!(other.confirms(login).await.status, 410);
    let with_link = format!("{name}={}", link.rsplit('/').next().unwrap());
    assert_eq!(other.send(other.request(reqwest::Method::GET, "/").header("cookie", with_link)).await.status, 401);
}

#[tokio::test]
async fn signing_out_ends_one_login_or_all_of_that_persons() {
    let world = with_console().await;
    let Cast { alice, bob, .. } = world.start().await;
    let [phone, laptop, tablet] = [alice.signs_in().await, alice.signs_in().await, alice.signs_in().await];
    let bobs = bob.signs_in().await;
    assert!(phone.post("/logout", &[]).await.header("set-cookie").contains("Max-Age=0"));
    assert_eq!((is_signed_in(&phone).await, is_signed_in(&laptop).await), (false, true));
    laptop.post("/logout", &[("everywhere", "1")]).await;
    assert_eq!((is_signed_in(&tablet).await, is_signed_in(&bobs).await), (false, true));

    let unused = bob.console_link().await;
    bob.says("/console Log out.").await;
    bob.hears("signed out").await;
    assert!(!is_signed_in(&bobs).await);
    assert_eq!(bobs.confirms(&unused).await.status, 410);
}

#[tokio::test]
async fn a_block_or_an_erasure_ends_a_login_for_good() {
    let world = with_console().await;
    let Cast { alice, bob, .. } = world.start().await;
    let (alices, bobs) = (alice.signs_in().await, bob.signs_in().await);
    world.guardrails(&format!("block {}", alice.account())).await;
    world.guardrails(&format!("unblock {}", alice.account())).await;
    assert_eq!((is_signed_in(&alices).await, is_signed_in(&bobs).await), (false, true));
    Admin::operator(&world.services().await).erase(&bob.account().parse().unwrap()).await.unwrap();
    assert!(!is_signed_in(&bobs).await);
}

#[tokio::test]
async fn a_backup_holds_no_secret_and_restoring_it_revives_no_login() {
    let world = with_console().await;
    world.set("store.url", "sqlite://sayso.db");
    let Cast { owner, .. } = world.start().await;
    let (browser, link) = (owner.signs_in().await, owner.console_link().await);
    let backup = world.folder().join("monday.db");
    world.store().await.back_up(&backup).await.unwrap();
    let (stored, cookie) = (String::from_utf8_lossy(&std::fs::read(&backup).unwrap()).into_owned(), browser.cookie());
    for secret in [link.rsplit('-').next().unwrap(), cookie.rsplit('=').next().unwrap(), &browser.token()] {
        assert!(secret.len() == 64 && !stored.contains(secret), "{secret}");
    }

    world.stop().await;
    for name in ["sayso.db", "sayso.db-wal", "sayso.db-shm"] {
        drop(std::fs::remove_file(world.folder().join(name)));
    }
    std::fs::copy(backup, world.folder().join("sayso.db")).unwrap();
    world.start().await;
    assert!(!is_signed_in(&browser).await);
    assert_eq!(browser.confirms(&link).await.status, 410);
}

#[tokio::test]
async fn no_link_is_given_in_a_shared_chat_or_for_a_role_that_holds_only_there() {
    let world = with_console().await;
    world.role("member", &[Who::Alice]);
    let Cast { owner, alice, bob, team, .. } = world.start().await;
    owner.runs(team, "/guardrails admit here").await;
    team.hears("Done: admit").await;
    alice.runs(team, "/console").await;
    team.hears("in our direct chat").await;
    bob.runs(team, "/console").await;
    team.hears("admit you by name").await;
    bob.says("/console").await;
    bob.hears_nothing().await;

    // A deputy's cards link to the console, whatever their role is in the direct chat.
    world.guardrails(&format!("deputy {}", bob.account())).await;
    bob.hears("made you a deputy").await;
    let browser = bob.signs_in().await;
    alice.says("order a pony").await;
    owner.card("order a pony").await;
    assert!(browser.get(&page_of(&bob.card("order a pony").await)).await.html.contains("order a pony"));
}

#[tokio::test]
async fn while_the_console_is_off_the_command_says_what_to_set_and_no_page_is_served() {
    let world = with_console().await;
    let Cast { owner, .. } = world.start().await;
    let browser = owner.signs_in().await;
    world.set("console.url", serde_json::Value::Null);
    world.reload().await.unwrap();
    assert_eq!((browser.get("/").await.status, browser.get("/healthz").await.status), (404, 200));
    owner.says("/console").await;
    owner.hears("[console]").await;
}
