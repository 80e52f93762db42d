//! Searches and totals, which must give what a plain reading of every row would.

use sayso_core::audit::AuditEvent;
use sayso_core::id::ProjectName;
use sayso_core::origin::Account;
use sayso_core::request::RequestState;
use sayso_core::time::{Clock, Timestamp};
use sayso_gateway::admin::{Actor, Admin, AuditSearch, Counts, RequestFilter};

use super::with_console;
use crate::standins::PATIENCE;
use crate::store::run_sql;
use crate::world::{Cast, DAY, World};

/// More rows than two windows of a search hold.
const ROWS: i64 = 12_000;

/// Row `n` is made at second `n / 3`, so that pages end among rows of one time.
const FILL: &str = r#"
    WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 12000)
    INSERT INTO requests (id, conversation, generation, account, origin, speaker, role, digest, has_third_party_text, state, made_at, ended_at)
    SELECT n, 'c', 0, 'telegram:' || (70 + n % 3),
           '{"kind":"channel","platform":"telegram","chat":"1","audience":"direct","author":"' || (70 + n % 3) || '","badges":[]'
           || CASE WHEN n % 2 = 0 THEN ',"placement":{"project":"shop","is_personal":false}}' ELSE '}' END,
           'Someone', 'member', 'd', 0, CASE WHEN n % 1001 = 0 THEN 'refused' ELSE 'answered' END, n / 3 * 1000, 1
    FROM numbers;
    INSERT INTO audit (id, at, event, account, actor, request, detail)
    SELECT id, made_at, 'request_' || state, account, CASE WHEN id % 5 = 0 THEN 'telegram:70' END, id, '' FROM requests;
    INSERT INTO people (account, person) VALUES ('telegram:70', 'telegram:70'), ('telegram:71', 'telegram:70');
"#;

type Fits = fn(i64) -> bool;

async fn filled() -> World {
    let world = with_console().await;
    world.store().await;
    run_sql(&world.store_url(), FILL).await.unwrap();
    world
}

fn person() -> Option<Account> {
    "telegram:70".parse().ok()
}

fn second(number: i64) -> Option<Timestamp> {
    Timestamp::from_timestamp_secs(number)
}

#[tokio::test]
async fn the_pages_of_past_requests_hold_each_match_once_and_in_order() {
    let world = filled().await;
    let (services, all) = (world.services().await, RequestFilter::default);
    let (refused, project) = (Some(RequestState::Refused), |name: &str| Some(ProjectName::new(name)));
    let cases: [(RequestFilter, Fits); 6] = [
        (all(), |_| true),
        (RequestFilter { state: refused, project: project("default"), ..all() }, |n| n % 1001 == 0 && n % 2 == 1),
        (RequestFilter { project: project("shop"), ..all() }, |n| n % 2 == 0),
        (RequestFilter { project: project("default"), ..all() }, |n| n % 2 == 1),
        (RequestFilter { person: person(), state: refused, ..all() }, |n| n % 3 != 2 && n % 1001 == 0),
        (RequestFilter { person: person(), since: second(10), until: second(900), ..all() }, |n| {
            n % 3 != 2 && (30..2_700).contains(&n)
        }),
    ];
    for (filter, fits) in cases {
        let (mut found, mut before) = (Vec::new(), None);
        loop {
            let batch = Admin::operator(&services).requests(&filter, before, 1_000).await.unwrap();
            found.extend(batch.items.iter().map(|request| request.id.0));
            before = batch.next;
            if before.is_none() {
                break;
            }
        }
        assert!(found.into_iter().eq((1..=ROWS).rev().filter(|n| fits(*n))), "{filter:?}");
    }
}

#[tokio::test]
async fn the_pages_of_the_audit_hold_each_match_once_and_in_order() {
    let world = filled().await;
    let (services, all, refused) = (world.services().await, AuditSearch::default, Some(AuditEvent::RequestRefused));
    let cases: [(AuditSearch, Fits); 5] = [
        (AuditSearch { person: person(), ..all() }, |n| n % 3 == 0 || n % 5 == 0),
        (AuditSearch { person: person(), event: refused, ..all() }, |n| (n % 3 == 0 || n % 5 == 0) && n % 1001 == 0),
        (AuditSearch { event: refused, since: second(2_000), ..all() }, |n| n % 1001 == 0 && n >= 6_000),
        (AuditSearch { since: second(10), until: second(3_000), ..all() }, |n| (30..9_000).contains(&n)),
        (AuditSearch { since: second(5_000), ..all() }, |_| false),
    ];
    for (search, fits) in cases {
        let (mut found, mut before) = (Vec::new(), None);
        loop {
            let batch = Admin::operator(&services).audit_events(&search, before, 1_000).await.unwrap();
            found.extend(batch.items.iter().map(|view| view.row.id));
            before = batch.next;
            if before.is_none() {
                break;
            }
        }
        assert!(found.into_iter().eq((1..=ROWS).rev().filter(|n| fits(*n))), "{search:?}");
    }
}

#[tokio::test]
async fn requests_taps_and_tokens_are_added_up_by_day_person_and_project() {
    let world = with_console().await;
    world.set("projects.shop.match", [world.cast().team.match_rule()]);
    let Cast { owner, alice, bob, team, .. } = world.start().await;
    bob.says("order a goat").await;
    owner.decides("order a goat", "Deny").await;
    bob.hears("wasn't approved").await;
    world.advance(3 * DAY).await;
    alice.asks("restock").await;
    owner.decides("restock", "Approve").await;
    team.hears("done").await;

    let services = world.services().await;
    let (approved, denied) =
        (Counts { requests: 1, approved: 1, denied: 0 }, Counts { requests: 1, approved: 0, denied: 1 });
    let week = Admin::operator(&services).activity(7).await.unwrap();
    let days: Vec<_> = week.by_day.values().map(|totals| totals.counts).collect();
    assert_eq!((days.len(), days[3], days[6]), (7, denied, approved));
    let projects: Vec<_> = week.by_project.iter().map(|(name, totals)| (name.as_str(), totals.counts)).collect();
    assert!(projects.len() == 2 && projects.contains(&("shop", approved)) && projects.contains(&("default", denied)));
    assert_eq!(Admin::operator(&services).activity(2).await.unwrap().by_person.len(), 1);

    let own = Admin::new(&services, Actor::Account(alice.account().parse().unwrap())).activity(7).await.unwrap();
    let [(person, totals)] = &own.by_person[..] else { panic!("{own:#?}") };
    assert_eq!((person.name.as_deref(), totals.counts), (Some("Alice"), approved));
    assert!(totals.usage.tokens.total() > 0);
}

#[tokio::test]
async fn a_crowds_usage_is_added_up_in_the_background_and_kept_from_members() {
    let world = with_console().await;
    let Cast { owner, alice, .. } = world.start().await;
    let crowd = format!(
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 16000)
         INSERT INTO daily_activity SELECT '{}', 'telegram:9' || n, 'default', 2, 0, 0 FROM numbers",
        world.clock.now().date_naive()
    );
    run_sql(&world.store_url(), &crowd).await.unwrap();
    let (owners, alices) = (owner.signs_in().await, alice.signs_in().await);
    let mut changes = owners.request(reqwest::Method::GET, "/events").send().await.unwrap();
    assert!(owners.get("/usage").await.html.contains("Adding up"));
    tokio::time::timeout(PATIENCE, changes.chunk()).await.unwrap().unwrap();
    let page = owners.get("/usage").await.html;
    assert!(["32,000", "Everyone else", "31,950"].iter().all(|figure| page.contains(figure)), "{page}");
    assert!(alices.get("/usage").await.html.contains("Nothing was used"));
}
