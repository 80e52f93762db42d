//! Error pages. Each says what went wrong and what to do next.

use askama::Template;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Response};
use sayso_core::outbound::Text;
use sayso_gateway::admin::{AdminError, RejectionKind};

use crate::access::Refusal;
use crate::html::{self, StyledText};

/// What a handler returns.
pub(crate) type PageResult<T = Response> = Result<T, Problem>;

/// A page that could not be shown, or an action that could not be taken.
#[derive(Template)]
#[template(path = "problem.html")]
pub(crate) struct Problem {
    status: StatusCode,
    title: &'static str,
    explanation: StyledText,
}

impl Problem {
    pub(crate) fn not_found() -> Self {
        let explanation = html::prose("There is no such page. Check the address, or start again from the inbox.");
        Self { status: StatusCode::NOT_FOUND, title: "Not found", explanation }
    }

    pub(crate) fn invalid(explanation: &Text) -> Self {
        Self {
            status: StatusCode::UNPROCESSABLE_ENTITY,
            title: "That didn't work",
            explanation: html::text(explanation),
        }
    }

    /// Logs a fault of the gateway's own. The page leaves its cause out, since a member may be reading it.
    pub(crate) fn internal(error: &dyn std::error::Error) -> Self {
        tracing::error!(%error, "the console could not serve a page");
        let explanation =
            html::prose("Try again in a moment. If it goes on, the gateway's log and `sayso doctor` say why.");
        Self { status: StatusCode::SERVICE_UNAVAILABLE, title: "Sayso can't do that just now", explanation }
    }
}

impl From<AdminError> for Problem {
    fn from(error: AdminError) -> Self {
        let rejection = match error.into_rejection() {
            Ok(rejection) => rejection,
            Err(error) => return Self::internal(&error),
        };
        let (status, title) = match rejection.kind() {
            RejectionKind::Forbidden => (StatusCode::FORBIDDEN, "Your role doesn't allow that"),
            RejectionKind::NotFound => (StatusCode::NOT_FOUND, "Not found"),
            RejectionKind::Invalid => return Self::invalid(&rejection.describe()),
        };
        Self { status, title, explanation: html::text(&rejection.describe()) }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, Html(self.to_string())).into_response()
    }
}

/// Renders a page.
pub(crate) fn render(page: &impl Template) -> PageResult {
    page.render().map(|html| Html(html).into_response()).map_err(|error| Problem::internal(&error))
}

/// Returns the reason for an error that the visitor can put right, to show beside their form. Others get a page.
pub(crate) fn mistake(error: AdminError) -> PageResult<Text> {
    match error {
        AdminError::Rejected(rejection) if !matches!(rejection.kind(), RejectionKind::Forbidden) => {
            Ok(rejection.describe())
        }
        error => Err(error.into()),
    }
}

pub(crate) async fn not_found() -> Problem {
    Problem::not_found()
}

/// Renders a refusal by `access`, which sets the status.
pub(crate) fn refusal(refusal: Refusal) -> Response {
    let (status, title) = match refusal {
        Refusal::SignedOut => (StatusCode::UNAUTHORIZED, "Sign in to the console"),
        Refusal::BadLink => (StatusCode::UNAUTHORIZED, "This link no longer works"),
        _ => (StatusCode::BAD_REQUEST, "That didn't work"),
    };
    Problem { status, title, explanation: html::prose(&refusal.to_string()) }.into_response()
}

/// Replaces the bare answers that axum gives to a malformed address or form, or to a wrong method, with a page.
pub(crate) async fn explain_rejections(response: Response) -> Response {
    let is_page = response.headers().get(CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(b"text/html"));
    match response.status() {
        status @ (StatusCode::BAD_REQUEST | StatusCode::METHOD_NOT_ALLOWED | StatusCode::UNPROCESSABLE_ENTITY)
            if !is_page =>
        {
            let explanation = html::prose("The console can't read that address or form. Go back, and reload the page.");
            Problem { status, title: "That didn't work", explanation }.into_response()
        }
        _ => response,
    }
}
