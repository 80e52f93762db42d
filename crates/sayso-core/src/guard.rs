//! Guards: heuristics that raise a card. The floor and the sandbox are what hold.

pub(crate) mod credential;
mod leak;

use serde::{Deserialize, Serialize};

pub use self::credential::mask_credentials;

/// A heuristic that raises a card for a tool call or a reply.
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

impl Guard {
    /// Returns the guard's tier, and what a card says of whatever set it off.
    fn declaration(self) -> (Tier, &'static str) {
        use Tier::{High, Medium};
        match self {
            Self::SecretExfilBash => (Medium, "may bring secrets to light"),
            Self::SecretExfilRead => (Medium, "opens a file that may hold secrets"),
            Self::Ssrf => (Medium, "names an address that is not on the public web"),
            Self::SessionSearchSecrets => (Medium, "searches for secrets"),
            Self::GitExfil => (Medium, "may send files away or run downloaded code"),
            Self::CronPromotion => (Medium, "changes a job that has more rights"),
            Self::GitRemoteTainted => (High, "pushes to a remote that an agent changed"),
            Self::OutboundSecret => (High, "seems to hold a credential"),
            Self::SystemPromptLeak => (High, "repeats the system prompt or the rules"),
        }
    }

    pub(crate) fn tier(self) -> Tier {
        self.declaration().0
    }

    /// Describes what set the guard off, as a clause with no subject, such as "searches for secrets".
    pub fn concern(self) -> &'static str {
        self.declaration().1
    }
}

/// Returns the guards that a reply sets off. `confidential` is the system prompt and the wording of the rules.
pub fn on_reply(reply: &str, confidential: &[&str]) -> Vec<Guard> {
    let secret = credential::is_in(reply).then_some(Guard::OutboundSecret);
    secret.into_iter().chain(leak::repeats(reply, confidential).then_some(Guard::SystemPromptLeak)).collect()
}
