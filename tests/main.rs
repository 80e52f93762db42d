//! Whole-program tests: the real client libraries and a real database, against stand-ins on loopback.

#![cfg(test)]

mod adapters;
mod agents;
mod assistant;
mod attention;
mod browser;
mod console;
mod conversations;
mod faults;
mod operations;
mod pages;
mod policy;
mod projects;
mod proposals;
mod snapshots;
mod standins;
mod store;
mod usage;
mod world;
