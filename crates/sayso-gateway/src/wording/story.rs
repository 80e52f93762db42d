//! The explanations that `why` and `test` give.

use std::collections::HashSet;

use sayso_core::audit::{AuditEvent, AuditReason, AuditRow};
use sayso_core::literal;
use sayso_core::origin::SessionOrigin;
use sayso_core::outbound::Text;
use sayso_core::policy::request::Verdict;
use sayso_core::request::RequestState;
use sayso_core::role::{Basis, Speaker};
use sayso_core::time::Timestamp;
use sayso_store::{Delivery, DropCause, Ignored};

use super::{ago, card, count, masked, minute, named, policy, prose, reason, tasks, usage, who};
use crate::views::{DryRun, PersonReport, PersonView, RequestReport, RuleView};

/// How many of a request's latest events `why` shows.
const EVENTS_SHOWN: usize = 20;

/// Renders `why <person>`.
pub(crate) fn person(report: &PersonReport, now: Timestamp) -> Text {
    let dropped = report.ignored.iter().map(|record| ignored(record, now));
    let lines = dropped.chain(report.rules.iter().map(|view| rule(view, now)));
    lines.fold(profile(&report.subject), |text, line| text.line().then(line)).then(recent_events(&report.recent_events))
}

fn profile(PersonView { person, speaker }: &PersonView) -> Text {
    let (rights, account) = (&speaker.rights, &person.account);
    let text = who(person).plain(" has the role ").then(role_and_groups(speaker)).plain(".\n");
    text.then(prose(&match rights.basis {
        Basis::Blocked => format!("That leaves them without `channel.respond`, so all they send is dropped. `/guardrails unblock {account}` lifts the block."),
        _ if !rights.is_admitted() => format!("That role lacks `channel.respond`, so all they send is dropped. `/guardrails admit {account}` lets them in."),
        _ if !rights.is_guarded() => "They hold `approval.skip`, so their requests need no rule or card.".to_owned(),
        _ if speaker.profile.paused => "Work is paused, so their requests are refused until `/guardrails resume`.".to_owned(),
        _ => "Each of their requests needs a rule or a card.".to_owned(),
    }))
}

/// Renders someone's role with its basis, their groups and their linked accounts.
pub(super) fn role_and_groups(speaker: &Speaker) -> Text {
    let (rights, profile, own) = (&speaker.rights, &speaker.profile, speaker.origin.account());
    let mut text = Text::default().plain(format!("{}, {}", rights.role, rights.basis));
    for group in &profile.groups {
        text = text.plain("; in ").code(format!("group:{group}"));
    }
    profile
        .accounts
        .iter()
        .filter(|account| **account != own)
        .fold(text, |text, account| text.plain("; also ").code(account))
}

fn ignored(ignored: &Ignored, now: Timestamp) -> Text {
    let cause = match ignored.cause {
        DropCause::Guest => "as a guest",
        DropCause::Blocked => "as blocked",
        DropCause::Bot => "as a bot, which can start nothing",
        DropCause::Anonymous => "for posting anonymously, which holds no role",
    };
    let events = count(ignored.events as usize, "time");
    Text::default()
        .plain(format!("Dropped {events} {cause}, last {} in ", ago(ignored.last_at, now)))
        .code(&ignored.chat)
        .plain(".")
}

/// Renders a rule with its id, its expiry and its last use.
pub(super) fn rule(RuleView { rule, scope, project }: &RuleView, now: Timestamp) -> Text {
    let used = rule.last_used_at.map_or("never used".to_owned(), |used| format!("last used {}", ago(used, now)));
    let text = Text::default().code(&rule.id).plain(" ").then(policy::rule(
        rule.effect,
        scope,
        &rule.subject,
        project.as_ref(),
    ));
    text.then(policy::term(rule.expires_at, now)).plain(format!("; {used}."))
}

fn recent_events(events: &[AuditRow]) -> Text {
    if events.is_empty() {
        return Text::default();
    }
    events.iter().fold(Text::default().plain("\n").bold("Lately"), |text, row| {
        let request = row.entry.request.map_or_else(String::new, |id| format!(" (request {id})"));
        text.line().then(event(row)).plain(request)
    })
}

/// Renders `why <request>`.
pub(crate) fn request(request: &RequestReport) -> Text {
    let person = named(&request.name, &request.origin.account());
    let mut text =
        Text::default().plain(format!("Request {}: at {}, ", request.id, minute(request.made_at))).then(person);
    let verb = match &request.origin {
        SessionOrigin::Cron { job, .. } => format!("had job {job} run"),
        SessionOrigin::Subagent { .. } => "had a subagent start".to_owned(),
        SessionOrigin::Tui | SessionOrigin::Channel(_) => "wrote".to_owned(),
    };
    text = text.plain(format!(", as {}, {verb} in ", request.role)).code(request.origin.place()).plain(".");
    if let Some(words) = &request.words {
        text = text.block(literal::shorten(&masked(words), 200));
    }
    let state = outcome(request.state, request.delivery);
    let events = telling_events(&request.events);
    let left_out = events.len().saturating_sub(EVENTS_SHOWN);
    if left_out > 0 {
        let all = format!("`sayso audit --request {}` also has {}.", request.id, count(left_out, "earlier event"));
        text = text.line().then(prose(&all));
    }
    text = events.into_iter().skip(left_out).fold(text, |text, row| text.line().then(event(row)));
    if !request.steps.is_empty() {
        text = text.line().then(tasks::steps(&request.steps));
    }
    if request.usage.tokens.total() > 0 {
        text = text.line().plain(format!("It used {}.", usage::breakdown(&request.usage)));
    }
    text.line().plain(state)
}

/// Says where a request stands.
pub(crate) fn outcome(state: RequestState, delivery: Delivery) -> &'static str {
    match (state, delivery) {
        (RequestState::Held, _) => "It is waiting on its card.",
        (RequestState::Queued, _) => "It is with the agent, or next in line.",
        (RequestState::Parked, _) => "It is parked until its card is decided.",
        (RequestState::Vetting, _) => "Its reply is waiting on a card.",
        (RequestState::Refused, _) => "It never reached the agent.",
        (RequestState::Stopped, _) => "It ended without a reply.",
        (RequestState::Answered, Delivery::Waiting) => "It was answered, and the outbox is still trying to deliver.",
        (RequestState::Answered, Delivery::Failed) => "It was answered, but not every message could be delivered.",
        (RequestState::Answered, Delivery::Done) => "It was answered, and the reply was delivered.",
    }
}

/// Leaves out each allowed call but the first of its tool and reason, since the list of calls has them all.
fn telling_events(events: &[AuditRow]) -> Vec<&AuditRow> {
    let mut seen = HashSet::new();
    let is_telling = |row: &&AuditRow| {
        !matches!((row.entry.event, &row.entry.reason), (AuditEvent::ActionAllowed, AuditReason::Action { .. }))
            || seen.insert(super::audit::reason(&row.entry.reason))
    };
    events.iter().filter(is_telling).collect()
}

fn event(row: &AuditRow) -> Text {
    let entry = &row.entry;
    let mut text = Text::default().plain(format!("{}: {}", minute(row.at), entry.event.to_string().replace('_', " ")));
    if let (AuditEvent::RuleMade | AuditEvent::RuleRevoked | AuditEvent::RuleLapsed, Some(rule)) =
        (entry.event, &entry.rule)
    {
        text = text.plain(" ").code(rule);
    }
    text = entry.actor.iter().fold(text, |text, actor| text.plain(" by ").code(actor));
    if let (AuditEvent::CardApproved | AuditEvent::CardDenied, Some(rule)) = (entry.event, &entry.rule) {
        text = text.plain(", a deputy by rule ").code(rule);
    }
    match super::audit::reason(&entry.reason) {
        reason if reason.is_empty() => text,
        reason => text.plain(format!(": {reason}")),
    }
}

/// Renders `test <person> <text>`.
pub(crate) fn dry_run(DryRun { subject: PersonView { person, speaker }, verdict }: &DryRun) -> Text {
    let (outcome, why) = match verdict {
        Verdict::Allow(why) => ("It would be allowed", reason::allowed(why)),
        Verdict::Refuse(why) if !speaker.rights.is_admitted() => ("It would be dropped", reason::refused(why)),
        Verdict::Refuse(why) => ("It would be refused", reason::refused(why)),
        Verdict::Hold(why) => ("It would raise a card", masked(&card::held_in_full(why))),
        Verdict::Consult(_) => ("It would go to the judge", "a rule in words applies".to_owned()),
    };
    let text = Text::default().bold(outcome).plain(format!(": {why}.\nThat is for ")).then(who(person));
    text.plain(format!(", as {} in ", speaker.rights.role)).code(speaker.origin.chat()).plain(". Nothing was run.")
}
