//! Whole-program tests: the real client libraries and a real database, against stand-ins on loopback.

#![cfg(test)]

mod adapters;
mod agents;
mod conversations;
mod policy;
mod operations;
mod standins;
mod world;
