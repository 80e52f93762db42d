//! Gives the agent the post of the bot's that someone replies to, such as a scheduled one.

use sayso_core::inbound::{Message, Quote, QuoteKind};
use sayso_core::time::before;
use sayso_store::Result;

use crate::policy::projects;
use crate::status;
use crate::step::Step;

/// Quotes the post, unless it is in the conversation's history already.
///
/// A card is never quoted, because it may show a request that nobody has approved. Nor is a status message: people
/// reply to it to correct the work, and a message with a quote could not join the turn.
pub(super) async fn quote(step: &mut Step, message: &mut Message) -> Result<()> {
    let Some(replied) = &mut message.reply_to else { return Ok(()) };
    let Some(post) = replied.own_post.take().filter(|_| message.content.quote.is_none()) else { return Ok(()) };
    let chat = message.origin.chat();
    if step.tx.card_shown_as(&chat, &replied.message).await?.is_some()
        || status::is_shown_as(step, &chat, &replied.message).await?
    {
        return Ok(());
    }
    let conversation = projects::conversation_at(step, &message.origin).await?;
    let limits = &step.settings.limits;
    let history = step.tx.history(&conversation, limits.history_turns, before(step.now, limits.retention)).await?;
    let is_known = history.iter().any(|exchange| {
        let quoted = exchange.user_message.content.quote.as_ref();
        is_rendering_of(&post, &exchange.reply) || quoted.is_some_and(|quote| quote.text == post)
    });
    if !is_known {
        message.content.quote = Some(Quote { kind: QuoteKind::Reply, author: Some("Sayso".into()), text: post });
    }
    Ok(())
}

/// Says whether a post shows a reply, or one part of it. Rendering changes marks, and keeps the words in order.
fn is_rendering_of(post: &str, reply: &str) -> bool {
    let mut source = words(reply);
    words(post).all(|word| source.any(|candidate| candidate == word))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_post_is_known_whatever_became_of_its_markup() {
        let reply = "# Steps\n- see [the docs](https://example.org/a)\n```sh\nmake test\n```";
        assert!(is_rendering_of("Steps\n• see the docs (https://example.org/a)\nmake test", reply));
        assert!(!is_rendering_of("make the docs", reply));
    }
}
