//! The commands that exist, and what each needs of its caller.

use sayso_core::adapter::CommandInfo;
use sayso_core::command::Requirement;
use sayso_core::permission::Permission;
use strum::IntoEnumIterator;

use crate::settings::{BuiltIn, CustomCommand, Settings};
use crate::wording;

/// A built-in or custom command.
#[derive(Clone, Copy)]
pub(super) enum Command<'a> {
    BuiltIn(BuiltIn),
    Custom(&'a CustomCommand),
}

impl<'a> Command<'a> {
    /// Lists every command, in the order of the menu.
    pub(super) fn all(settings: &'a Settings) -> impl Iterator<Item = Self> {
        let is_useful = move |command: &BuiltIn| match command {
            BuiltIn::Project => settings.projects.are_configured(),
            BuiltIn::Console => settings.console.is_some(),
            _ => true,
        };
        BuiltIn::iter().filter(is_useful).map(Self::BuiltIn).chain(settings.custom_commands.iter().map(Self::Custom))
    }

    /// Returns the command's entry in a platform's menu.
    pub(super) fn info(self) -> CommandInfo {
        let (name, description, accepts_args) = match self {
            Self::BuiltIn(command) => (
                command.to_string(),
                wording::answer::purpose(command),
                matches!(
                    command,
                    BuiltIn::Console
                        | BuiltIn::Guardrails
                        | BuiltIn::Project
                        | BuiltIn::Memory
                        | BuiltIn::Timezone
                        | BuiltIn::Usage
                ),
            ),
            Self::Custom(command) => (command.name.clone(), command.description.as_str(), command.accepts_args),
        };
        CommandInfo { name, description: description.to_owned(), accepts_args }
    }

    /// Returns what the command gate asks of a caller.
    pub(super) fn requirement(self) -> Requirement {
        let permission = match self {
            Self::Custom(command) => return command.needs.clone(),
            Self::BuiltIn(BuiltIn::Help | BuiltIn::Whoami | BuiltIn::Status | BuiltIn::Diff) => {
                Permission::CHANNEL_RESPOND
            }
            Self::BuiltIn(BuiltIn::Memory | BuiltIn::Timezone | BuiltIn::Console) => Permission::CHANNEL_RESPOND,
            Self::BuiltIn(BuiltIn::Usage) => Permission::CHANNEL_RESPOND,
            Self::BuiltIn(BuiltIn::Stop | BuiltIn::New | BuiltIn::Project) => Permission::SESSION_CONTROL,
            Self::BuiltIn(BuiltIn::Guardrails) => Permission::GUARDRAILS_MANAGE,
            Self::BuiltIn(BuiltIn::Reload) => Permission::SESSION_ADMIN,
        };
        Requirement { permission, require_auth: true }
    }
}
