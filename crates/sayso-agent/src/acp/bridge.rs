//! The MCP server through which a coding agent uses the tools that Sayso runs.
//!
//! The configured servers and their secrets thus stay out of the agent's reach, and the gate sees each call's real
//! arguments, whatever the agent asked beforehand.

use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use hyper::Request;
use hyper::body::Incoming;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use sayso_core::agent::{Refusal, ToolSpec};

use super::channel::{Event, MAX_MESSAGE_BYTES, TurnChannel};

/// What agents call this server.
pub(super) const NAME: &str = "sayso";
pub(super) const PATH: &str = "/mcp";

/// Answers one MCP request. No MCP session is kept, so an agent can't make the gateway hold memory between requests.
pub(super) async fn answer(request: Request<Incoming>, channel: TurnChannel) -> Response {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_MESSAGE_BYTES);
    let handler = move || Ok(Handler(channel.clone()));
    let service = StreamableHttpService::new(handler, Arc::new(NeverSessionManager::default()), config);
    service.handle(request).await.into_response()
}

/// Passes MCP requests to the running turn.
struct Handler(TurnChannel);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let sayso = Implementation::new(NAME, env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build()).with_server_info(sayso)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |spec: ToolSpec| {
            Tool::new(spec.name, spec.description, spec.parameters.as_object().cloned().unwrap_or_default())
        };
        let specs = self.0.request(Event::ListTools).await.map_err(internal_error)?;
        Ok(ListToolsResult::with_all_items(specs.into_iter().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (name, arguments) = (request.name.into(), request.arguments.unwrap_or_default().into());
        // When the agent hangs up, the receiver is dropped, which tells the turn.
        let call = context.ct.run_until_cancelled(self.0.request(|output| Event::CallTool { name, arguments, output }));
        let output =
            call.await.unwrap_or_else(|| Err(Refusal("The call was cancelled.".into()))).map_err(internal_error)?;
        let images = output.images.into_iter().map(|image| ContentBlock::image(image.base64, image.media_type));
        Ok(CallToolResult::success([ContentBlock::text(output.text)].into_iter().chain(images).collect()).into())
    }
}

fn internal_error(Refusal(reason): Refusal) -> ErrorData {
    ErrorData::internal_error(reason, None)
}
