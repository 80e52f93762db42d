//! Reads the stand-ins' records and the store, and holds them against the promises.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use sayso_core::audit::{AuditEntry, AuditEvent, AuditFilter};
use sayso_core::id::RequestId;
use sayso_core::request::{Request, RequestState};
use sayso_core::time::Timestamp;
use sayso_store::Store;

use super::traffic::{Traffic, live_cards, number};
use crate::standins::{PATIENCE, Room, Who};
use crate::world::{PLATFORMS, World};

#[derive(Debug, Default)]
#[expect(dead_code, reason = "it is printed")]
pub(super) struct Tally {
    requests: usize,
    answered: usize,
    actions: usize,
    actions_of_unknown_outcome: usize,
    posts: usize,
    repeated_replies: usize,
    repeated_cards: usize,
}

pub(super) async fn check(world: &World, traffic: &mut Traffic<'_>) -> Tally {
    let store = world.config().open_store().await.unwrap();
    let requests = wind_up(world, traffic, &store).await;
    let audit: Vec<AuditEntry> = store
        .read()
        .await
        .audit(&AuditFilter::default(), u32::MAX)
        .await
        .unwrap()
        .into_iter()
        .map(|row| row.entry)
        .collect();
    let mut stories: BTreeMap<RequestId, Vec<&AuditEntry>> = BTreeMap::new();
    audit.iter().for_each(|entry| entry.request.into_iter().for_each(|id| stories.entry(id).or_default().push(entry)));
    let by_live_rule = allowed_by_live_rule(&audit);

    let posts: Vec<_> = PLATFORMS
        .into_iter()
        .flat_map(|platform| world.standin(platform).transcript().read(|transcript| transcript.posts.clone()))
        .collect();
    let mut replies: BTreeMap<usize, usize> = BTreeMap::new();
    posts
        .iter()
        .flat_map(|post| post.text.split_whitespace())
        .filter_map(|word| number(word, "done"))
        .for_each(|n| *replies.entry(n).or_default() += 1);
    assert!(!posts.iter().any(|post| post.room == Room::Dm(Who::Stranger)), "a guest was answered");
    let failed = store.read().await.failed_sends(Timestamp::UNIX_EPOCH, 10).await.unwrap();
    assert!(failed.is_empty(), "messages were given up on: {failed:#?}");

    traffic.ledger.read(|ledger| {
        assert!(ledger.unapproved_actions.is_empty(), "ran with no approval: {:?}", ledger.unapproved_actions);
        assert!(ledger.actions.values().all(|runs| *runs == 1), "an action ran twice: {:?}", ledger.actions);
        for (n, request) in &requests {
            let story = &stories[&request.id];
            let count = |event| story.iter().filter(|entry| entry.event == event).count();
            let has_a_rule = ledger.askers[*n] == Who::Bob && by_live_rule.contains(&request.id);
            assert!(has_a_rule || !ledger.unapproved_turns.contains(n), "reached the agent with no grant: {story:#?}");
            assert_eq!(request.state == RequestState::Answered, replies.contains_key(n), "{request:#?} {story:#?}");

            let endings = [
                AuditEvent::RequestAnswered,
                AuditEvent::RequestRefused,
                AuditEvent::RequestStopped,
                AuditEvent::RequestFailed,
            ];
            assert_eq!(endings.map(count).iter().sum::<usize>(), 1, "it must end once: {story:#?}");
            let closings =
                [AuditEvent::CardApproved, AuditEvent::CardDenied, AuditEvent::CardExpired, AuditEvent::CardWithdrawn];
            assert_eq!(
                closings.map(count).iter().sum::<usize>(),
                count(AuditEvent::CardRaised),
                "each card must close once: {story:#?}"
            );
            let ran = usize::from(ledger.actions.contains_key(&format!("act-{n}.")));
            assert!((ran..=1).contains(&count(AuditEvent::ActionAllowed)), "each action needs its row: {story:#?}");
        }

        let count = |event| audit.iter().filter(|entry| entry.event == event).count();
        assert!(!replies.is_empty() && !ledger.actions.is_empty(), "too little happened to prove anything");
        assert_eq!(count(AuditEvent::RuleMade), ledger.grants, "each grant must be made once");
        let revoked =
            audit.iter().filter(|entry| entry.event == AuditEvent::RuleRevoked).filter_map(|entry| entry.rule.as_ref());
        assert_eq!(revoked.map(ToString::to_string).collect::<BTreeSet<_>>(), ledger.revoked);
        let said =
            |words: &[&str]| posts.iter().filter(|post| words.iter().any(|words| post.text.contains(words))).count();
        assert!(said(&["Sorry", "I was interrupted"]) >= requests.len() - replies.len(), "a request ended in silence");
        assert!(said(&["don't know whether it finished"]) >= count(AuditEvent::ActionUnknown));

        let bodies = |platform| {
            world.standin(platform).transcript().read(|transcript| {
                let cards = transcript.posts.iter().filter_map(|post| post.text.split_once(" · request "));
                cards.map(|(body, _)| (platform, body.to_owned())).collect::<Vec<_>>()
            })
        };
        let cards: Vec<_> = PLATFORMS.into_iter().flat_map(bodies).collect();
        Tally {
            requests: requests.len(),
            answered: replies.len(),
            actions: ledger.actions.len(),
            actions_of_unknown_outcome: count(AuditEvent::ActionUnknown),
            posts: posts.len(),
            repeated_replies: replies.values().sum::<usize>() - replies.len(),
            repeated_cards: cards.len() - cards.iter().collect::<BTreeSet<_>>().len(),
        }
    })
}

/// Decides every card that has buttons, until each request that was sent has ended and nothing is left to deliver.
/// That takes in any repeated copy of a card, whose buttons go when it is tapped.
async fn wind_up(world: &World, traffic: &mut Traffic<'_>, store: &Store) -> BTreeMap<usize, Request> {
    let sent = traffic.ledger.read(|ledger| ledger.askers.len());
    let (mut ended, mut done) = (BTreeMap::new(), BTreeSet::new());
    let mut last_change = (Instant::now(), String::new());
    loop {
        let live = |platform| {
            world
                .standin(platform)
                .transcript()
                .read(|transcript| live_cards(&transcript.posts).cloned().collect::<Vec<_>>())
        };
        let cards: Vec<_> = PLATFORMS
            .into_iter()
            .flat_map(|platform| live(platform).into_iter().map(move |card| (platform, card)))
            .collect();
        // Nothing is pressed while an earlier press has yet to take effect, so a tap that was lost can't be made good.
        if !traffic
            .ledger
            .read(|ledger| cards.iter().any(|(platform, card)| ledger.pressed.contains(&(*platform, card.id.clone()))))
        {
            // A long run leaves thousands, more than a debug build can acknowledge in Discord's three seconds.
            for (platform, card) in cards.iter().take(50) {
                traffic.decide(world.cast_on(*platform).owner, card).await;
            }
        }
        let with_buttons = cards.len();

        let mut tx = store.read().await;
        // On PostgreSQL a crash leaves a gap in the ids.
        let (last, mut open) = (done.last().map_or(0, |id: &RequestId| id.0), Vec::new());
        for id in (1..last + 200).map(RequestId).filter(|id| !done.contains(id)).collect::<Vec<_>>() {
            match tx.request(id).await.unwrap() {
                None => {}
                Some(request) if request.state.is_open() => open.push(id),
                Some(request) => {
                    done.insert(id);
                    let twin = ended.insert(number(&request.input.user_message.content.text, "ask").unwrap(), request);
                    assert!(twin.is_none(), "one message became two requests: {twin:#?}");
                }
            }
        }
        let letters = tx.backlog().await.unwrap().waiting_sends;
        drop(tx);
        if ended.len() == sent && letters == 0 && with_buttons == 0 {
            return ended;
        }

        let state = format!(
            "{} of {sent} ended, {open:?} open, {letters} letters waiting, {with_buttons} cards with buttons",
            ended.len()
        );
        if state != last_change.1 {
            last_change = (Instant::now(), state);
        }
        let unended: Vec<_> = (0..sent).filter(|n| !ended.contains_key(n)).take(20).collect();
        assert!(
            last_change.0.elapsed() < 2 * PATIENCE,
            "stuck at {}; among the unended are {unended:?}",
            last_change.1
        );
        // Another process's commits give no signal.
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// The requests that a rule let in between its making and its revocation.
fn allowed_by_live_rule(audit: &[AuditEntry]) -> BTreeSet<RequestId> {
    let (mut live, mut allowed) = (BTreeSet::new(), BTreeSet::new());
    for entry in audit {
        match (entry.event, &entry.rule) {
            (AuditEvent::RuleMade, Some(rule)) => live.extend([rule]),
            (AuditEvent::RuleRevoked, Some(rule)) => live.retain(|other| *other != rule),
            (AuditEvent::RequestAllowed, Some(rule)) if live.contains(rule) => allowed.extend(entry.request),
            _ => {}
        }
    }
    allowed
}
