//! A decided card, reduced to the facts that a rule could match. It holds nothing that a person wrote.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::action::{Action, ActionKind, ServerTool};
use crate::approval::CardKind;
use crate::host::HostName;
use crate::id::{Digest, RequestId};
use crate::origin::{Chat, SessionOrigin};
use crate::policy::exit::Exit;
use crate::proxy::Access;
use crate::rule::Subject;
use crate::time::Timestamp;

/// A card that was approved or denied.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PastDecision {
    pub request: RequestId,
    /// Who asked, where, and in which project.
    pub origin: SessionOrigin,
    pub case: Case,
    pub ruling: Ruling,
    pub decided_at: Timestamp,
}

/// Which way a card was decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Ruling {
    Approved,
    Denied,
}

/// What a card asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Case {
    Request,
    Host(HostName, Access),
    /// A tool call, with its arguments, paths and commands left out.
    Call(Box<Action>),
    /// A push that the rule `push` could have published.
    Push,
}

impl Case {
    /// Returns the case of a decided card, or None if the decision says nothing about any rule that may be suggested.
    ///
    /// A call that a guard held would be a card under any rule, so its approval earns none. Its denial still counts
    /// against the tool.
    pub fn of(kind: &CardKind, ruling: Ruling) -> Option<Self> {
        match kind {
            CardKind::Request { .. } => Some(Self::Request),
            CardKind::Host { host, access, .. } => Some(Self::Host(host.clone(), *access)),
            CardKind::Proposal { always_asks: false, .. } => Some(Self::Push),
            CardKind::Action { action, offer, .. } => {
                let is_grantable = matches!(offer.similar, Some(Subject::Tool(_) | Subject::Host(_)));
                (is_grantable || ruling == Ruling::Denied).then(|| Self::Call(Box::new(redacted(action))))
            }
            _ => None,
        }
    }

    /// Returns the subject of the narrowest grant that covers such cases without the judge.
    pub fn subject(&self) -> Subject {
        match self {
            Self::Request => Subject::Anything,
            Self::Host(host, access) => Exit::Host(host, *access).subject(),
            Self::Call(action) => {
                action.fetched_host().map_or_else(|| Subject::Tool(action.tool.to_string()), Subject::Host)
            }
            Self::Push => Subject::Push,
        }
    }
}

impl PastDecision {
    /// Returns a hash that is equal for decisions of one kind: requests in a chat, a host, a tool, or pushes.
    pub fn kind(&self) -> Digest {
        match self.case {
            Case::Request => requests_in(&self.origin.chat()),
            _ => self.case.subject().identity(),
        }
    }
}

/// Returns the [kind](PastDecision::kind) of the requests in a chat.
pub(super) fn requests_in(chat: &Chat) -> Digest {
    Digest::of(["requests", &chat.to_string()])
}

/// Returns a call with only what a `tool` or `host` rule looks at: the tool, its kind and the host.
fn redacted(action: &Action) -> Action {
    let somewhere = || vec!["/".into()];
    let kind = match &action.kind {
        ActionKind::Shell { confinement, .. } => ActionKind::Shell { line: String::new(), confinement: *confinement },
        ActionKind::Read { .. } => ActionKind::Read { paths: somewhere() },
        ActionKind::Search { .. } => ActionKind::Search { paths: somewhere(), query: String::new() },
        ActionKind::Edit { .. } => ActionKind::Edit { paths: somewhere(), diff: None },
        ActionKind::Fetch { .. } => {
            ActionKind::Fetch { url: action.fetched_host().map(|host| format!("https://{host}/")).unwrap_or_default() }
        }
        ActionKind::Server(tool) => ActionKind::Server(ServerTool { needs: Vec::new(), ..tool.clone() }),
        kind @ (ActionKind::Schedule(_) | ActionKind::Subagent(_) | ActionKind::Other) => kind.clone(),
    };
    Action { tool: action.tool.clone(), arguments: Value::Null, folder: "/".into(), kind }
}
