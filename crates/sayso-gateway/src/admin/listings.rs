//! Lists rules, refused requests, people and the audit, a page at a time.

use std::time::Duration;

use sayso_core::audit::{AuditFilter, AuditRow};
use sayso_core::time::before;
use sayso_store::{Readable, StateKey};

use super::{Actor, explain};
use crate::policy::review;
use crate::rejection::AdminResult;
use crate::services::Services;
use crate::step::Step;
use crate::views::{PageRequest, Paged, PeopleList, RefusalView, RuleList, RuleView};

/// How far back the lists of refused requests, ignored guests and failed sends go.
pub(super) const WEEK: Duration = Duration::from_secs(7 * 86_400);

/// Lists the live rules, oldest first.
pub(crate) async fn rules(
    services: &Services,
    step: &mut Step<impl Readable>,
    actor: &Actor,
    page: PageRequest,
) -> AdminResult<RuleList> {
    actor.require_admin(step).await?;
    let rules = step.tx.rules(page.rows(), step.now).await?;
    Ok(RuleList {
        rules: page.fill(review::rule_views(step, rules).await?),
        judge: services.judging.status(step).await?,
        is_paused: step.tx.get_state(StateKey::Paused).await?.is_some(),
        refusals: step.tx.count_refusals(before(step.now, WEEK)).await?,
    })
}

/// Lists the live rules that make someone a deputy, oldest first.
pub(super) async fn deputies(step: &mut Step<impl Readable>, actor: &Actor) -> AdminResult<Vec<RuleView>> {
    actor.require_admin(step).await?;
    let rules = step.tx.deputy_rules(step.now).await?;
    Ok(review::rule_views(step, rules).await?)
}

/// Lists the requests that prohibitions refused in the last week, newest first.
pub(crate) async fn refusals(
    step: &mut Step<impl Readable>,
    actor: &Actor,
    page: PageRequest,
) -> AdminResult<Paged<RefusalView>> {
    let viewer = actor.require_admin(step).await?;
    let mut views = Vec::new();
    for refusal in step.tx.refusals(before(step.now, WEEK), page.rows()).await? {
        let request = step.tx.request(refusal.request).await?;
        views.push(RefusalView {
            request: refusal.request,
            at: refusal.at,
            person: step.tx.person(&refusal.account).await?,
            rule: refusal.rule,
            words: request.and_then(|request| explain::readable_words(&request, &viewer)),
        });
    }
    Ok(page.fill(views))
}

/// Lists the people on record, the admitted chats, and the guests who were ignored in the last week.
pub(crate) async fn people(
    step: &mut Step<impl Readable>,
    actor: &Actor,
    page: PageRequest,
) -> AdminResult<PeopleList> {
    actor.require_admin(step).await?;
    let mut people = Vec::new();
    for person in step.tx.people(page.rows()).await? {
        people.push(explain::person_view(step, &person.account, None).await?);
    }
    Ok(PeopleList {
        people: page.fill(people),
        chats: if page.number == 1 { step.tx.admitted_chats().await? } else { Vec::new() },
        ignored: page.fill(step.tx.ignored_guests(before(step.now, WEEK), page.rows()).await?),
    })
}

/// Lists audit rows. Pages count back from the latest row, and each page is in order of time.
pub(super) async fn audit(
    step: &mut Step<impl Readable>,
    actor: &Actor,
    filter: &AuditFilter,
    page: PageRequest,
) -> AdminResult<Paged<AuditRow>> {
    actor.require_admin(step).await?;
    let rows = page.rows();
    let latest = step.tx.audit(filter, rows.skip.saturating_add(rows.take)).await?;
    let mut page = page.fill(latest.into_iter().rev().skip(rows.skip as usize).collect());
    page.items.reverse();
    Ok(page)
}

/// Lists the git remotes that an agent has changed.
pub(crate) async fn tainted_remotes(step: &mut Step<impl Readable>, actor: &Actor) -> AdminResult<Vec<String>> {
    actor.require_admin(step).await?;
    Ok(crate::policy::taint::remotes(step).await?)
}
