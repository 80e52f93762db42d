//! Sends the owners one digest a day, if there is something to say.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use sayso_core::audit::{AuditEvent, AuditFilter, AuditReason};
use sayso_core::origin::{Account, SessionOrigin};
use sayso_core::rule::Rule;
use sayso_core::time::{Timestamp, after, before, between};
use sayso_core::usage::Usage;
use sayso_core::zone::Zone;
use sayso_store::{EventCount, Page, Person, Readable, Result, StateKey, UsageFilter};

use crate::policy::changes::rule_entry;
use crate::policy::review;
use crate::services::Services;
use crate::step::Step;
use crate::views::{DailyDigest, Outcomes, Publication};
use crate::wording;

/// How late a digest may be, as after an outage. A later one is left for the next to cover, and so wakes nobody.
const LATEST: Duration = Duration::from_hours(12);
/// How far ahead the digest looks for rules that are about to lapse.
const NOTICE: Duration = Duration::from_hours(48);
const PUBLICATIONS_READ: u32 = 5;
const GUESTS_READ: u32 = 100;

/// What is to be done about the digest now.
enum Due {
    Nothing,
    /// There has been none, so the first period starts now.
    FirstPeriod,
    Since(Timestamp),
}

/// Sends the digest if it is due. Its time is stored with its messages, so no restart or other gateway sends it again.
pub(super) async fn send_if_due(services: &Services) -> Result<()> {
    if let Due::Nothing = due(&mut services.read().await).await? {
        return Ok(());
    }
    let mut step = services.write().await?;
    match due(&mut step).await? {
        Due::Nothing => return Ok(()),
        Due::FirstPeriod => {}
        Due::Since(since) => {
            let digest = gather(&mut step, since).await?;
            if has_news(&digest, &step.owners().await?) {
                step.tell_owners(wording::digest::daily(&digest, step.now)).await?;
            }
        }
    }
    step.tx.set_state(StateKey::Digest, &step.now.to_rfc3339()).await?;
    step.commit().await
}

async fn due(step: &mut Step<impl Readable>) -> Result<Due> {
    let Some(time) = step.settings.digest_at else { return Ok(Due::Nothing) };
    let last = step.tx.get_state(StateKey::Digest).await?.and_then(|text| text.parse::<Timestamp>().ok());
    let Some(last) = last else { return Ok(Due::FirstPeriod) };
    let scheduled = owners_zone(step).await?.last_time_at(time, step.now);
    Ok(if last < scheduled && between(scheduled, step.now) < LATEST { Due::Since(last) } else { Due::Nothing })
}

/// Returns the zone of the first owner who has one, or else the configured one.
async fn owners_zone(step: &mut Step<impl Readable>) -> Result<Zone> {
    for owner in step.owners().await? {
        if let Some(name) = step.tx.timezone_of(&owner).await? {
            return Ok(step.settings.zone_or_default(Some(&name)));
        }
    }
    Ok(step.settings.timezone.clone())
}

/// Returns whether there is more to tell than that the owners talked to their own agent.
fn has_news(digest: &DailyDigest, owners: &[Account]) -> bool {
    let is_other =
        |it: &Outcomes| !owners.contains(&it.person.account) && it.person.account != SessionOrigin::Tui.account();
    digest.people.iter().any(is_other)
        || !(digest.publications.is_empty()
            && digest.lapsing.is_empty()
            && digest.lapsed.is_empty()
            && digest.ignored.is_empty())
}

/// Deletes the rules that have lapsed, and returns those that are worth telling of.
pub(super) async fn remove_lapsed_rules(step: &mut Step) -> Result<Vec<Rule>> {
    let mut lapsed = step.tx.remove_lapsed_rules(step.now).await?;
    for rule in &lapsed {
        step.record(rule_entry(AuditEvent::RuleLapsed, rule)).await?;
    }
    lapsed.retain(is_lasting);
    Ok(lapsed)
}

/// A task grant is meant to lapse within the hour, which is no news.
fn is_lasting(rule: &Rule) -> bool {
    rule.subject.task_reach().is_empty()
}

async fn gather(step: &mut Step, since: Timestamp) -> Result<DailyDigest> {
    let lapsed = remove_lapsed_rules(step).await?;
    let mut lapsing = step.tx.rules_lapsing_by(after(step.now, NOTICE), step.now).await?;
    // The last digest has told of the others.
    let is_new = |rule: &Rule| rule.made_at >= since || rule.expires_at.is_some_and(|end| before(end, NOTICE) > since);
    lapsing.retain(|rule| is_lasting(rule) && is_new(rule));
    Ok(DailyDigest {
        since,
        people: outcomes(step, since).await?,
        publications: publications(step, since).await?,
        lapsing: review::rule_views(step, lapsing).await?,
        lapsed: review::rule_views(step, lapsed).await?,
        ignored: step.tx.ignored_guests(since, Page::first(GUESTS_READ)).await?,
    })
}

async fn outcomes(step: &mut Step, since: Timestamp) -> Result<Vec<Outcomes>> {
    let mut people = BTreeMap::new();
    let filter = UsageFilter { person: None, since: Some(since), now: step.now, zone: &step.settings.timezone };
    for row in step.tx.usage_by_person(filter).await? {
        let outcomes = people.entry(row.person.account.clone()).or_insert_with(|| no_outcomes(row.person));
        outcomes.usage = outcomes.usage + row.usage;
    }
    for EventCount { event, account, count } in step.tx.outcomes_since(since).await? {
        let person = step.tx.person(&account).await?;
        let outcomes = people.entry(account).or_insert_with(|| no_outcomes(person));
        match event {
            AuditEvent::RequestAnswered => outcomes.answered += count,
            AuditEvent::RequestFailed => outcomes.failed += count,
            AuditEvent::Published => outcomes.published += count,
            AuditEvent::RequestRefused => outcomes.requests_refused += count,
            AuditEvent::CardDenied => outcomes.cards_denied += count,
            AuditEvent::CardExpired => outcomes.cards_expired += count,
            _ => outcomes.actions_refused += count,
        }
    }
    let mut people: Vec<_> = people.into_values().collect();
    people.sort_by_key(|it| Reverse((it.usage.cost, it.usage.tokens.counted(), it.answered)));
    Ok(people)
}

fn no_outcomes(person: Person) -> Outcomes {
    Outcomes {
        person,
        usage: Usage::default(),
        answered: 0,
        failed: 0,
        published: 0,
        requests_refused: 0,
        actions_refused: 0,
        cards_denied: 0,
        cards_expired: 0,
    }
}

async fn publications(step: &mut Step, since: Timestamp) -> Result<Vec<Publication>> {
    let filter = AuditFilter { event: Some(AuditEvent::Published), since: Some(since), ..AuditFilter::default() };
    let mut publications = Vec::new();
    for row in step.tx.audit(&filter, PUBLICATIONS_READ).await? {
        if let (AuditReason::Proposal(id), Some(account)) = (&row.entry.reason, &row.entry.account)
            && let Some(stored) = step.tx.proposal(*id).await?
        {
            let person = step.tx.person(account).await?;
            publications.push(Publication { person, branch: stored.target.branch, link: stored.progress.link });
        }
    }
    Ok(publications)
}
