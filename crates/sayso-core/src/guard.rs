//! Guards: heuristics that raise a card. The floor and the sandbox are what hold.

use serde::{Deserialize, Serialize};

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
