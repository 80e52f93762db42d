//! Tells a request that reads from one that sends.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use http_body_util::{BodyExt, Limited};
use hyper::Method;
use hyper::body::{Body as _, Incoming};
use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE};
use hyper::http::request::Parts;
use reqwest::Body;
use sayso_core::proxy::Access;

use super::git_fetch::is_fetch;
use super::rejection::Rejection;

/// Enough to ask for about 80,000 objects.
const MAX_FETCH_BYTES: usize = 4 << 20;
/// Many servers let these headers turn a GET into any other method.
const METHOD_OVERRIDES: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];

/// Classifies a request, and returns the body to pass on. Only the body of a git fetch is held in memory.
pub(super) async fn classify(head: &Parts, body: Incoming) -> Result<(Access, Option<Body>), Rejection> {
    let overrides_method = METHOD_OVERRIDES.iter().any(|name| head.headers.contains_key(*name));
    if body.is_end_stream() {
        let starts_push = head.uri.query() == Some("service=git-receive-pack");
        let reads = matches!(head.method, Method::GET | Method::HEAD) && !overrides_method && !starts_push;
        return Ok((if reads { Access::Read } else { Access::Send }, None));
    }
    if overrides_method || !claims_to_fetch(head) {
        return Ok((Access::Send, Some(Body::wrap(body))));
    }
    let unread =
        |error: &dyn std::fmt::Display| Rejection::Invalid(format!("the git fetch could not be read: {error}"));
    let bytes = Limited::new(body, MAX_FETCH_BYTES).collect().await.map_err(|error| unread(&error))?.to_bytes();
    let (sent, encoding) = (bytes.clone(), head.headers.get(CONTENT_ENCODING).cloned());
    let checking = tokio::task::spawn_blocking(move || match encoding {
        None => is_fetch(&sent),
        Some(encoding) => encoding == "gzip" && gunzip(&sent).is_some_and(|plain| is_fetch(&plain)),
    });
    let fetches = checking.await.map_err(|error| unread(&error))?;
    Ok((if fetches { Access::Read } else { Access::Send }, Some(bytes.into())))
}

fn claims_to_fetch(head: &Parts) -> bool {
    head.method == Method::POST
        && head.uri.query().is_none()
        && head.uri.path().ends_with("/git-upload-pack")
        && head.headers.get(CONTENT_TYPE).is_some_and(|kind| kind == "application/x-git-upload-pack-request")
}

fn gunzip(packed: &[u8]) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    let length = MultiGzDecoder::new(packed).take(MAX_FETCH_BYTES as u64).read_to_end(&mut plain).ok()?;
    (length < MAX_FETCH_BYTES).then_some(plain)
}
