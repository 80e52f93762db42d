//! Codex, through `codex-acp`. No mode of it asks for everything, so a hook does the asking.

use serde_json::{Value, json};

use super::{LaunchConfig, LaunchContext, ProfileSpec, TOOL_TIMEOUT_SECONDS, ToolEffect};
use crate::acp::bridge;
use crate::model::Provider;

pub(super) const SPEC: ProfileSpec = ProfileSpec {
    tested: "2.14.1",
    bridge_prefix: "mcp__sayso__",
    tools: &[("apply_patch", ToolEffect::Patch("command"))],
    arguments_in_updates: false,
    provider: Some(Provider::OpenAi),
    launch_config,
};

/// The features to switch off. Its shell is one, because the hook is shown a command, but not its folder or shell.
const FEATURES_OFF: &str = "shell_tool shell_snapshot view_image multi_agent goals apps plugins tool_suggest \
image_generation browser_use computer_use skill_mcp_dependency_install";

fn launch_config(LaunchContext { settings, bridge, hook_token }: &LaunchContext) -> LaunchConfig {
    let hook = format!("{} hook --token {}", shell_word(&settings.sayso.to_string_lossy()), shell_word(hook_token));
    let handler = json!({"type": "command", "command": hook, "timeout": TOOL_TIMEOUT_SECONDS, "onFailure": "block"});
    let provider = json!({"name": "sayso", "base_url": settings.model.api_root(), "wire_api": "responses", "env_key": "OPENAI_API_KEY"});
    let config = json!({
        "model": settings.model.model(),
        "model_provider": "sayso",
        "model_providers": {"sayso": provider},
        "hooks": {"PreToolUse": [{"matcher": ".*", "hooks": [handler]}]},
        "features": FEATURES_OFF.split(' ').map(|feature| (feature, false)).collect::<Value>(),
        "web_search": "disabled",
        // Without this, settings in the workspace can start programs.
        "projects": {settings.workspace.to_string_lossy(): {"trust_level": "untrusted"}},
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
        ("OPENAI_API_KEY", settings.model.key_or_placeholder().into()),
        ("DEFAULT_AUTH_REQUEST", json!({"methodId": "api-key"}).to_string()),
    ];
    let before_turn = &[
        // The hook has asked by then, and Codex's own checks would ask again without the arguments.
        ("session/set_mode", "modeId", "agent-full-access"),
        // Without this, a second model is asked for a title, in a thread where every feature is still on.
        ("session/set_title", "title", "Sayso"),
    ];
    LaunchConfig { before_turn, hook_to_trust: Some(hook), configures_bridge: true, ..LaunchConfig::with_env(env) }
}

fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
