//! `/guardrails` and `sayso guardrails`.

mod listings;
mod why;

use std::sync::Arc;

pub(crate) use listings::{caveat, listing};
use sayso_core::approval::CardKind;
use sayso_core::guardrails::{Change, Context, GuardrailsCommand, KnownPerson, Lifetime, NewRule, parse};
use sayso_core::inbound::Message;
use sayso_core::origin::{Account, Audience, Chat};
use sayso_core::outbound::Text;
use sayso_core::role::{Basis, OWNER, Speaker};
use sayso_core::rule::Scope;
use sayso_store::{Readable, Result};
pub(crate) use why::trial;

use super::Commands;
use super::caller::{Caller, answer_later};
use crate::cards::{self, CardDelivery};
use crate::policy::{limits, review};
use crate::step::Step;
use crate::{admin, wording};

/// A person is named within this many words of the start of any order.
const NAMING_WORDS: usize = 4;

pub(super) async fn run(
    commands: &Arc<Commands>,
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
        Ok(order) => carry_out(commands, step, caller, order).await,
        Err(error) => caller.say(step, error).await,
    }
}

/// Reads a line, after looking up anyone whom it might name. The inner error is for the person who typed it.
pub(crate) async fn read(
    step: &mut Step<impl Readable>,
    line: &str,
    here: Option<Chat>,
    mentions: Vec<(String, Account)>,
    replied_to: Option<Account>,
) -> Result<Result<GuardrailsCommand, Text>> {
    let mut known: Vec<KnownPerson> = Vec::new();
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

pub(super) async fn carry_out(
    commands: &Arc<Commands>,
    step: &mut Step,
    caller: &mut Caller,
    order: GuardrailsCommand,
) -> Result<()> {
    let here = Some(caller.speaker.origin.clone());
    match order {
        GuardrailsCommand::Help => caller.say(step, wording::answer::guardrails_help()).await,
        GuardrailsCommand::Change(change) => Box::pin(change_or_ask(commands, step, caller, change)).await,
        GuardrailsCommand::Test { person, text } => {
            let shared = commands.clone();
            let work = async move {
                let trial = || trial(&shared.services, &person, &text, here.as_ref());
                shared.services.retry_forever("trying a request", trial).await
            };
            answer_later(commands, step, caller.in_private(), work).await?;
            caller.point_to_private(step).await
        }
        GuardrailsCommand::Query(query) => {
            let listing = listing(&commands.services, step, &query, here.as_ref()).await?;
            caller.confide(step, listing).await
        }
    }
}

/// Anyone but an owner may only tighten. Their loosening becomes a card.
async fn change_or_ask(commands: &Commands, step: &mut Step, caller: &mut Caller, change: Change) -> Result<()> {
    let account = caller.speaker.origin.account();
    if let Some(refusal) = slip(&caller.speaker, &change) {
        return caller.say(step, refusal).await;
    }
    let meaning = match review::meaning(step, &change).await? {
        Ok(meaning) => meaning,
        Err(refusal) => return caller.say(step, refusal).await,
    };
    if caller.speaker.rights.is_owner() || !review::loosens(step, &change).await? {
        let words = match admin::apply(step, &change, &account).await? {
            Ok(done) => done.then(caveat(&commands.services, step, &change).await?),
            Err(refusal) => refusal,
        };
        // The command gave only an id, so what the rule said is not for the room.
        return if let Change::Revoke(_) = change {
            caller.confide(step, words.into()).await
        } else {
            caller.say(step, words).await
        };
    }
    let words = ask_an_owner(step, caller, change, meaning).await?;
    caller.say(step, words).await
}

async fn ask_an_owner(step: &mut Step, caller: &Caller, mut change: Change, meaning: Text) -> Result<Text> {
    let (account, asked_in) = (caller.speaker.origin.account(), caller.speaker.origin.place());
    let is_twin = |kind: &CardKind| matches!(kind, CardKind::Change { change: asked, .. } if asked.repeats(&change));
    if step.tx.open_cards_of(&account).await?.iter().any(|card| is_twin(&card.kind)) {
        return Ok(wording::answer::loosening_waits_already());
    }
    if let Some(limit) = limits::exceeded_by_card(step, &caller.speaker).await? {
        return Ok(wording::requester::over_limit(limit));
    }
    // The rule is to end when the card says that it does, however late the tap.
    if let Change::Rule(rule) = &mut change {
        rule.lifetime =
            rule.expiry(step.now, step.settings.approvals.grant_ttl).map_or(Lifetime::Forever, Lifetime::Until);
    }
    let body = wording::card::change(&caller.name, &account, meaning);
    Ok(match cards::raise(step, &account, CardKind::Change { change, asked_in }, body).await? {
        CardDelivery::Sent => wording::answer::loosening_is_a_card(),
        CardDelivery::Unsent => wording::requester::nobody_reachable(),
    })
}

/// Why a change that could be made is surely not what this caller meant.
fn slip(caller: &Speaker, change: &Change) -> Option<Text> {
    let origin = &caller.origin;
    match change {
        Change::AdmitChat { chat, .. } | Change::Rule(NewRule { scope: Scope::Chat(chat), .. }) => {
            (origin.audience() == Audience::Direct && *chat == origin.chat()).then(wording::policy::nobody_else_here)
        }
        Change::Admit { account, role } if *account == origin.account() && role.as_str() != OWNER => {
            (caller.rights.is_owner() && caller.rights.basis == Basis::Admitted)
                .then(wording::policy::no_demoting_oneself)
        }
        _ => None,
    }
}
