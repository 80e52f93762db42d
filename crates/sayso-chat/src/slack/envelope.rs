//! Parses the payload of a Socket Mode envelope.

use serde::Deserialize;
use serde_json::Value;
use slack_morphism::SlackTs;
use slack_morphism::events::{SlackCommandEvent, SlackInteractionBlockActionsEvent};

use super::wire::{Event, Frame};

/// What an envelope holds.
pub(super) enum Payload {
    Event(Box<Event>),
    Command(Box<SlackCommandEvent>),
    /// A tap, with the root of the thread that its message is in.
    Tap(Box<SlackInteractionBlockActionsEvent>, Option<SlackTs>),
    /// A kind that Sayso has no use for.
    Other,
}

impl Payload {
    /// Parses an envelope's payload. One that can't be read is logged, and counts as [`Self::Other`].
    pub(super) fn of(frame: &Frame<'_>) -> Self {
        Self::parse(frame).unwrap_or_else(|_| {
            // The parser's own words may quote what a guest wrote.
            tracing::warn!(kind = frame.kind, "skipped a Slack envelope that could not be read");
            Self::Other
        })
    }

    fn parse(frame: &Frame<'_>) -> serde_json::Result<Self> {
        let mut payload: Value = serde_json::from_str(frame.payload.map_or("null", |payload| payload.get()))?;
        let text = |pointer: &str| payload.pointer(pointer).and_then(Value::as_str);
        Ok(match (frame.kind.as_str(), text("/event/type"), text("/type")) {
            ("events_api", Some("message" | "app_mention") | None, _) => {
                Self::Event(Deserialize::deserialize(payload.get("event").unwrap_or(&Value::Null))?)
            }
            ("slash_commands", ..) => Self::Command(serde_json::from_value(payload)?),
            ("interactive", _, Some("block_actions") | None) => {
                let root = text("/container/thread_ts").or(text("/message/thread_ts")).map(|ts| SlackTs(ts.into()));
                // The library would refuse the tap over one odd field in these, and nothing more is needed of them.
                if let Some(fields) = payload.as_object_mut() {
                    fields.retain(|name, _| !matches!(name.as_str(), "message" | "state" | "view"));
                }
                Self::Tap(serde_json::from_value(payload)?, root)
            }
            _ => Self::Other,
        })
    }
}
