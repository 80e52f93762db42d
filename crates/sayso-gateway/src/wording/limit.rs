//! What the owner, the requester and the agent are told about a daily limit.

use sayso_core::action::Action;
use sayso_core::approval::{CardKindName, Choice};
use sayso_core::limit::ExceededLimit;
use sayso_core::literal;
use sayso_core::outbound::Text;
use sayso_core::request::Request;
use sayso_core::secret::Secrets;
use sayso_core::usage::Usage;
use sayso_core::zone::Zone;

use super::{card, masked, prose, reason, tool, usage};

/// How many of a paused turn's latest calls the agent is reminded of.
const CALLS_RETOLD: usize = 100;

/// Renders the card that asks an owner to lift a person's limits.
pub(crate) fn card(request: &Request, limit: ExceededLimit, used: &Usage, zone: &Zone) -> Text {
    let (allowed, spent) = match limit {
        ExceededLimit::SpendPerDay(limit) => (limit.to_string(), used.cost.to_string()),
        ExceededLimit::TokensPerDay(limit) => {
            let cost = used.known_cost().map(|cost| format!(" ({cost})")).unwrap_or_default();
            (usage::tokens(limit), usage::tokens(used.tokens.counted()) + &cost)
        }
        other => (reason::limit(other), usage::summary(used)),
    };
    card::headline(request, prose(&format!("has reached the daily limit of {allowed}")))
        .plain(format!("\nThey have used {spent} in 24 hours, and request {} is waiting.\n", request.id))
        .code(request.input.origin.account())
        .line()
        .bold(card::label(CardKindName::Limit, Choice::Approve))
        .plain(format!(" lets them go on with no limit until midnight ({}).", zone.name()))
}

pub(crate) fn holding(limit: ExceededLimit) -> Text {
    prose(&format!("That has to wait: {}. I've asked whether to lift the limit for today.", reason::limit(limit)))
}

pub(crate) fn not_lifted(limit: ExceededLimit) -> Text {
    prose(&format!("Sorry, I had to stop: {}, and that wasn't lifted. Ask again later.", reason::limit(limit)))
}

/// Tells the agent which calls it made before its turn was parked at the limit.
pub(crate) fn carrying_on(done: &[Action], secrets: &Secrets) -> String {
    let lines = done.iter().skip(done.len().saturating_sub(CALLS_RETOLD)).map(|action| {
        format!("\n- {} {}", tool(action), literal::shorten(&masked(&secrets.hide(action.arguments.to_string())), 300))
    });
    format!(
        "This request was paused at the speaker's daily limit, which has been lifted. Carry on from where it stopped. \
         These calls were made already, so make one again only if it just reads:{}",
        lines.collect::<String>()
    )
}
