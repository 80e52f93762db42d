//! The gateway's events, each parsed alone so that one of an unfamiliar shape holds up no other.

use super::wire::{Channel, Guild, Interaction, Message};

/// An event that Discord dispatched.
pub(super) enum Event {
    /// A new session has begun, so whatever happened since the last one is lost to the socket.
    Ready,
    Message(Box<Message>),
    Interaction(Box<Interaction>),
    Guild(Guild),
    Channel(Channel),
    Other,
}

impl Event {
    /// Parses an event's data. One that can't be read is logged, and counts as [`Self::Other`].
    pub(super) fn parse(name: &str, data: &str) -> Self {
        let event = match name {
            "READY" => Ok(Self::Ready),
            "MESSAGE_CREATE" => serde_json::from_str(data).map(Self::Message),
            "INTERACTION_CREATE" => serde_json::from_str(data).map(Self::Interaction),
            "GUILD_CREATE" => serde_json::from_str(data).map(Self::Guild),
            "CHANNEL_CREATE" | "CHANNEL_UPDATE" | "THREAD_CREATE" | "THREAD_UPDATE" => {
                serde_json::from_str(data).map(Self::Channel)
            }
            _ => Ok(Self::Other),
        };
        event.unwrap_or_else(|_| {
            // The parser's own words may quote what a guest wrote.
            tracing::warn!(event = name, "skipped a Discord event that could not be read");
            Self::Other
        })
    }
}
