//! How far each chat and thread has been read, for those in which an admitted person has written.

use std::convert::Infallible;
use std::time::Duration;

use sayso_core::adapter::{Intake, IntakeError};
use sayso_core::id::{ChatId, WorkspaceId};
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, watch};

use super::wire::Ts;

/// How many chats are followed, and again how many threads. Slack allows about as many reads of each a minute.
const LIMIT: usize = 50;
/// How many further places are remembered for a message that the store could not take.
const PROVISIONAL_LIMIT: usize = 500;
/// This delay keeps the write out of the way of the answer to a message, and makes one write of a burst.
const SAVE_DELAY: Duration = Duration::from_millis(100);

/// Where a message stands.
pub(super) struct Position {
    pub(super) chat: ChatId,
    pub(super) ts: Ts,
    pub(super) root: Option<Ts>,
    /// Whether it is at the top level, and its answer is likely to open a thread under it.
    pub(super) opens_thread: bool,
}

/// How far one chat or thread has been read.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Cursor {
    pub(super) chat: ChatId,
    pub(super) thread: Option<Ts>,
    seen: Ts,
    /// Messages after this one may have been missed. Live messages move `seen` on, but never this.
    pub(super) gap: Option<Ts>,
    /// Whether it is kept only until its gap is read, because nobody there is known to be admitted.
    #[serde(default)]
    provisional: bool,
}

pub(super) struct Cursors {
    key: String,
    /// The least recently used cursor comes first.
    all: watch::Sender<Vec<Cursor>>,
    /// Counts the times that gaps were opened: on each new connection, and when the store refuses an event.
    pub(super) openings: watch::Sender<u64>,
    unsaved: Notify,
}

impl Cursors {
    pub(super) async fn load(intake: &dyn Intake, workspace: &WorkspaceId) -> Result<Self, IntakeError> {
        let key = format!("cursors:{workspace}");
        let all =
            intake.load_state(&key).await?.and_then(|saved| serde_json::from_str(&saved).ok()).unwrap_or_default();
        Ok(Self { key, all: watch::Sender::new(all), openings: watch::Sender::new(0), unsaved: Notify::new() })
    }

    /// Saves each change. One that is lost means at worst that messages are delivered again.
    pub(super) async fn keep(&self, intake: &dyn Intake) -> Infallible {
        loop {
            self.unsaved.notified().await;
            tokio::time::sleep(SAVE_DELAY).await;
            if let Err(error) = self.save(intake).await {
                tracing::warn!("could not save how far Slack's chats have been read: {error}");
            }
        }
    }

    pub(super) async fn save(&self, intake: &dyn Intake) -> Result<(), IntakeError> {
        let saved = serde_json::json!(*self.all.borrow()).to_string();
        intake.save_state(&self.key, &saved).await
    }

    /// Moves a cursor past a message.
    ///
    /// A guest's message starts no cursor but does move one, so that it can't return once they have been let in.
    pub(super) fn advance(&self, position: &Position, admitted: bool) {
        let Position { chat, ts, root, opens_thread } = position;
        self.change(|all| {
            if admitted {
                follow(all, chat, None, ts);
                if let Some(thread) = root.as_ref().or(opens_thread.then_some(ts)) {
                    follow(all, chat, Some(thread), ts);
                }
            }
            let cursor = all.iter_mut().find(|cursor| cursor.chat == *chat && cursor.thread == *root);
            cursor.map(|cursor| cursor.seen = ts.max(&cursor.seen).clone()).is_some()
        });
    }

    /// Marks all that follows each cursor as possibly missed.
    pub(super) fn open_gaps(&self) {
        self.all.send_modify(|all| {
            for cursor in all {
                cursor.gap.get_or_insert_with(|| cursor.seen.clone());
            }
        });
        self.openings.send_modify(|count| *count += 1);
    }

    /// Opens a gap just before a message that the store could not take, and wakes the task that catches up.
    pub(super) fn mark_missed(&self, position: Option<&Position>) {
        if let Some(Position { chat, ts, root, .. }) = position {
            let before = ts.previous();
            self.all.send_modify(|all| {
                if let Some(cursor) = all.iter_mut().find(|cursor| cursor.chat == *chat && cursor.thread == *root) {
                    cursor.gap = cursor.gap.take().into_iter().chain([before]).min();
                } else if all.iter().filter(|cursor| cursor.provisional).count() < PROVISIONAL_LIMIT {
                    let (chat, thread, gap) = (chat.clone(), root.clone(), Some(before.clone()));
                    all.push(Cursor { chat, thread, seen: before, gap, provisional: true });
                }
            });
        }
        self.openings.send_modify(|count| *count += 1);
    }

    pub(super) fn close_gaps(&self, chat: &ChatId) {
        self.change(|all| {
            all.retain(|cursor| !(cursor.provisional && cursor.chat == *chat));
            all.iter_mut().filter(|cursor| cursor.chat == *chat).for_each(|cursor| cursor.gap = None);
            true
        });
    }

    pub(super) fn all(&self) -> Vec<Cursor> {
        self.all.borrow().clone()
    }

    fn change(&self, changed: impl FnOnce(&mut Vec<Cursor>) -> bool) {
        if self.all.send_if_modified(changed) {
            self.unsaved.notify_one();
        }
    }
}

fn follow(all: &mut Vec<Cursor>, chat: &ChatId, thread: Option<&Ts>, ts: &Ts) {
    let known = all.extract_if(.., |cursor| cursor.chat == *chat && cursor.thread.as_ref() == thread).next();
    let (seen, gap) = known.map_or_else(|| (ts.clone(), None), |known| (known.seen, known.gap));
    all.push(Cursor { chat: chat.clone(), thread: thread.cloned(), seen, gap, provisional: false });
    let same_kind = |cursor: &Cursor| !cursor.provisional && cursor.thread.is_some() == thread.is_some();
    if all.iter().filter(|cursor| same_kind(cursor)).count() > LIMIT {
        all.extract_if(.., |cursor| same_kind(cursor)).next();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_threads_pushes_out_the_oldest_thread_and_no_chat() {
        let (chat, mut all) = (ChatId::new("C1"), Vec::new());
        let ts = |n: usize| Ts(format!("{n}.000000"));
        follow(&mut all, &chat, None, &ts(0));
        for n in (1..=LIMIT).chain([1, LIMIT + 1]) {
            follow(&mut all, &chat, Some(&ts(n)), &ts(n));
        }
        let follows = |thread: Option<Ts>| all.iter().any(|cursor| cursor.thread == thread);
        assert_eq!(all.len(), LIMIT + 1);
        assert!(follows(None) && follows(Some(ts(1))) && !follows(Some(ts(2))));
    }
}
