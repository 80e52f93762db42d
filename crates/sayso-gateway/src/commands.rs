//! Commands. Each passes the command gate, and none ever reaches the agent.

mod caller;
mod custom;
pub(crate) mod guardrails;
mod session;

use std::sync::Arc;

pub(crate) use caller::{Caller, acknowledge};
use sayso_core::adapter::{CommandInfo, SendError};
use sayso_core::approval::Shortcut;
use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason};
use sayso_core::command::{CommandLine, Invocation, Requirement};
use sayso_core::guardrails::{Change, GuardrailsCommand, Query};
use sayso_core::id::RoleName;
use sayso_core::inbound::Message;
use sayso_core::limit::ExceededLimit;
use sayso_core::origin::Audience;
use sayso_core::outbound::Text;
use sayso_core::permission::Permission;
use sayso_core::role::{MEMBER, Speaker};
use sayso_core::spelling::nearest;
use sayso_store::{RateLimitKey, Result};
use strum::IntoEnumIterator;
use tracing::{info, warn};

use crate::cancel::reconcile;
use crate::policy::limits;
use crate::runtime::{Platforms, Scheduler};
use crate::services::Services;
use crate::settings::{BuiltIn, CustomCommand, MINUTE, Settings};
use crate::step::Step;
use crate::wording;

/// For each guarded person. Each command is answered, and a chat's share of the outbox is small.
const COMMANDS_PER_MINUTE: u32 = 30;
/// Some platforms let a bot post only twenty times a minute in a shared chat.
const IN_PUBLIC_PER_MINUTE: u32 = 6;

/// Reads the configuration again, or says what is wrong with it.
pub type Reload = Box<dyn Fn() -> Result<Settings, String> + Send + Sync>;

/// Runs chat commands, and keeps the platforms' menus of them up to date.
pub(crate) struct Commands {
    services: Arc<Services>,
    platforms: Arc<Platforms>,
    scheduler: Arc<Scheduler>,
    reload: Reload,
}

#[derive(Clone, Copy)]
enum Command<'a> {
    BuiltIn(BuiltIn),
    Custom(&'a CustomCommand),
}

impl<'a> Command<'a> {
    fn all(settings: &'a Settings) -> impl Iterator<Item = Self> {
        BuiltIn::iter().map(Self::BuiltIn).chain(settings.custom_commands.iter().map(Self::Custom))
    }

    fn info(self) -> CommandInfo {
        let (name, description, accepts_args) = match self {
            Self::BuiltIn(command) => {
                (command.to_string(), wording::answer::purpose(command), command == BuiltIn::Guardrails)
            }
            Self::Custom(command) => (command.name.clone(), command.description.as_str(), command.accepts_args),
        };
        CommandInfo { name, description: description.to_owned(), accepts_args }
    }

    fn needs(self) -> Requirement {
        let permission = match self {
            Self::Custom(command) => return command.needs.clone(),
            Self::BuiltIn(BuiltIn::Help | BuiltIn::Whoami | BuiltIn::Status) => Permission::CHANNEL_RESPOND,
            Self::BuiltIn(BuiltIn::Stop | BuiltIn::New) => Permission::SESSION_CONTROL,
            Self::BuiltIn(BuiltIn::Guardrails) => Permission::GUARDRAILS_MANAGE,
            Self::BuiltIn(BuiltIn::Reload) => Permission::SESSION_ADMIN,
        };
        Requirement { permission, require_auth: true }
    }
}

pub(crate) async fn run(
    commands: &Arc<Commands>,
    step: &mut Step,
    speaker: Speaker,
    message: &Message,
    line: CommandLine<'_>,
) -> Result<()> {
    let settings = step.settings.clone();
    let command = Command::all(&settings).find(|command| command.info().name == line.name);
    // In a shared chat, a command that we don't know may well be another bot's.
    if command.is_none() && !settings.engagement.is_called(message) {
        return Ok(());
    }
    let mut caller = Caller::writing(speaker, message);
    if !is_within_rate(step, &mut caller).await? {
        // Stopping must always work, though past the limit it is not answered.
        if let Some(stop @ Command::BuiltIn(BuiltIn::Stop)) = command
            && settings
                .commands
                .check(&caller.speaker, &stop.needs(), Invocation::of(message, step.capabilities(&message.origin)))
                .is_ok()
        {
            Box::pin(session::stop(step, &caller.speaker, message)).await?;
        }
    } else if is_within_length(step, &mut caller, message).await? {
        match command {
            None => caller.say(step, unknown(&settings, &line.name)).await?,
            // Commands are rare and their futures large, which every message would otherwise pay for.
            Some(command)
                if passes_gate(
                    step,
                    &mut caller,
                    command,
                    Invocation::of(message, step.capabilities(&message.origin)),
                )
                .await? =>
            {
                Box::pin(dispatch(commands, step, &mut caller, command, message, line.arguments)).await?;
            }
            Some(_) => {}
        }
    }
    if let Some(interaction) = message.interaction.clone() {
        acknowledge(commands, step, message.origin.chat().platform, interaction, caller.into_aside());
    }
    Ok(())
}

fn unknown(settings: &Settings, name: &str) -> Text {
    let names: Vec<_> = Command::all(settings).map(|command| command.info().name).collect();
    wording::answer::no_such_command(name, nearest(name, names.iter().map(String::as_str)))
}

async fn dispatch(
    commands: &Arc<Commands>,
    step: &mut Step,
    caller: &mut Caller,
    command: Command<'_>,
    message: &Message,
    arguments: &str,
) -> Result<()> {
    let info = command.info();
    // `/new what is the time` would otherwise lose the question without a word.
    if !info.accepts_args && !arguments.is_empty() && !matches!(command, Command::BuiltIn(BuiltIn::Help)) {
        return caller.say(step, wording::answer::takes_no_arguments(&info.name)).await;
    }
    let words = match command {
        Command::Custom(command) => return custom::run(commands, step, caller, command, arguments).await,
        Command::BuiltIn(BuiltIn::Guardrails) => {
            return guardrails::run(commands, step, caller, message, arguments).await;
        }
        Command::BuiltIn(BuiltIn::Status) => return session::status(step, caller).await,
        Command::BuiltIn(BuiltIn::Stop) => session::stop(step, &caller.speaker, message).await?,
        Command::BuiltIn(BuiltIn::New) => session::renew(step, &caller.speaker).await?,
        Command::BuiltIn(BuiltIn::Whoami) => wording::answer::whoami(&caller.speaker, &caller.name),
        Command::BuiltIn(BuiltIn::Help) => {
            let settings = &step.settings;
            let may_use = |command: &Command<'_>| {
                settings.commands.check(&caller.speaker, &command.needs(), Invocation::Native).is_ok()
            };
            wording::answer::help(&caller.speaker.rights, Command::all(settings).filter(may_use).map(Command::info))
        }
        Command::BuiltIn(BuiltIn::Reload) => {
            let outcome = commands.reload();
            step.settings = commands.services.settings();
            step.record(
                AuditEntry::new(AuditEvent::CommandRun, AuditReason::Command(info.name))
                    .about(&caller.speaker.origin.account()),
            )
            .await?;
            match outcome {
                Ok(()) => wording::answer::reloaded(),
                Err(error) => return caller.confide(step, wording::answer::not_reloaded(&error).into()).await,
            }
        }
    };
    caller.say(step, words).await
}

/// A button on a listing stands for a command, and passes the same gate.
pub(crate) async fn run_shortcut(
    commands: &Arc<Commands>,
    step: &mut Step,
    mut caller: Caller,
    shortcut: Shortcut,
) -> Result<()> {
    let stands_for = if let Shortcut::Cancel(_) = shortcut { BuiltIn::Status } else { BuiltIn::Guardrails };
    if !is_within_rate(step, &mut caller).await?
        || !passes_gate(step, &mut caller, Command::BuiltIn(stands_for), Invocation::Native).await?
    {
        return Ok(());
    }
    let order = match shortcut {
        Shortcut::Cancel(request) => {
            let words = session::cancel(step, &caller.speaker, request).await?;
            return caller.say(step, words).await;
        }
        Shortcut::Revoke(rule) => GuardrailsCommand::Change(Change::Revoke(rule)),
        // An old button must not take away a role that was given since.
        Shortcut::Admit(account) => match step.tx.account_record(&account, None).await?.profile.account_role {
            Some(role) => return caller.say(step, wording::policy::admitted_already(&account, &role)).await,
            None => GuardrailsCommand::Change(Change::Admit { account, role: RoleName::new(MEMBER) }),
        },
        Shortcut::Page(listing, page) => GuardrailsCommand::Query(Query::Page(listing, page)),
    };
    Box::pin(guardrails::carry_out(commands, step, &mut caller, order)).await
}

async fn is_within_rate(step: &mut Step, caller: &mut Caller) -> Result<bool> {
    let (rights, account) = (&caller.speaker.rights, &caller.speaker.origin.account());
    let (count_hit, limit) = match caller.speaker.origin.audience() {
        _ if !rights.is_guarded() => return Ok(true),
        Audience::Shared if !rights.has(&Permission::SESSION_ADMIN) => {
            (RateLimitKey::CommandInPublic(account), IN_PUBLIC_PER_MINUTE)
        }
        _ => (RateLimitKey::Command(account), COMMANDS_PER_MINUTE),
    };
    let count = step.tx.count_hit(count_hit, MINUTE, step.now).await?;
    if count == limit + 1 {
        caller.say(step, wording::answer::too_many_commands(limit)).await?;
    }
    Ok(count <= limit)
}

async fn is_within_length(step: &mut Step, caller: &mut Caller, message: &Message) -> Result<bool> {
    if !limits::is_too_long(&message.content, &step.settings.limits) {
        return Ok(true);
    }
    let limit = ExceededLimit::Characters(step.settings.limits.message_characters);
    caller.say(step, wording::requester::over_limit(limit)).await.map(|()| false)
}

async fn passes_gate(
    step: &mut Step,
    caller: &mut Caller,
    command: Command<'_>,
    invocation: Invocation,
) -> Result<bool> {
    let Err(bar) = step.settings.commands.check(&caller.speaker, &command.needs(), invocation) else { return Ok(true) };
    let words = wording::answer::command_refused(&command.info().name, &bar);
    step.record(
        AuditEntry::new(
            AuditEvent::CommandRefused,
            AuditReason::CommandRefused { command: command.info().name, reason: bar },
        )
        .about(&caller.speaker.origin.account()),
    )
    .await?;
    caller.say(step, words).await.map(|()| false)
}

impl Commands {
    pub(crate) fn new(
        services: &Arc<Services>,
        platforms: &Arc<Platforms>,
        scheduler: &Arc<Scheduler>,
        reload: Reload,
    ) -> Arc<Self> {
        Arc::new(Self {
            services: services.clone(),
            platforms: platforms.clone(),
            scheduler: scheduler.clone(),
            reload,
        })
    }

    pub(crate) fn reload(&self) -> Result<(), String> {
        let settings = (self.reload)()
            .inspect_err(|error| warn!("the old configuration stays, as the new one is wrong: {error}"))?;
        self.services.replace_settings(settings);
        self.apply_settings();
        info!("the configuration is reloaded");
        Ok(())
    }

    /// Brings the platforms' menus and the waiting cards into line with the settings.
    pub(crate) fn apply_settings(&self) {
        self.publish_menus();
        let (services, busy) = (self.services.clone(), self.scheduler.activity.busy());
        self.scheduler.spawn(async move {
            services.retry_forever("checking the waiting cards", || reconcile::all_cards(&services)).await;
            drop(busy);
        });
    }

    fn publish_menus(&self) {
        for adapter in self.platforms.adapters() {
            let (adapter, services) = (adapter.clone(), self.services.clone());
            self.scheduler.spawn(async move {
                loop {
                    let menu: Vec<_> = Command::all(&services.settings()).map(Command::info).collect();
                    match adapter.publish_commands(&menu).await {
                        Ok(()) => return,
                        Err(SendError::Wait(wait)) => services.sleep(wait).await,
                        Err(SendError::Transient(_)) => services.sleep(MINUTE).await,
                        Err(error) => return warn!("{} did not take the command menu: {error}", adapter.platform()),
                    }
                }
            });
        }
    }
}
