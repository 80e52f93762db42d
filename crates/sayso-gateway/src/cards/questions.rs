//! The questions of "Make a rule…", and where each answer leads.

use sayso_core::approval::{Matter, Pick, Sequel};
use sayso_core::guardrails::{Lifetime, NewRule};
use sayso_core::rule::{Effect, Scope, Subject};
use sayso_store::CardRecord;

use crate::settings::DAY;

pub(crate) enum Next {
    Ask(Sequel),
    Grant(NewRule),
    Stop,
}

/// The answers to a question, narrowest first.
pub(crate) fn answers(card: &CardRecord, asked: &Sequel) -> Vec<(Pick, Next)> {
    let Some(offer) = card.matter.offer().filter(|_| asked.makes_a_rule()) else { return Vec::new() };
    let mut answers = Vec::new();
    match asked {
        Sequel::Scope => answers.extend(offer.scopes.iter().map(|scope| {
            let pick = match scope {
                Scope::Person(_) => Pick::ThisPerson,
                Scope::Chat(_) => Pick::ThisChat,
                Scope::Group(group) => Pick::Group(group.clone()),
                Scope::Everyone => Pick::Everyone,
            };
            (pick, Next::Ask(Sequel::Subject(scope.clone())))
        })),
        Sequel::Subject(scope) => {
            let covering = |subject: &Subject| Next::Ask(Sequel::Lifetime(scope.clone(), subject.clone()));
            answers.extend(offer.exact.as_ref().map(|exact| (Pick::JustThis, covering(exact))));
            answers.extend(offer.similar.as_ref().map(|similar| (Pick::LikeThis, covering(similar))));
            if let Matter::Request { .. } = card.matter {
                answers.push((Pick::LikeThis, Next::Ask(Sequel::Wording(scope.clone()))));
                answers.push((Pick::Anything, covering(&Subject::Anything)));
            }
        }
        Sequel::Lifetime(scope, subject) => {
            let lasting = |lifetime| {
                Next::Grant(NewRule { effect: Effect::Allow, scope: scope.clone(), subject: subject.clone(), lifetime })
            };
            let lifetimes = [
                (Pick::Week, Lifetime::For(7 * DAY)),
                (Pick::Month, Lifetime::For(30 * DAY)),
                (Pick::NoExpiry, Lifetime::Forever),
            ];
            answers.extend(lifetimes.map(|(pick, lifetime)| (pick, lasting(lifetime))));
        }
        Sequel::Wording(_) | Sequel::Reason => {}
    }
    answers.push((Pick::NoRule, Next::Stop));
    answers
}
