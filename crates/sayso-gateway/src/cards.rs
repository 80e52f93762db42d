//! A card's whole life: it is raised, shown to each approver, and closed once by a tap, by expiry or by withdrawal.

pub(crate) mod decide;
mod effects;
pub(crate) mod merging;
pub(crate) mod messages;
mod raise;
mod render;
mod rule_options;
pub(crate) mod rule_wizard;

pub(crate) use raise::{CardDelivery, copy_failed, raise, raise_for, scopes_on_offer, withdraw};
