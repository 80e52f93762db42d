//! The Telegram adapter against its stand-in.
