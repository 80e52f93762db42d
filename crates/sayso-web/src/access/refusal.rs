//! Why a request does not reach its page.

use axum::Extension;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use sayso_gateway::admin::StoreError;

/// A refusal, whose sentence says what to do next. It holds nothing about the visitor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error(
        "Send `/console` to the bot in a direct chat, or run `sayso console` where Sayso runs. Either gives you a link that signs you in."
    )]
    SignedOut,
    #[error("A link works once, for ten minutes. Send `/console` to the bot, or run `sayso console`, for a new one.")]
    BadLink,
    #[error("That form is out of date or came from another site, so nothing was done. Reload the page, and try again.")]
    Forged,
    #[error(
        "This is not the console's address. Open the one in `[console] url`. A proxy in front of Sayso must pass the `Host` header on."
    )]
    WrongHost,
    #[error("That is more than a form can hold, so nothing was done. Go back, and shorten it.")]
    TooLarge,
    #[error("There have been too many attempts, so nothing was done. Wait a minute, and try again.")]
    TooManyAttempts,
    #[error("Too many pages are open for live updates. Close some of them.")]
    TooManyStreams,
    #[error("Sayso can't reach its store. Try again in a moment; `sayso doctor` names the cause.")]
    Unavailable,
}

impl Refusal {
    pub(super) fn status(self) -> StatusCode {
        match self {
            Self::SignedOut => StatusCode::UNAUTHORIZED,
            Self::BadLink => StatusCode::GONE,
            Self::Forged => StatusCode::FORBIDDEN,
            Self::WrongHost => StatusCode::MISDIRECTED_REQUEST,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooManyAttempts | Self::TooManyStreams => StatusCode::TOO_MANY_REQUESTS,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "the console could not check a login");
        Self::Unavailable
    }
}

/// The response only carries the refusal out to the middleware, which renders it.
impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status(), Extension(self)).into_response()
    }
}
