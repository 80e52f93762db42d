//! For whoever made a request, in the chat where they made it. Others may be reading, so no rule's words appear.

use std::time::Duration;

use sayso_core::action::Action;
use sayso_core::adapter::Fault;
use sayso_core::agent::Refusal;
use sayso_core::audit::CancelReason;
use sayso_core::id::JobId;
use sayso_core::inbound::Attachment;
use sayso_core::limit::ExceededLimit;
use sayso_core::literal;
use sayso_core::media::extract::ExtractError;
use sayso_core::outbound::Text;
use sayso_core::policy::request::DenyReason;
use sayso_core::time::spell;
use sayso_store::OutboxOp;

use super::{masked, prose, reason, tool};

/// Why an attachment did not reach the agent.
pub(crate) enum LeftOut {
    Kind,
    /// It is of no known format, as is text in a legacy encoding.
    Unreadable,
    Size(u64),
    SizeForAgent(u64),
    Download,
    /// It is a recording or a PDF, and gave no words.
    Words(ExtractError),
}

pub(crate) fn holding() -> Text {
    prose("That needs a go-ahead first. I've asked, and will answer here.")
}

pub(crate) fn holding_action(action: &Action) -> Text {
    prose("Using ").code(tool(action)).plain(" needs a go-ahead first. I've asked.")
}

pub(crate) fn holding_reply() -> Text {
    prose("My answer is ready, and needs a go-ahead before I post it. I've asked.")
}

pub(crate) fn already_waiting() -> Text {
    prose("You've asked that already, and it is still waiting for a go-ahead. `/status` shows your requests.")
}

pub(crate) fn owners_asked() -> Text {
    prose("I've passed your message on, and will answer if you are let in.")
}

pub(crate) fn nobody_reachable() -> Text {
    prose(
        "That needs a go-ahead, and I can't reach anyone who could give it. An owner will find it under `/guardrails pending`.",
    )
}

pub(crate) fn denied() -> Text {
    prose("Sorry, that wasn't approved.")
}

pub(crate) fn expired() -> Text {
    prose("Sorry, nobody decided on that in time. Ask again if you still need it.")
}

pub(crate) fn reason(approver: &str, reason: &str) -> Text {
    Text::default().bold(literal::name(approver)).plain(" says why:").block(reason)
}

pub(crate) fn paused() -> Text {
    prose("Sorry, I've been paused. Ask again later.")
}

/// Someone who is no longer admitted is a guest, and is told nothing.
pub(crate) fn refused(why: &DenyReason) -> Option<Text> {
    match why {
        DenyReason::NotAdmitted => None,
        DenyReason::OutsideProject => {
            Some(prose("Sorry, the project that this chat is in is not open to you. `/project` lists those that are."))
        }
        DenyReason::Paused => Some(paused()),
        DenyReason::Rule(_) | DenyReason::Judged(_) => Some(prose("Sorry, a rule here doesn't allow that.")),
    }
}

pub(crate) fn over_limit(limit: ExceededLimit) -> Text {
    let advice = match limit {
        ExceededLimit::Characters(_) => "Send something shorter.",
        ExceededLimit::OpenRequests(_) | ExceededLimit::PendingCards(_) => "`/status` shows yours, and can cancel one.",
        ExceededLimit::RequestsPerHour(_) | ExceededLimit::TokensPerDay(_) | ExceededLimit::SpendPerDay(_) => {
            "Ask again later."
        }
    };
    prose(&format!("Sorry, I can't take that: {}. {advice}", reason::limit(limit)))
}

pub(crate) fn change_approved(was_made: bool) -> Text {
    prose(if was_made {
        "An owner approved your change, and it is made."
    } else {
        "An owner approved your change, but it could no longer be made."
    })
}

pub(crate) fn failed(summary: &str) -> Text {
    Text::default().plain(format!("Sorry, I couldn't answer: {summary}."))
}

pub(crate) fn empty_reply() -> Text {
    prose("The agent finished without a reply.")
}

pub(crate) fn out_of_time(limit: Duration) -> Text {
    prose(&format!("Sorry, that took over {}, so I stopped.", spell(limit)))
}

pub(crate) fn interrupted(done: &[Action]) -> Text {
    prose("I was interrupted while working on that, and haven't started again, so that nothing is done twice.")
        .then(already_used(done))
}

pub(crate) fn ended_after(done: &[Action]) -> Text {
    prose("That request has ended.").then(already_used(done))
}

/// Names the tools that a turn used before it ended, as a sentence to follow another. It is empty if there are none.
pub(crate) fn already_used(done: &[Action]) -> Text {
    super::tools_used(" I had already used ", done)
}

pub(crate) fn restored() -> Text {
    prose("I was restored from a backup made while that was under way, and may have done it already. Ask again if not.")
}

pub(crate) fn set_aside() -> Text {
    failed("my record of that request is damaged. Please ask again")
}

pub(crate) fn outcome_unknown(action: &Action) -> Text {
    prose("I had started ").code(tool(action)).plain(", and don't know whether it finished. I won't repeat it.")
}

pub(crate) fn action_refused(action: &Action, refusal: &Refusal) -> Text {
    let why = literal::shorten(&masked(&refusal.0), 300);
    prose("I didn't use ").code(tool(action)).plain(format!(": {why}."))
}

pub(crate) fn job_expired(job: &JobId) -> Text {
    prose(&format!("The scheduled job `{job}` has expired. Ask for it again if you still need it."))
}

pub(crate) fn left_out(attachments: &[(&Attachment, LeftOut)]) -> Text {
    attachments.iter().fold(Text::default(), |text, (attachment, why)| {
        let why = match why {
            LeftOut::Kind => "this agent can't take that kind".to_owned(),
            LeftOut::Unreadable => "I can't read it. If it is text, save it as UTF-8 and send it again".to_owned(),
            LeftOut::Size(limit) => format!("a request may bring {} at most", super::card::size(*limit)),
            LeftOut::SizeForAgent(limit) => {
                format!("this agent takes no file over about {}", super::card::size(*limit))
            }
            LeftOut::Words(ExtractError::NoWords) => "I found no words in it".to_owned(),
            LeftOut::Words(ExtractError::Unreadable) => "it is damaged or needs a password".to_owned(),
            LeftOut::Words(ExtractError::Transcriber(_)) => "it could not be transcribed just now".to_owned(),
            LeftOut::Download => "I couldn't download it".to_owned(),
        };
        let name = attachment.name.iter().fold(Text::default(), |text, name| text.plain(" ").code(literal::name(name)));
        text.line().plain(format!("I left out the {}", attachment.kind)).then(name).plain(format!(": {why}."))
    })
}

pub(crate) fn withdrawn(why: &CancelReason) -> Text {
    Text::default().plain(format!("Sorry, I can't go on with that: {}.", reason::cancelled(why)))
}

pub(crate) fn late(waited: Duration) -> Text {
    prose(&format!("That has waited {}, and I'm only starting on it now. `/stop` stops me.", spell(waited)))
}

pub(crate) fn undelivered(operation: &OutboxOp, fault: &Fault) -> Text {
    let what = if matches!(operation, OutboxOp::PostFile { .. }) { "a file" } else { "all of my answer" };
    Text::default().plain(format!("Sorry, I couldn't deliver {what}. {}", fault.cause))
}
