//! Whole cards and replies on each platform, as a reader sees them and as the platform is sent them.
//!
//! The expected text is in `snapshots/expected/`. Run these tests with `UPDATE_EXPECT=1` to rewrite it.

mod cards;
mod gallery;
mod listings;
mod recording;
mod redact;
