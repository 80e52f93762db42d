//! Processes, mounts, checkouts, and the proxies that are the only ways out.
