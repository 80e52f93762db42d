//! Why a request to a model failed, and whether it is worth repeating.

use std::fmt;
use std::time::Duration;

use sayso_core::agent::AgentError;
use sayso_core::error::describe;
use sayso_core::usage::CallRefused;
use serde_json::Value;

use crate::text::failure;

/// How servers say that a prompt does not fit. There is no common error code for it.
const OVERFLOW_PHRASES: [&str; 12] = [
    "context length",
    "context_length",
    "context window",
    "context size",
    "context limit",
    "prompt is too long",
    "input is too long",
    "maximum prompt length",
    "input token count",
    "model token limit",
    "reduce the length",
    "request too large",
];

/// How servers say that they could not read a call that the model wrote.
const MALFORMED_CALL_PHRASES: [&str; 3] = ["tool_use_failed", "failed to parse tool call", "error parsing tool call"];

/// A failed request to a model.
#[derive(Clone, Debug)]
pub(crate) struct ModelError {
    pub(crate) kind: ErrorKind,
    /// The server's or the HTTP client's own words.
    pub(crate) detail: String,
    pub(super) retry_after: Option<Duration>,
}

/// The classes of failure that are handled differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ErrorKind {
    Unreachable,
    UntrustedCertificate,
    TimedOut,
    Interrupted,
    Server,
    RateLimit,
    Quota,
    Unauthorized,
    NotFound,
    ContextOverflow,
    MalformedCall,
    BadRequest,
    Unreadable,
    TooLarge,
    /// The gateway did not let the call start.
    NotPermitted,
}

impl ModelError {
    pub(super) fn new(kind: ErrorKind, detail: impl Into<String>) -> Self {
        Self { kind, detail: detail.into(), retry_after: None }
    }

    /// Classifies an answer with an error status.
    pub(super) fn from_status(status: u16, body: &str) -> Self {
        let lower = body.to_lowercase();
        let kind = match status {
            401 | 403 => ErrorKind::Unauthorized,
            402 => ErrorKind::Quota,
            // OpenAI reports an empty account with the status of a rate limit.
            _ if lower.contains("insufficient_quota") => ErrorKind::Quota,
            _ if MALFORMED_CALL_PHRASES.iter().any(|phrase| lower.contains(phrase)) => ErrorKind::MalformedCall,
            413 => ErrorKind::ContextOverflow,
            _ if OVERFLOW_PHRASES.iter().any(|phrase| lower.contains(phrase)) => ErrorKind::ContextOverflow,
            300..=399 | 404 | 405 => ErrorKind::NotFound,
            429 => ErrorKind::RateLimit,
            501 => ErrorKind::BadRequest,
            408 | 409 | 500.. => ErrorKind::Server,
            _ => ErrorKind::BadRequest,
        };
        Self::new(kind, format!("{status}: {body}"))
    }

    /// Classifies an error object that came in an answer with status 200.
    pub(super) fn from_body(error: &Value) -> Self {
        let status = |field: &str| match error.get(field)? {
            Value::Number(number) => u16::try_from(number.as_u64()?).ok().filter(|status| (400..600).contains(status)),
            Value::String(name) => match name.as_str() {
                "rate_limit_error" | "rate_limit_exceeded" => Some(429),
                "api_error" | "overloaded_error" | "timeout_error" | "server_error" | "server_is_overloaded" => {
                    Some(500)
                }
                "authentication_error" | "permission_error" => Some(401),
                "billing_error" => Some(402),
                _ => None,
            },
            _ => None,
        };
        let detail = error.to_string();
        let kind = Self::from_status(status("code").or_else(|| status("type")).unwrap_or(400), &detail).kind;
        Self::new(kind, detail)
    }

    pub(super) fn is_transient(&self) -> bool {
        use ErrorKind::{Interrupted, RateLimit, Server, TimedOut, Unreachable};
        matches!(self.kind, Unreachable | TimedOut | Interrupted | Server | RateLimit)
    }

    /// Returns whether the server refused the request with words that name one of these things.
    pub(crate) fn rejects(&self, things: &[&str]) -> bool {
        let lower = self.detail.to_lowercase();
        self.kind == ErrorKind::BadRequest && things.iter().any(|thing| lower.contains(thing))
    }

    fn summary(&self) -> &'static str {
        match self.kind {
            ErrorKind::Unreachable => "the model could not be reached",
            ErrorKind::UntrustedCertificate => "the certificate of the model's server is not trusted",
            ErrorKind::TimedOut => "the model did not answer in time",
            ErrorKind::Interrupted => "the model's answer broke off",
            ErrorKind::Server => "the model's provider had an error",
            ErrorKind::RateLimit | ErrorKind::Quota => "the model's rate limit or quota is used up",
            ErrorKind::Unauthorized => "the model's provider did not accept the API key",
            ErrorKind::NotFound => "the model was not found at its address",
            ErrorKind::ContextOverflow => "the request is too long for the model's context window",
            ErrorKind::MalformedCall => "the model's tool call was malformed",
            ErrorKind::BadRequest => "the model's provider refused the request",
            ErrorKind::Unreadable => "the model's answer could not be read",
            ErrorKind::TooLarge => "the model's answer was too large",
            ErrorKind::NotPermitted => "the model could not be asked",
        }
    }
}

impl From<reqwest::Error> for ModelError {
    fn from(error: reqwest::Error) -> Self {
        // The address may hold credentials.
        let error = error.without_url();
        let detail = describe(&error);
        let kind = match error {
            error if error.is_builder() => ErrorKind::BadRequest,
            error if error.is_connect() && detail.contains("certificate") => ErrorKind::UntrustedCertificate,
            error if error.is_connect() => ErrorKind::Unreachable,
            error if error.is_timeout() => ErrorKind::TimedOut,
            _ => ErrorKind::Interrupted,
        };
        Self::new(kind, detail)
    }
}

impl From<CallRefused> for ModelError {
    fn from(CallRefused(reason): CallRefused) -> Self {
        Self::new(ErrorKind::NotPermitted, reason)
    }
}

impl From<serde_json::Error> for ModelError {
    fn from(error: serde_json::Error) -> Self {
        Self::new(ErrorKind::Unreadable, error.to_string())
    }
}

impl From<ModelError> for AgentError {
    fn from(error: ModelError) -> Self {
        failure(error.summary(), error.detail)
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.summary(), self.detail)
    }
}

impl std::error::Error for ModelError {}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_status_is_read_together_with_its_words() {
        for (status, body, kind) in [
            (400, "prompt is too long: 213462 tokens > 200000 maximum", ErrorKind::ContextOverflow),
            (500, "the request exceeds the available Context Size", ErrorKind::ContextOverflow),
            (429, "Request too large for this model on tokens per min", ErrorKind::ContextOverflow),
            (429, r#"{"error":{"code":"insufficient_quota"}}"#, ErrorKind::Quota),
            (429, "slow down", ErrorKind::RateLimit),
            (529, "Overloaded", ErrorKind::Server),
            (308, "", ErrorKind::NotFound),
            (422, "unknown field", ErrorKind::BadRequest),
        ] {
            assert_eq!(ModelError::from_status(status, body).kind, kind, "{body}");
        }
    }

    #[test]
    fn an_error_inside_a_success_is_classified_like_a_status() {
        for (error, kind) in [
            (json!({"code": 402, "message": "No credit"}), ErrorKind::Quota),
            (json!({"type": "overloaded_error"}), ErrorKind::Server),
            (json!({"code": "context_length_exceeded"}), ErrorKind::ContextOverflow),
            (json!("no model is loaded"), ErrorKind::BadRequest),
        ] {
            assert_eq!(ModelError::from_body(&error).kind, kind, "{error}");
        }
    }
}
