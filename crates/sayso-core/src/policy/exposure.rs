//! Decides which tool calls bring other people's text into a turn.
//!
//! A page, or a note that a member wrote, may hold instructions. Once an owner's turn has taken in such text, its calls
//! are checked as they are after other people's words.

use super::action::CallFacts;
use crate::action::{Action, ActionKind, ServerTool};
use crate::inbound::{AttachmentKind, Content};

/// Where the result of a call comes from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// The web, whose text is always a third party's.
    Web,
    /// A place that all conversations use. Its text is a third party's once a guarded turn has written there.
    Shared(SharedPlace),
}

/// A place where one turn can leave text for another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum SharedPlace {
    #[strum(to_string = "workspace")]
    Workspace,
    #[strum(to_string = "server {name}")]
    Server { name: String },
}

/// Returns where a call's result comes from, or `None` if it holds nobody's text.
pub fn source_of(action: &Action) -> Option<Source> {
    match &action.kind {
        ActionKind::Fetch { .. } | ActionKind::Server(ServerTool { is_open_world: true, .. }) => Some(Source::Web),
        ActionKind::Edit { .. } => None,
        _ => place_of(action).map(Source::Shared),
    }
}

/// Returns the place in which a call may leave text.
///
/// A free tool counts unless its server says that it only reads, because an owner may free a tool that adds notes.
pub fn place_written(action: &Action, facts: &CallFacts) -> Option<SharedPlace> {
    let only_reads = match &action.kind {
        ActionKind::Server(tool) => tool.only_reads,
        _ => facts.changes_nothing(),
    };
    place_of(action).filter(|_| !only_reads)
}

/// Returns whether a message carries text that its author may not have written: a quote, or a file.
///
/// A voice note is the author's own words, and a sticker says too little.
pub fn has_third_party_text(content: &Content) -> bool {
    let is_own = |kind| matches!(kind, AttachmentKind::Voice | AttachmentKind::Sticker);
    content.quote.is_some() || content.attachments.iter().any(|attachment| !is_own(attachment.kind))
}

fn place_of(action: &Action) -> Option<SharedPlace> {
    match (&action.tool.server, &action.kind) {
        (Some(name), _) => Some(SharedPlace::Server { name: name.clone() }),
        (None, ActionKind::Fetch { .. } | ActionKind::Schedule(_) | ActionKind::Subagent(_)) => None,
        (None, _) => Some(SharedPlace::Workspace),
    }
}
