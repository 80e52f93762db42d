//! Chat commands. Each passes the command gate, and none ever reaches the agent.

mod caller;
mod console;
mod custom;
mod diff;
mod gate;
mod guardrails;
mod memory;
mod project;
mod registry;
mod reload;
mod session;

use std::sync::Arc;

use sayso_core::approval::Shortcut;
use sayso_core::command::{CommandLine, Invocation};
use sayso_core::guardrails::{Listing, asks_for_pending};
use sayso_core::inbound::{Message, Tap};
use sayso_core::limit::ExceededLimit;
use sayso_core::origin::Audience;
use sayso_core::outbound::Destination;
use sayso_core::role::Speaker;
use sayso_core::spelling::nearest;
use sayso_store::Result;

use self::caller::{Caller, Response};
pub use self::custom::{ProgramCall, ProgramOutput, ProgramRunner};
pub use self::guardrails::run_guardrails;
use self::registry::Command;
pub use self::reload::{Reload, ReloadError};
use crate::policy::{limits, projects};
use crate::runtime::{Platforms, Scheduler};
use crate::services::Services;
use crate::settings::{BuiltIn, Settings};
use crate::step::Step;
use crate::{interaction, wording};

/// Runs chat commands, and keeps the platforms' menus of them up to date.
pub(crate) struct Commands {
    services: Arc<Services>,
    platforms: Arc<Platforms>,
    scheduler: Arc<Scheduler>,
    programs: Arc<dyn ProgramRunner>,
    /// The lock makes reloads take turns, so that an older reading never replaces a newer one.
    load_settings: tokio::sync::Mutex<Reload>,
}

impl Commands {
    pub(crate) fn new(
        services: &Arc<Services>,
        platforms: &Arc<Platforms>,
        scheduler: &Arc<Scheduler>,
        programs: Arc<dyn ProgramRunner>,
        reload: Reload,
    ) -> Arc<Self> {
        Arc::new(Self {
            services: services.clone(),
            platforms: platforms.clone(),
            scheduler: scheduler.clone(),
            programs,
            load_settings: reload.into(),
        })
    }
}

/// Runs the command in a message, and answers it.
pub(crate) async fn run(
    commands: &Arc<Commands>,
    step: &mut Step,
    speaker: Speaker,
    message: &Message,
    line: CommandLine<'_>,
) -> Result<()> {
    // Someone whom this place's project does not match gets nothing of it, so their commands act outside it.
    let placed = projects::place(step, speaker.clone()).await?;
    let speaker = if placed.is_outside_project { speaker } else { placed };
    let settings = step.settings.clone();
    let command = Command::all(&settings).find(|command| command.info().name == line.name);
    // In a shared chat, an unknown command may well be for another bot.
    if command.is_none() && !settings.engagement.is_called(message) {
        return Ok(());
    }
    let (caller, invocation) =
        (Caller::of_message(speaker, message), Invocation::of(message, step.capabilities(&message.origin)));
    let response = if let Some(response) = gate::check_rate(step, &caller.speaker).await? {
        // Stopping must always work, though past the limit it is not answered.
        if let Some(stop @ Command::BuiltIn(BuiltIn::Stop)) = command
            && settings.commands.check(&caller.speaker, &stop.requirement(), invocation).is_ok()
        {
            Box::pin(session::stop(step, &caller.speaker, message)).await?;
        }
        response
    } else if limits::is_too_long(&message.content, &settings.limits) {
        Response::public(wording::requester::over_limit(ExceededLimit::Characters(settings.limits.message_characters)))
    } else if let Some(command) = command {
        let refusal = if is_for_approvers(&line) && caller.actor().may_list_own_cards(step, invocation).await? {
            None
        } else {
            gate::check_rights(step, &caller.speaker, command, invocation).await?
        };
        match refusal {
            Some(refusal) => refusal,
            // The future is boxed because it is large, and every message would otherwise pay for its size.
            None => Box::pin(dispatch(commands, step, &caller, command, message, line.arguments)).await?,
        }
    } else {
        unknown_command(&settings, &line.name)
    };
    Box::pin(caller.respond(commands, step, response)).await
}

/// Returns whether a message is `/guardrails pending` or `/console` from someone who may decide cards.
pub(crate) async fn is_approver_asking_for_cards(step: &mut Step, message: &Message) -> Result<bool> {
    let is_asking =
        message.split.is_none() && CommandLine::parse(&message.content.text).as_ref().is_some_and(is_for_approvers);
    Ok(is_asking && step.approver(message.origin.account()).await?.is_approver())
}

fn is_for_approvers(line: &CommandLine<'_>) -> bool {
    match line.name.parse() {
        Ok(BuiltIn::Guardrails) => asks_for_pending(line.arguments),
        command => command == Ok(BuiltIn::Console),
    }
}

fn unknown_command(settings: &Settings, name: &str) -> Response {
    if name.parse() == Ok(BuiltIn::Console) {
        return Response::public(crate::admin::Rejection::ConsoleOff.describe());
    }
    let names: Vec<_> = Command::all(settings).map(|command| command.info().name).collect();
    Response::public(wording::answer::no_such_command(name, nearest(name, names.iter().map(String::as_str))))
}

async fn dispatch(
    commands: &Arc<Commands>,
    step: &mut Step,
    caller: &Caller,
    command: Command<'_>,
    message: &Message,
    arguments: &str,
) -> Result<Response> {
    let (info, speaker) = (command.info(), &caller.speaker);
    // Stray arguments are refused, because `/new what is the time` would otherwise lose the question in silence.
    if !info.accepts_args && !arguments.is_empty() && !matches!(command, Command::BuiltIn(BuiltIn::Help)) {
        return Ok(Response::public(wording::answer::takes_no_arguments(&info.name)));
    }
    Ok(match command {
        Command::Custom(command) => custom::run(commands, step, speaker, command, arguments).await?,
        Command::BuiltIn(BuiltIn::Guardrails) => guardrails::run(commands, step, caller, message, arguments).await?,
        Command::BuiltIn(BuiltIn::Console) => Response::Now(console::run(step, caller, arguments).await?),
        Command::BuiltIn(BuiltIn::Reload) => reload::run(commands, step, speaker).await?,
        Command::BuiltIn(BuiltIn::Status) => Response::Now(session::status(&commands.services, step, caller).await?),
        Command::BuiltIn(BuiltIn::Usage) => Response::Now(session::usage(step, caller, arguments).await?),
        Command::BuiltIn(BuiltIn::Stop) => Response::public(session::stop(step, speaker, message).await?),
        Command::BuiltIn(BuiltIn::New) => Response::public(session::restart(step, speaker).await?),
        Command::BuiltIn(BuiltIn::Project) => Response::Now(project::run(step, speaker, message, arguments).await?),
        Command::BuiltIn(BuiltIn::Diff) => {
            diff::run(commands, step, caller, Destination::answering(&message.origin, message.id.as_ref())).await?
        }
        Command::BuiltIn(BuiltIn::Memory) => Response::public(memory::memory(step, speaker, arguments).await?),
        Command::BuiltIn(BuiltIn::Timezone) => Response::public(memory::timezone(step, speaker, arguments).await?),
        Command::BuiltIn(BuiltIn::Whoami) => Response::public(wording::answer::whoami(speaker, &caller.name)),
        Command::BuiltIn(BuiltIn::Help) => {
            let gate = &step.settings.commands;
            let may_use =
                |command: &Command<'_>| gate.check(speaker, &command.requirement(), Invocation::Native).is_ok();
            let usable = Command::all(&step.settings).filter(may_use).map(Command::info);
            Response::public(wording::answer::help(&speaker.rights, usable))
        }
    })
}

/// Runs the command that a button stands for, and acknowledges the tap. It passes the same gate as that command.
pub(crate) async fn run_shortcut(
    commands: &Arc<Commands>,
    step: &mut Step,
    speaker: Speaker,
    tap: &Tap,
    shortcut: Shortcut,
) -> Result<()> {
    let platform = tap.origin.chat().platform;
    // Where slash commands answer in private, so do the buttons on those answers. Elsewhere a tap shows only a toast.
    let has_slash_commands = !step.capabilities(&tap.origin).typed_commands_are_native;
    let answers_in_place = has_slash_commands && tap.origin.audience() == Audience::Shared;
    if !answers_in_place {
        interaction::acknowledge(&commands.platforms, step, platform, tap.interaction.clone(), None);
    }
    let caller = Caller::of_tap(speaker, tap, answers_in_place.then(|| tap.interaction.clone()));
    let response = Box::pin(dispatch_shortcut(commands, step, &caller, shortcut)).await?;
    Box::pin(caller.respond(commands, step, response)).await
}

async fn dispatch_shortcut(
    commands: &Arc<Commands>,
    step: &mut Step,
    caller: &Caller,
    shortcut: Shortcut,
) -> Result<Response> {
    let command =
        Command::BuiltIn(if let Shortcut::Cancel(_) = shortcut { BuiltIn::Status } else { BuiltIn::Guardrails });
    if let Some(response) = gate::check_rate(step, &caller.speaker).await? {
        return Ok(response);
    }
    let is_for_approver = matches!(shortcut, Shortcut::Page(Listing::Pending, _))
        && caller.actor().may_list_own_cards(step, Invocation::Native).await?;
    if !is_for_approver
        && let Some(refusal) = gate::check_rights(step, &caller.speaker, command, Invocation::Native).await?
    {
        return Ok(refusal);
    }
    match shortcut {
        Shortcut::Cancel(request) => session::cancel(step, &caller.speaker, request).await.map(Response::public),
        Shortcut::Revoke(rule) => guardrails::revoke(commands, step, caller, rule).await,
        Shortcut::Admit(account) => guardrails::admit(commands, step, caller, account).await,
        Shortcut::Page(listing, page) => guardrails::show_page(commands, step, caller, listing, page).await,
        Shortcut::Pick(question, account) => guardrails::pick(commands, step, caller, question, account).await,
    }
}
