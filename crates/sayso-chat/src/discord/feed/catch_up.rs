//! Reading from history what was said between two sessions.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;
use serenity::all::{GuildId, MessageId, UserId};

use super::{Feed, look_up};
use crate::clock;
use crate::discord::Discord;
use crate::discord::rest::Call;
use crate::discord::resume::Watched;
use crate::discord::wire::{Identified, Member, Message};

/// Discord's largest page of history.
const PAGE: usize = 100;
const PAGE_LIMIT: usize = 10;
/// The start of 2015, from which ids count milliseconds.
const DISCORD_EPOCH: Duration = Duration::from_secs(1_420_070_400);

impl Feed<'_> {
    /// Reads the history of each watched chat. The new session is stored only after this, so a crash starts it over.
    pub(super) async fn catch_up(&mut self) {
        self.deliver().await;
        let mut members = HashMap::new();
        for chat in self.resume.watched.clone() {
            self.read_history(chat, &mut members).await;
        }
        self.save_within(Duration::ZERO);
    }

    async fn read_history(&mut self, chat: Watched, members: &mut HashMap<(GuildId, UserId), Option<Member>>) {
        let Discord { rest, directory, .. } = self.discord;
        let roles_matter = !self.intake.platform_groups_in_use().is_empty();
        let mut after = chat.read_through.get().max(earliest_id());
        for _ in 0..PAGE_LIMIT {
            let call =
                || Call::get("channels/{}/messages", &[&chat.channel]).query("after", after).query("limit", PAGE);
            let Some(page) = look_up("a chat's history", || rest.fetch::<Vec<Value>>(call())).await else { return };
            let is_last = page.len() < PAGE;
            let ids = page.iter().filter_map(|message| serde::Deserialize::deserialize(message).ok());
            after = ids.map(|Identified::<MessageId> { id }| id.get()).fold(after, u64::max);
            let messages = page.into_iter().map(serde_json::from_value::<Message>).filter_map(|message| {
                message.inspect_err(|_| tracing::warn!("skipped a Discord message that could not be read")).ok()
            });
            let mut messages: Vec<_> = messages.collect();
            messages.sort_by_key(|message| message.id);
            for mut message in messages {
                // History names neither the guild nor the author's roles.
                message.guild_id = chat.guild;
                if let Some(guild) = chat.guild.filter(|_| roles_matter && !message.author.bot) {
                    let key = (guild, message.author.id);
                    let member = match members.get(&key) {
                        Some(known) => known.clone(),
                        None => look_up("an author's roles", || directory.member(guild, key.1)).await,
                    };
                    message.member = members.entry(key).or_insert(member).clone();
                }
                self.take_message(&message).await;
            }
            self.deliver().await;
            if is_last {
                return;
            }
        }
        tracing::warn!(chat = %chat.channel, "caught up on only the first {} missed Discord messages", PAGE * PAGE_LIMIT);
    }
}

/// Returns the id of a message too old to catch up on.
fn earliest_id() -> u64 {
    u64::try_from(clock::horizon().saturating_sub(DISCORD_EPOCH).as_millis() << 22).unwrap_or_default()
}
