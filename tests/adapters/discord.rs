//! The Discord adapter against its stand-in.
