//! The pages, a module for each section. Each has its routes, its handlers and the types of its templates.

mod account;
mod audit;
mod card;
mod command;
mod health;
mod inbox;
mod people;
mod proposal;
mod rules;
mod tasks;
mod usage;

use axum::Router;
use serde::Deserialize;

use crate::access::Console;
use crate::notice::ReturnTo;

/// The form of a button that has no fields of its own.
#[derive(Deserialize)]
struct Pressed {
    #[serde(default)]
    back: ReturnTo,
}

pub(crate) fn routes() -> Router<Console> {
    Router::new()
        .merge(account::routes())
        .merge(audit::routes())
        .merge(health::routes())
        .merge(inbox::routes())
        .merge(people::routes())
        .merge(proposal::routes())
        .merge(rules::routes())
        .merge(tasks::routes())
        .merge(usage::routes())
}
