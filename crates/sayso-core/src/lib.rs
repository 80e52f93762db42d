//! Sayso's vocabulary and policy.
//!
//! Nothing here does I/O. A decision is a pure function that takes the time as an argument and returns its reasons.

pub mod adapter;
pub mod agent;
pub mod id;
pub mod inbound;
pub mod judge;
pub mod origin;
pub mod outbound;
pub mod secret;
pub mod time;
