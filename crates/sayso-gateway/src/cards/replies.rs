//! Takes a message that replies to a card which has asked for one.

use sayso_core::approval::CardQuestion;
use sayso_core::command::CommandLine;
use sayso_core::inbound::Message;
use sayso_store::Result;

use super::{denial, rule_wizard};
use crate::step::Step;

/// Takes the message as the answer to a card's question, and returns whether it was one.
pub(crate) async fn take(step: &mut Step, message: &Message) -> Result<bool> {
    let (account, text) = (message.origin.account(), message.content.text.trim());
    let is_words = !text.is_empty() && CommandLine::parse(text).is_none();
    let Some(replied) = message.reply_to.as_ref().filter(|_| is_words) else { return Ok(false) };
    let Some(mut card) = step.tx.card_shown_as(&message.origin.chat(), &replied.message).await? else {
        return Ok(false);
    };
    let approver = step.approver_at(&message.origin).await?;
    let is_decider =
        card.decider.as_ref().is_some_and(|decider| *decider == account || approver.linked.contains(decider));
    let may_answer = match &card.question {
        Some(CardQuestion::Reason) => is_decider && card.check(&approver).is_ok(),
        Some(CardQuestion::Wording(_)) => approver.check_owner().is_ok(),
        _ => false,
    };
    if !may_answer || card.due_at.is_some_and(|lapses_at| step.now >= lapses_at) {
        return Ok(false);
    }
    if step.tx.record_event_once(account.platform, &message.key, step.now).await? {
        match card.question.clone() {
            Some(CardQuestion::Wording(scope)) => rule_wizard::take_words(step, &mut card, scope, message).await?,
            _ => denial::forward_reason(step, &mut card, &message.author.name, text).await?,
        }
    }
    Ok(true)
}
