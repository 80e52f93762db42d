//! Sayso's pipeline, from a message to a reply.
