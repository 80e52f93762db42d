//! Sayso's pipeline, from a message to a reply.
//!
//! ```text
//! message ─▶ router ─▶ triage ─▶ turn ─▶ vet ─▶ outbox ─▶ adapter
//!                        │        │gate   │        ▲
//!                        └────────┴───────┴─────▶ cards ◀─ tap
//! ```
//!
//! A stage does its work in a `Step`: one transaction that holds a decision, its audit row and its messages. Workers
//! are woken after the commit, and keep nothing that the store could not give them again. `docs/architecture.md`
//! lists the layers, and `docs/glossary.md` defines the product's own words.

pub mod admin;
mod cancel;
mod cards;
mod commands;
mod files;
mod gateway;
mod interaction;
mod metrics;
mod pipeline;
mod policy;
mod proposals;
mod rejection;
mod requests;
mod restore;
mod runtime;
mod services;
mod settings;
mod status;
mod step;
mod vet;
mod views;
mod wording;

pub use commands::{ProgramCall, ProgramOutput, ProgramRunner, Reload, ReloadError, run_guardrails};
pub use gateway::{Gateway, GatewayError, Parts};
pub use pipeline::turn::inspect_files;
pub use services::Services;
pub use settings::{Approvals, BUILT_IN_COMMANDS, CustomCommand, Guests, Limits, Settings};
pub use wording::audit::reason as describe_audit_reason;
