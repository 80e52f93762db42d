//! The orders that only read.

use sayso_core::approval::Listing;
use sayso_core::guardrails::{Change, NewRule, Query};
use sayso_core::origin::SessionOrigin;
use sayso_core::outbound::{Outbound, Text};
use sayso_core::rule::{Effect, Scope, Subject};
use sayso_core::time::before;
use sayso_store::{Page, Readable, Result, StateKey};

use super::why;
use crate::policy::review;
use crate::services::Services;
use crate::settings::DAY;
use crate::step::Step;
use crate::wording::listing::{self, ListingPage};
use crate::wording::policy;

const PAGE_SIZE: u32 = 10;

/// `here` is where it was asked, if in a chat.
pub(crate) async fn listing(
    services: &Services,
    step: &mut Step<impl Readable>,
    query: &Query,
    here: Option<&SessionOrigin>,
) -> Result<Outbound> {
    match *query {
        Query::Page(Listing::Rules, number) => rules(services, step, number).await,
        Query::Page(Listing::Pending, number) => pending(step, number, here).await,
        Query::Page(Listing::People, number) => people(step, number).await,
        Query::WhyPerson(ref account) => why::person(step, account, here).await.map(Outbound::Notice),
        Query::WhyRequest(id) => why::request(step, id, here).await.map(Outbound::Notice),
    }
}

/// One row more than fits is read, to learn whether another page follows.
fn page(number: u32) -> Page {
    Page { skip: number.saturating_sub(1).saturating_mul(PAGE_SIZE), take: PAGE_SIZE + 1 }
}

fn has_more<T>(rows: &mut Vec<T>) -> bool {
    rows.drain(rows.len().min(PAGE_SIZE as usize)..).count() > 0
}

async fn rules(services: &Services, step: &mut Step<impl Readable>, number: u32) -> Result<Outbound> {
    let mut rules = step.tx.rules(page(number), step.now).await?;
    let mut listing_page = ListingPage::new(Listing::Rules, number, has_more(&mut rules));
    for rule in &rules {
        listing_page.rule(rule, &review::named(step, &rule.scope).await?, step.now);
    }
    if rules.iter().any(|rule| rule.in_words().is_some()) {
        listing_page.note(policy::judge_caveat(&services.judging.status(step).await?));
    }
    if step.tx.get_state(StateKey::Paused).await?.is_some() {
        listing_page.note(listing::paused());
    }
    Ok(listing_page.finish())
}

async fn pending(step: &mut Step<impl Readable>, number: u32, here: Option<&SessionOrigin>) -> Result<Outbound> {
    let viewer = step.approver(here.unwrap_or(&SessionOrigin::Tui).account()).await?;
    let mut cards = step.tx.open_cards(page(number)).await?;
    let mut listing_page = ListingPage::new(Listing::Pending, number, has_more(&mut cards));
    for (number, card) in (1..).zip(&cards) {
        listing_page.card(number, card, card.kind.check(&viewer, &card.requester).is_ok(), step.now);
    }
    Ok(listing_page.finish())
}

async fn people(step: &mut Step<impl Readable>, number: u32) -> Result<Outbound> {
    let mut people = step.tx.people(page(number)).await?;
    let mut ignored = step.tx.ignored_guests(before(step.now, 7 * DAY), page(number)).await?;
    let mut listing_page = ListingPage::new(Listing::People, number, has_more(&mut people) | has_more(&mut ignored));
    for person in &people {
        let origin = why::last_origin(step, &person.account, None).await?;
        listing_page.person(person, &step.speaker(&origin).await?);
    }
    if number == 1 {
        listing_page.chats(&step.tx.admitted_chats().await?);
    }
    listing_page.ignored(&ignored, step.now);
    Ok(listing_page.finish())
}

/// What to add to the news of a rule that will not do what it says.
pub(crate) async fn caveat(services: &Services, step: &mut Step<impl Readable>, change: &Change) -> Result<Text> {
    let Change::Rule(NewRule { effect, scope, subject, .. }) = change else { return Ok(Text::default()) };
    let mut caveats = Vec::new();
    if let Subject::Words(_) = subject {
        caveats.push(policy::judge_caveat(&services.judging.status(step).await?));
    }
    if let Scope::Person(account) = scope {
        let origin = why::last_origin(step, account, None).await?;
        let rights = step.speaker(&origin).await?.rights;
        match effect {
            Effect::Deny if rights.is_owner() => caveats.push(policy::owners_are_unbound()),
            Effect::Allow if !rights.is_admitted() && step.tx.ignored(account).await?.is_some() => {
                caveats.push(policy::grant_admits_nobody(account))
            }
            _ => {}
        }
    }
    caveats.retain(|caveat| !caveat.is_empty());
    Ok(caveats.into_iter().fold(Text::default(), |all, caveat| all.plain("\n").then(caveat)))
}
