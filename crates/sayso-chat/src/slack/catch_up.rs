//! Reading what was said while nobody listened. Slack itself sends an event again for only a few minutes.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;

use sayso_core::adapter::SendError;
use sayso_core::id::ChatId;
use serde::Deserialize;
use serde_json::Value;

use super::listen::Listener;
use super::wire::{Posted, Ts};
use crate::backoff::Backoff;
use crate::clock;

const PAGE_SIZE: &str = "200";
/// For each chat and each thread.
const MESSAGE_LIMIT: usize = 1000;
/// For each chat: the threads that began during a gap.
const NEW_THREAD_LIMIT: usize = 20;

#[derive(Deserialize)]
struct Page {
    messages: Vec<Value>,
    #[serde(default)]
    response_metadata: Paging,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Paging {
    next_cursor: String,
}

impl Listener<'_> {
    /// Runs beside the socket, so that a long backlog delays no acknowledgement.
    pub(super) async fn catch_up(&self) -> Infallible {
        let mut connections = self.cursors.connections.subscribe();
        // Gaps left by an earlier run wait for a socket too, or what is said until it opens would fall between the two.
        drop(connections.wait_for(|&count| count > 0).await);
        let mut backoff = Backoff::default();
        loop {
            connections.mark_unchanged();
            let gapped = self.cursors.all().into_iter().filter(|cursor| cursor.gap.is_some());
            let mut failed = false;
            for chat in gapped.map(|cursor| cursor.chat).collect::<BTreeSet<_>>() {
                match self.read_chat(&chat).await {
                    // A new connection means a new gap, which this reading may have come too early for.
                    Ok(()) if connections.has_changed().unwrap_or_default() => break,
                    Ok(()) => self.cursors.close_gaps(&chat),
                    Err(error) => {
                        tracing::warn!(%chat, "could not catch up on a Slack chat yet: {error}");
                        failed = true;
                    }
                }
            }
            if failed {
                tokio::time::sleep(backoff.fail()).await;
            } else {
                backoff.reset();
                connections.changed().await.unwrap_or_default();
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
            if let Some(heard) = self.translator.message(chat.clone(), message).await {
                self.deliver(heard).await.map_err(|error| SendError::Transient(error.to_string()))?;
            }
        }
        Ok(())
    }

    /// The messages after `seen`, at the top level or in one thread. What Slack refuses to show counts as empty.
    async fn read_after(&self, chat: &ChatId, thread: Option<&Ts>, seen: &Ts) -> Result<Vec<(Ts, Posted)>, SendError> {
        let method = if thread.is_some() { "conversations.replies" } else { "conversations.history" };
        let oldest = seen.clone().max(Ts::at(clock::horizon()));
        let (mut messages, mut cursor) = (Vec::new(), String::new());
        loop {
            let mut query = vec![("channel", chat.as_str()), ("oldest", &oldest.0), ("limit", PAGE_SIZE)];
            query.extend(thread.map(|root| ("ts", root.0.as_str())));
            query.extend((!cursor.is_empty()).then_some(("cursor", cursor.as_str())));
            match self.api.get::<Page>(method, &query).await {
                Ok(page) => {
                    messages.extend(page.messages.into_iter().map(serde_json::from_value::<Posted>));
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
        let missed = messages.into_iter().flatten().filter(|message| message.ts > oldest);
        Ok(missed.map(|message| (message.ts.clone(), message)).collect())
    }
}
