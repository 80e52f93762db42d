//! Guards: heuristics that raise a card. The floor and the sandbox are what hold.

mod credential;
mod leak;

use serde::{Deserialize, Serialize};

pub use self::credential::mask_credentials;
use crate::permission::Permission;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::EnumIter,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Guard {
    SecretExfilBash,
    SecretExfilRead,
    Ssrf,
    SessionSearchSecrets,
    GitExfil,
    CronPromotion,
    GitRemoteTainted,
    OutboundSecret,
    SystemPromptLeak,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    Medium,
    High,
}

impl Guard {
    pub fn tier(self) -> Tier {
        match self {
            Self::GitRemoteTainted | Self::OutboundSecret | Self::SystemPromptLeak => Tier::High,
            _ => Tier::Medium,
        }
    }

    /// The permissions that pass it: its own, and its tier's.
    pub fn bypasses(self) -> [Permission; 2] {
        let tier = match self.tier() {
            Tier::Medium => Permission::BYPASS_MEDIUM,
            Tier::High => Permission::BYPASS_HIGH,
        };
        [Permission::new(format!("security.bypass.{self}")), tier]
    }
}

/// The guards that a reply sets off. `confidential` is the system prompt and the wording of the rules.
pub fn on_reply(reply: &str, confidential: &[&str]) -> Vec<Guard> {
    let secret = credential::is_in(reply).then_some(Guard::OutboundSecret);
    secret.into_iter().chain(leak::repeats(reply, confidential).then_some(Guard::SystemPromptLeak)).collect()
}
