//! What people see when they talk to Sayso.

mod cards;
