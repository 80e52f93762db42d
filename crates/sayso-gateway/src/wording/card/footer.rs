//! What a card says above its buttons: how much each grants, or the question that they answer.

use std::time::Duration;

use sayso_core::approval::{CardKind, CardQuestion, Choice};
use sayso_core::card::Card;
use sayso_core::outbound::{Span, Text};
use sayso_core::proxy::Access;
use sayso_core::rule::Scope;
use sayso_core::secret::MASK;
use sayso_core::time::{between, spell};

use super::label;
use crate::wording::{policy, prose};

/// Renders the footer of an open card. It has a line for each of `choices` that grants more than the card shows.
pub(crate) fn terms(card: &Card, choices: &[Choice], grant_ttl: Duration) -> Text {
    let mut text = Text::default();
    for &choice in choices {
        if let Some(reach) = reach(card, choice, grant_ttl) {
            text = text.line().bold(label((&card.kind).into(), choice)).plain(format!(" {reach}."));
        }
    }
    if card.body.0.iter().filter_map(Span::content).any(|content| content.contains(MASK)) {
        text = text.line().plain("Secrets are masked here; an approval covers the real text.");
    }
    text.line().plain(format!("Expires after {}.", spell(between(card.raised_at, card.expires_at))))
}

/// Says what a choice grants beyond this once, as the rest of a sentence that starts with its label.
fn reach(card: &Card, choice: Choice, grant_ttl: Duration) -> Option<String> {
    let project = if card.project.is_default() { "" } else { " in this project" };
    Some(match (choice, &card.kind) {
        (Choice::Approve, CardKind::Host { .. }) => {
            "opens this host to them in this conversation, for a day".to_owned()
        }
        (Choice::Approve, CardKind::FirstContact(_)) => {
            "makes them a member. Their requests, this one too, then go by your rules".to_owned()
        }
        (Choice::Approve, CardKind::Merge(..)) => "gives each account the other's rules and groups".to_owned(),
        (Choice::AllowTask, kind) => {
            format!("covers their {} in this conversation", policy::task_reach(&kind.task_on_offer()?))
        }
        (Choice::Always, kind) => {
            let what = match kind {
                CardKind::Host { access: Access::Read, .. } => "their reading from this host",
                CardKind::Host { access: Access::Send, .. } => "their sending to this host",
                _ => "exactly this from them",
            };
            format!("covers {what}{project}, for {}", spell(grant_ttl))
        }
        _ => return None,
    })
}

/// Renders the question that a decided card still asks.
pub(crate) fn question(card: &Card, asked: &CardQuestion) -> Text {
    match asked {
        CardQuestion::Reason => prose("Reply to this message to tell them why."),
        CardQuestion::Scope => prose("Who is the rule for?"),
        CardQuestion::Subject(_) => match card.kind.offer().and_then(|offer| offer.similar.as_ref()) {
            Some(similar) => {
                prose("What does it cover? “Requests like this” is ").then(policy::subject_in_brief(similar)).plain(".")
            }
            None => prose("What does it cover?"),
        },
        CardQuestion::Wording(_) => {
            prose("Reply to this message with the rule in a few words, such as: questions about deploy status")
        }
        CardQuestion::Drafted(_, words) => crate::wording::suggestion::confirm_draft(words),
        CardQuestion::Lifetime(scope, subject) => {
            let whom = match scope {
                Scope::Person(_) => "this person".to_owned(),
                Scope::Chat(_) => "everyone in that chat".to_owned(),
                Scope::Group(group) => format!("the group {group}"),
                Scope::Everyone => "everyone".to_owned(),
            };
            prose("It covers ").then(policy::subject_in_brief(subject)).plain(format!(", for {whom}. For how long?"))
        }
    }
}
