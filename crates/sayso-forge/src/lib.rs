//! Mirrors, the quarantine, publishing, and the forges' APIs.
