//! Answers to commands.

use std::process::ExitStatus;
use std::time::Duration;

use sayso_core::adapter::CommandInfo;
use sayso_core::command::CommandDenyReason;
use sayso_core::guardrails::FORMS;
use sayso_core::id::{JobId, RequestId};
use sayso_core::match_rule::rules_for;
use sayso_core::origin::{Audience, Platform};
use sayso_core::outbound::Text;
use sayso_core::role::{Rights, Speaker};
use sayso_core::schedule::Schedule;
use sayso_core::time::{Timestamp, spell};
use sayso_store::{Job, Person};

use super::{count, masked, minute, named, policy, prose, requester, who};
use crate::settings::BuiltIn;
use crate::views::ChangeOutcome;

/// Returns a command's description in the menu and in `/help`.
pub(crate) fn purpose(command: BuiltIn) -> &'static str {
    match command {
        BuiltIn::Help => "What I do, and the commands you can use",
        BuiltIn::Whoami => "Your role and ids",
        BuiltIn::Status => "Your open requests, with a button to cancel each",
        BuiltIn::Usage => "Requests, tokens and cost, for 30 days or a period such as 7d",
        BuiltIn::Stop => "Stop what I'm doing for you here",
        BuiltIn::New => "Start this conversation afresh",
        BuiltIn::Project => "List your projects, or start afresh in one",
        BuiltIn::Diff => "The changes that I have made to the repository here",
        BuiltIn::Memory => "See and forget my notes for this chat",
        BuiltIn::Timezone => "See or set your time zone",
        BuiltIn::Console => "A link that signs you in to the console",
        BuiltIn::Guardrails => "See and change who may do what",
        BuiltIn::Reload => "Read the configuration again",
    }
}

pub(crate) fn help(rights: &Rights, commands: impl Iterator<Item = CommandInfo>) -> Text {
    let waits = if rights.is_guarded() { " A request may have to wait for an owner's go-ahead." } else { "" };
    let text =
        prose(&format!("I pass your messages to an AI agent. In a shared chat, mention me or reply to me.{waits}\n"));
    commands.fold(text, |text, command| {
        text.plain("\n").code(format!("/{}", command.name)).plain(format!(" – {}", command.description))
    })
}

pub(crate) fn guardrails_help() -> Text {
    let forms = FORMS.iter().fold(Text::default(), |text, (verb, arguments, purpose)| {
        text.line().code(format!("/guardrails {verb} {arguments}").trim()).plain(format!(" – {purpose}"))
    });
    forms.then(prose(
        "\n\nA scope is `everyone`, `here`, `group:<name>` or a person. A person is a mention, a reply to them, or `<platform>:<id>`. \
         A subject is `anything`, `tool <name>`, `run <pattern>`, `host <name>`, `send <name>`, `push`, or a few words for the judge.\n\n\
         For example: `/guardrails allow everyone anything for 7d`",
    ))
}

pub(crate) fn whoami(speaker: &Speaker, name: &str) -> Text {
    let rights = &speaker.rights;
    let mut text = prose("You are ")
        .then(named(name, &speaker.origin.account()))
        .plain(format!(", with the role {}, {}.", rights.role, rights.basis));
    if !speaker.profile.groups.is_empty() {
        text = text.plain(format!(
            "\nGroups: {}.",
            speaker.profile.groups.iter().map(|group| group.as_str()).collect::<Vec<_>>().join(", ")
        ));
    }
    if let Some(origin) = speaker.origin.channel().filter(|origin| origin.platform != Platform::Terminal) {
        let [person, chat] = rules_for(origin);
        text = text.plain("\nMatch rule for you: ").code(person);
        if origin.audience == Audience::Shared {
            text = text.plain("\nMatch rule for this chat: ").code(chat);
        }
    }
    text.plain(if rights.is_guarded() {
        "\nYour requests need a rule or a go-ahead."
    } else {
        "\nYour requests need no go-ahead."
    })
}

pub(crate) fn no_such_command(name: &str, near: Option<&str>) -> Text {
    let hint = near.map_or_else(|| "`/help` lists the commands.".to_owned(), |near| format!("Did you mean `/{near}`?"));
    prose(&format!("There is no `/{name}`. {hint}"))
}

pub(crate) fn takes_no_arguments(name: &str) -> Text {
    prose(&format!("`/{name}` takes nothing after it, so I did nothing. Send it alone."))
}

pub(crate) fn command_refused(name: &str, why: &CommandDenyReason) -> Text {
    prose(&match why {
        CommandDenyReason::Lacks(permission) => {
            format!("`/{name}` needs the permission `{permission}`, which your role lacks.")
        }
        CommandDenyReason::NotAuthorized => {
            format!("`/{name}` is only for owners and for those in `[commands] allow_from`.")
        }
        CommandDenyReason::SwitchedOff => {
            format!("`/{name}` is off, as all commands are under `[commands] when_off = \"deny\"`.")
        }
        CommandDenyReason::NotNative => {
            format!("Typed commands are off here. Choose `/{name}` from the slash command menu.")
        }
    })
}

pub(crate) fn too_many_commands(limit: u32) -> Text {
    prose(&format!("That is over {limit} commands in a minute. I'll ignore any more until it has passed."))
}

pub(crate) fn sent_directly() -> Text {
    prose("I'm answering in our direct chat. If nothing comes, write to me there first.")
}

pub(crate) fn nothing_open() -> Text {
    prose("You have no open requests.")
}

pub(crate) fn cancelled(id: RequestId) -> Text {
    prose(&format!("Request {id} is cancelled."))
}

pub(crate) fn no_open_request(id: RequestId) -> Text {
    prose(&format!("You have no open request {id}."))
}

pub(crate) fn stopped(requests: usize) -> Text {
    prose(&if requests == 0 {
        "There is nothing of yours to stop here.".to_owned()
    } else {
        format!("Stopped {}.", count(requests, "request"))
    })
}

/// Says whose consent `/new` still needs.
pub(crate) fn restart_awaits(others: &[Person], within: Duration) -> Text {
    const NAMED: usize = 5;
    let mut text = prose("This conversation is not yours alone, so I've kept it. It also holds the work of ");
    for (index, other) in others.iter().take(NAMED).enumerate() {
        text = text.plain(if index == 0 { "" } else { ", " }).then(who(other));
    }
    if others.len() > NAMED {
        text = text.plain(format!(" and {} more", others.len() - NAMED));
    }
    let ending = format!(". It starts afresh if they too send `/new` within {}, or if an admin does.", spell(within));
    text.then(prose(&ending))
}

pub(crate) fn question_lapsed() -> Text {
    prose("That question is not open for you, so I did nothing. Send the command again.")
}

pub(crate) fn store_failed() -> Text {
    prose("I couldn't read my store, so I can't say. `sayso doctor` names the cause.")
}

pub(crate) fn restarted() -> Text {
    prose("This conversation starts afresh. The agent won't see what was said before.")
}

pub(crate) fn reloaded() -> Text {
    prose("The configuration is reloaded. Changes to platforms, the store and the judge need a restart.")
}

pub(crate) fn not_reloaded(error: &str) -> Text {
    prose("The old configuration stays, as the new one is wrong:").block(masked(error))
}

pub(crate) fn cut_short() -> Text {
    prose("Your command from a few minutes ago gave no answer, and may or may not have finished. I won't run it again.")
}

pub(crate) fn unclosed_quote() -> Text {
    prose("A quotation mark is left open, so I ran nothing.")
}

pub(crate) fn command_output(name: &str, output: &str) -> Text {
    match output.trim_end() {
        "" => prose(&format!("`/{name}` is done.")),
        output => Text::default().block(masked(&output.replace("\r\n", "\n"))),
    }
}

/// How a custom command's program failed.
#[derive(Clone, Copy)]
pub(crate) enum ProgramFailure {
    NotStarted,
    TimedOut,
    PrintedOver(u64),
    Exited(ExitStatus),
}

pub(crate) fn command_failed(name: &str, failure: ProgramFailure) -> Text {
    let why = match failure {
        ProgramFailure::NotStarted => "it could not be run".to_owned(),
        ProgramFailure::TimedOut => "it took over a minute".to_owned(),
        ProgramFailure::PrintedOver(bytes) => format!("it printed over {bytes} bytes"),
        ProgramFailure::Exited(status) => status.to_string(),
    };
    prose(&format!("`/{name}` failed: {why}."))
}

/// Renders when a job runs, as a clause.
pub(crate) fn job(job: &Job) -> String {
    job_timing(&job.id, &job.plan.schedule, job.due_at, job.expires_at)
}

pub(super) fn job_timing(id: &JobId, schedule: &Schedule, due_at: Timestamp, expires_at: Option<Timestamp>) -> String {
    let expiry = expires_at.map_or_else(String::new, |end| format!(", until {}", minute(end)));
    format!(
        "job {id} runs {} ({}), next on {}{expiry}",
        schedule.in_words(),
        schedule.cron(),
        schedule.zone().at(due_at)
    )
}

/// Says what came of a change that someone asked for.
pub(crate) fn change_outcome(outcome: &ChangeOutcome) -> Text {
    match outcome {
        ChangeOutcome::Applied(change) => policy::applied(change),
        ChangeOutcome::SentToOwners => {
            prose("That would loosen the guardrails, so I've asked an owner. Nothing changes until they approve.")
        }
        ChangeOutcome::NoOwnerReachable => requester::nobody_reachable(),
    }
}
