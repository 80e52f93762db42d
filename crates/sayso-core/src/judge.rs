//! The contract with the judge: a model with no tools, whose word counts only as far as code can check it.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::action::Action;
use crate::guard::Guard;
use crate::id::RuleId;
use crate::inbound::Content;
use crate::rule::Effect;

#[async_trait]
pub trait Judge: Send + Sync {
    /// Names the model and where it runs. A judge with another name sits the exam anew.
    fn name(&self) -> &str;

    /// Sits the built-in exam. An error means that the judge could not be heard, which settles nothing.
    async fn take_exam(&self) -> Result<Fitness, JudgeError>;

    /// Allows 60 seconds, and one retry on a transient error.
    async fn consider(&self, case: &JudgeInput) -> Result<Opinion, JudgeError>;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fitness {
    Fit,
    /// With what it got wrong, as a clause.
    Unfit(String),
}

#[derive(Clone, Debug)]
pub struct JudgeInput {
    /// The speaker's live rules in words.
    pub rules: Vec<WordedRule>,
    pub material: Material,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WordedRule {
    pub id: RuleId,
    pub effect: Effect,
    pub words: String,
}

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

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Opinion {
    pub verdict: JudgeVerdict,
    pub rule: Option<RuleId>,
    pub reason: String,
}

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

#[derive(Clone, Debug, Default, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct JudgeError(pub String);
