//! Each page and action for each kind of visitor, from one table.

use std::collections::BTreeSet;

use sayso_core::audit::{AuditEvent, AuditFilter};
use sayso_gateway::admin::{Admin, PageRequest};

use self::Expected::*;
use super::{page_of, with_console};
use crate::standins::model::Reply;
use crate::standins::{Say, Upload, Who};
use crate::world::{Browser, Cast, World};

/// The table's columns. Alice is the approver, the deputy and the member, and Bob made the requests that are not hers.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Visitor {
    Owner,
    Admin,
    Approver,
    Deputy,
    Member,
    /// An admin who was blocked after signing in.
    Blocked,
    /// An admin who lost every role after signing in.
    RoleTakenAway,
    SignedOut,
}

#[derive(Clone, Copy, Debug)]
enum Expected {
    /// The page is served, with the row's words.
    Shown,
    /// The page is served, without the row's words.
    Hidden,
    /// The action is taken, and the audit has the row's event.
    Done,
    /// The action becomes a card for an owner.
    Asked,
    /// The visitor is sent back with a notice, and nothing changes.
    Told,
    /// The answer has this status and none of the row's words, and nothing changes.
    Status(u16),
}

const NO: Expected = Status(403);
const NONE: Expected = Status(404);
const OUT: Expected = Status(401);

/// Words that only those who are entitled may be served.
const BOB_ASKED: &str = "liquorice";
const BOB_ASKED_BEFORE: &str = "marzipan";
const BOB_WAS_TOLD: &str = "nougat";
const ALICE_ASKED: &str = "toffee";

/// A request, the words or the audit event to look for, and what each visitor gets. Actions run in this order.
#[rustfmt::skip]
const TABLE: &[(&str, &str, [Expected; 8])] = &[
    //                                                    Owner   Admin   Approver Deputy  Member
    ("GET /",                          BOB_ASKED,        [Shown,  Hidden, Shown,   Shown,  Hidden, OUT, OUT, OUT]),
    ("GET /",                          ALICE_ASKED,      [Shown,  Hidden, Hidden,  Hidden, Hidden, OUT, OUT, OUT]),
    ("GET {card}",                     BOB_ASKED,        [Shown,  Hidden, Shown,   Shown,  NONE,   OUT, OUT, OUT]),
    ("GET {own_card}",                 ALICE_ASKED,      [Shown,  Hidden, NONE,    NONE,   NONE,   OUT, OUT, OUT]),
    ("GET {closed_card}",              BOB_ASKED_BEFORE, [Shown,  NONE,   NONE,    NONE,   NONE,   OUT, OUT, OUT]),
    ("GET {card}/files/{file}",        "fudge",          [Shown,  NONE,   Shown,   Shown,  NONE,   OUT, OUT, OUT]),
    ("GET {own_card}/files/{file}",    "fudge",          [NONE,   NONE,   NONE,    NONE,   NONE,   OUT, OUT, OUT]),
    ("GET {card}/diff/1",              BOB_ASKED,        [NONE,   NONE,   NONE,    NONE,   NONE,   OUT, OUT, OUT]),
    ("GET /tasks",                     BOB_ASKED_BEFORE, [Shown,  Hidden, Hidden,  Hidden, Hidden, OUT, OUT, OUT]),
    ("GET /tasks",                     "Bob",            [Shown,  Shown,  Hidden,  Hidden, Hidden, OUT, OUT, OUT]),
    ("GET /tasks",                     ALICE_ASKED,      [Shown,  Hidden, Shown,   Shown,  Shown,  OUT, OUT, OUT]),
    ("GET /tasks?person={bob}",        BOB_ASKED_BEFORE, [Shown,  Hidden, NO,      NO,     NO,     OUT, OUT, OUT]),
    ("GET /tasks/1",                   BOB_ASKED_BEFORE, [Shown,  Hidden, NONE,    NONE,   NONE,   OUT, OUT, OUT]),
    ("GET /tasks/1",                   BOB_WAS_TOLD,     [Hidden, Hidden, NONE,    NONE,   NONE,   OUT, OUT, OUT]),
    ("GET /tasks/3",                   ALICE_ASKED,      [Shown,  Hidden, Shown,   Shown,  Shown,  OUT, OUT, OUT]),
    ("GET /rules",                     "docs.example",   [Shown,  Shown,  NO,      NO,     NO,     OUT, OUT, OUT]),
    ("GET /people",                    "Bob",            [Shown,  Shown,  NO,      NO,     NO,     OUT, OUT, OUT]),
    ("GET /people/{bob}",              "Bob",            [Shown,  Shown,  NO,      NO,     NO,     OUT, OUT, OUT]),
    ("GET /audit",                     "Bob",            [Shown,  Shown,  NO,      NO,     NO,     OUT, OUT, OUT]),
    ("GET /audit",                     BOB_ASKED,        [Hidden, Hidden, NO,      NO,     NO,     OUT, OUT, OUT]),
    ("GET /audit.csv",                 "Bob",            [Shown,  Shown,  NO,      NO,     NO,     OUT, OUT, OUT]),
    ("GET /usage",                     "Bob",            [Shown,  Shown,  Hidden,  Hidden, Hidden, OUT, OUT, OUT]),
    ("GET /health",                    "Cards waiting",  [Shown,  NO,     NO,      NO,     NO,     OUT, OUT, OUT]),
    ("GET /account",                   "/logout",        [Shown,  Shown,  Shown,   Shown,  Shown,  OUT, OUT, OUT]),
    ("POST /health",                   "",               [Status(303), NO, NO,     NO,     NO,     OUT, OUT, OUT]),
    ("POST /rules/try person={bob}&text=hello", "would raise a card",
                                                         [Shown,  Shown,  NO,      NO,     NO,     OUT, OUT, OUT]),
    ("POST /rules effect=deny&scope=everyone&subject=push", "rule_made",
                                                         [Done,   Done,   NO,      NO,     NO,     OUT, OUT, OUT]),
    ("POST /rules effect=allow&scope=everyone&subject=host more.example", "rule_made",
                                                         [Done,   Asked,  NO,      NO,     NO,     OUT, OUT, OUT]),
    ("POST /rules/{rule}/renew",       "rule_made",      [Done,   NO,     NO,      NO,     NO,     OUT, OUT, OUT]),
    ("POST /rules/{rule}/revoke",      "rule_revoked",   [Done,   Done,   NO,      NO,     NO,     OUT, OUT, OUT]),
    ("POST /rules/suggestions/none",   "",               [Told,   NO,     NO,      NO,     NO,     OUT, OUT, OUT]),
    ("POST /people who=telegram:71&role=member", "role_given",
                                                         [Done,   Asked,  NO,      NO,     NO,     OUT, OUT, OUT]),
    ("POST /people/telegram:72 change=admit_guest", "role_given",
                                                         [Done,   Asked,  NO,      NO,     NO,     OUT, OUT, OUT]),
    ("POST /people/{stranger} change=deputy&lifetime=for 1h", "rule_made",
                                                         [Done,   Asked,  NO,      NO,     NO,     OUT, OUT, OUT]),
    ("POST /people/telegram:74 change=block", "blocked", [Done,   Done,   NO,      NO,     NO,     OUT, OUT, OUT]),
    ("POST {own_card}/press button=decide {id} approve", "",
                                                         [Told,   Told,   Told,    Told,   Told,   OUT, OUT, OUT]),
    ("POST {other_card}/press button=decide {other_id} always", "rule_made",
                                                         [Done,   NO,     NO,      NO,     Told,   OUT, OUT, OUT]),
    ("POST /tasks/2/stop",             "",               [NO,     NO,     Told,    Told,   Told,   OUT, OUT, OUT]),
    ("POST {card}/press button=decide {id} deny", "card_denied",
                                                         [Done,   NO,     Done,    Done,   Told,   OUT, OUT, OUT]),
    ("POST {card}/answer words=not today", "",           [Status(303), Told, Status(303), Status(303), Told, OUT, OUT, OUT]),
    ("POST {own_card}/press button=decide {own_id} approve", "card_approved",
                                                         [Done,   NO,     Told,    Told,   Told,   OUT, OUT, OUT]),
    ("POST /tasks/3/stop",             "request_stopped", [Told,  NO,     Done,    Done,   Done,   OUT, OUT, OUT]),
    ("POST /rules/pause",              "paused",         [Done,   Done,   NO,      NO,     NO,     OUT, OUT, OUT]),
    ("POST /rules/resume",             "resumed",        [Done,   Asked,  NO,      NO,     NO,     OUT, OUT, OUT]),
];

macro_rules! columns {
    ($($test:ident: $visitor:ident),+) => {$(
        #[tokio::test]
        async fn $test() {
            check_column(Visitor::$visitor).await;
        }
    )+};
}

columns!(
    an_owner: Owner,
    an_admin: Admin,
    an_approver: Approver,
    a_deputy: Deputy,
    a_member: Member,
    someone_blocked: Blocked,
    someone_whose_role_was_taken_away: RoleTakenAway,
    someone_signed_out: SignedOut
);

async fn check_column(visitor: Visitor) {
    let world = with_console().await;
    world.allow_unread_posts("the table's actions post in bulk");
    let values = set_scene(&world).await;
    let browser = arrive(&world, visitor).await;
    for (request, sought, expected) in TABLE {
        let request = values.iter().fold(request.to_string(), |text, (name, value)| text.replace(name, value));
        let (method, rest) = request.split_once(' ').unwrap();
        let (path, form) = rest.split_once(' ').unwrap_or((rest, ""));
        let fields: Vec<_> = form.split('&').filter_map(|field| field.split_once('=')).collect();

        let before = events(&world).await.len();
        let page = if method == "GET" { browser.get(path).await } else { browser.post(path, &fields).await };
        world.settle().await;
        let mut new: BTreeSet<_> = events(&world).await.split_off(before).iter().map(ToString::to_string).collect();
        new.remove(&AuditEvent::TapRefused.to_string());

        let has_words = !sought.is_empty() && page.html.contains(sought);
        let expected = expected[visitor as usize];
        let is_right = match expected {
            Shown => page.status == 200 && has_words && new.is_empty(),
            Hidden => page.status == 200 && !has_words && new.is_empty(),
            Done => page.status == 303 && new.contains(*sought),
            Asked => page.status == 303 && new == BTreeSet::from([AuditEvent::CardRaised.to_string()]),
            Told => page.status == 303 && new.is_empty(),
            Status(status) => page.status == status && !has_words && new.is_empty(),
        };
        assert!(is_right, "{visitor:?}, {request}: not {expected:?} for {sought:?}, but {new:?} and {page:#?}");
    }
}

/// Makes an answered request and two held ones of Bob's, a held one of Alice's and a rule. Returns the table's values.
async fn set_scene(world: &World) -> Vec<(&'static str, String)> {
    world.agent.script(|_| Reply::text(BOB_WAS_TOLD));
    world.set("limits.pending_cards", 20);
    let Cast { owner, alice, bob, stranger, .. } = world.start().await;
    bob.says(BOB_ASKED_BEFORE).await;
    let closed = owner.card(BOB_ASKED_BEFORE).await;
    owner.taps(&closed, "Approve").await;
    let list = Upload { name: "list.txt", media_type: "text/plain", bytes: "fudge\n".repeat(2_000).into() };
    bob.says(Say { files: vec![list], ..BOB_ASKED.into() }).await;
    let card = owner.card(BOB_ASKED).await;
    alice.says(ALICE_ASKED).await;
    let own = owner.card(ALICE_ASKED).await;
    bob.says("sherbet").await;
    let other = owner.card("sherbet").await;
    world.guardrails("allow everyone host docs.example for 1d").await;

    let services = world.services().await;
    let operator = Admin::operator(&services);
    let file = operator.card(&card.card_id().unwrap()).await.unwrap().files[0].id;
    let rules = operator.rules(PageRequest::ALL).await.unwrap().rules.items;
    vec![
        ("{card}", page_of(&card)),
        ("{own_card}", page_of(&own)),
        ("{closed_card}", page_of(&closed)),
        ("{id}", card.card_id().unwrap().to_string()),
        ("{own_id}", own.card_id().unwrap().to_string()),
        ("{other_card}", page_of(&other)),
        ("{other_id}", other.card_id().unwrap().to_string()),
        ("{file}", file.to_string()),
        ("{rule}", rules[0].rule.id.to_string()),
        ("{bob}", bob.account()),
        ("{stranger}", stranger.account()),
    ]
}

/// Signs someone in, and only then gives them the standing of the column, which must hold at once.
async fn arrive(world: &World, visitor: Visitor) -> Browser {
    let Cast { owner, admin, alice, .. } = world.cast();
    let browser = match visitor {
        Visitor::Owner | Visitor::SignedOut => owner,
        Visitor::Admin | Visitor::Blocked | Visitor::RoleTakenAway => admin,
        Visitor::Approver | Visitor::Deputy | Visitor::Member => alice,
    }
    .signs_in()
    .await;
    match visitor {
        Visitor::Owner | Visitor::Admin | Visitor::Member => {}
        Visitor::Approver => {
            world.role("approver", &[Who::Alice]);
            world.set("roles.approver.permissions", ["channel.respond", "approval.decide"]);
        }
        Visitor::Deputy => drop(world.guardrails(&format!("deputy {}", alice.account())).await),
        Visitor::Blocked => drop(world.guardrails(&format!("block {}", admin.account())).await),
        Visitor::RoleTakenAway => world.role("trusted", &[]),
        Visitor::SignedOut => assert_eq!(browser.post("/logout", &[]).await.status, 303),
    }
    world.reload().await.unwrap();
    browser
}

async fn events(world: &World) -> Vec<AuditEvent> {
    let rows = world.store().await.read().await.audit(&AuditFilter::default(), 1_000).await.unwrap();
    rows.into_iter().map(|row| row.entry.event).collect()
}
