//! Sayso's pipeline, a module for each stage:
//!
//! ```text
//! adapter ─▶ router ─▶ triage ─▶ turn ─▶ vet ─▶ outbox ─▶ adapter
//!               │         │        │gate   │
//!           commands      └────────┴───────┴─▶ approvals ◀─ taps
//! ```
//!
//! A stage does its work in a `Step`: one transaction that holds a decision, its audit row and its messages. Workers
//! are woken after the commit, and keep nothing that the store could not give them again.

mod approvals;
mod cards;
mod changes;
mod commands;
mod crew;
mod desk;
mod gateway;
mod hub;
mod jobs;
mod judging;
mod metrics;
mod operator;
mod outbox;
mod router;
mod settings;
mod step;
mod timers;
mod triage;
mod turn;
mod wording;
mod workers;

pub use desk::Desk;
pub use gateway::{Gateway, GatewayError, Parts};
pub use hub::Reload;
pub use operator::{Answer, NewJob};
pub use settings::{Approvals, BUILT_IN_COMMANDS, CustomCommand, Guests, Limits, Settings};
pub use turn::Premises;
