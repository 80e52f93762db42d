//! Keeps sends within each platform's rate limits. Slots are handed out in the order that they are asked for.

use std::collections::{HashMap, VecDeque};

use parking_lot::Mutex;
use sayso_core::adapter::{Limits, Rate};
use sayso_core::origin::{Chat, Platform};
use tokio::time::{Instant, sleep_until};

/// Limits the rate of calls for each chat and each platform.
#[derive(Default)]
pub(crate) struct Pacer {
    chats: Mutex<HashMap<Chat, Slots>>,
    platforms: Mutex<HashMap<Platform, Slots>>,
    edits: Mutex<HashMap<Platform, Slots>>,
}

/// Which of a platform's rates a call counts against.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CallKind {
    Post,
    Edit,
    /// A change to a status message. It counts as an edit, and takes only a slot that can be spared.
    Status,
}

/// The times at which the latest slots stop counting against each rate.
#[derive(Default)]
struct Slots(Vec<VecDeque<Instant>>);

impl Pacer {
    /// Waits until a call fits every rate limit. A chat's own wait comes first, so that a slow chat holds none of its
    /// platform's slots.
    pub(super) async fn wait(&self, chat: &Chat, limits: Limits, kind: CallKind) {
        if kind == CallKind::Status {
            self.wait_for_spare(chat, limits).await;
        }
        if kind != CallKind::Post {
            let slot = self.edits.lock().entry(chat.platform).or_default().reserve(limits.edits, Instant::now());
            wait_for(slot).await;
        }
        let slot = {
            let (mut chats, now) = (self.chats.lock(), Instant::now());
            if chats.len() == chats.capacity() {
                chats.retain(|_, slots| slots.0.iter().filter_map(VecDeque::back).any(|end| *end > now));
            }
            chats.entry(chat.clone()).or_default().reserve((limits.chat)(&chat.id), now)
        };
        wait_for(slot).await;
        let slot = self.platforms.lock().entry(chat.platform).or_default().reserve(limits.overall, Instant::now());
        wait_for(slot).await;
    }

    /// Waits until every rate has room to spare. It reserves nothing, so answers and cards go first.
    async fn wait_for_spare(&self, chat: &Chat, limits: Limits) {
        loop {
            let times = [
                self.edits.lock().get(&chat.platform).and_then(|slots| slots.spare_at(limits.edits)),
                self.chats.lock().get(chat).and_then(|slots| slots.spare_at((limits.chat)(&chat.id))),
                self.platforms.lock().get(&chat.platform).and_then(|slots| slots.spare_at(limits.overall)),
            ];
            match times.into_iter().flatten().max() {
                Some(time) if time > Instant::now() => sleep_until(time).await,
                _ => return,
            }
        }
    }
}

/// Sleeps until a slot, unless it has come already. Timers round up to a millisecond, which a free slot must not cost.
async fn wait_for(slot: Instant) {
    if slot > Instant::now() {
        sleep_until(slot).await;
    }
}

impl Slots {
    /// Returns the time from which a call would still leave a quarter of each rate free, and at least two slots.
    fn spare_at(&self, rates: &[Rate]) -> Option<Instant> {
        let freed = self.0.iter().zip(rates).filter_map(|(ends, rate)| {
            let usable = rate.count.saturating_sub((rate.count / 4).max(2));
            ends.iter().nth_back(usable.saturating_sub(1))
        });
        freed.max().copied()
    }

    /// Takes the earliest slot that fits every rate, and returns its time.
    fn reserve(&mut self, rates: &[Rate], now: Instant) -> Instant {
        self.0.resize_with(rates.len(), VecDeque::new);
        let freed = self
            .0
            .iter_mut()
            .zip(rates)
            .filter_map(|(ends, rate)| (ends.len() >= rate.count).then(|| ends.pop_front())?);
        let slot = freed.fold(now, Instant::max);
        self.0.iter_mut().zip(rates).for_each(|(ends, rate)| ends.push_back(slot + rate.window));
        slot
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn edits_keep_to_their_own_rate_which_holds_back_no_post() {
        let (pacer, chat) = (Pacer::default(), Chat::new(Platform::Terminal, "a"));
        let limits = Limits { edits: &const { [Rate::new(2, 60)] }, ..Limits::NONE };
        let calls = [CallKind::Edit, CallKind::Post, CallKind::Edit, CallKind::Edit, CallKind::Post];
        let at_once = calls.map(|kind| pacer.wait(&chat, limits, kind).now_or_never().is_some());
        assert_eq!(at_once, [true, true, true, false, true]);
    }

    #[tokio::test]
    async fn statuses_leave_room_for_answers() {
        let (pacer, chat) = (Pacer::default(), Chat::new(Platform::Terminal, "a"));
        let limits = Limits { chat: |_| &const { [Rate::new(5, 60)] }, ..Limits::NONE };
        let at_once = |kind| pacer.wait(&chat, limits, kind).now_or_never().is_some();
        assert_eq!([CallKind::Status; 5].map(at_once), [true, true, true, false, false]);
        assert_eq!([CallKind::Post; 3].map(at_once), [true, true, false]);
    }

    #[test]
    fn a_burst_goes_at_once_and_the_rest_keep_to_every_rate() {
        let rates =
            [Rate { count: 2, window: Duration::from_secs(1) }, Rate { count: 5, window: Duration::from_secs(60) }];
        let (mut slots, now) = (Slots::default(), Instant::now());
        let waits: Vec<_> = (0..8).map(|_| (slots.reserve(&rates, now) - now).as_secs()).collect();
        assert_eq!(waits, [0, 0, 1, 1, 2, 60, 60, 61]);
        let later = now + Duration::from_secs(600);
        assert_eq!(slots.reserve(&rates, later), later);
    }
}
