//! The gateway's frames, each read alone so that one of an unfamiliar shape holds up no other.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use serenity::all::{GuildId, Interaction, Message, PartialChannel};

#[derive(Deserialize)]
pub(super) struct Frame<'a> {
    pub(super) op: u8,
    #[serde(rename = "t")]
    name: Option<&'a str>,
    #[serde(rename = "d", borrow)]
    data: Option<&'a RawValue>,
}

impl Frame<'_> {
    pub(super) const DISPATCH: u8 = 0;
    pub(super) const HELLO: u8 = 10;

    pub(super) fn event(&self) -> Event {
        let data = self.data.map_or("null", RawValue::get);
        let name = self.name.unwrap_or_default();
        let event = match name {
            "READY" => Ok(Event::Ready),
            "MESSAGE_CREATE" => serde_json::from_str(data).and_then(message).map(Box::new).map(Event::Message),
            "INTERACTION_CREATE" => serde_json::from_str(data).map(Event::Interaction),
            "GUILD_CREATE" => serde_json::from_str(data).map(Event::Guild),
            "CHANNEL_CREATE" | "CHANNEL_UPDATE" | "THREAD_CREATE" | "THREAD_UPDATE" => {
                serde_json::from_str(data).map(Event::Channel)
            }
            _ => Ok(Event::Other),
        };
        event.unwrap_or_else(|_| {
            // The parser's own words may quote what a guest wrote.
            tracing::warn!(event = name, "skipped a Discord event of an unfamiliar shape");
            Event::Other
        })
    }
}

pub(super) enum Event {
    /// A new session has begun, so whatever happened since the last one is lost to the socket.
    Ready,
    Message(Box<Message>),
    Interaction(Box<Interaction>),
    Guild(Guild),
    Channel(PartialChannel),
    Other,
}

#[derive(Deserialize)]
pub(super) struct Guild {
    pub(super) id: GuildId,
    #[serde(default)]
    pub(super) channels: Vec<PartialChannel>,
    #[serde(default)]
    pub(super) threads: Vec<PartialChannel>,
}

pub(super) fn message(mut message: Value) -> serde_json::Result<Message> {
    prune(&mut message);
    serde_json::from_value(message)
}

/// Serenity refuses a whole message over one unknown kind of component or the like, so what isn't used goes first.
fn prune(message: &mut Value) {
    const UNUSED: [&str; 8] =
        ["components", "poll", "thread", "reactions", "interaction", "interaction_metadata", "activity", "application"];
    let Some(fields) = message.as_object_mut() else { return };
    fields.retain(|name, _| !UNUSED.contains(&name.as_str()));
    for inner in ["/referenced_message", "/message_snapshots/0/message"] {
        message.pointer_mut(inner).into_iter().for_each(prune);
    }
}
