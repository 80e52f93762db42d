//! The middleware that checks every request, and sets the security headers of every response.

use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, HOST, ORIGIN, RETRY_AFTER, STRICT_TRANSPORT_SECURITY};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sayso_core::console::ConsoleUrl;
use sayso_core::id::Digest;

use super::refusal::Refusal;
use super::{Console, login};

const LARGEST_FORM: usize = 64 * 1024;
/// How long a client may take to send its form.
const FORM_DEADLINE: Duration = Duration::from_secs(10);
const TOKEN_FIELD: &str = "token";

const HEADERS: [(&str, &str); 8] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; connect-src 'self'; \
         form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("permissions-policy", "camera=(), geolocation=(), microphone=()"),
    // Under `no-referrer`, browsers would send `Origin: null` with the console's own forms.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("x-robots-tag", "noindex"),
];

type Render = fn(Refusal) -> Response;

/// Serves a request if it passes the checks, and otherwise explains why not.
pub(super) async fn enforce(
    State((console, render)): State<(Console, Render)>,
    mut request: Request,
    next: Next,
) -> Response {
    let Some(url) = console.logins().url() else { return StatusCode::NOT_FOUND.into_response() };
    request.extensions_mut().insert(url.clone());
    let mut response = serve(&console, &url, request, next).await.into_response();
    if let Some(&refusal) = response.extensions().get::<Refusal>() {
        response = (refusal.status(), render(refusal)).into_response();
    }
    let is_limited = response.status() == StatusCode::TOO_MANY_REQUESTS;
    let headers = response.headers_mut();
    for (name, value) in HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.extend(url.is_https().then_some((STRICT_TRANSPORT_SECURITY, HeaderValue::from_static("max-age=31536000"))));
    headers.extend(is_limited.then_some((RETRY_AFTER, HeaderValue::from_static("60"))));
    response
}

async fn serve(console: &Console, url: &ConsoleUrl, request: Request, next: Next) -> Result<Response, Refusal> {
    // Checking the host on reads too stops a page whose own name has been pointed at this address.
    if !header(request.headers(), HOST.as_str()).is_some_and(|host| url.is_host(host)) {
        return Err(Refusal::WrongHost);
    }
    if request.method().is_safe() {
        let _permit = console.0.pages.acquire().await;
        return Ok(next.run(request).await);
    }
    Ok(next.run(check_change(url, request).await?).await)
}

/// Checks that a change comes from one of the console's own forms, and returns it with its body read.
async fn check_change(url: &ConsoleUrl, request: Request) -> Result<Request, Refusal> {
    let (parts, body) = request.into_parts();
    if !header(&parts.headers, ORIGIN.as_str()).is_some_and(|origin| url.is_origin(origin))
        || header(&parts.headers, "sec-fetch-site").is_some_and(|site| site != "same-origin")
    {
        return Err(Refusal::Forged);
    }
    let Ok(Ok(form)) = tokio::time::timeout(FORM_DEADLINE, to_bytes(body, LARGEST_FORM)).await else {
        return Err(Refusal::TooLarge);
    };
    // The form that signs in has no login to take a token from. Its link is a secret of its own.
    if parts.uri.path() != login::SIGN_IN_PATH {
        let expected = login::presented(url, &parts.headers).ok_or(Refusal::SignedOut)?.form_token();
        let token = url::form_urlencoded::parse(&form).find(|(name, _)| name == TOKEN_FIELD);
        // Digests are compared, so that the time this takes tells nothing of the token.
        if token.is_none_or(|(_, token)| Digest::of([token.as_bytes()]) != Digest::of([expected.as_str()])) {
            return Err(Refusal::Forged);
        }
    }
    Ok(Request::from_parts(parts, Body::from(form)))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
