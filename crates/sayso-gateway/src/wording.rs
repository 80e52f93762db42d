//! Everything that Sayso says, a function for each message, sorted by who reads it.

pub(crate) mod answer;
pub(crate) mod card;
pub(crate) mod listing;
pub(crate) mod owner;
pub(crate) mod policy;
pub(crate) mod reason;
pub(crate) mod requester;
pub(crate) mod story;

use sayso_core::guard::mask_credentials;
use sayso_core::literal;
use sayso_core::outbound::Text;
use sayso_core::time::{Timestamp, between, spell};
use sayso_store::Person;

/// Sayso's own sentences, with code between backticks.
pub(crate) fn prose(words: &str) -> Text {
    let pieces = words.split('`').zip([false, true].into_iter().cycle()).filter(|(piece, _)| !piece.is_empty());
    pieces.fold(Text::default(), |text, (piece, is_code)| if is_code { text.code(piece) } else { text.plain(piece) })
}

/// Someone's text, made safe to judge by eye: credentials masked, invisible characters spelt out.
pub(crate) fn masked(text: &str) -> String {
    literal::reveal(&mask_credentials(text))
}

/// A name, with the id that nobody can choose.
fn who(person: &Person) -> Text {
    match &person.name {
        Some(name) => Text::default().bold(literal::name(name)).plain(" (").code(&person.account).plain(")"),
        None => Text::default().code(&person.account),
    }
}

fn ago(time: Timestamp, now: Timestamp) -> String {
    format!("{} ago", spell(between(time, now)))
}

fn minute(time: Timestamp) -> String {
    format!("{} UTC", time.naive_utc().to_string().chars().take(16).collect::<String>())
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// For whoever tapped. Some platforms show only 200 characters.
pub(crate) mod tap {
    use sayso_core::approval::Ineligible;

    use super::*;

    pub(crate) fn ineligible(why: &Ineligible) -> Text {
        match why {
            Ineligible::NoApprover => prose("Deciding a card needs the permission `approval.decide`."),
            Ineligible::OwnRequest => prose("You can't decide your own request."),
            Ineligible::OwnersOnly => prose("Only an owner can do that."),
            Ineligible::LacksBypass(guard) => {
                let [own, tier] = guard.bypasses();
                prose(&format!("Deciding this card needs `{own}` or `{tier}`."))
            }
        }
    }

    pub(crate) fn already(outcome: &Text) -> Text {
        Text::default()
            .plain(format!("This card is closed. {}", outcome.to_string().lines().next().unwrap_or_default()))
    }

    pub(crate) fn beaten() -> Text {
        prose("Someone else decided this card first.")
    }

    pub(crate) fn answered() -> Text {
        prose("That question has been answered.")
    }

    pub(crate) fn gone() -> Text {
        prose("This card is no longer on record, so nothing was decided.")
    }

    pub(crate) fn paused() -> Text {
        prose("Work is paused, so the card still waits. Run `/guardrails resume` first.")
    }

    pub(crate) fn unknown_button() -> Text {
        prose("That button does nothing.")
    }
}

/// For whoever sent a claim code. A stranger learns nothing of the owner or the policy.
pub(crate) mod claim {
    use sayso_core::id::RoleName;
    use sayso_core::role::OWNER;

    use super::*;

    pub(crate) fn invalid() -> Text {
        prose("That code is wrong, used or expired. `sayso role claim` prints a new one.")
    }

    pub(crate) fn exposed() -> Text {
        prose(
            "Others can read this chat, so that code is now void. Get a new one with `sayso role claim`, and send it to me directly.",
        )
    }

    pub(crate) fn beneath_an_owner(role: &RoleName) -> Text {
        prose(&format!(
            "That code gives the role {role}, and you stay an owner. It is now void: `sayso role claim --as {role}` prints a new one."
        ))
    }

    pub(crate) fn welcome(role: &RoleName) -> Text {
        match role.as_str() {
            OWNER => prose(
                "You are now an owner. Ask me anything here.\n\nTo share me, add me to a group and send `/guardrails admit here` \
                 there. Each request from its people then comes to you as a card, and waits for your tap.\n\n`/help` lists the commands.",
            ),
            role => prose(&format!("You now have the role {role}. `/help` shows what you can do.")),
        }
    }
}

/// For the agent, as clauses.
pub(crate) mod agent {
    use sayso_core::agent::AgentError;

    pub(crate) const TURN_IS_OVER: &str = "the turn is over";
    pub(crate) const DENIED: &str = "an approver did not allow it";
    pub(crate) const DENIED_ENOUGH: &str =
        "too many calls were denied in this turn for another to be put to an approver";
    pub(crate) const ALREADY_RAN: &str = "it ran before this turn was parked, and must not run twice";
    pub(crate) const STORE_FAILED: &str = "the gateway could not use its store";

    pub(crate) fn panicked() -> AgentError {
        AgentError {
            summary: "something went wrong in Sayso itself".to_owned(),
            detail: "a panic, which the log shows".to_owned(),
        }
    }

    pub(crate) fn not_done(why: &str) -> String {
        format!("Not done: {why}.")
    }
}
