//! What a decided card goes on to ask: the questions of "Make a rule…", or the reason for a denial.

use sayso_core::approval::{Approver, CardQuestion, WizardAnswer};
use sayso_core::command::CommandLine;
use sayso_core::guardrails::{Change, NewRule, parse_subject};
use sayso_core::id::CardId;
use sayso_core::inbound::{Message, Tap};
use sayso_core::origin::Account;
use sayso_core::outbound::Text;
use sayso_store::{CardRecord, Result};

use super::rule_options::{Next, answers};
use super::{messages, raise};
use crate::policy::changes;
use crate::step::Step;
use crate::wording;

/// Returns anything to tell the tapper.
pub(crate) async fn answer(
    step: &mut Step,
    tap: &Tap,
    approver: &Approver,
    id: &CardId,
    pick: WizardAnswer,
) -> Result<Option<Text>> {
    if let Err(why) = approver.check_owner() {
        return Ok(Some(wording::tap::ineligible(&why)));
    }
    let Some(mut card) = step.tx.card(id).await? else { return messages::gone(step, tap, approver).await };
    messages::adopt_if_stray(step, &card, tap, approver).await?;
    let offered = card.question.iter().flat_map(|asked| answers(&card, asked)).find(|(offered, _)| *offered == pick);
    match offered {
        Some((_, next)) => go_on(step, &mut card, next, &approver.account).await.map(|()| None),
        None => Ok(Some(wording::tap::answered())),
    }
}

/// True if the message was the decider's reply to a card that asked for one.
pub(crate) async fn take_reply(step: &mut Step, message: &Message) -> Result<bool> {
    let (account, text) = (message.origin.account(), message.content.text.trim());
    let Some(replied) = message.reply_to.as_ref().filter(|_| !text.is_empty() && CommandLine::parse(text).is_none())
    else {
        return Ok(false);
    };
    let Some(mut card) = step.tx.card_shown_as(&message.origin.chat(), &replied.message).await? else {
        return Ok(false);
    };
    let approver = step.approver(account.clone()).await?;
    let may_answer = match &card.question {
        Some(CardQuestion::Reason) => card.kind.check(&approver, &card.requester),
        Some(CardQuestion::Wording(_)) => approver.check_owner(),
        _ => return Ok(false),
    };
    if may_answer.is_err() {
        return Ok(false);
    }
    if !step.tx.take_event(account.platform, &message.key, step.now).await? {
        return Ok(true);
    }

    match (card.question.clone(), parse_subject(text)) {
        (Some(CardQuestion::Wording(scope)), Ok(subject)) => {
            go_on(step, &mut card, Next::Ask(CardQuestion::Lifetime(scope, subject)), &account).await?
        }
        (Some(CardQuestion::Wording(_)), Err(error)) => {
            step.tell(&message.origin.place().into(), wording::prose(&error.to_string())).await?
        }
        _ => {
            if move_on(step, &mut card, None, Some(wording::card::reason_passed_on())).await? {
                raise::tell_requester(step, &card, wording::requester::reason(&message.author.name, text)).await?;
            }
        }
    }
    Ok(true)
}

pub(super) async fn abandon(step: &mut Step, mut card: CardRecord) -> Result<()> {
    move_on(step, &mut card, None, Some(wording::card::no_rule())).await.map(drop)
}

/// Stores a grant made from a card, and returns what the card is to say of it.
pub(super) async fn grant(step: &mut Step, rule: &NewRule, owner: &Account) -> Result<Text> {
    let result = changes::apply(step, &Change::Rule(rule.clone()), owner).await?;
    Ok(result.unwrap_or_else(|refusal| wording::card::no_rule().plain(" ").then(refusal)))
}

async fn go_on(step: &mut Step, card: &mut CardRecord, next: Next, owner: &Account) -> Result<()> {
    let (asks, adds) = match next {
        Next::Ask(question) => (Some(question), None),
        Next::Stop => (None, Some(wording::card::no_rule())),
        Next::Grant(rule) => (None, Some(grant(step, &rule, owner).await?)),
    };
    move_on(step, card, asks, adds).await.map(drop)
}

async fn move_on(
    step: &mut Step,
    card: &mut CardRecord,
    asks: Option<CardQuestion>,
    adds: Option<Text>,
) -> Result<bool> {
    card.due_at = card.due_at.filter(|_| asks.is_some());
    card.outcome =
        card.outcome.take().map(|outcome| adds.into_iter().fold(outcome, |outcome, more| outcome.line().then(more)));
    let asked = std::mem::replace(&mut card.question, asks);
    let moved = step.tx.continue_card(card, &asked).await?;
    if moved {
        messages::redraw(step, card).await?;
    }
    Ok(moved)
}
