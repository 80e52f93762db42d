//! opencode, as `opencode acp`.

use serde_json::{Value, json};

use super::{LaunchConfig, LaunchContext, ProfileSpec, STAND_IN_KEY, TOOL_TIMEOUT_SECONDS, ToolEffect, flags};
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
        ("todowrite", ToolEffect::Internal),
    ],
    private_tools: &[
        ("bash", ToolEffect::Shell("command")),
        ("task", ToolEffect::Internal),
        ("skill", ToolEffect::Internal),
    ],
    state_paths: ".local/share/opencode .local/state/opencode",
    arguments_in_updates: true,
    provider: None,
    launch_config,
};

/// opencode installs its plugin package as it starts unless that seems done, and the download would raise a card.
const FILES: &[(&str, &str)] = &[
    ("~/.config/opencode/node_modules/.keep", ""),
    ("~/.config/opencode/package-lock.json", r#"{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}"#),
];

fn launch_config(context: &LaunchContext) -> LaunchConfig {
    let model = &context.settings.model;
    let package = match (model.provider, &model.base_url) {
        (Provider::Anthropic, _) => "@ai-sdk/anthropic",
        (Provider::OpenAi, None) => "@ai-sdk/openai",
        (Provider::OpenAi, Some(_)) => "@ai-sdk/openai-compatible",
    };
    // In an operator's folder its own shell stays denied: a line with no command in it, such as `> file`, runs unasked.
    let mut permission = json!({
        "*": "deny", "read": "ask", "grep": "ask", "glob": "ask", "edit": "ask", "external_directory": "ask",
        "todowrite": "allow", "sayso_*": "allow",
    });
    // A subagent's permission requests never reach the client, so it runs commands with Sayso's shell, which is gated.
    let explore = json!({"*": "deny", "read": "allow", "grep": "allow", "glob": "allow", "external_directory": "allow", "sayso_shell": "allow"});
    let mut general = explore.clone();
    merge(&mut general, json!({"edit": "allow"}));
    if context.is_private() {
        merge(&mut permission, json!({"bash": "ask", "task": "allow", "skill": "allow", "sayso_shell": "deny"}));
    }
    let config = json!({
        "permission": permission,
        "agent": {"general": {"permission": general}, "explore": {"permission": explore}, "title": {"disable": true}},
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
            "options": {"baseURL": context.api_root(), "apiKey": STAND_IN_KEY},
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
    LaunchConfig { joins_prompts: true, loads_at_first_prompt: true, files: FILES, ..LaunchConfig::with_env(env) }
}

/// Appends permissions. Of those that match a tool, opencode takes the last.
fn merge(permissions: &mut Value, more: Value) {
    if let (Value::Object(permissions), Value::Object(more)) = (permissions, more) {
        permissions.extend(more);
    }
}
