//! News for owners and approvers, in their direct chats.

use sayso_core::action::Action;
use sayso_core::adapter::{Fault, SendError};
use sayso_core::card::Card;
use sayso_core::id::ChatId;
use sayso_core::literal;
use sayso_core::origin::Chat;
use sayso_core::outbound::Text;
use sayso_core::request::Request;
use sayso_core::time::{Timestamp, between, spell};
use sayso_store::{Lane, Person, Record};

use super::{card, count, masked, named, prose, tool, who};

pub(crate) fn reminder(requester: &Person, card: &Card, now: Timestamp) -> Text {
    let left = spell(between(now, card.expires_at));
    prose("A card about ")
        .then(who(requester))
        .then(prose(&format!(" still waits, and expires in {left}. `/guardrails pending` shows it.")))
}

pub(crate) fn unreachable(lane: &Lane, fault: &Fault) -> Text {
    prose("I couldn't deliver a card to ").code(lane).plain(format!(". {fault}"))
}

pub(crate) fn gave_up(error: &SendError) -> Fault {
    Fault::new(format!("The platform would not take it: {error}."), "If it still matters, ask again.")
}

pub(crate) fn chat_moved(from: &Chat, to: &ChatId) -> Text {
    prose(&format!("The chat `{from}` has a new id, `{}:{to}`. Its roles and rules hold under either.", from.platform))
}

pub(crate) fn judge_unfit(judge: &str, why: &str) -> Text {
    let text = prose("The judge ").code(judge).plain(format!(" failed its exam and won't be used: {why}.\n"));
    text.then(prose(
        "Grants in words now cover nothing, and each request under a prohibition in words is a card. Name a stronger model under `[judge]`. It takes the exam again in a day, or when you run `sayso doctor`.",
    ))
}

pub(crate) fn judge_fit_again(judge: &str) -> Text {
    prose("The judge ").code(judge).plain(" has now passed its exam twice in a row, and is in use.")
}

pub(crate) fn agent_failed(summary: &str, detail: &str, done: &[Action]) -> Text {
    let text = Text::default().plain(format!("The agent failed: {summary}."));
    let text =
        text.then(super::tools_used(" It had already used ", done)).block(literal::shorten(&masked(detail), 1_000));
    text.then(prose("I say so at most once an hour. `sayso doctor` checks the set-up."))
}

pub(crate) fn restored(requests: usize, jobs: usize, reminders: usize) -> Text {
    let ended = (requests > 0).then(|| format!("ended {} that it showed as unfinished", count(requests, "request")));
    let skipped = (jobs > 0).then(|| format!("skipped the overdue run of {}", count(jobs, "job")));
    let dropped = (reminders > 0).then(|| format!("dropped {}", count(reminders, "overdue reminder")));
    let done = ended.into_iter().chain(skipped).chain(dropped).collect::<Vec<_>>().join(", and ");
    prose(&format!("The store was restored from a backup. So that nothing is done twice, I {done}."))
}

pub(crate) fn set_aside(record: &Record) -> Text {
    Text::default().plain(format!("I couldn't deal with {record}, and have set aside that record. ")).then(prose(
        "The log says why, and `sayso audit --event set_aside` lists them all. I say so at most once an hour.",
    ))
}

pub(crate) fn outcome_unknown(request: &Request, action: &Action) -> Text {
    let text = prose("An action for ")
        .then(named(&request.input.user_message.speaker, &request.input.origin.account()))
        .plain(format!(", in request {}, was cut short. It won't be repeated. ", request.id));
    text.plain("Check whether ").code(tool(action)).plain(" took effect:").then(card::call(action))
}

pub(crate) fn transcriber_failed(detail: &str) -> Text {
    let text = prose("A voice message could not be transcribed.").block(literal::shorten(&masked(detail), 1_000));
    text.then(prose("I say so at most once an hour. `sayso doctor` checks `[transcription]`."))
}
