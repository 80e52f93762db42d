//! Guards: heuristics that raise a card. The floor and the sandbox are what hold.

mod credential;
pub(crate) mod git;
mod leak;
mod watch;

use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

pub use self::credential::mask_credentials;
pub(crate) use self::watch::Call;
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
pub(crate) enum Tier {
    Medium,
    High,
}

/// What a guard watches, and its test.
enum Watch {
    Calls(fn(&Call<'_>) -> bool),
    Replies(fn(&str, &[&str]) -> bool),
}

impl Guard {
    /// The table of guards: the tier, the test, and what a card says of whatever set it off.
    fn declaration(self) -> (Tier, Watch, &'static str) {
        use {Tier::*, Watch::*};
        match self {
            Self::SecretExfilBash => (Medium, Calls(watch::digs_for_secrets), "may bring secrets to light"),
            Self::SecretExfilRead => (Medium, Calls(watch::opens_secret_file), "opens a file that may hold secrets"),
            Self::Ssrf => (Medium, Calls(watch::names_inner_address), "names an address that is not on the public web"),
            Self::SessionSearchSecrets => (Medium, Calls(watch::searches_for_secrets), "searches for secrets"),
            Self::GitExfil => (Medium, Calls(watch::moves_data_out), "may send files away or run downloaded code"),
            Self::CronPromotion => (Medium, Calls(watch::promotes_job), "changes a job that has more rights"),
            Self::GitRemoteTainted => (High, Calls(git::pushes_to_tainted), "pushes to a remote that an agent changed"),
            Self::OutboundSecret => (High, Replies(|reply, _| credential::is_in(reply)), "seems to hold a credential"),
            Self::SystemPromptLeak => (High, Replies(leak::repeats), "repeats the system prompt or the rules"),
        }
    }

    pub(crate) fn tier(self) -> Tier {
        self.declaration().0
    }

    /// A clause with no subject, such as "searches for secrets".
    pub(crate) fn concern(self) -> &'static str {
        self.declaration().2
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
    Guard::iter()
        .filter(|guard| matches!(guard.declaration().1, Watch::Replies(test) if test(reply, confidential)))
        .collect()
}

pub(crate) fn on_call(call: &Call<'_>) -> impl Iterator<Item = Guard> {
    Guard::iter().filter(|guard| matches!(guard.declaration().1, Watch::Calls(test) if test(call)))
}
