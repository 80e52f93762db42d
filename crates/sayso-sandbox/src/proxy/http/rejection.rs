//! The answers that the HTTP proxy gives by itself.

use hyper::ext::ReasonPhrase;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Response, StatusCode};
use reqwest::Body;

const LONGEST_REASON_PHRASE: usize = 400;

/// Why a request got no answer from its host.
#[derive(Debug, thiserror::Error)]
pub(super) enum Rejection {
    #[error("Sayso cannot pass this request on: {0}")]
    Invalid(String),
    #[error("Sayso refused this request: {0}")]
    Refused(String),
    #[error("Sayso could not reach {0}")]
    Unreachable(String),
}

impl Rejection {
    /// Gives the reason in the body, for curl and git, and in the status line, which is all that pip and npm show.
    pub(super) fn into_response(self) -> Response<Body> {
        let text = self.to_string();
        let phrase = text.bytes().filter(|byte| matches!(byte, b' '..=b'~')).take(LONGEST_REASON_PHRASE);
        let phrase = ReasonPhrase::try_from(phrase.collect::<Vec<_>>());
        let mut response = Response::new(Body::from(text + "\n"));
        *response.status_mut() = match self {
            Self::Invalid(_) => StatusCode::BAD_REQUEST,
            Self::Refused(_) => StatusCode::FORBIDDEN,
            Self::Unreachable(_) => StatusCode::BAD_GATEWAY,
        };
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
        if let Ok(phrase) = phrase {
            response.extensions_mut().insert(phrase);
        }
        response
    }
}
