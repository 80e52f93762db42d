//! Explanations: why someone stands as they do, and what became of a request.

use sayso_core::audit::{AuditEvent, AuditRow};
use sayso_core::id::RequestId;
use sayso_core::literal;
use sayso_core::origin::SessionOrigin;
use sayso_core::outbound::Text;
use sayso_core::policy::request::Verdict;
use sayso_core::request::{Request, RequestState};
use sayso_core::role::{Basis, Speaker};
use sayso_core::rule::Rule;
use sayso_core::time::Timestamp;
use sayso_store::{Delivery, DropCause, Ignored, Person};

use super::policy::{self, Named};
use super::{ago, card, count, masked, minute, named, prose, reason, who};

pub(crate) fn profile(person: &Person, speaker: &Speaker) -> Text {
    let (rights, account) = (&speaker.rights, &person.account);
    let text = who(person).plain(" has the role ").then(role_and_ties(speaker)).plain(".\n");
    text.then(prose(&match rights.basis {
        Basis::Blocked => format!("That leaves them without `channel.respond`, so all they send is dropped. `/guardrails unblock {account}` lifts the block."),
        _ if !rights.is_admitted() => format!("That role lacks `channel.respond`, so all they send is dropped. `/guardrails admit {account}` lets them in."),
        _ if !rights.is_guarded() => "They hold `approval.skip`, so their requests need no rule or card.".to_owned(),
        _ if speaker.profile.paused => "Work is paused, so their requests are refused until `/guardrails resume`.".to_owned(),
        _ => "Each of their requests needs a rule or a card.".to_owned(),
    }))
}

pub(super) fn role_and_ties(speaker: &Speaker) -> Text {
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

pub(crate) fn ignored(ignored: &Ignored, now: Timestamp) -> Text {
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

pub(crate) fn rule(rule: &Rule, scope: &Named, now: Timestamp) -> Text {
    let used = rule.last_used_at.map_or("never used".to_owned(), |used| format!("last used {}", ago(used, now)));
    let text = Text::default().code(&rule.id).plain(" ").then(policy::rule(rule.effect, scope, &rule.subject));
    text.then(policy::term(rule.expires_at, now)).plain(format!("; {used}."))
}

pub(crate) fn lately(events: &[AuditRow]) -> Text {
    if events.is_empty() {
        return Text::default();
    }
    events.iter().fold(Text::default().plain("\n").bold("Lately"), |text, recorded| {
        let request = recorded.entry.request.map_or_else(String::new, |id| format!(" (request {id})"));
        text.line().then(event(recorded)).plain(request)
    })
}

pub(crate) fn no_such_request(id: RequestId) -> Text {
    prose(&format!("There is no request {id}."))
}

/// `words` is what was asked, if the reader may see it.
pub(crate) fn request(request: &Request, words: Option<&str>, events: &[AuditRow], delivery: Delivery) -> Text {
    let input = &request.input;
    let person = named(&input.user_message.speaker, &input.origin.account());
    let mut text =
        Text::default().plain(format!("Request {}: at {}, ", request.id, minute(request.made_at))).then(person);
    let verb = match &input.origin {
        SessionOrigin::Cron { job, .. } => format!("had job {job} run"),
        SessionOrigin::Subagent { .. } => "had a subagent start".to_owned(),
        SessionOrigin::Tui | SessionOrigin::Channel(_) => "wrote".to_owned(),
    };
    text = text.plain(format!(", as {}, {verb} in ", input.user_message.role)).code(input.origin.place()).plain(".");
    if let Some(words) = words.filter(|words| !words.is_empty()) {
        text = text.block(literal::shorten(&masked(words), 200));
    }
    let now = match (request.state, delivery) {
        (RequestState::Held, _) => "It is waiting on its card.",
        (RequestState::Queued, _) => "It is with the agent, or next in line.",
        (RequestState::Parked, _) => "It is parked until its action card is decided.",
        (RequestState::Vetting, _) => "Its reply is waiting on a card.",
        (RequestState::Refused, _) => "It never reached the agent.",
        (RequestState::Stopped, _) => "It ended without a reply.",
        (RequestState::Answered, Delivery::Waiting) => "It was answered, and the outbox is still trying to deliver.",
        (RequestState::Answered, Delivery::Failed) => "It was answered, but not every message could be delivered.",
        (RequestState::Answered, Delivery::Done) => "It was answered, and the reply was delivered.",
    };
    events.iter().fold(text, |text, recorded| text.line().then(event(recorded))).line().plain(now)
}

fn event(recorded: &AuditRow) -> Text {
    let entry = &recorded.entry;
    let mut text =
        Text::default().plain(format!("{}: {}", minute(recorded.at), entry.event.to_string().replace('_', " ")));
    if let (AuditEvent::RuleMade | AuditEvent::RuleRevoked | AuditEvent::RuleLapsed, Some(rule)) =
        (entry.event, &entry.rule)
    {
        text = text.plain(" ").code(rule);
    }
    text = entry.actor.iter().fold(text, |text, actor| text.plain(" by ").code(actor));
    match super::audit::reason(&entry.reason) {
        reason if reason.is_empty() => text,
        reason => text.plain(format!(": {reason}")),
    }
}

pub(crate) fn trial(person: &Person, speaker: &Speaker, verdict: &Verdict) -> Text {
    let (disposition, why) = match verdict {
        Verdict::Allow(why) => ("It would be allowed", reason::allowed(why)),
        Verdict::Refuse(why) if !speaker.rights.is_admitted() => ("It would be dropped", reason::refused(why)),
        Verdict::Refuse(why) => ("It would be refused", reason::refused(why)),
        Verdict::Hold(why) => ("It would raise a card", masked(&card::held_in_full(why))),
        Verdict::Consult(_) => ("It would go to the judge", "a rule in words applies".to_owned()),
    };
    let text = Text::default().bold(disposition).plain(format!(": {why}.\nThat is for ")).then(who(person));
    text.plain(format!(", as {} in ", speaker.rights.role)).code(speaker.origin.chat()).plain(". Nothing was run.")
}
