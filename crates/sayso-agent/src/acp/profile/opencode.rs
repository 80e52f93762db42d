//! opencode, as `opencode acp`.

use serde_json::json;

use super::{LaunchConfig, LaunchContext, ProfileSpec, TOOL_TIMEOUT_SECONDS, ToolEffect, flags};
use crate::acp::channel::SessionToken;
use crate::model::Provider;

pub(super) const SPEC: ProfileSpec = ProfileSpec {
    tested: "1.19.5",
    bridge_prefix: "sayso_",
    tools: &[
        ("read", ToolEffect::Read("filePath")),
        ("grep", ToolEffect::Search),
        ("glob", ToolEffect::Glob),
        ("write", ToolEffect::Edit("filePath")),
        ("edit", ToolEffect::Edit("filePath")),
        ("apply_patch", ToolEffect::Patch("patchText")),
    ],
    arguments_in_updates: true,
    provider: None,
    launch_config,
};

fn launch_config(context: &LaunchContext) -> LaunchConfig {
    let model = &context.settings.model;
    let package = match (model.provider, &model.base_url) {
        (Provider::Anthropic, _) => "@ai-sdk/anthropic",
        (Provider::OpenAi, None) => "@ai-sdk/openai",
        (Provider::OpenAi, Some(_)) => "@ai-sdk/openai-compatible",
    };
    let config = json!({
        // Its own shell stays denied: a line with no command in it, such as `> file`, runs unasked.
        "permission": {
            "*": "deny", "read": "ask", "grep": "ask", "glob": "ask", "edit": "ask", "external_directory": "ask",
            "sayso_*": "allow",
        },
        // Both would run programs from the workspace after an edit.
        "formatter": false,
        "lsp": false,
        "snapshot": false,
        "share": "disabled",
        "autoupdate": false,
        "experimental": {"continue_loop_on_deny": true, "mcp_timeout": TOOL_TIMEOUT_SECONDS * 1000},
        "model": format!("sayso/{}", model.model()),
        "enabled_providers": ["sayso"],
        "provider": {"sayso": {
            "npm": package,
            "models": {model.model(): {"tool_call": true}},
            "options": {"baseURL": model.api_root(), "apiKey": model.key_or_placeholder()},
        }},
    });
    let mut env = flags(&[
        "OPENCODE_PURE",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
        // Without this, settings in the workspace can allow tools.
        "OPENCODE_DISABLE_PROJECT_CONFIG",
    ]);
    env.push(("OPENCODE_CONFIG_CONTENT", config.to_string()));
    // Without this, its HTTP API on loopback answers anyone.
    env.push(("OPENCODE_SERVER_PASSWORD", SessionToken::random().expose().into()));
    LaunchConfig::with_env(env)
}
