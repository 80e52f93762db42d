//! Sayso's vocabulary and policy.
//!
//! Nothing here does I/O. A decision is a pure function that takes the time as an argument and returns its reasons.

pub mod action;
pub mod adapter;
pub mod address;
pub mod agent;
pub mod approval;
pub mod audit;
pub mod card;
pub mod claim;
pub mod command;
pub mod console;
mod conversation;
pub mod engagement;
pub mod error;
pub mod floor;
pub mod forge;
pub mod guard;
pub mod guardrails;
pub mod host;
pub mod id;
pub mod inbound;
pub mod judge;
pub mod limit;
pub mod literal;
pub mod match_rule;
pub mod media;
pub mod origin;
pub mod outbound;
pub mod permission;
pub mod policy;
pub mod project;
pub mod proposal;
pub mod proxy;
pub mod request;
pub mod role;
pub mod rule;
pub mod schedule;
pub mod secret;
pub mod shell;
pub mod spelling;
pub mod suggestion;
#[cfg(test)]
mod testing;
pub mod time;
mod typed;
pub mod usage;
pub mod workspace;
pub mod zone;
