//! How a card looks to one reader, in its present state.

use sayso_core::approval::{ButtonData, Choice};
use sayso_core::outbound::{Button, Card, Tone};
use sayso_store::{CardRecord, Viewer};

use super::rule_options;
use crate::settings::Approvals;
use crate::wording;

pub(super) fn card(card: &CardRecord, viewer: Viewer, settings: &Approvals) -> Card {
    let body = card.body.clone();
    match (&card.outcome, &card.question, viewer) {
        (None, ..) => {
            let mut choices = card.kind.choices();
            choices.retain(|choice| viewer == Viewer::Owner || !choice.is_for_owners());
            let footer = wording::card::terms(card, &choices, settings.grant_ttl);
            let (verdicts, others): (Vec<_>, Vec<_>) = choices.into_iter().partition(|choice| !choice.is_for_owners());
            let rows = [verdicts.as_slice()].into_iter().chain(others.chunks(2));
            Card {
                body,
                footer,
                buttons: rows.map(|row| row.iter().map(|choice| decision(card, *choice)).collect()).collect(),
            }
        }
        (Some(outcome), Some(asked), _) if viewer == Viewer::Owner || !asked.makes_a_rule() => {
            let answers = rule_options::answers(card, asked).into_iter().map(|(pick, _)| Button {
                label: wording::card::pick_label(&pick),
                data: ButtonData::Answer(card.id.clone(), pick).to_string(),
                tone: Tone::Plain,
            });
            let buttons = wording::rows(&answers.collect::<Vec<_>>()).collect();
            Card { body, footer: outcome.clone().line().then(wording::card::question(card, asked)), buttons }
        }
        (Some(outcome), ..) => Card { body, footer: outcome.clone(), buttons: Vec::new() },
    }
}

fn decision(card: &CardRecord, choice: Choice) -> Button {
    let tone = match choice {
        Choice::Approve => Tone::Go,
        Choice::Deny => Tone::Stop,
        _ => Tone::Plain,
    };
    Button {
        label: wording::card::label(&card.kind, choice).to_owned(),
        data: ButtonData::Decide(card.id.clone(), choice).to_string(),
        tone,
    }
}
