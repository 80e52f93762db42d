//! GitHub's and GitLab's APIs, against scripted answers.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use axum::response::Response;
use parking_lot::Mutex;
use sayso_core::forge::{CommentKind, Draft, Forge, ForgeError, ForgeKind, IssueState};
use sayso_core::proposal::PullRequestText;
use serde_json::{Value, json};

use crate::server::{Server, respond, tls};
use crate::shop::{TOKEN, branch, settings};

const TIP: &str = "0123456789012345678901234567890123456789";

/// A forge that expects calls in order, each known by its method and by how its address starts.
struct Script {
    forge: Arc<dyn Forge>,
    server: Server,
    root: &'static str,
    steps: Arc<Mutex<VecDeque<(String, Response)>>>,
}

impl Script {
    async fn start(kind: ForgeKind) -> Self {
        let steps = Arc::new(Mutex::new(VecDeque::<(String, Response)>::new()));
        let expected = steps.clone();
        let server = Server::start(move |request| {
            let (call, response) = expected.lock().pop_front().expect("a call too many");
            let made = format!("{} {}", request.method(), request.uri());
            assert!(made.starts_with(&call), "{made} is not {call}");
            assert_eq!(request.headers()["authorization"], format!("Bearer {TOKEN}"));
            response
        });
        let server = server.await;
        let (path, root) = match kind {
            ForgeKind::GitLab => ("acme/web/shop.git", "/api/v4/projects/acme%2Fweb%2Fshop"),
            _ => ("acme/shop.git", "/api/v3/repos/acme/shop"),
        };
        let forge =
            sayso_forge::connect(kind, &settings(&format!("{}/{path}", server.url)).remote, None, &tls()).unwrap();
        Self { forge, server, root, steps }
    }

    fn answer(&self, call: &str, status: u16, headers: &[(&str, &str)], body: Value) -> &Self {
        let call =
            if call.contains(" /api/") { call.into() } else { call.replacen(' ', &format!(" {}", self.root), 1) };
        self.steps.lock().push_back((call, respond(status, headers, body.to_string())));
        self
    }

    fn ok(&self, call: &str, body: Value) -> &Self {
        self.answer(call, 200, &[], body)
    }

    fn last_body(&self) -> Value {
        assert!(self.steps.lock().is_empty());
        serde_json::from_slice(self.server.requests.lock().last().unwrap().body()).unwrap_or_default()
    }
}

fn draft(title: &str) -> Draft {
    let text = PullRequestText { title: title.into(), body: "Asked for by Alice.".into() };
    Draft { branch: branch("a/rye"), base: branch("main"), tip: TIP.parse().unwrap(), text }
}

fn pull(state: &str, body: &Value) -> Value {
    let side = |name| json!({"ref": name, "sha": TIP, "repo": {"id": 1}});
    json!({
        "number": 7, "html_url": "page", "state": state, "title": "Rye", "body": body, "user": {"login": "gate"},
        "merged_at": null, "head": side("a/rye"), "base": side("main"),
    })
}

fn merge_request(state: &str, description: &Value) -> Value {
    json!({
        "iid": 7, "web_url": "page", "state": state, "title": "Rye", "description": description, "author": {"username": "gate"},
        "draft": false, "source_branch": "a/rye", "target_branch": "main", "source_project_id": 1, "target_project_id": 1,
        "sha": TIP, "head_pipeline": {"id": 3, "status": "failed"},
    })
}

#[tokio::test]
async fn github_opens_one_pull_request_and_rewords_only_its_own() {
    let (github, find) = (Script::start(ForgeKind::GitHub).await, "GET /pulls?state=all&head=acme%3Aa%2Frye");
    github.ok(find, json!([pull("closed", &json!("An older one."))])).ok("POST /pulls", pull("open", &Value::Null));
    assert_eq!(github.forge.open_pull_request(&draft("Rye")).await.unwrap().number, 7);
    let sent = github.last_body();
    assert_eq!([&sent["draft"], &sent["head"], &sent["base"]], [&json!(true), &json!("a/rye"), &json!("main")]);

    github.ok(find, json!([pull("open", &sent["body"])])).ok("PATCH /pulls/7", pull("open", &Value::Null));
    github.forge.open_pull_request(&draft("Rye\nflour")).await.unwrap();
    assert_eq!(github.last_body()["title"], "Rye flour");
    for untouched in [pull("closed", &sent["body"]), pull("open", &json!("A colleague's words."))] {
        github.ok(find, json!([untouched]));
        assert_eq!(github.forge.open_pull_request(&draft("Rye")).await.unwrap().url, "page");
    }

    let no_drafts = json!({"message": "Validation Failed", "errors": [{"message": "Draft pull requests are not supported in this repository."}]});
    github.ok(find, json!([])).answer("POST /pulls", 422, &[], no_drafts).ok("POST /pulls", pull("open", &Value::Null));
    github.forge.open_pull_request(&draft("Rye")).await.unwrap();
    assert_eq!(github.last_body()["draft"], false);
}

#[tokio::test]
async fn github_gives_reviews_failed_checks_and_every_page_of_comments() {
    let github = Script::start(ForgeKind::GitHub).await;
    let run =
        |name, conclusion| json!({"id": 5, "name": name, "conclusion": conclusion, "output": {"annotations_count": 1}});
    github
        .ok("GET /pulls/7", pull("open", &Value::Null))
        .ok("GET /pulls/7/reviews", json!([{"id": 1, "state": "CHANGES_REQUESTED", "submitted_at": "3"}, {"id": 2, "state": "PENDING", "body": "x"}]))
        .ok("GET /pulls/7/comments", json!([{"id": 3, "path": "a.txt", "line": 4, "position": 9, "body": "Why?", "created_at": "2"}]))
        .ok(&format!("GET /commits/{TIP}/status"), json!({"statuses": [{"state": "error", "context": "deploy"}]}))
        .ok(&format!("GET /commits/{TIP}/check-runs"), json!({"check_runs": [run("lint", "success"), run("test", "failure")]}))
        .ok("GET /check-runs/5/annotations", json!([{"path": "a.txt", "start_line": 4, "message": "below zero"}]))
        .answer("GET /issues/7/comments", 200, &[("link", "<x>; rel=\"next\"")], json!([{"id": 4, "body": "One", "created_at": "1"}]))
        .ok("GET /issues/7/comments?per_page=100&limit=50&page=2", json!([{"id": 5, "body": "Two", "created_at": "4"}]));
    let read = github.forge.read_pull_request(7).await.unwrap();
    let kinds: Vec<_> = read.discussion.comments.into_iter().map(|comment| comment.kind).collect();
    let inline = CommentKind::Inline { path: "a.txt".into(), line: Some(4) };
    assert_eq!(kinds, [CommentKind::Discussion, inline, CommentKind::ChangesRequested, CommentKind::Discussion]);
    let checks: Vec<_> = read.failed_checks.iter().map(|check| (check.name.as_str(), check.summary.trim())).collect();
    assert_eq!(checks, [("deploy", ""), ("test", "a.txt:4: below zero")]);
}

#[tokio::test]
async fn polling_is_conditional_and_stops_for_a_rate_limit() {
    let github = Script::start(ForgeKind::GitHub).await;
    let mut merged = pull("closed", &Value::Null);
    merged["merged_at"] = "2027-01-01T12:00:00Z".into();
    github.answer("GET /pulls/7", 200, &[("etag", "\"a\"")], merged).answer("GET /pulls/7", 304, &[], Value::Null);
    for _ in 0..2 {
        assert_eq!(github.forge.poll(7).await.unwrap().state, IssueState::Merged);
    }
    assert_eq!(github.server.requests.lock()[1].headers()["if-none-match"], "\"a\"");
    github.answer("GET /pulls/7", 403, &[("retry-after", "600")], json!({}));
    assert_eq!(github.forge.poll(7).await, Err(ForgeError::RateLimited(Duration::from_secs(600))));
    assert!(matches!(github.forge.read_issue(1).await, Err(ForgeError::RateLimited(_))));
    assert_eq!(github.server.requests.lock().len(), 3);
}

#[tokio::test]
async fn errors_tell_passing_from_lasting_and_hide_the_token() {
    let github = Script::start(ForgeKind::GitHub).await;
    for (status, is_transient) in [(401, false), (404, false), (422, false), (502, true)] {
        github.answer("GET /issues/1", status, &[], json!({"message": format!("No luck with {TOKEN}")}));
        let error = github.forge.read_issue(1).await.unwrap_err();
        assert!(error.is_transient() == is_transient && error.to_string().ends_with("with [secret hidden]"), "{error}");
    }
}

#[tokio::test]
async fn a_right_that_the_token_lacks_is_named() {
    let github = Script::start(ForgeKind::GitHub).await;
    github.ok("GET ", json!({"id": 1, "default_branch": "main", "permissions": {"push": true}}));
    github.answer("POST /git/refs", 422, &[], json!({})).answer("POST /pulls", 403, &[], json!({}));
    github
        .ok("GET /issues", json!([]))
        .ok("GET /commits/main/check-runs", json!({}))
        .ok("GET /commits/main/status", json!({}));
    let gitlab = Script::start(ForgeKind::GitLab).await;
    gitlab.ok("GET /api/v4/personal_access_tokens/self", json!({"scopes": ["read_api"]}));
    gitlab.ok("GET /api/v4/personal_access_tokens/self", json!({"scopes": ["api"]}));
    gitlab.ok("GET ", json!({"permissions": {"project_access": {"access_level": 20}, "group_access": null}}));
    for (script, right) in [(&github, "Pull requests: write"), (&gitlab, "api"), (&gitlab, "The Developer role")] {
        let missing = script.forge.missing_rights().await.unwrap();
        assert_eq!(missing.iter().map(|missing| missing.right).collect::<Vec<_>>(), [right]);
    }
}

#[tokio::test]
async fn gitlab_opens_a_draft_and_never_turns_a_ready_one_back() {
    let (gitlab, find) =
        (Script::start(ForgeKind::GitLab).await, "GET /merge_requests?state=all&source_branch=a%2Frye");
    gitlab.ok(find, json!([])).ok("POST /merge_requests", merge_request("opened", &Value::Null));
    gitlab.forge.open_pull_request(&draft("Rye")).await.unwrap();
    let sent = gitlab.last_body();
    assert_eq!([&sent["title"], &sent["source_branch"], &sent["target_branch"]], ["Draft: Rye", "a/rye", "main"]);
    let ready = merge_request("opened", &sent["description"]);
    gitlab.ok(find, json!([])).answer("POST /merge_requests", 409, &[], json!({"message": ["It exists"]}));
    gitlab.ok(find, json!([ready])).ok("PUT /merge_requests/7", ready);
    assert_eq!(gitlab.forge.open_pull_request(&draft("Rye flour")).await.unwrap().number, 7);
    assert_eq!(gitlab.last_body()["title"], "Rye flour");
}

#[tokio::test]
async fn gitlab_gives_notes_and_failed_jobs() {
    let gitlab = Script::start(ForgeKind::GitLab).await;
    let note = |body, system, internal| json!({"body": body, "author": {"username": "bob"}, "system": system, "confidential": internal});
    let notes = [
        note("added 1 commit", true, false),
        note("Staff only", false, true),
        note("approved this merge request", true, false),
        note("Nice", false, false),
    ];
    gitlab
        .ok("GET /merge_requests/7", merge_request("opened", &Value::Null))
        .ok("GET /merge_requests/7/notes", json!(notes));
    gitlab
        .ok("GET /pipelines/3/jobs?scope=failed", json!([{"name": "test"}, {"name": "style", "allow_failure": true}]));
    let read = gitlab.forge.read_pull_request(7).await.unwrap();
    let kinds: Vec<_> = read.discussion.comments.into_iter().map(|comment| comment.kind).collect();
    assert_eq!(kinds, [CommentKind::Approval, CommentKind::Discussion]);
    assert_eq!(read.failed_checks.iter().map(|check| &check.name).collect::<Vec<_>>(), ["test"]);
    gitlab.ok("GET /merge_requests/7", merge_request("merged", &Value::Null));
    assert_eq!(gitlab.forge.poll(7).await.unwrap().state, IssueState::Merged);
}
