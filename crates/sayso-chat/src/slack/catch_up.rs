//! Reading what was said while nobody listened. Slack itself sends an event again for only a few minutes.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::atomic::Ordering;

use sayso_core::adapter::{Health, SendError};
use sayso_core::id::ChatId;
use slack_morphism::api::{SlackApiConversationsHistoryRequest, SlackApiConversationsRepliesRequest};

use super::listen::Listener;
use super::wire::{HistoryPage, MessageEvent, Ts, slack_id};
use crate::clock;
use crate::retry::Backoff;

const PAGE_SIZE: u16 = 200;
/// How many messages are read of each chat and each thread.
const MESSAGE_LIMIT: usize = 1000;
/// How many of the threads that began during a gap are read in each chat.
const NEW_THREAD_LIMIT: usize = 20;

impl Listener<'_> {
    /// Reads each gap as it opens. It runs beside the socket, so that a long backlog delays no acknowledgement.
    pub(super) async fn catch_up(&self) -> Infallible {
        let mut openings = self.cursors.openings.subscribe();
        // Gaps left by an earlier run wait for a socket too, or what is said until it opens would fall between the two.
        drop(openings.wait_for(|&count| count > 0).await);
        let mut backoff = Backoff::default();
        loop {
            // Saving the gaps keeps them through a crash, and shows that reading them is worth a try.
            let was_down = self.store_is_down.load(Ordering::Relaxed);
            if was_down && self.cursors.save(self.intake).await.is_err() {
                backoff.sleep(None).await;
                continue;
            }
            openings.mark_unchanged();
            let gapped = self.cursors.all().into_iter().filter(|cursor| cursor.gap.is_some());
            let mut failed = false;
            for chat in gapped.map(|cursor| cursor.chat).collect::<BTreeSet<_>>() {
                match self.read_chat(&chat).await {
                    // This reading may have come too early for a gap that has opened since.
                    Ok(()) if openings.has_changed().unwrap_or_default() => break,
                    Ok(()) => self.cursors.close_gaps(&chat),
                    Err(error) => {
                        tracing::warn!(%chat, "could not catch up on a Slack chat yet: {error}");
                        failed = true;
                    }
                }
            }
            if was_down && !openings.has_changed().unwrap_or_default() {
                self.store_is_down.store(false, Ordering::Relaxed);
                self.intake.report(Health::Delivering);
            }
            if failed {
                backoff.sleep(None).await;
            } else {
                backoff.reset();
                openings.changed().await.unwrap_or_default();
            }
        }
    }

    async fn read_chat(&self, chat: &ChatId) -> Result<(), SendError> {
        let cursors: Vec<_> = self.cursors.all().into_iter().filter(|cursor| cursor.chat == *chat).collect();
        let mut missed = BTreeMap::new();
        for cursor in &cursors {
            if let Some(gap) = &cursor.gap {
                missed.extend(self.read_after(chat, cursor.thread.as_ref(), gap).await?);
            }
        }
        let followed = |root: &Ts| cursors.iter().any(|cursor| cursor.thread.as_ref() == Some(root));
        let roots = missed.iter().rev().filter(|(ts, message)| message.latest_reply.is_some() && !followed(ts));
        for root in roots.map(|(ts, _)| ts.clone()).take(NEW_THREAD_LIMIT).collect::<Vec<_>>() {
            missed.extend(self.read_after(chat, Some(&root), &root).await?);
        }
        for message in missed.into_values() {
            if let Some(translated) = self.translator.message(chat.clone(), message).await {
                self.deliver(translated).await.map_err(|error| SendError::Transient(error.to_string()))?;
            }
        }
        Ok(())
    }

    /// Reads the messages after `seen`, at the top level or in one thread. What Slack refuses to show counts as empty.
    async fn read_after(
        &self,
        chat: &ChatId,
        thread: Option<&Ts>,
        seen: &Ts,
    ) -> Result<Vec<(Ts, MessageEvent)>, SendError> {
        let oldest = seen.clone().max(Ts::at(clock::horizon()));
        let (mut messages, mut cursor) = (Vec::new(), String::new());
        loop {
            match self.page(chat, thread, &oldest, &cursor).await {
                Ok(page) => {
                    messages.extend(page.messages.into_iter().map(serde_json::from_value::<MessageEvent>));
                    cursor = page.response_metadata.next_cursor;
                }
                Err(SendError::Wait(wait)) => {
                    tokio::time::sleep(wait).await;
                    continue;
                }
                Err(SendError::Refused(fault)) => {
                    tracing::warn!(%chat, "cannot catch up on a Slack chat: {fault}");
                    break;
                }
                Err(error) => return Err(error),
            }
            if cursor.is_empty() {
                break;
            }
            if messages.len() >= MESSAGE_LIMIT {
                tracing::warn!(%chat, "more than {MESSAGE_LIMIT} Slack messages were missed, and the rest are skipped");
                break;
            }
        }
        // A thread's root comes with its replies, however old it is.
        let missed = messages.into_iter().filter_map(|message| {
            message.inspect_err(|_| tracing::warn!(%chat, "skipped a Slack message that could not be read")).ok()
        });
        let missed = missed.filter(|message| message.ts > oldest);
        Ok(missed.map(|message| (message.ts.clone(), message)).collect())
    }

    async fn page(
        &self,
        chat: &ChatId,
        thread: Option<&Ts>,
        oldest: &Ts,
        cursor: &str,
    ) -> Result<HistoryPage, SendError> {
        let (channel, oldest) = (slack_id(chat), slack_id(oldest));
        let cursor = (!cursor.is_empty()).then(|| slack_id(&cursor));
        if let Some(root) = thread {
            let request = SlackApiConversationsRepliesRequest::new(channel, slack_id(root));
            let request = request.with_oldest(oldest).with_limit(PAGE_SIZE).opt_cursor(cursor);
            self.api.get("conversations.replies", &request).await
        } else {
            let request = SlackApiConversationsHistoryRequest::new().with_channel(channel);
            let request = request.with_oldest(oldest).with_limit(PAGE_SIZE).opt_cursor(cursor);
            self.api.get("conversations.history", &request).await
        }
    }
}
