//! How one platform differs from another: what it can do, and how fast.

use std::time::Duration;

use crate::id::{ChatId, MessageId};
use crate::origin::Place;

/// The ways in which platforms differ that the gateway has to allow for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capabilities {
    pub threading: Threading,
    /// Whether a typed `/command` is the platform's own form of command, as it has no separate slash commands.
    pub typed_commands_are_native: bool,
    /// Whether an edit replaces a message on the screen. A status message needs that.
    pub edits_in_place: bool,
}

/// How a platform's threads begin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Threading {
    /// A thread exists only where someone has made one.
    #[default]
    Explicit,
    /// Each top-level message in a shared chat opens a thread, whose id is the message's own.
    PerMessage,
    /// As `PerMessage`, but only once the gateway asks for it with [`super::Adapter::open_thread`].
    OnRequest,
}

impl Capabilities {
    /// Says whether a message is the first of the thread that it is in.
    pub fn opens_thread(&self, place: &Place, message: Option<&MessageId>) -> bool {
        self.threading != Threading::Explicit
            && message.zip(place.thread.as_ref()).is_some_and(|(message, thread)| message.as_str() == thread.as_str())
    }
}

/// How fast a platform lets a bot post and edit.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The rates for all posts and edits together.
    pub overall: &'static [Rate],
    /// The further rates for all edits together.
    pub edits: &'static [Rate],
    /// Returns the rates for one chat, which may depend on its kind.
    pub chat: fn(&ChatId) -> &'static [Rate],
}

impl Limits {
    /// The limits of a platform that has none.
    pub const NONE: Self = Self { overall: &[], edits: &[], chat: |_| &[] };
}

/// A limit of `count` calls in any span of `window`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    pub count: usize,
    pub window: Duration,
}

impl Rate {
    pub const fn new(count: usize, seconds: u64) -> Self {
        Self { count, window: Duration::from_secs(seconds) }
    }
}
