//! HTTP servers on loopback: one that answers by a function, and a forge that serves git.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::response::Response;
use base64::prelude::*;
use parking_lot::Mutex;
use rustls::{ClientConfig, RootCertStore};

use crate::shop::TOKEN;

pub(crate) struct Server {
    pub url: String,
    pub requests: Arc<Mutex<Vec<Request<Bytes>>>>,
    /// A status with which to answer everything.
    pub outage: Arc<Mutex<Option<u16>>>,
}

impl Server {
    pub(crate) async fn start(answer: impl Fn(&Request<Bytes>) -> Response + Send + Sync + 'static) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url, requests: Arc::default(), outage: Arc::default() };
        let (requests, outage, answer) = (server.requests.clone(), server.outage.clone(), Arc::new(answer));
        let router = axum::Router::new().fallback(async move |request: Request| {
            let (head, body) = request.into_parts();
            let request = Request::from_parts(head, axum::body::to_bytes(body, usize::MAX).await.unwrap());
            let response = outage.lock().map_or_else(|| answer(&request), |status| respond(status, &[], ""));
            requests.lock().push(request);
            response
        });
        tokio::spawn(axum::serve(listener, router).into_future());
        server
    }
}

pub(crate) fn respond(status: u16, headers: &[(&str, &str)], body: impl Into<Body>) -> Response {
    let response = headers.iter().fold(Response::builder(), |response, (name, value)| response.header(*name, *value));
    response.status(status).body(body.into()).unwrap()
}

pub(crate) fn tls() -> ClientConfig {
    #[expect(deprecated, reason = "ring is the project's one provider")]
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(RootCertStore::empty())
        .with_no_client_auth()
}

/// Serves the repositories in a folder to those who have [`TOKEN`].
pub(crate) async fn git_forge(folder: &Path) -> Server {
    let (folder, credentials) = (folder.to_owned(), BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}")));
    Server::start(move |request| {
        let header = |name| request.headers().get(name).map_or("", |value| value.to_str().unwrap());
        if header("authorization") != format!("Basic {credentials}") {
            return respond(401, &[("www-authenticate", "Basic realm=\"forge\"")], "");
        }
        let mut git = Command::new("git");
        git.arg("http-backend").env("GIT_PROJECT_ROOT", &folder).envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REMOTE_USER", "gate"),
            ("PATH_INFO", request.uri().path()),
            ("REQUEST_METHOD", request.method().as_str()),
            ("QUERY_STRING", request.uri().query().unwrap_or_default()),
            ("CONTENT_TYPE", header("content-type")),
            ("HTTP_CONTENT_ENCODING", header("content-encoding")),
            ("GIT_PROTOCOL", header("git-protocol")),
        ]);
        let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        git.stdin.take().unwrap().write_all(request.body()).unwrap();
        let output = git.wait_with_output().unwrap().stdout;
        let (head, body) = output.split_at(output.windows(4).position(|end| end == b"\r\n\r\n").unwrap() + 4);
        let headers: Vec<_> = str::from_utf8(head).unwrap().lines().filter_map(|line| line.split_once(": ")).collect();
        respond(if headers.contains(&("Status", "404 Not Found")) { 404 } else { 200 }, &headers, body.to_vec())
    })
    .await
}
