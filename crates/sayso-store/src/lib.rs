//! Sayso's database.
