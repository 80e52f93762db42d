//! A request, and the states that it passes through.

use crate::agent::UserMessage;
pub use crate::conversation::Conversation;
use crate::id::{Digest, MessageId, RequestId};
use crate::origin::SessionOrigin;
use crate::policy::request::AllowReason;
use crate::time::Timestamp;

/// What someone asked, as it was received.
#[derive(Clone, Debug)]
pub struct NewRequest {
    pub origin: SessionOrigin,
    pub user_message: UserMessage,
    pub message: Option<MessageId>,
    pub chat_name: Option<String>,
    /// Whether it may hold words that are not the speaker's own.
    pub has_third_party_text: bool,
}

/// A stored request.
#[derive(Clone, Debug)]
pub struct Request {
    pub id: RequestId,
    pub state: RequestState,
    pub generation: i64,
    pub made_at: Timestamp,
    /// The digest of its content.
    pub digest: Digest,
    /// Why it was last let through to the agent. None if it never was.
    pub admitted_by: Option<AllowReason>,
    pub input: NewRequest,
}

/// How far a request has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum RequestState {
    /// On a card.
    Held,
    /// Waiting for its turn, or in it: a turn that a crash cuts short is simply still queued.
    Queued,
    /// Out of the queue until an action card is decided.
    Parked,
    /// Its reply is on a card.
    Vetting,
    Answered,
    /// Ended without reaching the agent.
    Refused,
    /// Ended without an answer, and may have reached the agent.
    Stopped,
}

impl Request {
    pub fn conversation(&self) -> Conversation {
        Conversation { id: self.input.origin.conversation_id(), generation: self.generation }
    }
}

impl RequestState {
    /// Returns whether the request has yet to end.
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Answered | Self::Refused | Self::Stopped)
    }

    /// Returns whether a request may go from this state to `next`. The store makes no other change of state.
    pub fn can_become(self, next: Self) -> bool {
        use RequestState::*;
        matches!(
            (self, next),
            (Held, Queued | Refused)
                | (Queued, Held | Parked | Vetting | Answered | Refused | Stopped)
                | (Parked, Queued | Stopped)
                | (Vetting, Answered | Stopped)
        )
    }

    /// Returns the state in which a request ends if it is cancelled now.
    pub fn when_cancelled(self) -> Self {
        if self == Self::Held { Self::Refused } else { Self::Stopped }
    }
}

#[cfg(test)]
mod tests {
    use super::RequestState::{self, *};

    const ALL: [RequestState; 7] = [Held, Queued, Parked, Vetting, Answered, Refused, Stopped];

    #[test]
    fn a_request_can_be_cancelled_until_it_has_ended_and_then_never_changes() {
        for state in ALL {
            assert_eq!(state.can_become(state.when_cancelled()), state.is_open(), "{state}");
            assert_eq!(ALL.iter().any(|next| state.can_become(*next)), state.is_open(), "{state}");
        }
    }

    #[test]
    fn only_a_request_that_reached_the_agent_can_be_answered() {
        assert_eq!(ALL.into_iter().filter(|state| state.can_become(Answered)).collect::<Vec<_>>(), [Queued, Vetting]);
    }
}
