//! The console: web pages that render the gateway's `admin` API.

#[expect(dead_code, unused_imports, reason = "the pages use the rest")]
mod access;

use axum::Router;
use axum::response::IntoResponse;

pub use self::access::{Check, Console, Doctor};

/// Builds the console's routes, behind the checks of `access`.
pub fn router(console: Console) -> Router {
    access::protect(Router::new(), console, |refusal| refusal.to_string().into_response())
}
