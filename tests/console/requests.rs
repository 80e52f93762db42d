//! The checks, headers and limits that apply to every request.

use reqwest::Method;
use sayso_core::origin::Platform;
use tokio::time::timeout;

use super::{is_signed_in, with_console};
use crate::standins::PATIENCE;
use crate::world::{Browser, Cast, MINUTE, World};

#[tokio::test]
async fn a_change_needs_the_consoles_host_and_origin_and_its_own_logins_token() {
    let world = with_console().await;
    let Cast { owner, .. } = world.start().await;
    let (browser, other) = (owner.signs_in().await, owner.signs_in().await);
    let (home, token, others) = (browser.home.as_str(), browser.token(), other.token());
    let (own, token) = (("origin", home), token.as_str());
    for (headers, token, status) in [
        (vec![], Some(token), 403),
        (vec![("origin", "null")], Some(token), 403),
        (vec![("origin", "http://127.0.0.1:1")], Some(token), 403),
        (vec![own, ("sec-fetch-site", "same-site")], Some(token), 403),
        (vec![own, ("host", "elsewhere.test")], Some(token), 421),
        (vec![own], None, 403),
        (vec![own], Some(""), 403),
        (vec![own], Some(others.as_str()), 403),
    ] {
        let form = browser.form("/rules/pause", token.map(|token| ("token", token)).as_slice());
        let form = headers.iter().fold(form, |form, (name, value)| form.header(*name, *value));
        assert_eq!(browser.send(form).await.status, status, "{headers:?} {token:?}");
    }
    assert!(world.try_guardrails("resume").await.unwrap_err().contains("not paused"));
    assert_eq!(browser.post("/rules/pause", &[]).await.status, 303);
    world.guardrails("resume").await;
}

#[tokio::test]
async fn a_link_is_not_used_up_from_another_origin_and_no_page_is_served_to_another_host() {
    let world = with_console().await;
    let link = world.start().await.owner.console_link().await;
    let browser = Browser::new(link.split_once("/login/").unwrap().0);
    let form = browser.form("/login", &[("link", link.rsplit('/').next().unwrap())]);
    assert_eq!(browser.send(form.header("origin", "https://elsewhere.test")).await.status, 403);

    let browser = Browser::signed_in_by(&link).await;
    for (path, status) in [("/", 421), ("/events", 421), ("/healthz", 200), ("/metrics", 200)] {
        let request = browser.request(Method::GET, path).header("host", "elsewhere.test");
        assert_eq!(browser.send(request).await.status, status, "{path}");
    }
}

#[tokio::test]
async fn every_answer_has_the_security_headers_and_no_page_is_cached() {
    let world = with_console().await;
    let browser = world.start().await.owner.signs_in().await;
    for (browser, path) in [(&browser, "/"), (&browser, "/nowhere"), (&Browser::new(&browser.home), "/")] {
        let page = browser.get(path).await;
        let policy = page.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{page:#?}");
        let others = ["cache-control", "x-content-type-options", "referrer-policy"].map(|name| page.header(name));
        assert_eq!(others, ["no-store", "nosniff", "same-origin"]);
    }
}

#[tokio::test]
async fn behind_https_the_cookie_is_secure_and_bound_to_the_host() {
    let world = World::on(Platform::Telegram).await;
    let browser = Browser::new(&world.use_console());
    world.set("console.url", "https://sayso.test");
    world.set("http.listen", "127.0.0.1:0");
    let link = world.start().await.owner.console_link().await;
    let form = browser.form("/login", &[("link", link.strip_prefix("https://sayso.test/login/").unwrap())]);
    let answer = browser.send(form.header("host", "sayso.test").header("origin", "https://sayso.test")).await;
    for part in ["__Host-", "; Secure", "; HttpOnly", "; SameSite=Lax"] {
        assert!(answer.header("set-cookie").contains(part), "{answer:#?}");
    }
    assert!(answer.header("strict-transport-security").contains("max-age"));
}

#[tokio::test]
async fn forms_wrong_links_and_changes_are_limited() {
    let world = with_console().await;
    let Cast { owner, .. } = world.start().await;
    let (browser, link) = (owner.signs_in().await, owner.console_link().await);
    for (length, status) in [(60_000, 200), (66_000, 413)] {
        let text = "a".repeat(length);
        assert_eq!(browser.post("/rules/try", &[("person", "telegram:71"), ("text", &text)]).await.status, status);
    }

    world.advance(MINUTE).await;
    let from = async |address: &str, path: &str| {
        let request = browser.request(Method::GET, path).header("x-forwarded-for", format!("192.0.2.9, {address}"));
        browser.send(request).await.status
    };
    let good = link.strip_prefix(&browser.home).unwrap();
    for _ in 0..20 {
        assert_eq!(from("192.0.2.1", "/login/wrong").await, 410);
    }
    assert_eq!((from("192.0.2.1", good).await, from("192.0.2.2", good).await), (429, 200));

    world.advance(MINUTE).await;
    assert_eq!(from("192.0.2.1", good).await, 200);
    for _ in 0..120 {
        assert_eq!(browser.post("/tasks/99/stop", &[]).await.status, 303);
    }
    assert_eq!(browser.post("/tasks/99/stop", &[]).await.status, 429);
    assert!(is_signed_in(&browser).await);
}

#[tokio::test]
async fn a_stream_tells_of_another_programs_change_without_words_and_ends_with_its_login() {
    let world = with_console().await;
    let browser = world.start().await.alice.signs_in().await;
    let mut stream = browser.request(Method::GET, "/events").send().await.unwrap();
    let mut next = async || {
        let chunk = timeout(PATIENCE, stream.chunk()).await.unwrap().unwrap();
        chunk.map(|bytes| String::from_utf8_lossy(&bytes).replace(|c: char| c.is_ascii_digit(), ""))
    };
    world.guardrails("deny everyone host secret.example").await;
    assert_eq!(next().await.unwrap(), "event: change\ndata: --\n\n");
    browser.post("/logout", &[]).await;
    assert!(next().await.unwrap().starts_with("event: end"));
    assert_eq!(next().await, None);
    assert_eq!(browser.get("/events").await.status, 401);
}

#[tokio::test]
async fn one_account_can_hold_only_eight_streams_open() {
    let world = with_console().await;
    let Cast { alice, bob, .. } = world.start().await;
    let (alices, bobs) = (alice.signs_in().await, bob.signs_in().await);
    let open = async |browser: &Browser| browser.request(Method::GET, "/events").send().await.unwrap();
    let mut streams = Vec::new();
    for _ in 0..8 {
        streams.push(open(&alices).await.error_for_status().unwrap());
    }
    assert_eq!((open(&alices).await.status().as_u16(), open(&bobs).await.status().as_u16()), (429, 200));
    streams.pop();
    timeout(PATIENCE, async { while open(&alices).await.status() != 200 {} }).await.unwrap();
}
