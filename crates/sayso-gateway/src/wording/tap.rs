//! For whoever tapped. Some platforms show only 200 characters.

use sayso_core::approval::Ineligible;
use sayso_core::outbound::Text;

use super::prose;

pub(crate) fn ineligible(why: &Ineligible) -> Text {
    match why {
        Ineligible::NoApprover => {
            prose("Only an owner or a deputy decides cards. It needs `approval.decide` or a live deputy rule.")
        }
        Ineligible::OtherProject => prose("This card is for a project that you are not in."),
        Ineligible::OwnRequest => prose("You can't decide your own request."),
        Ineligible::OwnersOnly => prose("Only an owner can do that."),
        Ineligible::LacksBypass(guard) => {
            let [own, tier] = guard.bypasses();
            prose(&format!("Deciding this card needs `{own}` or `{tier}`."))
        }
    }
}

pub(crate) fn already(outcome: &Text) -> Text {
    Text::default().plain(format!("This card is closed. {}", outcome.to_string().lines().next().unwrap_or_default()))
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
