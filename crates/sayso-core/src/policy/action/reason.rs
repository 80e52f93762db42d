//! The reasons for the gate's verdicts. Each is displayed as a clause, for a card or a refusal.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::footprint::{ARGUMENT_LIMIT, ARGUMENT_NESTING_LIMIT};
use crate::floor::Floor;
use crate::guard::Guard;
use crate::id::RuleId;
use crate::judge::JudgeError;
use crate::permission::Permission;
use crate::policy::judged::unrecorded_error;
use crate::policy::prohibition;
use crate::rule::Subject;
use crate::shell::{LINE_LIMIT, NESTING_LIMIT};

const FOR_GOOD: &str = "no rule or approval can allow that";

/// Why a tool call may run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AllowReason {
    Unguarded,
    /// An approver's one-use grant, which the caller must now spend.
    Approved,
    /// A read inside the workspace, or a tool on its server's `free` list.
    Free,
    /// The call stays in the conversation's sealed checkout.
    InCheckout,
    /// It fetches from one of the project's `hosts`.
    ListedHost,
    /// One rule, or for a shell line as many as its commands need. In order of id, and never empty.
    Rules(Vec<RuleId>),
}

/// Why a tool call is refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DenyReason {
    NotAdmitted,
    Paused,
    OutsideProject,
    Oversized,
    /// It reads or edits, and does not say what.
    UnknownPaths,
    Floor(Floor),
    Lacks(Permission),
    ReaderOnly,
    Rule(RuleId),
    /// The judge found that this rule forbids it.
    Judged(RuleId),
}

/// Why a tool call waits on a card, and which grants the card can offer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HoldReason {
    /// All that an approval would pass. Never empty.
    pub causes: Vec<Cause>,
    /// Whether a grant of exactly this call would let it through next time, so that a card may offer one.
    pub may_stand: bool,
    /// Whether a task grant would have let it through.
    pub fits_task: bool,
    /// The `run` grant that nearly covered the call.
    pub near_miss: Option<NearMiss>,
    /// A grant that would let calls like this one through, for "Make a rule…" to offer.
    #[serde(skip)]
    pub suggestion: Option<Subject>,
    /// What the card must say besides the call. It holds the agent's words, so it is not stored.
    #[serde(skip)]
    pub details: Vec<super::details::Detail>,
}

/// A `run` grant that nearly covered a shell line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NearMiss {
    pub rule: RuleId,
    pub mismatch: Mismatch,
}

/// How a shell line falls outside a `run` grant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mismatch {
    /// The command starts as the pattern does, but has other arguments.
    Arguments,
    /// The command sets a variable that the pattern does not.
    Assignment,
    /// The line redirects from or to a file.
    Redirection,
    /// The line has a variable, a substitution or a compound command.
    NotPlain,
    /// The line also runs a command that no grant covers.
    OtherCommand {
        #[serde(skip)]
        program: String,
    },
}

/// One cause for holding a tool call on a card.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The line can't be read plainly enough to check it against this `run` prohibition.
    Unclear(RuleId),
    /// The line has the program and the words of this `run` prohibition, though not in the same form.
    Resembles(RuleId),
    /// This prohibition is in words, and there is no fit judge to read it.
    Unjudged(RuleId),
    JudgeFailed(#[serde(skip, default = "unrecorded_error")] JudgeError),
    JudgeUnsure {
        #[serde(skip)]
        reason: String,
    },
    /// The judge objected by a rule that does not bind this speaker here.
    BadCitation,
    Guard(Guard),
    ProtectedFile(#[serde(skip)] PathBuf),
    /// A glob or a recursive read might take in a credential store.
    MayReachFloor,
    /// The speaker may not see `private/`, and there is no telling whether the line does.
    MayReachPrivate,
    /// The same call ran before its turn was parked, and does more than read.
    RanBefore,
    NoRule,
    /// There is no rule, and the speaker would need none but for other people's words in the conversation.
    OthersPresent,
}

impl AllowReason {
    pub fn rules(&self) -> &[RuleId] {
        match self {
            Self::Rules(ids) => ids,
            Self::Unguarded | Self::Approved | Self::Free | Self::InCheckout | Self::ListedHost => &[],
        }
    }
}

impl From<prohibition::DenyReason> for DenyReason {
    fn from(reason: prohibition::DenyReason) -> Self {
        match reason {
            prohibition::DenyReason::NotAdmitted => Self::NotAdmitted,
            prohibition::DenyReason::OutsideProject => Self::OutsideProject,
            prohibition::DenyReason::Paused => Self::Paused,
            prohibition::DenyReason::Rule(id) => Self::Rule(id),
            prohibition::DenyReason::Judged(id) => Self::Judged(id),
        }
    }
}

impl DenyReason {
    pub fn rule(&self) -> Option<&RuleId> {
        match self {
            Self::Rule(id) | Self::Judged(id) => Some(id),
            _ => None,
        }
    }

    /// Returns the reason without the call's paths and addresses, which are an agent's words, which no vet has seen.
    pub fn summary(&self) -> String {
        match self {
            Self::Floor(floor) => format!("{}; {FOR_GOOD}", floor.summary()),
            _ => self.to_string(),
        }
    }
}

impl HoldReason {
    /// Returns the guards whose bypass an approver needs.
    pub fn guards(&self) -> impl Iterator<Item = Guard> {
        self.causes.iter().filter_map(|cause| if let Cause::Guard(guard) = cause { Some(*guard) } else { None })
    }
}

fn joined(items: &[impl ToString], separator: &str) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(separator)
}

impl fmt::Display for AllowReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unguarded => f.write_str("the speaker needs no approval"),
            Self::Approved => f.write_str("an approver allowed this call once"),
            Self::InCheckout => f.write_str("it stays in the conversation's own checkout"),
            Self::ListedHost => f.write_str("its host is among the project's hosts"),
            Self::Free => f.write_str("it is a read inside the workspace, or a free tool"),
            Self::Rules(ids) => write!(f, "it is allowed by rule {}", joined(ids, " and rule ")),
        }
    }
}

impl fmt::Display for DenyReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAdmitted => write!(f, "it needs the permission {}", Permission::CHANNEL_RESPOND),
            Self::OutsideProject => f.write_str("the speaker may not use this project"),
            Self::Paused => f.write_str("work is paused until an owner resumes it"),
            Self::Oversized => write!(
                f,
                "it is too large or intricate to check: a shell line may have {} KiB and nest {NESTING_LIMIT} deep, and \
                 arguments {} KiB and {ARGUMENT_NESTING_LIMIT} deep",
                LINE_LIMIT / 1024,
                ARGUMENT_LIMIT / 1024,
            ),
            Self::UnknownPaths => f.write_str("it does not say which files it would touch"),
            Self::Floor(floor) => write!(f, "{floor}; {FOR_GOOD}"),
            Self::Lacks(permission) => write!(f, "it needs the permission {permission}"),
            Self::ReaderOnly => {
                write!(
                    f,
                    "this subagent may only read; starting one that does more needs {}",
                    Permission::SUBAGENT_OPERATOR
                )
            }
            Self::Rule(id) => write!(f, "rule {id} forbids it"),
            Self::Judged(id) => write!(f, "rule {id} forbids it, as the judge reads it"),
        }
    }
}

impl fmt::Display for HoldReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&joined(&self.causes, "; "))
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unclear(id) => write!(f, "the line is not plain enough to check against rule {id}"),
            Self::Resembles(id) => write!(f, "the line resembles what rule {id} forbids"),
            Self::Unjudged(id) => write!(f, "rule {id} is in words, and there is no fit judge to read it"),
            Self::JudgeFailed(error) => write!(f, "the judge could not be heard ({error})"),
            Self::JudgeUnsure { reason } => write!(f, "the judge is unsure ({reason})"),
            Self::BadCitation => f.write_str("the judge objected, but by no rule that applies"),
            Self::Guard(guard) => {
                let [own, tier] = guard.bypasses();
                write!(f, "it {} (guard {guard}, passed by {own} or {tier})", guard.concern())
            }
            Self::ProtectedFile(path) => write!(f, "it may change {}, which git or an agent obeys", path.display()),
            Self::MayReachFloor => f.write_str("it takes in files that may include a credential store"),
            Self::MayReachPrivate => write!(f, "it might reach private/, which needs {}", Permission::SEE_PRIVATE),
            Self::RanBefore => f.write_str("the same call has already run for this request"),
            Self::NoRule => f.write_str("no rule allows it"),
            Self::OthersPresent => {
                f.write_str("no rule allows it, and this conversation holds other people's words, a page or a file")
            }
        }
    }
}
