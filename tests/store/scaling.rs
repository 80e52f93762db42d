//! What a request reads does not grow with the rules that don't concern it, or with earlier requests.

use sayso_core::guardrails::{Lifetime, NewRule};
use sayso_core::id::Digest;
use sayso_core::origin::{Platform, SessionOrigin};
use sayso_core::role::StoredProfile;
use sayso_core::rule::{Effect, Exact, Scope, Subject};
use sayso_core::time::Timestamp;

use super::{open, run_sql};
use crate::world::World;

#[tokio::test]
async fn a_request_reads_only_the_rules_that_can_apply_to_it() {
    let world = World::on(Platform::Telegram).await;
    let (store, origin, now) = (open(&world).await, SessionOrigin::Tui, Timestamp::UNIX_EPOCH);
    let exact = |text| Exact::new(Digest::of([text]), text);
    let relevant = [Subject::Anything, Subject::Words("about lunch".into()), Subject::Request(exact("this"))];
    let irrelevant = [
        Subject::Request(exact("another")),
        Subject::Action(exact("this")),
        Subject::Tool("deploy".into()),
        Subject::Run("make *".into()),
    ];
    let mut tx = store.write().await.unwrap();
    for subject in relevant.iter().chain(&irrelevant).cloned() {
        let rule = NewRule {
            effect: Effect::Allow,
            scope: Scope::Everyone,
            subject,
            project: None,
            lifetime: Lifetime::Forever,
        };
        tx.put_rule(&rule, &origin.account(), now, None).await.unwrap();
    }
    let rules = tx.rules_for_request(&origin, &StoredProfile::default(), &Digest::of(["this"]), now).await.unwrap();
    assert_eq!(rules.len(), relevant.len());
    assert!(rules.iter().all(|rule| relevant.contains(&rule.subject)), "{rules:?}");
}

#[tokio::test]
async fn requests_are_counted_by_the_minute_over_an_hour() {
    const MINUTE: i64 = 60_000;
    let world = World::on(Platform::Telegram).await;
    let (store, account, now) = (open(&world).await, "telegram:3".parse().unwrap(), 10_000 * MINUTE);
    let mut tx = store.write().await.unwrap();
    tx.ensure_person(&account).await.unwrap();
    tx.commit().await.unwrap();
    for minutes_ago in [1441, 1439, 61, 59, 0, 0] {
        let sql = format!(
            "INSERT INTO requests (conversation, generation, account, origin, speaker, role, digest, has_third_party_text, state, made_at)
             VALUES ('c', 0, 'telegram:3', '', '', '', '', 0, 'queued', {})",
            now - minutes_ago * MINUTE
        );
        run_sql(&world.store_url(), &sql).await.unwrap();
    }

    let now = Timestamp::from_timestamp_millis(now).unwrap();
    let counts = store.read().await.request_counts(&account, now).await.unwrap();
    assert_eq!((counts.this_hour, counts.open), (3, 6));
}
