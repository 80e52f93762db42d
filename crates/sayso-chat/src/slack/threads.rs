//! Reads what was said earlier in a thread.

use sayso_core::adapter::{SendError, ThreadQuery};
use sayso_core::inbound::{Inbound, Message};
use slack_morphism::api::SlackApiConversationsRepliesRequest;

use super::api::Api;
use super::directory::Directory;
use super::inbound::Translator;
use super::wire::{HistoryPage, MessageEvent, Ts, slack_id};

/// Slack gives a thread oldest first, so its latest messages are on the last page.
const PAGE_SIZE: u16 = 1000;

pub(super) async fn history(
    api: &Api,
    directory: &Directory,
    query: ThreadQuery<'_>,
) -> Result<Vec<Message>, SendError> {
    let ThreadQuery { origin, before, groups } = query;
    let Some(thread) = &origin.thread else { return Ok(Vec::new()) };
    let (root, before) = (Ts(thread.to_string()), Ts(before.to_string()));
    let mut request = SlackApiConversationsRepliesRequest::new(slack_id(&origin.chat), slack_id(&root))
        .with_latest(slack_id(&before))
        .with_limit(PAGE_SIZE);
    let (mut first, mut replies) = (None, Vec::new());
    loop {
        let page: HistoryPage = api.get("conversations.replies", &request).await?;
        for message in page.messages.into_iter().flat_map(serde_json::from_value::<MessageEvent>) {
            // The root heads every page, whatever range was asked for.
            if message.ts == root {
                first = Some(message);
            } else if message.ts < before {
                replies.push(message);
            }
        }
        replies.drain(..replies.len().saturating_sub(ThreadQuery::LIMIT));
        if page.response_metadata.next_cursor.is_empty() {
            break;
        }
        request.cursor = Some(page.response_metadata.next_cursor.into());
    }

    let groups = || groups.to_vec();
    let translator = Translator::new(directory, api.own_installation().await?, &groups);
    let people = first.iter().chain(&replies).filter(|message| message.bot_id.is_none());
    translator.learn_names(people.filter_map(|message| message.user.clone()).collect::<Vec<_>>().into_iter()).await;
    let mut messages = Vec::new();
    for message in first.into_iter().chain(replies) {
        if let Some(Inbound::Message(message)) =
            translator.message(origin.chat.clone(), message).await.map(|it| it.event)
        {
            messages.push(*message);
        }
    }
    Ok(messages)
}
