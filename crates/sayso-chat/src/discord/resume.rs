//! How far the gateway has read, and how often the bot has signed in.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serenity::all::{ChannelId, GuildId, MessageId};

use super::state::Persisted;

/// How many channels are caught up on. Each costs a call whenever a session is lost.
const WATCHED_LIMIT: usize = 64;

/// What a restart needs in order to miss no event.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ResumeState {
    /// Its sequence never passes an event that the gateway has yet to take.
    pub(super) session: Option<Session>,
    /// The channels and threads to catch up on, with the one where someone was last admitted first.
    pub(super) watched: VecDeque<Watched>,
}

impl Persisted for ResumeState {
    const NAME: &str = "bookmark";
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Session {
    pub(super) id: String,
    pub(super) sequence: u64,
    pub(super) resume_url: String,
    /// Whether it was begun without the intent for the content of messages.
    #[serde(default)]
    pub(super) lacks_content: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Watched {
    pub(super) channel: ChannelId,
    pub(super) guild: Option<GuildId>,
    pub(super) read_through: MessageId,
}

impl ResumeState {
    /// Moves a channel to the front, and says whether it is new there.
    pub(super) fn watch(&mut self, chat: Watched) -> bool {
        let position = self.watched.iter().position(|known| known.channel == chat.channel);
        let known = position.and_then(|position| self.watched.remove(position));
        self.watched.push_front(known.unwrap_or(chat));
        self.watched.truncate(WATCHED_LIMIT);
        known.is_none()
    }

    pub(super) fn mark_read(&mut self, channel: ChannelId, message: MessageId) {
        if let Some(known) = self.watched.iter_mut().find(|known| known.channel == channel) {
            known.read_through = known.read_through.max(message);
        }
    }
}

/// Rations new sessions, since Discord resets the token of a bot that starts 1,000 in a day.
///
/// Each one adds to a debt that time pays off: a burst is free, and a crash loop gets one in each `COST`.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Identifies {
    owed: Duration,
    /// When that was owed, counted from the Unix epoch.
    as_of: Duration,
}

impl Persisted for Identifies {
    const NAME: &str = "identifies";
}

impl Identifies {
    const COST: Duration = Duration::from_secs(180);
    const BURST: u32 = 10;

    pub(super) fn wait(&self, now: Duration) -> Duration {
        self.debt(now).saturating_sub(Self::COST * (Self::BURST - 1))
    }

    pub(super) fn spend(&mut self, now: Duration) {
        *self = Self { owed: self.debt(now) + Self::COST, as_of: now };
    }

    /// Returns what is owed now. A clock that was set back pays nothing off, and adds nothing.
    fn debt(&self, now: Duration) -> Duration {
        self.owed.saturating_sub(now.saturating_sub(self.as_of)).min(Self::COST * Self::BURST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_loop_starts_quickly_and_spends_under_half_of_a_days_identifies() {
        let (mut identifies, mut now, mut waits) = (Identifies::default(), Duration::ZERO, Vec::new());
        while now < Duration::from_secs(24 * 60 * 60) {
            waits.push(identifies.wait(now));
            now += identifies.wait(now);
            identifies.spend(now);
        }
        assert_eq!(waits.iter().take_while(|wait| wait.is_zero()).count(), 10);
        assert_eq!(waits.len(), 490);
    }

    #[test]
    fn a_clock_set_back_costs_no_wait() {
        let mut identifies = Identifies::default();
        identifies.spend(Duration::from_secs(1 << 40));
        assert_eq!(identifies.wait(Duration::ZERO), Duration::ZERO);
    }

    #[test]
    fn only_the_latest_chats_are_watched() {
        let chat = |id| Watched { channel: ChannelId::new(id), guild: None, read_through: MessageId::new(1) };
        let mut resume = ResumeState::default();
        for id in 2..200 {
            assert!(resume.watch(chat(id)));
            assert_eq!(resume.watch(chat(1)), id == 2);
        }
        assert_eq!(resume.watched.len(), WATCHED_LIMIT);
        assert!(resume.watch(chat(2)));
    }
}
