//! The stages that a message passes through. Each owns its state, and hands work to the next through the store.

mod albums;
pub(crate) mod outbox;
pub(crate) mod router;
pub(crate) mod timers;
mod triage;
pub(crate) mod turn;
