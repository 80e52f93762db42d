//! Inline keyboards, written out here because teloxide's buttons have no colours yet.

use sayso_core::outbound::{Button, Tone};
use serde::Serialize;
use teloxide_core::requests::Payload;

/// A call that sends or edits a message, with its buttons. An edit that has none removes the old ones.
#[derive(Serialize)]
pub(super) struct WithKeyboard<'a, P> {
    #[serde(flatten)]
    call: P,
    #[serde(skip_serializing_if = "Option::is_none")]
    reply_markup: Option<Keyboard<'a>>,
}

#[derive(Serialize)]
struct Keyboard<'a> {
    inline_keyboard: Vec<Vec<Key<'a>>>,
}

#[derive(Serialize)]
struct Key<'a> {
    text: &'a str,
    callback_data: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    style: Option<&'static str>,
}

impl<'a, P> WithKeyboard<'a, P> {
    pub(super) fn new(call: P, rows: &'a [Vec<Button>]) -> Self {
        let inline_keyboard = rows.iter().map(|row| row.iter().map(key).collect()).collect();
        Self { call, reply_markup: (!rows.is_empty()).then_some(Keyboard { inline_keyboard }) }
    }
}

impl<P: Payload> Payload for WithKeyboard<'_, P> {
    type Output = P::Output;
    const NAME: &'static str = P::NAME;
}

fn key(button: &Button) -> Key<'_> {
    let style = match button.tone {
        Tone::Plain => None,
        Tone::Go => Some("success"),
        Tone::Stop => Some("danger"),
    };
    Key { text: &button.label, callback_data: &button.data, style }
}
