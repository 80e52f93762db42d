//! Sayso's pipeline, a module for each stage:
//!
//! ```text
//! message ─▶ router ─▶ triage ─▶ turn ─▶ vet ─▶ outbox ─▶ adapter
//!                        │        │gate   │        ▲
//!                        └────────┴───────┴─────▶ cards
//!
//! tap ─────▶ router ─▶ approvals ─▶ the request is queued, the reply sent or the change made
//! ```
//!
//! A stage does its work in a `Step`: one transaction that holds a decision, its audit row and its messages. Workers
//! are woken after the commit, and keep nothing that the store could not give them again.
//!
//! Each module uses only those after it in this list. The exception is `hub`, which holds the workers' state, starts
//! them, and is used by `crew` in turn.
//!
//! 1. The ways in from the program: `gateway`, `operator`.
//! 2. Where work begins: `router`, `turn`, `outbox`, `timers`, `commands`.
//! 3. What a running gateway's tasks share: `hub`, `crew`.
//! 4. Decisions, made in the caller's step: `approvals`, `changes`, `albums`, `jobs`, `triage`, `requests`, `cards`.
//! 5. What those stand on: `desk`, `wording`, `limits`, `step`, `settings`, `workers`, `metrics`.

mod albums;
mod approvals;
mod cards;
mod changes;
mod commands;
mod crew;
mod gateway;
mod hub;
mod jobs;
mod limits;
mod metrics;
mod operator;
mod outbox;
mod requests;
mod router;
mod services;
mod settings;
mod step;
mod timers;
mod triage;
mod turn;
mod wording;
mod workers;

pub use gateway::{Gateway, GatewayError, Parts};
pub use hub::Reload;
pub use operator::{Answer, NewJob};
pub use services::Services;
pub use settings::{Approvals, BUILT_IN_COMMANDS, CustomCommand, Guests, Limits, Settings};
pub use turn::WorkspaceLayout;
