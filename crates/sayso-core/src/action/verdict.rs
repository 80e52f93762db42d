//! What the action gate answers. Each reason is displayed as a clause, for a card or a refusal.

use std::fmt;
use std::path::PathBuf;

use super::{ARGUMENT_LIMIT, ARGUMENT_NESTING_LIMIT};
use crate::floor::Floor;
use crate::guard::Guard;
use crate::id::RuleId;
use crate::judge::{JudgeError, WordedRule};
use crate::permission::Permission;
use crate::shell::{LINE_LIMIT, NESTING_LIMIT};

const FOR_GOOD: &str = "no rule or approval can allow that";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Allow(AllowReason),
    Refuse(DenyReason),
    Hold(HoldReason),
    /// Put these prohibitions to the judge, and ask again.
    Consult(Vec<WordedRule>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AllowReason {
    Unguarded,
    /// An approver's one-use grant, which the caller must now spend.
    Approved,
    /// A read inside the workspace, or a tool on its server's `free` list.
    Free,
    /// One rule, or for a shell line as many as its commands need. In order of id, and never empty.
    Rules(Vec<RuleId>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DenyReason {
    NotAdmitted,
    Paused,
    Oversized,
    /// It reads or edits, and does not say what.
    UnknownPaths,
    Floor(Floor),
    Lacks(Permission),
    ReaderOnly,
    Rule(RuleId),
    /// By the judge's reading of this rule.
    Judged(RuleId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HoldReason {
    /// All that an approval would pass. Never empty.
    pub causes: Vec<Cause>,
    /// Whether a grant of exactly this call would let it through next time, so that a card may offer one.
    pub may_stand: bool,
    /// Whether a task grant would have let it through.
    pub fits_task: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The line can't be read plainly enough to check it against this `run` prohibition.
    Unclear(RuleId),
    /// This prohibition is in words, and there is no fit judge to read it.
    Unjudged(RuleId),
    JudgeFailed(JudgeError),
    JudgeUnsure {
        reason: String,
    },
    /// The judge objected by a rule that does not bind this speaker here.
    BadCitation,
    Guard(Guard),
    ProtectedFile(PathBuf),
    /// A glob or a recursive read might take in a credential store.
    MayReachFloor,
    /// The speaker may not see `private/`, and there is no telling whether the line does.
    MayReachPrivate,
    NoRule,
    /// There is no rule, and the speaker would need none but for other people's words in the conversation.
    OthersPresent,
}

impl AllowReason {
    pub fn rules(&self) -> &[RuleId] {
        match self {
            Self::Rules(ids) => ids,
            Self::Unguarded | Self::Approved | Self::Free => &[],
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

    /// The reason without the call's paths and addresses. Those are an agent's words, which no vet has seen.
    pub fn summary(&self) -> String {
        match self {
            Self::Floor(floor) => format!("{}; {FOR_GOOD}", floor.summary()),
            _ => self.to_string(),
        }
    }
}

impl HoldReason {
    /// The guards whose bypass an approver needs.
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
            Self::Free => f.write_str("it is a read inside the workspace, or a free tool"),
            Self::Rules(ids) => write!(f, "it is allowed by rule {}", joined(ids, " and rule ")),
        }
    }
}

impl fmt::Display for DenyReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAdmitted => write!(f, "it needs the permission {}", Permission::CHANNEL_RESPOND),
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
            Self::NoRule => f.write_str("no rule allows it"),
            Self::OthersPresent => f.write_str("no rule allows it, and this conversation holds other people's words"),
        }
    }
}
