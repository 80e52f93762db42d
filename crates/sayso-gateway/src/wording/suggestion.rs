//! Sentences about rules that Sayso suggests, and about renewing grants.

use std::time::Duration;

use sayso_core::id::RuleId;
use sayso_core::literal;
use sayso_core::outbound::Text;
use sayso_core::rule::Subject;
use sayso_core::suggestion::{APPROVALS_NEEDED, WINDOW};
use sayso_core::time::{Timestamp, between, spell};

use super::{count, masked, minute, policy, prose};
use crate::views::{RuleView, SuggestionView};

impl SuggestionView {
    /// Renders the rule, and what its replay showed.
    pub fn describe(&self) -> Text {
        let people = if self.people > 1 { format!(" from {} people", self.people) } else { String::new() };
        let place = self.chat_name.as_ref().map(|name| format!(" in {}", literal::name(name))).unwrap_or_default();
        policy::rule(self.rule.effect, &self.scope, &self.rule.subject, self.project.as_ref()).plain(format!(
            ".\nIn the last {} it would have spared {}{people}{place}, and covers none that you denied.",
            spell(WINDOW),
            count(self.spared, "card"),
        ))
    }

    /// Returns the command that makes the rule, if its subject is one that can be typed.
    fn command(&self) -> Option<String> {
        let subject = match &self.rule.subject {
            Subject::Anything => "anything".to_owned(),
            Subject::Tool(name) => format!("tool {}", masked(name)),
            Subject::Host(host) => format!("host {host}"),
            Subject::Send(host) => format!("send {host}"),
            Subject::Push => "push".to_owned(),
            Subject::Words(words) => format!("\"{words}\""),
            _ => return None,
        };
        let project = self.rule.project.as_ref().map(|project| format!(" in project:{project}")).unwrap_or_default();
        Some(format!("/guardrails allow {} {subject}{project}", self.rule.scope))
    }
}

/// Renders the card that offers a rule. `others` is how many more are on offer.
pub(crate) fn card(view: &SuggestionView, grant_ttl: Duration, others: usize) -> Text {
    let caveat = match view.rule.subject {
        Subject::Anything => " It covers whatever they ask, also what you have not seen yet.",
        Subject::Words(_) => " The judge drafted these words, and will read each request against them.",
        Subject::Host(_) => " An address can carry data out too.",
        Subject::Send(_) => " Anything in the workspace could be sent there.",
        _ => "",
    };
    let text = Text::default().bold("A rule would spare you taps").line().then(view.describe());
    let text = text.plain(format!("{caveat} It would last {}.", spell(grant_ttl)));
    match others {
        0 => text,
        _ => text.line().then(prose(&format!("`/guardrails suggest` shows {}.", count(others, "more rule")))),
    }
}

/// Renders the answer to `suggest`. `on_cards` is how many suggestions were sent as cards, besides those listed.
pub(crate) fn listing(on_cards: usize, listed: &[SuggestionView]) -> Text {
    let opening = match (on_cards, listed) {
        (0, []) => prose(&format!(
            "There is no rule to suggest. One is offered after {APPROVALS_NEEDED} approvals of one kind within {}, \
             unless it would cover something that was denied.",
            spell(WINDOW)
        )),
        (0, _) => Text::default().bold(format!("{} on offer", count(listed.len(), "rule"))),
        (_, []) => prose(&format!("I've sent you {} to decide.", count(on_cards, "rule"))),
        _ => prose(&format!("I've sent you {} to decide. These are on offer too:", count(on_cards, "rule"))),
    };
    listed.iter().fold(opening, |text, view| {
        view.command().into_iter().fold(text.plain("\n\n").then(view.describe()), |text, line| text.line().code(line))
    })
}

/// Renders the card that renews grants.
pub(crate) fn renewal(rules: &[RuleView], until: Timestamp, now: Timestamp) -> Text {
    let heading = Text::default().bold(format!("{} in use will lapse soon", count(rules.len(), "rule")));
    let lines = rules.iter().fold(heading, |text, RuleView { rule, scope, project }| {
        let left = rule.expires_at.map(|end| format!(" ({} left)", spell(between(now, end)))).unwrap_or_default();
        let meaning = policy::rule(rule.effect, scope, &rule.subject, project.as_ref());
        text.line().code(&rule.id).plain(" ").then(meaning).plain(left)
    });
    let ending =
        format!("“Renew” keeps each until {}. To leave one out, first `/guardrails revoke <id>`.", minute(until));
    lines.line().then(prose(&ending))
}

/// Says how many of a card's grants were renewed.
pub(crate) fn renewed(renewed: usize, offered: usize, until: Timestamp) -> Text {
    let text = prose(&format!("That renewed {}, until {}.", count(renewed, "rule"), minute(until)));
    match offered.saturating_sub(renewed) {
        0 => text,
        left => text.plain(format!(" It left {} that had ended or changed meanwhile.", count(left, "rule"))),
    }
}

/// Asks an owner to confirm the words that the judge drafted for "Requests like this".
pub(super) fn confirm_draft(words: &str) -> Text {
    prose("The judge suggests ").code(masked(words)).plain(". Use these words, or reply to this message with your own.")
}

pub(super) fn no_longer_offered() -> Text {
    prose("That rule is no longer on offer. `/guardrails suggest` shows those that are.")
}

pub(super) fn not_renewable(id: &RuleId) -> Text {
    prose(&format!("Rule `{id}` is not a standing grant that a renewal would make last longer."))
}
