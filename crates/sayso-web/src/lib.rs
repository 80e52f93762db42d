//! The console: web pages that render the gateway's `admin` API.
