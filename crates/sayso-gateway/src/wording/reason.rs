//! Clauses that say why, for the audit and the log. None holds what a person, an agent or the judge wrote.

use sayso_core::audit::{CancelReason, TurnRefusal};
use sayso_core::guard::Guard;
use sayso_core::judge::Objection;
use sayso_core::limit::ExceededLimit;
use sayso_core::policy::action::{self, Cause};
use sayso_core::policy::request::{AllowReason, DenyReason, HoldReason};

use super::count;

const JUDGE_FAILED: &str = "the judge could not be heard";
const JUDGE_UNSURE: &str = "the judge is unsure";

pub(crate) fn allowed(reason: &AllowReason) -> String {
    match reason {
        AllowReason::Unguarded => "the speaker holds approval.skip".to_owned(),
        AllowReason::TurnGrant => "an approver allowed it once".to_owned(),
        AllowReason::Scheduled => "its job is due, and no prohibition covers it".to_owned(),
        AllowReason::Rule(id) => format!("rule {id} allows it"),
        AllowReason::Judged(id) => format!("rule {id} allows it, as the judge reads it"),
    }
}

pub(crate) fn refused(reason: &DenyReason) -> String {
    match reason {
        DenyReason::NotAdmitted => "the speaker lacks channel.respond".to_owned(),
        DenyReason::OutsideProject => "the speaker may not use this project".to_owned(),
        DenyReason::Paused => "work is paused".to_owned(),
        DenyReason::Rule(id) => format!("rule {id} forbids it"),
        DenyReason::Judged(id) => format!("rule {id} forbids it, as the judge reads it"),
    }
}

pub(crate) fn held(reason: &HoldReason) -> String {
    match reason {
        HoldReason::NoRule => "no rule allows it".to_owned(),
        HoldReason::Unjudged(id) => {
            format!("rule {id} is a prohibition in words, and there is no fit judge to read it")
        }
        HoldReason::JudgeFailed(_) => JUDGE_FAILED.to_owned(),
        HoldReason::JudgeUnsure { .. } => JUDGE_UNSURE.to_owned(),
        HoldReason::BadCitation => "the judge leaned on a rule that does not apply".to_owned(),
    }
}

pub(crate) fn limit(exceeded: ExceededLimit) -> String {
    match exceeded {
        ExceededLimit::Characters(limit) => format!("a message may have {limit} characters at most"),
        ExceededLimit::OpenRequests(limit) => {
            format!("one person may have {} unanswered at most", count(limit as usize, "request"))
        }
        ExceededLimit::RequestsPerHour(limit) => {
            format!("one person may make {} an hour at most", count(limit as usize, "request"))
        }
        ExceededLimit::TokensPerDay(limit) => format!("one person may use {limit} tokens a day at most"),
        ExceededLimit::SpendPerDay(limit) => format!("one person may spend {limit} a day at most"),
        ExceededLimit::PendingCards(limit) => {
            format!("one person may have {} waiting for a go-ahead at most", count(limit as usize, "request"))
        }
    }
}

/// Names a guard and the permissions that pass it, which a card leaves out.
fn guard(guard: Guard) -> String {
    let [own, tier] = guard.bypasses();
    format!("guard {guard} (passed by {own} or {tier})")
}

pub(crate) fn objection(objection: &Objection) -> String {
    match objection {
        Objection::Guards(guards) => guards.iter().copied().map(guard).collect::<Vec<_>>().join(", "),
        Objection::Judge { .. } => "the judge objects".to_owned(),
        Objection::JudgeFailed(_) => JUDGE_FAILED.to_owned(),
    }
}

pub(crate) fn action_held(reason: &action::HoldReason) -> String {
    let causes = reason.causes.iter().map(|cause| match cause {
        Cause::JudgeFailed(_) => JUDGE_FAILED.to_owned(),
        Cause::JudgeUnsure { .. } => JUDGE_UNSURE.to_owned(),
        Cause::ProtectedFile(_) => "it may change a file that git or an agent obeys".to_owned(),
        Cause::Guard(triggered) => guard(*triggered),
        _ => cause.to_string(),
    });
    causes.collect::<Vec<_>>().join("; ")
}

pub(crate) fn turn_refusal(refusal: TurnRefusal) -> String {
    match refusal {
        TurnRefusal::TurnOver => super::agent::TURN_IS_OVER,
        TurnRefusal::CardDenied => "an approver did not allow it",
        TurnRefusal::CardExpired => "nobody decided on it in time",
        TurnRefusal::TooManyDenials => "too many calls were denied in this turn for another to be put to an approver",
        TurnRefusal::Limit(exceeded) => return limit(exceeded),
    }
    .to_owned()
}

pub(crate) fn cancelled(reason: &CancelReason) -> String {
    match reason {
        CancelReason::NotApproved => "its card was not approved",
        CancelReason::ByRequester => "the requester cancelled it",
        CancelReason::StopCommand => "it was stopped with /stop",
        CancelReason::ByParent => "its maker cancelled it",
        CancelReason::Prohibited(reason) => return refused(reason),
        CancelReason::RequesterShutOut => "its requester was shut out",
        CancelReason::Erased => "its requester's words were erased",
        CancelReason::PlatformRemoved => "its platform is no longer configured",
        CancelReason::ToolServerRemoved => "its tool server is no longer configured",
        CancelReason::PushedAgain => "a newer proposal for the branch replaces it",
        CancelReason::CoversDenial => "the rule would cover something that has been denied since",
        CancelReason::RuleMade => "the rule has been made",
        CancelReason::TurnEnded => "its turn has ended",
        CancelReason::Interrupted => "it was cut short after it had acted",
        CancelReason::Restored => "it was unfinished in a backup that was restored",
        CancelReason::NoUsableContent => "the agent can take none of it",
        CancelReason::EmptyReply => "the agent said nothing",
        CancelReason::OutOfTime => "the turn ran out of time",
        CancelReason::OutOfTokens => "the requester had reached their limit for the day",
        CancelReason::AgentFailed(summary) => summary,
    }
    .to_owned()
}
