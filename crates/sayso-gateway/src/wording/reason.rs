//! Clauses that say why, for the audit and the log. None holds what a person, an agent or the judge wrote.

use sayso_core::approval::{CardKind, Choice};
use sayso_core::judge::Objection;
use sayso_core::origin::SessionOrigin;
use sayso_core::policy::action::{self, Cause};
use sayso_core::policy::request::{AllowReason, DenyReason, HoldReason};
use sayso_core::rule::{Rule, Subject};

use super::{card, count, minute};
use crate::policy::limits::Excess;

const JUDGE_FAILED: &str = "the judge could not be heard";
const JUDGE_UNSURE: &str = "the judge is unsure";

pub(crate) fn ground(ground: &AllowReason) -> String {
    match ground {
        AllowReason::Unguarded => "the speaker holds approval.skip".to_owned(),
        AllowReason::TurnGrant => "an approver allowed it once".to_owned(),
        AllowReason::Scheduled => "its job is due, and no prohibition covers it".to_owned(),
        AllowReason::Rule(id) => format!("rule {id} allows it"),
        AllowReason::Judged(id) => format!("rule {id} allows it, as the judge reads it"),
    }
}

pub(crate) fn bar(bar: &DenyReason) -> String {
    match bar {
        DenyReason::NotAdmitted => "the speaker lacks channel.respond".to_owned(),
        DenyReason::Paused => "work is paused".to_owned(),
        DenyReason::Rule(id) => format!("rule {id} forbids it"),
        DenyReason::Judged(id) => format!("rule {id} forbids it, as the judge reads it"),
    }
}

pub(crate) fn doubt(doubt: &HoldReason) -> String {
    match doubt {
        HoldReason::NoRule => "no rule allows it".to_owned(),
        HoldReason::Unjudged(id) => {
            format!("rule {id} is a prohibition in words, and there is no fit judge to read it")
        }
        HoldReason::JudgeFailed(_) => JUDGE_FAILED.to_owned(),
        HoldReason::JudgeUnsure { .. } => JUDGE_UNSURE.to_owned(),
        HoldReason::BadCitation => "the judge leaned on a rule that does not apply".to_owned(),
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

pub(crate) fn action_doubt(doubt: &action::HoldReason) -> String {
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

fn kind_name(kind: &CardKind) -> &'static str {
    match kind {
        CardKind::Request { .. } => "request",
        CardKind::Action { .. } => "action",
        CardKind::Reply { .. } => "reply",
        CardKind::Change { .. } => "loosening",
        CardKind::FirstContact(_) => "first-contact",
        CardKind::Merge(..) => "merge",
    }
}

pub(crate) fn copies(kind: &CardKind, copies: usize) -> String {
    format!("the {} card goes to {}", kind_name(kind), count(copies, "chat"))
}

pub(crate) fn tapped(kind: &CardKind, choice: Choice) -> String {
    format!("“{}” on the {} card", card::label(kind, choice), kind_name(kind))
}

pub(crate) fn rule(rule: &Rule) -> String {
    let subject = match &rule.subject {
        Subject::Anything => "anything",
        Subject::Request(_) => "one exact request",
        Subject::Action(_) => "one exact action",
        Subject::Tool(_) => "a tool",
        Subject::Run(_) => "a shell pattern",
        Subject::FollowUps(_) => "follow-ups",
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
