//! The admin API as a front end other than chat uses it: it checks each actor's rights itself, and returns data.

use std::fmt::Debug;

use sayso_core::approval::{Choice, Ineligible};
use sayso_core::audit::AuditFilter;
use sayso_core::guardrails::Change;
use sayso_core::id::{JobId, RequestId};
use sayso_gateway::Services;
use sayso_gateway::admin::{Actor, Admin, AdminResult, CardText, ChangeOutcome, PageRequest, Rejection};

use super::world;
use crate::world::Person;

const ALL: PageRequest = PageRequest::ALL;

fn acting_as<'a>(services: &'a Services, person: Person<'_>) -> Admin<'a> {
    Admin::new(services, Actor::Account(person.account().parse().unwrap()))
}

#[track_caller]
fn rejection(result: AdminResult<impl Debug>) -> Rejection {
    result.unwrap_err().into_rejection().unwrap()
}

#[tokio::test]
async fn each_operation_checks_the_actors_present_rights() {
    let world = world().await;
    let (cast, services) = (world.cast(), world.services().await);
    let [owner, admin, member] = [cast.owner, cast.admin, cast.alice].map(|person| acting_as(&services, person));
    let (account, job) = (cast.bob.account().parse().unwrap(), JobId::new("none"));
    for rejected in [
        rejection(member.rules(ALL).await),
        rejection(member.refusals(ALL).await),
        rejection(member.people(ALL).await),
        rejection(member.cards(ALL).await),
        rejection(member.audit(&AuditFilter::default(), ALL).await),
        rejection(member.change(Change::Pause).await),
        rejection(member.explain_person(&account).await),
        rejection(member.explain_request(RequestId(1)).await),
        rejection(member.dry_run(&account, "hello").await),
        rejection(member.owners().await),
    ] {
        assert!(matches!(rejected, Rejection::NotAllowed(_)), "{rejected:?}");
    }
    for rejected in [
        rejection(admin.jobs(ALL).await),
        rejection(admin.remove_job(&job).await),
        rejection(admin.diagnostics().await),
        rejection(admin.judge_exam().await),
    ] {
        assert!(matches!(rejected, Rejection::OwnersOnly), "{rejected:?}");
    }
    for rejected in [rejection(owner.new_claim("member").await.map(drop)), rejection(owner.erase(&account).await)] {
        assert!(matches!(rejected, Rejection::OperatorOnly), "{rejected:?}");
    }
    assert!(matches!(rejection(owner.remove_job(&job).await), Rejection::NoSuchJob(_)));

    assert!(!admin.rules(ALL).await.unwrap().is_paused);
    owner.change(Change::Block(cast.admin.account().parse().unwrap())).await.unwrap();
    assert!(matches!(rejection(admin.rules(ALL).await), Rejection::NotAllowed(_)));
}

#[tokio::test]
async fn an_admins_loosening_is_a_card_that_only_an_owner_can_decide_and_only_once() {
    let world = world().await;
    let (cast, services) = (world.cast(), world.services().await);
    let [owner, admin] = [cast.owner, cast.admin].map(|person| acting_as(&services, person));
    assert!(matches!(admin.change(Change::Pause).await.unwrap(), ChangeOutcome::Applied(_)));
    assert!(matches!(admin.change(Change::Resume).await.unwrap(), ChangeOutcome::SentToOwners));
    assert!(matches!(rejection(admin.change(Change::Resume).await), Rejection::AlreadyAsked));

    assert_eq!(admin.cards(ALL).await.unwrap().items[0].choices, []);
    let card = owner.cards(ALL).await.unwrap().items.remove(0);
    assert_eq!(card.choices, [Choice::Approve, Choice::Deny]);
    assert!(matches!(
        rejection(admin.decide(&card.id, Choice::Approve).await),
        Rejection::Ineligible(Ineligible::NoApprover)
    ));
    assert!(matches!(rejection(owner.decide(&card.id, Choice::Always).await), Rejection::ChoiceNotOffered));
    assert!(owner.rules(ALL).await.unwrap().is_paused);
    owner.decide(&card.id, Choice::Approve).await.unwrap();
    assert!(!owner.rules(ALL).await.unwrap().is_paused);
    assert!(matches!(rejection(owner.decide(&card.id, Choice::Deny).await), Rejection::CardClosed(_)));

    let refused_taps = AuditFilter { event: "tap_refused".parse().ok(), ..AuditFilter::default() };
    assert_eq!(owner.audit(&refused_taps, ALL).await.unwrap().items.len(), 1);
}

#[tokio::test]
async fn data_holds_no_words_that_the_actor_may_not_read() {
    let world = world().await;
    let (cast, services) = (world.start().await, world.services().await);
    cast.alice.says("a private thought").await;
    cast.owner.card("a private thought").await;
    for (person, may_read) in [(cast.owner, true), (cast.admin, false)] {
        let admin = acting_as(&services, person);
        let (cards, report) = (admin.cards(ALL).await.unwrap(), admin.explain_request(RequestId(1)).await.unwrap());
        assert_eq!(matches!(cards.items[0].body, CardText::Whole(_)), may_read);
        for data in [format!("{cards:?}"), format!("{report:?}")] {
            assert_eq!(data.contains("a private thought"), may_read, "{data}");
        }
    }
}

#[tokio::test]
async fn the_audits_pages_count_back_from_the_latest_row() {
    let world = world().await;
    for number in 1..=5 {
        world.guardrails(&format!("block telegram:10{number}")).await;
    }
    let (services, mut pages) = (world.services().await, Vec::new());
    for number in 1..=4 {
        let page =
            Admin::operator(&services).audit(&AuditFilter::default(), PageRequest { number, size: 2 }).await.unwrap();
        pages.push((page.items.iter().map(|row| row.id).collect::<Vec<_>>(), page.has_more));
    }
    assert_eq!(pages, [(vec![4, 5], true), (vec![2, 3], true), (vec![1], false), (vec![], false)]);
}
