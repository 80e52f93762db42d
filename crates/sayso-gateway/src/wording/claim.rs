//! For whoever sent a claim code. A stranger learns nothing of the owner or the policy.

use sayso_core::id::RoleName;
use sayso_core::outbound::Text;
use sayso_core::role::OWNER;

use super::prose;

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
