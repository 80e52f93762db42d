//! A conversation: the requests that share a history.

use crate::id::ConversationId;

/// One conversation since its last `/new`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Conversation {
    pub id: ConversationId,
    /// It rises with each `/new`.
    pub generation: i64,
}
