//! Finds the messages that someone sent as one, and gives them one album id so that the gateway joins them.
//!
//! Telegram marks only albums of files. Its apps also split a long paste into several messages, and send the comment
//! on a forward as a message of its own, just before it.

use std::collections::VecDeque;

use sayso_core::command::CommandLine;
use sayso_core::id::AlbumId;
use sayso_core::inbound::{Addressing, Inbound, Message, Split};
use sayso_core::origin::{Account, Place};

use super::html::Html;
use super::wire;
use crate::markup::{Dialect, units};

/// The most seconds between two messages that were sent together.
const MAX_GAP: u64 = 2;
/// How many senders are remembered, which is as many as one poll can bring. A flood of guests then costs no more.
const MAX_SENDERS: usize = 100;
/// The apps look for a break in the second half of what fits, so a shorter message was not cut.
const SHORTEST_CUT: usize = Html::LIMIT / 2;

/// What grouping needs to know of a message as Telegram sent it.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    date: u64,
    is_forward: bool,
    /// The length of the sender's own text, in UTF-16 units.
    length: usize,
}

impl Arrival {
    pub(super) fn of(message: &wire::Message) -> Self {
        let is_forward = message.forward_origin.is_some();
        let length = message.body.text.as_deref().filter(|_| !is_forward).map_or(0, units);
        Self { date: message.date, is_forward, length }
    }

    /// Says whether more of the same request may follow this message.
    fn expects_more(self) -> bool {
        self.is_forward || self.length >= SHORTEST_CUT
    }

    /// Says where this message was cut, if the next one continues it.
    fn split(self) -> Option<Split> {
        let split = if self.length >= Html::LIMIT { Split::AtLimit } else { Split::AtWhitespace };
        (self.length >= SHORTEST_CUT).then_some(split)
    }
}

/// Someone's latest message in one place.
#[derive(Clone)]
struct Previous {
    arrival: Arrival,
    album: AlbumId,
    /// The album id that Telegram itself gave.
    media_group: Option<AlbumId>,
    addressing: Addressing,
}

/// The latest message of each recent sender, oldest first and without its words.
#[derive(Clone, Default)]
pub(super) struct Albums(VecDeque<((Account, Place), Previous)>);

impl Albums {
    /// Adds a message to the events of the current poll, in the album that it belongs to.
    pub(super) fn add(&mut self, mut message: Box<Message>, arrival: Arrival, events: &mut Vec<Inbound>) {
        let sender = (message.origin.account(), message.origin.place());
        let previous = self.take(&sender).filter(|previous| previous.arrival.date.abs_diff(arrival.date) <= MAX_GAP);
        let split = previous.as_ref().and_then(|previous| previous.arrival.split()).filter(|_| arrival.length > 0);

        // The rest of a paste may happen to begin like a command, but a real one such as `/stop` is a single line.
        let text = &message.content.text;
        if CommandLine::parse(text).is_some() && !(split.is_some() && text.contains('\n')) {
            return events.push(Inbound::Message(message));
        }
        let media_group = message.album.clone();
        let belongs = |previous: &Previous| {
            previous.arrival.expects_more()
                || arrival.is_forward
                || (media_group.is_some() && media_group == previous.media_group)
        };
        let mut album = media_group.clone().unwrap_or_else(|| AlbumId::new(message.key.as_str()));
        if let Some(previous) = previous.filter(belongs) {
            album = previous.album;
            // A comment that an earlier poll delivered can't wait any more, but it still addresses its forward.
            message.addressing = message.addressing.max(previous.addressing);
            (message.album, message.split) = (Some(album.clone()), split);
            let comment = events.iter_mut().rev().find_map(|event| match event {
                Inbound::Message(earlier) if earlier.key.as_str() == album.as_str() => Some(earlier),
                _ => None,
            });
            if let Some(comment) = comment {
                comment.album = Some(album.clone());
            }
        } else if arrival.expects_more() {
            message.album = Some(album.clone());
        }
        if self.0.len() == MAX_SENDERS {
            self.0.pop_front();
        }
        self.0.push_back((sender, Previous { arrival, album, media_group, addressing: message.addressing }));
        events.push(Inbound::Message(message));
    }

    fn take(&mut self, sender: &(Account, Place)) -> Option<Previous> {
        let position = self.0.iter().rposition(|(known, _)| known == sender)?;
        self.0.remove(position).map(|(_, previous)| previous)
    }
}
