//! Asks the questions that follow "Make a rule…": for whom, covering what, and for how long.

use sayso_core::approval::{Approver, CardQuestion, WizardAnswer};
use sayso_core::card::Card;
use sayso_core::guardrails::{Change, NewRule, parse_subject};
use sayso_core::id::CardId;
use sayso_core::inbound::Tap;
use sayso_core::origin::Account;
use sayso_core::outbound::Text;
use sayso_core::rule::Scope;
use sayso_store::Result;

use super::messages;
use super::rule_options::{Next, answers};
use crate::policy::changes;
use crate::rejection::{AdminResult, Rejection};
use crate::step::{Step, Wake};
use crate::wording;

/// Takes an owner's tap on one of the wizard's answers, and returns anything to tell them.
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
    let Some(mut card) = step.tx.card(id).await? else {
        return messages::answer_missing_card(step, tap, approver).await;
    };
    messages::adopt_if_stray(step, &card, tap, approver).await?;
    let was_asked = take_pick(step, &mut card, &approver.account, pick).await?;
    Ok((!was_asked).then(wording::tap::answered))
}

/// Takes an owner's answer to the wizard's question. Returns false if the card does not offer that answer now.
pub(crate) async fn take_pick(step: &mut Step, card: &mut Card, owner: &Account, pick: WizardAnswer) -> Result<bool> {
    let offered = card.question.iter().flat_map(|asked| answers(card, asked)).find(|(offered, _)| *offered == pick);
    let Some((_, next)) = offered else { return Ok(false) };
    take_next(step, card, next, owner).await.map(|()| true)
}

/// Takes an owner's words as the subject of the rule.
pub(super) async fn take_words(
    step: &mut Step,
    card: &mut Card,
    scope: Scope,
    owner: &Account,
    words: &str,
) -> AdminResult<()> {
    let subject = parse_subject(words).map_err(Rejection::Syntax)?;
    Ok(take_next(step, card, Next::Ask(CardQuestion::Lifetime(scope, subject)), owner).await?)
}

/// Stores a grant made from a card, and returns what the card is to say of it.
pub(super) async fn grant(step: &mut Step, rule: &NewRule, owner: &Account) -> Result<Text> {
    Ok(match changes::apply(step, &Change::Rule(rule.clone()), owner).await {
        Ok(applied) => wording::policy::applied(&applied),
        Err(error) => wording::card::no_rule().plain(" ").then(error.into_rejection()?.describe()),
    })
}

async fn take_next(step: &mut Step, card: &mut Card, next: Next, owner: &Account) -> Result<()> {
    // The judge drafts the words after the commit, while the card already takes the owner's own.
    if let Next::Ask(CardQuestion::Wording(_)) = next {
        step.tx.schedule_follow_up(&card.id, step.now).await?;
        step.wake(Wake::Timers);
    }
    let (next_question, note) = match next {
        Next::Ask(question) => (Some(question), None),
        Next::Stop => (None, Some(wording::card::no_rule())),
        Next::Grant(rule) => (None, Some(grant(step, &rule, owner).await?)),
    };
    messages::advance(step, card, next_question, note).await.map(drop)
}
