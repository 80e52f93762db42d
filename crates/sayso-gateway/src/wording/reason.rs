//! Clauses that say why, for the audit and the log. None holds what a person, an agent or the judge wrote.

use sayso_core::action::{self, Cause};
use sayso_core::approval::{Choice, Matter};
use sayso_core::judge::Objection;
use sayso_core::origin::SessionOrigin;
use sayso_core::rule::{Rule, Subject};
use sayso_core::triage::{Bar, Doubt, Ground};

use super::{card, count, minute};
use crate::limits::Excess;

const JUDGE_FAILED: &str = "the judge could not be heard";
const JUDGE_UNSURE: &str = "the judge is unsure";

pub(crate) fn ground(ground: &Ground) -> String {
    match ground {
        Ground::Unguarded => "the speaker holds approval.skip".to_owned(),
        Ground::TurnGrant => "an approver allowed it once".to_owned(),
        Ground::Scheduled => "its job is due, and no prohibition covers it".to_owned(),
        Ground::Rule(id) => format!("rule {id} allows it"),
        Ground::Judged(id) => format!("rule {id} allows it, as the judge reads it"),
    }
}

pub(crate) fn bar(bar: &Bar) -> String {
    match bar {
        Bar::NotAdmitted => "the speaker lacks channel.respond".to_owned(),
        Bar::Paused => "work is paused".to_owned(),
        Bar::Rule(id) => format!("rule {id} forbids it"),
        Bar::Judged(id) => format!("rule {id} forbids it, as the judge reads it"),
    }
}

pub(crate) fn doubt(doubt: &Doubt) -> String {
    match doubt {
        Doubt::NoRule => "no rule allows it".to_owned(),
        Doubt::Unjudged(id) => format!("rule {id} is a prohibition in words, and there is no fit judge to read it"),
        Doubt::JudgeFailed(_) => JUDGE_FAILED.to_owned(),
        Doubt::JudgeUnsure { .. } => JUDGE_UNSURE.to_owned(),
        Doubt::BadCitation => "the judge leaned on a rule that does not apply".to_owned(),
    }
}

pub(crate) fn excess(excess: Excess) -> String {
    match excess {
        Excess::Characters(limit) => format!("a message may have {limit} characters at most"),
        Excess::OpenRequests(limit) => {
            format!("one person may have {} unanswered at most", count(limit as usize, "request"))
        }
        Excess::RequestsPerHour(limit) => {
            format!("one person may make {} an hour at most", count(limit as usize, "request"))
        }
        Excess::TokensPerDay(limit) => format!("one person may use {limit} tokens a day at most"),
        Excess::PendingCards(limit) => {
            format!("one person may have {} waiting for a go-ahead at most", count(limit as usize, "request"))
        }
    }
}

pub(crate) fn objection(objection: &Objection) -> String {
    match objection {
        Objection::Guards(guards) => guards.iter().map(|guard| format!("guard {guard}")).collect::<Vec<_>>().join(", "),
        Objection::Judge { .. } => "the judge objects".to_owned(),
        Objection::JudgeFailed(_) => JUDGE_FAILED.to_owned(),
    }
}

pub(crate) fn action_doubt(doubt: &action::Doubt) -> String {
    let causes = doubt.causes.iter().map(|cause| match cause {
        Cause::JudgeFailed(_) => JUDGE_FAILED.to_owned(),
        Cause::JudgeUnsure { .. } => JUDGE_UNSURE.to_owned(),
        Cause::ProtectedFile(_) => "it may change a file that git or an agent obeys".to_owned(),
        Cause::Guard(guard) => format!("guard {guard}"),
        _ => cause.to_string(),
    });
    causes.collect::<Vec<_>>().join("; ")
}

pub(crate) fn stamped(origin: &SessionOrigin) -> String {
    match origin {
        SessionOrigin::Cron { job, .. } => format!("job {job} is due"),
        _ => "a subagent was spawned".to_owned(),
    }
}

fn kind(matter: &Matter) -> &'static str {
    match matter {
        Matter::Request { .. } => "request",
        Matter::Action { .. } => "action",
        Matter::Reply { .. } => "reply",
        Matter::Change { .. } => "loosening",
        Matter::FirstContact(_) => "first-contact",
        Matter::Merge(..) => "merge",
    }
}

pub(crate) fn copies(matter: &Matter, copies: usize) -> String {
    format!("the {} card goes to {}", kind(matter), count(copies, "chat"))
}

pub(crate) fn tapped(matter: &Matter, choice: Choice) -> String {
    format!("“{}” on the {} card", card::label(matter, choice), kind(matter))
}

pub(crate) fn rule(rule: &Rule) -> String {
    let subject = match &rule.subject {
        Subject::Anything => "anything",
        Subject::Request(_) => "one exact request",
        Subject::Action(_) => "one exact action",
        Subject::Tool(_) => "a tool",
        Subject::Run(_) => "a shell pattern",
        Subject::Task(_) => "a task",
        Subject::Words(_) => "a subject in words",
    };
    format!(
        "{} {} {subject}{}",
        rule.effect,
        rule.scope,
        rule.expires_at.map_or_else(String::new, |end| format!(" until {}", minute(end)))
    )
}
