//! Decides which requests reach a page, and establishes who is visiting.
//!
//! A visitor holds a cookie, which a single-use link gave them. The cookie says who they are and nothing more: their
//! rights are read from the admin API at each request.

mod attempts;
mod background;
mod checks;
mod health;
mod live;
mod login;
mod refusal;
mod visitor;

use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::response::Response;
use axum::routing::{get, post};
use sayso_gateway::Gateway;
use sayso_gateway::admin::Logins;
use tokio::sync::Semaphore;

use self::attempts::Attempts;
use self::background::Background;
use self::health::Examination;
pub(crate) use self::health::HealthReport;
pub use self::health::{Check, Doctor};
use self::live::Streams;
pub(crate) use self::login::Link;
pub(crate) use self::refusal::Refusal;
pub(crate) use self::visitor::Visitor;

/// How many pages are worked on at once. It is one less than the store has readers, so that a tap always finds one.
const PAGES_AT_ONCE: usize = 2;

/// What all of the console's requests share. It is cheap to clone.
#[derive(Clone)]
pub struct Console(Arc<Shared>);

struct Shared {
    gateway: Gateway,
    attempts: Attempts,
    background: Background,
    examination: Examination,
    pages: Semaphore,
    streams: Streams,
}

impl Console {
    pub fn new(gateway: Gateway, doctor: Arc<dyn Doctor>) -> Self {
        Self(Arc::new(Shared {
            gateway,
            attempts: Attempts::default(),
            background: Background::default(),
            examination: Examination::new(doctor),
            pages: Semaphore::new(PAGES_AT_ONCE),
            streams: Streams::default(),
        }))
    }

    fn logins(&self) -> Logins<'_> {
        Logins(self.0.gateway.services())
    }
}

/// Puts the pages behind the checks that every request must pass, and adds the routes for signing in and out and for
/// live updates. `render` makes the page that explains a refusal.
pub(crate) fn protect(pages: Router<Console>, console: Console, render: fn(Refusal) -> Response) -> Router {
    pages
        .route(login::SIGN_IN_PATH, post(login::sign_in))
        .route("/logout", post(login::sign_out))
        .route("/events", get(live::events))
        .layer(from_fn_with_state((console.clone(), render), checks::enforce))
        .with_state(console)
}
