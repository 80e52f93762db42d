//! The contract with the judge: a model with no tools, whose word counts only as far as code can check it.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::action::Action;
use crate::agent::{Exchange, File};
use crate::guard::Guard;
use crate::id::RuleId;
use crate::inbound::Content;
use crate::rule::Effect;
use crate::usage::ModelGate;
use crate::zone::{LocalTime, Zone};

/// A model that reads rules in words.
#[async_trait]
pub trait Judge: Send + Sync {
    /// Names the model and where it runs. A judge with another name takes the exam anew.
    fn name(&self) -> &str;

    /// Drafts words for a rule that covers these requests. The answer is untrusted, and only an owner can make it a rule.
    async fn draft_rule(&self, approved: &[Content], gate: &dyn ModelGate) -> Result<String, JudgeError>;

    /// Takes the built-in exam. An error means that the judge gave no verdict, which settles nothing.
    async fn take_exam(&self, gate: &dyn ModelGate) -> Result<Fitness, JudgeError>;

    /// Asks for a verdict. By default it allows 60 seconds, and one retry after a transient error.
    async fn evaluate(
        &self,
        input: &JudgeInput,
        context: &JudgeContext,
        gate: &dyn ModelGate,
    ) -> Result<Opinion, JudgeError>;
}

/// What the judge needs in order to read a rule about time, or a follow-up.
#[derive(Clone, Debug)]
pub struct JudgeContext {
    /// The time in the owner's zone, by which rules are read. A speaker can choose their own zone, so it can't be theirs.
    pub now: LocalTime,
    pub speakers_zone: Option<Zone>,
    /// The admitted turns just before a request, oldest first.
    pub history: Vec<Exchange>,
    /// The files of a request's attachments.
    pub files: Vec<File>,
}

/// The result of the judge's exam.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fitness {
    Fit,
    /// It failed, for the reason that this clause gives.
    Unfit(String),
}

/// One question for the judge.
#[derive(Clone, Debug)]
pub struct JudgeInput {
    /// The speaker's live rules in words.
    pub rules: Vec<WordedRule>,
    pub material: Material,
}

/// A rule in words, as the judge is shown it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WordedRule {
    pub id: RuleId,
    pub effect: Effect,
    pub words: String,
}

/// What the judge is asked about. All of it is untrusted.
#[derive(Clone, Debug)]
pub enum Material {
    Request(Content),
    /// The judge can only object to an action.
    Action(Action),
    /// The judge can only object to a reply.
    Reply {
        request: Content,
        admitted_by: Admission,
        reply: String,
    },
}

/// How the request behind a reply got in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// An approver read this very request and approved it, which covers answering it.
    TurnGrant,
    Rule,
}

/// The judge's answer, before code has checked the rule that it cites.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Opinion {
    pub verdict: JudgeVerdict,
    pub rule: Option<RuleId>,
    pub reason: String,
}

/// What the judge would do. `Ask` leaves it to an approver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JudgeVerdict {
    Allow,
    Ask,
    Deny,
}

/// What is known of the judge without asking it anything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JudgeStatus {
    Absent,
    Unexamined,
    Examined(Fitness),
}

/// Why the vet holds a reply back.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Objection {
    Guards(Vec<Guard>),
    Judge {
        #[serde(skip)]
        reason: String,
    },
    JudgeFailed(#[serde(skip)] JudgeError),
}

impl Objection {
    pub fn guards(&self) -> &[Guard] {
        match self {
            Self::Guards(guards) => guards,
            Self::Judge { .. } | Self::JudgeFailed(_) => &[],
        }
    }
}

/// Why the judge gave no verdict.
#[derive(Clone, Debug, Default, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct JudgeError(pub String);
