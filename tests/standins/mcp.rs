//! A stand-in for a hosted MCP server, which keeps a session for each client.
//!
//! `remember` adds its text to the session and returns all that the session holds. `unlock` adds the tool `extra` and
//! announces that. Any other tool returns [`Wiki::result`], or else its arguments and the caller's token.

mod oauth;

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{Server, Watched};

const MODERN: &str = "2026-07-28";

#[derive(Debug, Default)]
pub(crate) struct Wiki {
    pub(crate) tools: Vec<Value>,
    pub(crate) result: Option<Value>,
    /// The bearer token without which it answers 401.
    pub(crate) token: Option<String>,
    /// Whether it speaks only the protocol version that has no `initialize`.
    pub(crate) modern: bool,
    /// Whether it names an authorization server when it refuses a token.
    pub(crate) uses_oauth: bool,
    pub(crate) oauth: oauth::Grants,
    /// The headers of each `tools/call` that ran.
    pub(crate) calls: Vec<HeaderMap>,
    pub(crate) sessions: Vec<Vec<String>>,
    origin: String,
}

pub(crate) struct ToolServer {
    pub(crate) state: Arc<Watched<Wiki>>,
    server: Server,
}

impl ToolServer {
    /// Serves `/mcp`, to which `/temporary` and `/moved` redirect with 307 and 301.
    pub(crate) async fn start(tools: &[&str]) -> Self {
        let state = Arc::<Watched<Wiki>>::default();
        let routes = Router::new()
            .route("/mcp", post(receive))
            .route("/temporary", any(async || Redirect::temporary("/mcp")))
            .route("/moved", any(async || (StatusCode::MOVED_PERMANENTLY, [("location", "/mcp")])))
            .merge(oauth::routes())
            .with_state(state.clone());
        let server = Server::start(|_| routes).await;
        state.change(|wiki| {
            wiki.tools = tools.iter().map(|name| tool(name)).collect();
            wiki.origin.clone_from(&server.url);
        });
        Self { state, server }
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("{}{path}", self.server.url)
    }
}

fn tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

async fn receive(State(wiki): State<Arc<Watched<Wiki>>>, headers: HeaderMap, Json(request): Json<Value>) -> Response {
    wiki.change(|wiki| wiki.answer(headers, &request))
}

impl Wiki {
    fn answer(&mut self, headers: HeaderMap, request: &Value) -> Response {
        let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap()).to_owned();
        let token = header("authorization").replace("Bearer ", "");
        if self.token.as_ref().is_some_and(|expected| *expected != token) {
            let challenge =
                format!("Bearer resource_metadata=\"{}/.well-known/oauth-protected-resource/mcp\"", self.origin);
            return (StatusCode::UNAUTHORIZED, self.uses_oauth.then_some([("www-authenticate", challenge)]), ())
                .into_response();
        }
        let (id, params) = (&request["id"], &request["params"]);
        let reply = |mut result: Value| {
            result["resultType"] = "complete".into();
            json!({"jsonrpc": "2.0", "id": id, "result": result})
        };
        let text = |text: String| json!({"content": [{"type": "text", "text": text}]});
        let result = match request["method"].as_str().unwrap() {
            _ if id.is_null() => return StatusCode::ACCEPTED.into_response(),
            _ if self.modern && header("mcp-protocol-version") != MODERN => {
                let error = json!({"code": -32022, "message": "Unsupported version", "data": {"supported": [MODERN]}});
                return (StatusCode::BAD_REQUEST, Json(json!({"jsonrpc": "2.0", "id": id, "error": error})))
                    .into_response();
            }
            "server/discover" => {
                json!({"supportedVersions": [MODERN], "capabilities": {"tools": {}}, "ttlMs": 0, "cacheScope": "private"})
            }
            "initialize" => {
                self.sessions.push(Vec::new());
                let info = json!({"name": "wiki", "version": "1"});
                let result =
                    json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info});
                return ([("mcp-session-id", (self.sessions.len() - 1).to_string())], Json(reply(result)))
                    .into_response();
            }
            "tools/list" => {
                let start: usize = params["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
                let page: Vec<_> = self.tools.iter().skip(start).take(50).collect();
                json!({"tools": page, "nextCursor": (start + 50 < self.tools.len()).then(|| (start + 50).to_string())})
            }
            _ => {
                self.calls.push(headers.clone());
                match params["name"].as_str().unwrap() {
                    "remember" => {
                        let session = &mut self.sessions[header("mcp-session-id").parse::<usize>().unwrap()];
                        session.push(params["arguments"]["text"].as_str().unwrap().into());
                        text(session.join(", "))
                    }
                    "unlock" => {
                        self.tools.push(tool("extra"));
                        let changed = json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"});
                        let events = format!("data: {changed}\n\ndata: {}\n\n", reply(text("unlocked".into())));
                        return ([("content-type", "text/event-stream")], events).into_response();
                    }
                    _ => self.result.clone().unwrap_or_else(|| text(format!("{} for {token}", params["arguments"]))),
                }
            }
        };
        Json(reply(result)).into_response()
    }
}
