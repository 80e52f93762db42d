//! Renders a card for one reader, in its present state.

use sayso_core::approval::{ButtonData, Choice};
use sayso_core::card::{Card, CardStatus};
use sayso_core::outbound::{self, Button, Tone};
use sayso_store::Viewer;

use super::rule_options;
use crate::settings::Approvals;
use crate::wording;

/// Returns the body, the footer and the buttons that this viewer is to see.
pub(crate) fn card(card: &Card, viewer: Viewer, settings: &Approvals) -> outbound::Card {
    let body = card.body.clone();
    match (card.status, &card.question) {
        (CardStatus::Open, _) => {
            let mut choices = card.kind.choices();
            choices.retain(|choice| viewer == Viewer::Owner || !choice.is_for_owners());
            let footer = wording::card::terms(card, &choices, settings.grant_ttl);
            // Two buttons to a row leave room on a phone for the longest label.
            let rows = choices.chunks(2);
            outbound::Card {
                body,
                footer,
                buttons: rows.map(|row| row.iter().map(|choice| decision(card, *choice)).collect()).collect(),
            }
        }
        (_, Some(asked)) if viewer == Viewer::Owner || !asked.makes_a_rule() => {
            let answers = rule_options::answers(card, asked).into_iter().map(|(pick, _)| Button {
                label: wording::card::pick_label(&pick),
                data: ButtonData::Answer(card.id.clone(), pick).to_string(),
                tone: Tone::Plain,
            });
            let buttons = wording::rows(&answers.collect::<Vec<_>>()).collect();
            outbound::Card {
                body,
                footer: card.footer.clone().line().then(wording::card::question(card, asked)),
                buttons,
            }
        }
        _ => outbound::Card { body, footer: card.footer.clone(), buttons: Vec::new() },
    }
}

fn decision(card: &Card, choice: Choice) -> Button {
    let tone = match choice {
        Choice::Approve => Tone::Go,
        Choice::Deny => Tone::Stop,
        _ => Tone::Plain,
    };
    Button {
        label: wording::card::label((&card.kind).into(), choice).to_owned(),
        data: ButtonData::Decide(card.id.clone(), choice).to_string(),
        tone,
    }
}
