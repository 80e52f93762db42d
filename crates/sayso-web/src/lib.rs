//! The console: web pages that render the gateway's `admin` API.
//!
//! It holds no policy. `access` establishes who the visitor is, the API decides what they may see and do, and `pages`
//! shows the result. Every page works without its script, which only fetches the page again when something changes.

mod access;
mod assets;
mod chart;
mod diff;
mod filter;
mod frame;
mod html;
mod notice;
mod pages;
mod paging;
mod problem;
mod time;

use axum::middleware::map_response;
use axum::{Extension, Router};

pub use self::access::{Check, Console, Doctor};

/// Builds the console's routes, behind the checks of `access`.
pub fn router(console: Console) -> Router {
    let routes = pages::routes()
        .merge(assets::routes())
        .fallback(problem::not_found)
        .layer(map_response(problem::explain_rejections))
        .layer(Extension(diff::Highlighter::default()));
    access::protect(routes, console, problem::refusal)
}
