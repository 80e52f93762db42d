//! Takes a message that replies to a card which has asked for one.

use sayso_core::approval::{Approver, CardQuestion};
use sayso_core::card::Card;
use sayso_core::command::CommandLine;
use sayso_core::inbound::Message;
use sayso_core::origin::Account;
use sayso_core::time::Timestamp;
use sayso_store::Result;

use super::{denial, rule_wizard};
use crate::rejection::AdminResult;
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
    if !may_answer(&card, &approver, step.now) {
        return Ok(false);
    }
    if step.tx.record_event_once(account.platform, &message.key, step.now).await?
        && let Err(error) = answer(step, &mut card, &account, &message.author.name, text).await
    {
        step.tell(&message.origin.place().into(), error.into_rejection()?.describe()).await?;
    }
    Ok(true)
}

/// Returns whether a card still asks this approver for words.
pub(crate) fn may_answer(card: &Card, approver: &Approver, now: Timestamp) -> bool {
    let is_decider = card.decider.as_ref().is_some_and(|it| *it == approver.account || approver.linked.contains(it));
    let is_asked = match &card.question {
        Some(CardQuestion::Reason) => is_decider && card.check(approver).is_ok(),
        Some(CardQuestion::Wording(_) | CardQuestion::Drafted(..)) => approver.check_owner().is_ok(),
        _ => false,
    };
    is_asked && card.due_at.is_none_or(|lapses_at| now < lapses_at)
}

/// Takes words as the answer to a card's question, from someone who may answer it.
pub(crate) async fn answer(
    step: &mut Step,
    card: &mut Card,
    author: &Account,
    name: &str,
    words: &str,
) -> AdminResult<()> {
    match card.question.clone() {
        Some(CardQuestion::Wording(scope) | CardQuestion::Drafted(scope, _)) => {
            rule_wizard::take_words(step, card, scope, author, words).await
        }
        _ => Ok(denial::forward_reason(step, card, name, words).await?),
    }
}
