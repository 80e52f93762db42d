//! What the operator has configured. A reload replaces all of it at once.

use std::path::PathBuf;
use std::time::Duration;

use sayso_core::command::{CommandGate, Requirement};
use sayso_core::console::ConsoleUrl;
use sayso_core::engagement::Engagement;
use sayso_core::limit::DailyLimits;
use sayso_core::origin::{Chat, Platform};
use sayso_core::project::Projects;
use sayso_core::role::Roles;
use sayso_core::secret::Secrets;
use sayso_core::time::TimeOfDay;
use sayso_core::usage::{Money, Prices};
use sayso_core::zone::Zone;
use serde::Deserialize;
use strum::VariantNames;

pub(crate) const MINUTE: Duration = Duration::from_secs(60);
pub(crate) const HOUR: Duration = Duration::from_secs(3_600);
pub(crate) const DAY: Duration = Duration::from_secs(86_400);

/// The names that a custom command can't take.
pub const BUILT_IN_COMMANDS: &[&str] = BuiltIn::VARIANTS;

/// All of the configuration that the gateway reads.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub roles: Roles,
    pub projects: Projects,
    pub guests: Guests,
    pub engagement: Engagement,
    pub commands: CommandGate,
    pub custom_commands: Vec<CustomCommand>,
    pub approvals: Approvals,
    pub limits: Limits,
    /// The console's address, if it is on.
    pub console: Option<ConsoleUrl>,
    pub prices: Prices,
    /// The local time at which the owners get the daily digest. With None they get none.
    pub digest_at: Option<TimeOfDay>,
    /// Platforms whose own rate limits are not kept to.
    pub unpaced: Vec<Platform>,
    pub secrets: Secrets,
    /// The zone in which the agent and the judge are told the time.
    pub timezone: Zone,
    /// The names of the tool servers that are configured.
    pub tool_servers: Vec<String>,
}

impl Settings {
    /// Returns a person's zone by its stored name, or the default if they have none that is known.
    pub(crate) fn zone_or_default(&self, name: Option<&str>) -> Zone {
        name.and_then(|name| name.parse().ok()).unwrap_or_else(|| self.timezone.clone())
    }
}

/// What happens to a message from someone who has no role.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Guests {
    #[default]
    Drop,
    Ask,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum BuiltIn {
    Help,
    Whoami,
    Status,
    Usage,
    Stop,
    New,
    Project,
    Diff,
    Memory,
    Timezone,
    Console,
    Guardrails,
    Reload,
}

/// A chat command that runs one of the operator's programs.
#[derive(Clone, Debug)]
pub struct CustomCommand {
    pub name: String,
    pub description: String,
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub folder: PathBuf,
    /// All that the program is given of the environment.
    pub environment: Vec<(String, sayso_core::secret::Secret)>,
    pub accepts_args: bool,
    pub needs: Requirement,
}

/// Where cards go, and how long they and their grants last.
#[derive(Clone, Debug)]
pub struct Approvals {
    pub card_ttl: Duration,
    pub grant_ttl: Duration,
    /// Shared chats that get a copy of every card.
    pub chats: Vec<Chat>,
}

impl Default for Approvals {
    fn default() -> Self {
        Self { card_ttl: DAY, grant_ttl: 30 * DAY, chats: Vec::new() }
    }
}

/// Caps on what people may ask for and spend.
#[derive(Clone, Debug)]
pub struct Limits {
    /// For each guarded person, as are the next three.
    pub pending_cards: u32,
    pub requests_per_hour: u32,
    pub tokens_per_day: u64,
    pub spend_per_day: Option<Money>,
    /// Requests that one person may have unanswered at once.
    pub open_requests: u32,
    pub message_characters: usize,
    /// For all the attachments of one request together.
    pub attachment_bytes: u64,
    pub history_turns: u32,
    pub history_characters: usize,
    pub turn_time: Duration,
    /// How long a turn runs before it gets a status message. With None, progress is never shown.
    pub status_after: Option<Duration>,
    /// How long what people wrote is kept.
    pub retention: Duration,
}

impl Limits {
    pub(crate) fn daily(&self) -> DailyLimits {
        DailyLimits { tokens: self.tokens_per_day, spend: self.spend_per_day }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            pending_cards: 5,
            requests_per_hour: 120,
            tokens_per_day: 2_000_000,
            spend_per_day: None,
            open_requests: 30,
            message_characters: 100_000,
            attachment_bytes: 20_000_000,
            history_turns: 40,
            history_characters: 100_000,
            turn_time: 30 * MINUTE,
            status_after: Some(Duration::from_secs(4)),
            retention: 30 * DAY,
        }
    }
}
