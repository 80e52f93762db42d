//! Codex, through `codex-acp`. No mode of it asks for everything, so a hook does the asking.

use serde_json::{Value, json};

use super::{LaunchConfig, LaunchContext, ProfileSpec, STAND_IN_KEY, TOOL_TIMEOUT_SECONDS, ToolEffect};
use crate::acp::bridge;
use crate::model::Provider;

pub(super) const SPEC: ProfileSpec = ProfileSpec {
    tested: "2.14.1",
    bridge_prefix: "mcp__sayso__",
    tools: &[("apply_patch", ToolEffect::Patch("command")), ("update_plan", ToolEffect::Internal)],
    private_tools: &[("Bash", ToolEffect::Shell("command")), ("view_image", ToolEffect::Read("path"))],
    state_paths: ".codex",
    arguments_in_updates: false,
    provider: Some(Provider::OpenAi),
    launch_config,
};

const FEATURES_OFF: &str = "shell_snapshot goals apps plugins tool_suggest image_generation browser_use computer_use \
skill_mcp_dependency_install";
/// The features that are also off in an operator's folder. The hook is shown a command, but not its folder or shell.
const PRIVATE_FEATURES: &str = "shell_tool view_image multi_agent";

/// Codex fetches plugins as it starts, before it is given `CODEX_CONFIG`, and that would raise a card.
const FILES: &[(&str, &str)] = &[("~/.codex/config.toml", "[features]\nplugins = false\napps = false\n")];

fn launch_config(context: &LaunchContext) -> LaunchConfig {
    let LaunchContext { settings, bridge, workspace, .. } = context;
    let hook =
        format!("{} hook --token {}", shell_word(&context.sayso.to_string_lossy()), shell_word(&context.hook_token));
    let off = FEATURES_OFF.split(' ').map(|feature| (feature, false));
    let features = off.chain(PRIVATE_FEATURES.split(' ').map(|feature| (feature, context.is_private())));
    let handler = json!({"type": "command", "command": hook, "timeout": TOOL_TIMEOUT_SECONDS, "onFailure": "block"});
    let provider =
        json!({"name": "sayso", "base_url": context.api_root(), "wire_api": "responses", "env_key": "OPENAI_API_KEY"});
    let config = json!({
        "model": settings.model.model(),
        "model_provider": "sayso",
        "model_providers": {"sayso": provider},
        "hooks": {"PreToolUse": [{"matcher": ".*", "hooks": [handler]}]},
        "features": features.collect::<Value>(),
        "web_search": if settings.web_search { "live" } else { "disabled" },
        "tools": {"update_plan": {"enabled": true}},
        // The first prompt holds the instructions already.
        "project_doc_max_bytes": 0,
        "analytics": {"enabled": false},
        "check_for_update_on_startup": false,
        // The settings of a trusted workspace can start programs unasked.
        "projects": {workspace.to_string_lossy(): {"trust_level": if context.is_private() { "trusted" } else { "untrusted" }}},
        "mcp_servers": {bridge::NAME: {
            "url": bridge.url,
            "http_headers": {"Authorization": bridge.authorization},
            "required": true,
            "tool_timeout_sec": TOOL_TIMEOUT_SECONDS,
            "default_tools_approval_mode": "approve",
            "omit_tools_from": ["deferred"],
        }},
    });
    let env = vec![
        ("CODEX_CONFIG", config.to_string()),
        ("MODEL_PROVIDER", "sayso".into()),
        ("OPENAI_API_KEY", STAND_IN_KEY.into()),
        ("DEFAULT_AUTH_REQUEST", json!({"methodId": "api-key"}).to_string()),
    ];
    let before_turn = &[
        // The hook has asked by then, and Codex's own checks would ask again without the arguments.
        ("session/set_mode", "modeId", "agent-full-access"),
        // Without this, a second model is asked for a title, in a thread where every feature is still on.
        ("session/set_title", "title", "Sayso"),
    ];
    LaunchConfig {
        before_turn,
        hook_to_trust: Some(hook),
        configures_bridge: true,
        files: FILES,
        ..LaunchConfig::with_env(env)
    }
}

fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
