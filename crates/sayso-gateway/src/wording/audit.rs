//! The audit's reasons as clauses, for `why`, `sayso audit` and the log.

use sayso_core::approval::CardKindName;
use sayso_core::audit::{ActionReason, AuditReason, ClaimRefusal, JobRemoval, JobSkip, RuleSummary, SubjectKind};
use sayso_core::permission::Permission;

use super::{answer, card, count, minute, reason as clause};

/// Renders an audit row's reason as a clause. It is empty if the event says all that there is to say.
pub fn reason(reason: &AuditReason) -> String {
    match reason {
        AuditReason::None => String::new(),
        AuditReason::Sentence(sentence) => sentence.clone(),
        AuditReason::RequestAllowed(reason) => clause::allowed(reason),
        AuditReason::RequestRefused(reason) => clause::refused(reason),
        AuditReason::RequestHeld(reason) => clause::held(reason),
        AuditReason::Limit(exceeded) => clause::limit(*exceeded),
        AuditReason::AskedAgain => "asked again while on its card".to_owned(),
        AuditReason::Answered => "the reply is on its way".to_owned(),
        AuditReason::JoinedTurn(request) => format!("it joined the turn of request {request}"),
        AuditReason::AwaitsActionCard => "it waits for its card".to_owned(),
        AuditReason::Cancelled(reason) => clause::cancelled(reason),
        AuditReason::ReplyHeld(objection) => clause::objection(objection),
        AuditReason::Action { tool, reason } => match reason {
            ActionReason::Allowed(reason) => format!("{tool}: {reason}"),
            ActionReason::Refused(reason) => format!("{tool}: {}", reason.summary()),
            ActionReason::Held(reason) => format!("{tool}: {}", clause::action_held(reason)),
            ActionReason::RefusedByTurn(refusal) => format!("{tool}: {}", clause::turn_refusal(*refusal)),
            ActionReason::OutcomeUnknown => format!("{tool} may or may not have finished"),
        },
        AuditReason::Host { host, access, reason } => {
            format!("{} {host}: {}", super::host::verb(*access), super::host::clause(reason))
        }
        AuditReason::ProjectChosen(project) => format!("/project {project}"),
        AuditReason::Proposal(id) => format!("proposal {id}"),
        AuditReason::ProposalHeld(why) => super::proposal::held(why),
        AuditReason::NotPublished(why) => super::proposal::failure(why),
        AuditReason::CardSent { kind, chats } => {
            format!("the {} card goes to {}", card_kind(*kind), count(*chats, "chat"))
        }
        AuditReason::CardDecided { kind, choice } => {
            format!("“{}” on the {} card", card::label(*kind, *choice), card_kind(*kind))
        }
        AuditReason::CardExpired => "nobody decided in time".to_owned(),
        AuditReason::TapRefused(why) => super::tap::ineligible(why).to_string(),
        AuditReason::Command(name) => format!("/{name}"),
        AuditReason::CommandRefused { command, reason } => answer::command_refused(command, reason).to_string(),
        AuditReason::CommandProhibited { command, reason } => format!("/{command}: {}", clause::refused(reason)),
        AuditReason::Rule(summary) => rule(summary),
        AuditReason::Role(role) => role.to_string(),
        AuditReason::RoleClaimed(role) => format!("{role}, by a claim code"),
        AuditReason::ClaimFor(role) => format!("for {role}"),
        AuditReason::ClaimRefused(refusal) => claim_refusal(*refusal).to_owned(),
        AuditReason::Group(group) => group.to_string(),
        AuditReason::LinkedWith(account) => format!("with {account}"),
        AuditReason::ChatMovedTo(chat) => format!("it is now {chat}"),
        AuditReason::JobScheduled { job, schedule, due_at, expires_at } => {
            answer::job_timing(job, schedule, *due_at, *expires_at)
        }
        AuditReason::JobDue(job) => format!("job {job} is due"),
        AuditReason::JobSkipped { job, reason } => format!("job {job} was skipped: {}", job_skip(*reason)),
        AuditReason::JobRemoved { job, reason } => format!("job {job}: {}", job_removal(*reason)),
        AuditReason::SubagentSpawned => "a subagent was spawned".to_owned(),
        AuditReason::JudgeFit(judge) => format!("{judge} is fit"),
        AuditReason::JudgeUnfit(judge) => format!("{judge} is unfit, and will not be used"),
        AuditReason::SendFailed(fault) => fault.to_string(),
        AuditReason::Erased { requests } => format!("{requests} requests"),
        AuditReason::CorruptRow(record) => format!("{record} can't be read"),
    }
}

fn card_kind(kind: CardKindName) -> &'static str {
    match kind {
        CardKindName::Request => "request",
        CardKindName::Action => "action",
        CardKindName::Host => "host",
        CardKindName::SetupHosts => "setup",
        CardKindName::Proposal => "proposal",
        CardKindName::File => "file",
        CardKindName::Reply => "reply",
        CardKindName::Suggestion => "suggestion",
        CardKindName::Renewal => "renewal",
        CardKindName::Limit => "limit",
        CardKindName::Change => "loosening",
        CardKindName::FirstContact => "first-contact",
        CardKindName::Merge => "merge",
    }
}

fn rule(RuleSummary { effect, scope, subject, project, expires_at }: &RuleSummary) -> String {
    let subject = match subject {
        SubjectKind::Anything => "anything",
        SubjectKind::Request => "one exact request",
        SubjectKind::Action => "one exact action",
        SubjectKind::Tool => "a tool",
        SubjectKind::Run => "a shell pattern",
        SubjectKind::FollowUps => "follow-ups",
        SubjectKind::Task => "a task",
        SubjectKind::Host => "a host",
        SubjectKind::Send => "sending to a host",
        SubjectKind::Push => "pushes",
        SubjectKind::Deputy => "deciding cards as a deputy",
        SubjectKind::Words => "a subject in words",
    };
    let expiry = expires_at.map_or_else(String::new, |end| format!(" until {}", minute(end)));
    let project = project.as_ref().map_or_else(String::new, |project| format!(" in project:{project}"));
    format!("{effect} {scope} {subject}{project}{expiry}")
}

fn claim_refusal(refusal: ClaimRefusal) -> &'static str {
    match refusal {
        ClaimRefusal::Invalid => "the code is wrong, used or expired",
        ClaimRefusal::TooManyAttempts => "the code came after too many attempts, and is now void",
        ClaimRefusal::ShownInSharedChat => "the code was shown in a shared chat, and is now void",
        ClaimRefusal::WouldDemoteOwner => "an owner sent a code for a lesser role, and it is now void",
    }
}

fn job_skip(reason: JobSkip) -> String {
    match reason {
        JobSkip::MakerLacksPermission => format!("its maker no longer holds {}", Permission::CRON_SCHEDULE),
        JobSkip::Paused => "work is paused".to_owned(),
        JobSkip::StillRunning => "its last run has not ended".to_owned(),
        JobSkip::Limit(exceeded) => clause::limit(exceeded),
    }
}

fn job_removal(reason: JobRemoval) -> &'static str {
    match reason {
        JobRemoval::OnRequest => "it was removed",
        JobRemoval::Expired => "it expired",
        JobRemoval::MakerShutOut => "its maker was shut out",
        JobRemoval::MakerErased => "its maker's words were erased",
    }
}
