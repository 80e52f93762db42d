//! Codex, through `codex-acp`. No mode of it asks for everything, so a hook does the asking.

use serde_json::{Value, json};

use super::{Effect, Known, PATIENCE_SECONDS, Recipe, Wiring};
use crate::acp::bridge;
use crate::model::Provider;

pub(super) const KNOWN: Known = Known {
    tested: "2.14.1",
    bridged: "mcp__sayso__",
    tools: &[("apply_patch", Effect::Patch("command"))],
    asks_in_brief: false,
    provider: Some(Provider::OpenAi),
    recipe,
};

/// Its own shell is among them: the hook is shown a command, but not the folder or the shell chosen for it.
const FEATURES_OFF: &str = "shell_tool shell_snapshot view_image multi_agent goals apps plugins tool_suggest \
image_generation browser_use computer_use skill_mcp_dependency_install";

fn recipe(Wiring { settings, bridge, hook_token }: &Wiring) -> Recipe {
    let hook = format!("{} hook --token {}", shell_word(&settings.sayso.to_string_lossy()), shell_word(hook_token));
    let handler = json!({"type": "command", "command": hook, "timeout": PATIENCE_SECONDS, "onFailure": "block"});
    let provider = json!({"name": "sayso", "base_url": settings.model.api_root(), "wire_api": "responses", "env_key": "OPENAI_API_KEY"});
    let config = json!({
        "model": settings.model.model(),
        "model_provider": "sayso",
        "model_providers": {"sayso": provider},
        "hooks": {"PreToolUse": [{"matcher": ".*", "hooks": [handler]}]},
        "features": FEATURES_OFF.split(' ').map(|feature| (feature, false)).collect::<Value>(),
        "web_search": "disabled",
        // Otherwise settings in the workspace can start programs.
        "projects": {settings.workspace.to_string_lossy(): {"trust_level": "untrusted"}},
        "mcp_servers": {bridge::NAME: {
            "url": bridge.url,
            "http_headers": {"Authorization": bridge.authorization},
            "required": true,
            "tool_timeout_sec": PATIENCE_SECONDS,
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
        // Otherwise a second model is asked for a title, in a thread where every feature is still on.
        ("session/set_title", "title", "Sayso"),
    ];
    Recipe { before_turn, hook_to_trust: Some(hook), holds_bridge: true, ..Recipe::with_env(env) }
}

fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
