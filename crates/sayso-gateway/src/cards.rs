//! A card's whole life: it is raised, shown to each approver, and closed once by a tap, by expiry or by withdrawal.

pub(crate) mod decide;
mod denial;
pub(crate) mod deputies;
mod effects;
pub(crate) mod hosts;
pub(crate) mod limit;
pub(crate) mod merging;
pub(crate) mod messages;
mod raise;
pub(crate) mod render;
pub(crate) mod renewals;
pub(crate) mod replies;
mod rule_options;
pub(crate) mod rule_wizard;
pub(crate) mod suggestions;

pub(crate) use raise::{CardDelivery, raise, raise_for, scopes_on_offer, withdraw};
