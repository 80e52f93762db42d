//! The Slack adapter against its stand-in.
