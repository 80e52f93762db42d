//! An MCP server on loopback, through which an agent uses the tools that Sayso runs.
//!
//! The configured servers and their secrets so stay outside the agent's reach, and every call is put to the gate with
//! its true arguments, whatever the agent asked beforehand.

use std::io;

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use sayso_core::agent::Refusal;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::connection::LONGEST_MESSAGE;
use super::desk::{Desk, Event, Pass};

/// What agents call this server.
pub(super) const NAME: &str = "sayso";
const PROTOCOL: &str = "2025-06-18";

#[derive(Debug)]
pub(super) struct Bridge {
    pub(super) url: String,
    /// The value of the `Authorization` header.
    pub(super) authorization: String,
    _serving: AbortOnDropHandle<io::Result<()>>,
}

#[derive(Deserialize)]
struct Message {
    id: Option<Value>,
    method: Option<String>,
    #[serde(default)]
    params: Params,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Params {
    name: String,
    arguments: Option<Value>,
}

impl Bridge {
    pub(super) async fn listen(desk: Desk) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let (url, pass) = (format!("http://{}/mcp", listener.local_addr()?), Pass::random());
        let authorization = format!("Bearer {}", pass.expose());
        let routes = Router::new().route("/mcp", post(receive)).with_state((pass, desk));
        let serving = tokio::spawn(axum::serve(listener, routes).into_future());
        Ok(Self { url, authorization, _serving: AbortOnDropHandle::new(serving) })
    }
}

async fn receive(State((pass, desk)): State<(Pass, Desk)>, request: Request) -> Response {
    let shown = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    if !shown.is_some_and(|shown| pass.is(shown)) {
        return StatusCode::FORBIDDEN.into_response();
    }
    let body = to_bytes(request.into_body(), LONGEST_MESSAGE).await.unwrap_or_default();
    let (id, method, params) = match serde_json::from_slice(&body) {
        Ok(Message { id: Some(id), method: Some(method), params }) => (id, method, params),
        Ok(_) => return StatusCode::ACCEPTED.into_response(),
        Err(_) => return StatusCode::BAD_REQUEST.into_response(),
    };
    let reply = match answer(&desk, &method, params).await {
        Ok(Some(result)) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Ok(None) => json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}}),
        Err(Refusal(why)) => json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32603, "message": why}}),
    };
    ([(CONTENT_TYPE, "application/json")], reply.to_string()).into_response()
}

async fn answer(desk: &Desk, method: &str, Params { name, arguments }: Params) -> Result<Option<Value>, Refusal> {
    Ok(Some(match method {
        "initialize" => {
            let server = json!({"name": NAME, "version": env!("CARGO_PKG_VERSION")});
            json!({"protocolVersion": PROTOCOL, "capabilities": {"tools": {}}, "serverInfo": server})
        }
        "ping" => json!({}),
        "tools/list" => {
            let tools = desk.ask(Event::ListTools).await?.into_iter();
            let tools = tools.map(
                |tool| json!({"name": tool.name, "description": tool.description, "inputSchema": tool.parameters}),
            );
            json!({"tools": tools.collect::<Value>()})
        }
        "tools/call" => {
            let arguments = arguments.unwrap_or_else(|| json!({}));
            let text = desk.ask(|output| Event::CallTool { name, arguments, output }).await?;
            json!({"content": [{"type": "text", "text": text}]})
        }
        _ => return Ok(None),
    }))
}
