//! A stand-in for GitHub: one repository over git's smart HTTP, and the calls for its pull requests and issues.
//!
//! Unlike the real one it opens a second pull request for a branch if asked, so that a repeated call shows.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use base64::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::{Server, Watched};

pub(crate) const TOKEN: &str = "standin-forge-token-0123456789";

#[derive(Debug, Default)]
pub(crate) struct State {
    /// A pull request's number is its place here, from one.
    pub(crate) pulls: Vec<Value>,
    /// The names of the checks that fail on every commit.
    pub(crate) failing: Vec<&'static str>,
    pub(crate) is_down: bool,
    /// Whether the token lacks the right to write pull requests.
    pub(crate) refuses_pulls: bool,
}

pub(crate) struct Forge {
    pub(crate) state: Arc<Watched<State>>,
    folder: TempDir,
    server: Server,
}

impl Forge {
    /// Starts with the repository `acme/shop`, whose branch `main` has `prices.txt`.
    pub(crate) async fn start() -> Self {
        let (folder, state) = (TempDir::new().unwrap(), Arc::<Watched<State>>::default());
        let (root, shared) = (folder.path().to_owned(), state.clone());
        let answer = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}")));
            if shared.read(|state| state.is_down) {
                StatusCode::SERVICE_UNAVAILABLE.into_response()
            } else if !headers
                .get("authorization")
                .is_some_and(|given| *given == basic || *given == format!("Bearer {TOKEN}"))
            {
                (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"forge\"")]).into_response()
            } else if let Some(path) = uri.path().strip_prefix("/api/v3/repos/acme/shop") {
                shared.change(|state| api(state, &method, path, &serde_json::from_slice(&body).unwrap_or_default()))
            } else {
                git(root, &method, &uri, &headers, &body).await
            }
        };
        let server = Server::start(|_| Router::new().fallback(answer).layer(DefaultBodyLimit::disable())).await;
        let forge = Self { state, folder, server };
        forge
            .colleague("git init -q --bare -b main acme/shop; git init -qb main; git remote add origin acme/shop")
            .await;
        forge
            .colleague("echo 'tea 3' > prices.txt; git add prices.txt; git commit -qm Start; git push -q origin main")
            .await;
        forge
    }

    pub(crate) fn url(&self) -> String {
        format!("{}/acme/shop", self.server.url)
    }

    /// Runs a script in a colleague's clone, and returns what it printed.
    pub(crate) async fn colleague(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.folder).env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin");
        shell.envs(["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME", "EMAIL"].map(|name| (name, "colleague")));
        let output = shell.output().await.unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// Returns the subject of the newest commit of each branch but `main`.
    pub(crate) async fn branches(&self) -> BTreeMap<String, String> {
        let listing = self.colleague("git -C acme/shop for-each-ref --format='%(refname:short) %(subject)'").await;
        let branches = listing.lines().filter_map(|line| line.split_once(' ')).filter(|(name, _)| *name != "main");
        branches.map(|(name, subject)| (name.into(), subject.into())).collect()
    }

    pub(crate) fn pulls(&self) -> Vec<Value> {
        self.state.read(|state| state.pulls.clone())
    }
}

fn api(state: &mut State, method: &Method, path: &str, body: &Value) -> Response {
    let side = |name: &Value| json!({"ref": name, "sha": "1".repeat(40), "repo": {"id": 1}});
    let index = |number: &str| number.parse::<usize>().unwrap() - 1;
    let answer = match (method.as_str(), &path.split('/').skip(1).collect::<Vec<_>>()[..]) {
        ("GET", []) => json!({"id": 1, "default_branch": "main", "permissions": {"push": true}}),
        ("POST", ["pulls"]) if state.refuses_pulls => return StatusCode::FORBIDDEN.into_response(),
        ("POST", _) if body["head"].is_null() => return StatusCode::UNPROCESSABLE_ENTITY.into_response(),
        ("POST", ["pulls"]) => {
            let number = state.pulls.len() + 1;
            state.pulls.push(json!({
                "number": number, "html_url": format!("https://forge.example/pull/{number}"), "state": "open",
                "title": body["title"], "body": body["body"], "draft": body["draft"],
                "head": side(&body["head"]), "base": side(&body["base"]),
            }));
            state.pulls[number - 1].clone()
        }
        ("GET", ["pulls"]) => json!(state.pulls),
        ("GET", ["pulls", number]) => state.pulls[index(number)].clone(),
        ("PATCH", ["pulls", number]) => {
            let pull = &mut state.pulls[index(number)];
            (pull["title"], pull["body"]) = (body["title"].clone(), body["body"].clone());
            pull.clone()
        }
        ("GET", ["issues", "40"]) => {
            json!({"number": 40, "html_url": "", "state": "open", "title": "No rye", "body": "Sell it."})
        }
        ("GET", ["issues", _, "comments"]) => json!([{"id": 1, "user": {"login": "reporter"}, "body": "And spelt."}]),
        ("GET", ["issues"] | ["pulls", _, _]) => json!([]),
        ("GET", ["commits", _, "check-runs"]) => json!({"check_runs": []}),
        ("GET", ["commits", _, "status"]) => {
            json!({"statuses": state.failing.iter().map(|name| json!({"state": "failure", "context": name})).collect::<Vec<_>>()})
        }
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    Json(answer).into_response()
}

async fn git(root: PathBuf, method: &Method, uri: &Uri, headers: &HeaderMap, body: &[u8]) -> Response {
    let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
    let mut git = Command::new("git");
    git.arg("http-backend").env("GIT_PROJECT_ROOT", root).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "gate"),
        ("PATH_INFO", uri.path()),
        ("REQUEST_METHOD", method.as_str()),
        ("QUERY_STRING", uri.query().unwrap_or_default()),
        ("CONTENT_TYPE", header("content-type")),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
        ("GIT_PROTOCOL", header("git-protocol")),
    ]);
    let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    git.stdin.take().unwrap().write_all(body).await.unwrap();
    let output = git.wait_with_output().await.unwrap().stdout;
    let (head, content) = output.split_at(output.windows(4).position(|end| end == b"\r\n\r\n").unwrap() + 4);
    let fields = str::from_utf8(head).unwrap().lines().filter_map(|line| line.split_once(": "));
    fields
        .fold(Response::builder(), |response, (name, value)| response.header(name, value))
        .body(content.to_vec().into())
        .unwrap()
}
