//! What the console's pages make of unusual text, addresses and forms, with no script.

use axum::body::{Body, to_bytes};
use hyper::Request;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use sayso_core::origin::Platform;

use crate::world::{Cast, DAY, World};

async fn with_console() -> World {
    let world = World::on(Platform::Telegram).await;
    world.use_console();
    world
}

#[tokio::test]
async fn a_persons_words_stay_text_on_every_page_that_shows_them() {
    let world = with_console().await;
    let Cast { owner, alice, .. } = world.start().await;
    let planted = "\"><img src=x data-planted>";
    alice.says(planted).await;
    let card = owner.card("data-planted").await.card_id().unwrap();
    world.guardrails("deny everyone run echo '<img data-planted>'").await;
    let browser = owner.signs_in().await;
    let typed = "%22%3E%3Cimg+data-planted%3E";
    let filtered = [format!("/audit?person={typed}"), format!("/tasks?from={typed}"), format!("/rules?scope={typed}")];
    for path in ["/", &format!("/cards/{card}"), "/tasks", "/tasks/1", "/rules"]
        .into_iter()
        .chain(filtered.iter().map(String::as_str))
    {
        let page = browser.get(path).await;
        assert_eq!(page.status, 200, "{path}");
        assert!(
            page.html.contains("data-planted&#62;") && !page.html.contains("data-planted>"),
            "{path}: {}",
            page.html
        );
    }
}

#[tokio::test]
async fn a_wrong_address_or_filter_gets_a_page_that_says_what_to_do() {
    let world = with_console().await;
    let browser = world.start().await.owner.signs_in().await;
    for (path, status, advice) in [
        ("/nowhere", 404, "start again from the inbox"),
        ("/tasks/one", 400, "reload the page"),
        ("/tasks/99", 404, "There is no request 99"),
        ("/?page=0", 400, "reload the page"),
        ("/?page=4294967295", 200, "Nothing is waiting on this page"),
        ("/rules/pause", 405, "reload the page"),
        ("/audit?from=4+January", 200, "Write one as 2027-03-01"),
        ("/audit?from=2027-02-01&to=2027-01-01", 200, "Swap them"),
        ("/audit?from=0001-01-01&to=9999-12-31&event=+Card_Denied&request=%2312", 200, "No event matches"),
        ("/audit.csv?event=party", 422, "Pick one from the list"),
    ] {
        let page = browser.get(path).await;
        assert!(page.status == status && page.html.contains(advice), "{path}: {page:#?}");
    }
}

#[tokio::test]
async fn a_second_word_in_a_rules_scope_is_not_read_as_its_subject() {
    let world = with_console().await;
    let browser = world.start().await.owner.signs_in().await;
    let fields = [("effect", "allow"), ("scope", "everyone run"), ("subject", "the weekly report")];
    let page = browser.post("/rules", &fields).await;
    assert!(page.status == 422 && page.html.contains("must be one word"), "{page:#?}");
    assert_eq!(page.field("subject"), "the weekly report");
    assert!(world.guardrails("list").await.contains("There are no rules"));
}

/// Makes rules, each of which adds a row to the audit.
async fn make_rules(world: &World, count: usize) {
    let services = world.services().await;
    for number in 0..count {
        sayso_gateway::run_guardrails(&services, &format!("deny everyone host h{number}.test")).await.unwrap();
    }
}

#[tokio::test]
async fn the_export_holds_every_event_of_the_chosen_days_once() {
    let world = with_console().await;
    let Cast { owner, .. } = world.start().await;
    world.guardrails("deny everyone host early.example").await;
    world.advance(2 * DAY).await;
    let first_day = sayso_core::time::Clock::now(&*world.clock).date_naive();
    make_rules(&world, 300).await;
    let browser = owner.signs_in().await;
    let export = browser.get(&format!("/audit.csv?event=rule_made&from={first_day}")).await;
    assert!(export.header("content-type").starts_with("text/csv"));
    let id = |line: &str| line.split('"').nth(1).unwrap().parse::<i64>().unwrap();
    let ids: Vec<_> = export.html.lines().skip(1).map(id).collect();
    assert!(ids.len() == 300 && ids.is_sorted_by(|newer, older| newer > older), "{ids:?}");
}

#[tokio::test]
async fn signing_out_breaks_off_an_export_that_is_under_way() {
    let world = with_console().await;
    let Cast { owner, .. } = world.start().await;
    make_rules(&world, 300).await;
    let browser = owner.signs_in().await;
    // The routes are called with no socket, whose buffers would take the whole export before the test could sign out.
    let config = world.config();
    let routes = TowerToHyperService::new(world.in_gateway(async move |it| config.routes(it).unwrap()).await);
    let start_export = async || {
        let request = Request::get("/audit.csv").header("host", browser.home.trim_start_matches("http://"));
        let request = request.header("cookie", browser.cookie()).body(Body::empty()).unwrap();
        let response = routes.call(request).await.unwrap();
        assert_eq!(response.status(), 200);
        response.into_body()
    };
    let (first, second) = (start_export().await, start_export().await);
    assert!(to_bytes(first, usize::MAX).await.is_ok());
    browser.post("/logout", &[]).await;
    assert!(to_bytes(second, usize::MAX).await.is_err(), "the export went on");
}
