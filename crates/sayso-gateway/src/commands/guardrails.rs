//! `/guardrails` and `sayso guardrails`.

mod changes;
mod listings;
mod vetting;
mod why;

use std::sync::Arc;

pub(crate) use changes::{apply, rule_entry};
pub(crate) use listings::{caveat, listing};
use sayso_core::approval::Matter;
use sayso_core::guardrails::{Change, Context, Known, Order, parse};
use sayso_core::inbound::Message;
use sayso_core::origin::{Account, Chat};
use sayso_core::outbound::Text;
use sayso_store::Result;
pub(crate) use why::trial;

use super::caller::{Caller, answer_later};
use crate::approvals::{self, Raised};
use crate::hub::Hub;
use crate::step::Step;
use crate::wording;

/// A person is named within this many words of the start of any order.
const NAMING_WORDS: usize = 4;

pub(super) async fn run(
    hub: &Arc<Hub>,
    step: &mut Step,
    caller: &mut Caller,
    message: &Message,
    line: &str,
) -> Result<()> {
    let chat = message.origin.chat();
    let account = |user| Account { platform: chat.platform, user };
    let mentions =
        message.mentions.iter().map(|mention| (mention.text.clone(), account(mention.user.clone()))).collect();
    let replied_to = message.reply_to.clone().and_then(|reply| reply.person).map(|(user, _)| account(user));
    match read(step, line, Some(chat.clone()), mentions, replied_to).await? {
        Ok(order) => carry_out(hub, step, caller, order).await,
        Err(error) => caller.say(step, error).await,
    }
}

/// Reads a line, after looking up anyone whom it might name. The inner error is for the person who typed it.
pub(crate) async fn read(
    step: &mut Step,
    line: &str,
    here: Option<Chat>,
    mentions: Vec<(String, Account)>,
    replied_to: Option<Account>,
) -> Result<Result<Order, Text>> {
    let mut known: Vec<Known> = Vec::new();
    for word in line.split_whitespace().take(NAMING_WORDS).skip(1) {
        for found in step.tx.known_as(word.trim_matches(|c: char| !c.is_alphanumeric() && c != '_')).await? {
            if !known.iter().any(|other| other.account == found.account) {
                known.push(found);
            }
        }
    }
    Ok(parse(line, Context { here, mentions, replied_to, known, now: step.now })
        .map_err(|error| wording::prose(&error.to_string())))
}

pub(super) async fn carry_out(hub: &Arc<Hub>, step: &mut Step, caller: &mut Caller, order: Order) -> Result<()> {
    let here = Some(caller.speaker.origin.clone());
    match order {
        Order::Help => caller.say(step, wording::answer::guardrails_help()).await,
        Order::Change(change) => change_or_ask(hub, step, caller, change).await,
        Order::Test { person, text } => {
            let shared = hub.clone();
            let work = async move {
                let trial =
                    || trial(&shared.desk, &person, &text, here.as_ref(), |aftermath| shared.follow_up(aftermath));
                shared.persist("trying a request", trial).await
            };
            answer_later(hub, step, caller.in_private(), work);
            caller.point_to_private(step).await
        }
        Order::Query(query) => {
            let listing = listing(&hub.desk, step, &query, here.as_ref()).await?;
            caller.confide(step, listing).await
        }
    }
}

/// Anyone but an owner may only tighten. Their loosening becomes a card.
async fn change_or_ask(hub: &Hub, step: &mut Step, caller: &mut Caller, change: Change) -> Result<()> {
    let account = caller.speaker.origin.account();
    let meaning = match vetting::meaning(step, &change).await? {
        Ok(meaning) => meaning,
        Err(refusal) => return caller.say(step, refusal).await,
    };
    if caller.speaker.rights.is_owner() || !vetting::loosens(step, &change).await? {
        let words = match apply(step, &change, &account).await? {
            Ok(done) => done.then(caveat(&hub.desk, step, &change).await?),
            Err(refusal) => refusal,
        };
        // The command gave only an id, so what the rule said is not for the room.
        return if let Change::Revoke(_) = change {
            caller.confide(step, words.into()).await
        } else {
            caller.say(step, words).await
        };
    }
    if let Some(excess) = approvals::excess(step, &caller.speaker).await? {
        return caller.say(step, wording::requester::over_limit(excess)).await;
    }
    let body = wording::card::change(&caller.name, &account, meaning);
    let words = match approvals::raise(
        step,
        &account,
        Matter::Change { change, asked_in: caller.speaker.origin.place() },
        body,
    )
    .await?
    {
        Raised::Sent => wording::answer::loosening_is_a_card(),
        Raised::Unsent => wording::requester::nobody_reachable(),
    };
    caller.say(step, words).await
}
