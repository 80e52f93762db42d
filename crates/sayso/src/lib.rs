//! A gateway bot that shares an AI agent with other people, on the owner's say-so.
