//! Lists the answers to each question of "Make a rule…", and where each leads.

use sayso_core::approval::{CardKind, CardQuestion, WizardAnswer};
use sayso_core::card::Card;
use sayso_core::guardrails::{Lifetime, NewRule};
use sayso_core::rule::{Effect, Scope, Subject};

use crate::settings::DAY;

/// What the rule wizard does after an answer.
pub(crate) enum Next {
    Ask(CardQuestion),
    Grant(NewRule),
    Stop,
}

/// Returns the answers to a question, narrowest first.
pub(crate) fn answers(card: &Card, asked: &CardQuestion) -> Vec<(WizardAnswer, Next)> {
    let Some(offer) = card.kind.offer().filter(|_| asked.makes_a_rule()) else { return Vec::new() };
    let mut answers = Vec::new();
    match asked {
        CardQuestion::Scope => answers.extend(offer.scopes.iter().map(|scope| {
            let pick = match scope {
                Scope::Person(_) => WizardAnswer::ThisPerson,
                Scope::Chat(_) => WizardAnswer::ThisChat,
                Scope::Group(group) => WizardAnswer::Group(group.clone()),
                Scope::Everyone => WizardAnswer::Everyone,
            };
            (pick, Next::Ask(CardQuestion::Subject(scope.clone())))
        })),
        CardQuestion::Subject(scope) => {
            let covering = |subject: &Subject| Next::Ask(CardQuestion::Lifetime(scope.clone(), subject.clone()));
            answers.extend(offer.exact.as_ref().map(|exact| (WizardAnswer::JustThis, covering(exact))));
            answers.extend(offer.similar.as_ref().map(|similar| (WizardAnswer::LikeThis, covering(similar))));
            if let CardKind::Request { .. } = card.kind {
                answers.push((WizardAnswer::LikeThis, Next::Ask(CardQuestion::Wording(scope.clone()))));
                answers.push((WizardAnswer::Anything, covering(&Subject::Anything)));
            }
        }
        CardQuestion::Lifetime(scope, subject) => {
            let lasting = |lifetime| {
                Next::Grant(NewRule {
                    effect: Effect::Allow,
                    scope: scope.clone(),
                    subject: subject.clone(),
                    project: Some(card.project.clone()),
                    lifetime,
                })
            };
            let lifetimes = [
                (WizardAnswer::Week, Lifetime::For(7 * DAY)),
                (WizardAnswer::Month, Lifetime::For(30 * DAY)),
                (WizardAnswer::NoExpiry, Lifetime::Forever),
            ];
            answers.extend(lifetimes.map(|(pick, lifetime)| (pick, lasting(lifetime))));
        }
        CardQuestion::Drafted(scope, words) => {
            let subject = Subject::Words(words.clone());
            answers.push((WizardAnswer::UseDraft, Next::Ask(CardQuestion::Lifetime(scope.clone(), subject))));
        }
        CardQuestion::Wording(_) | CardQuestion::Reason => {}
    }
    answers.push((WizardAnswer::NoRule, Next::Stop));
    answers
}
