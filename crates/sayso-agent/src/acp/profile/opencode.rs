//! opencode, as `opencode acp`.

use serde_json::json;

use super::{Effect, Known, PATIENCE_SECONDS, Recipe, Wiring, switched_on};
use crate::acp::desk::Pass;
use crate::model::Provider;

pub(super) const KNOWN: Known = Known {
    tested: "1.19.5",
    bridged: "sayso_",
    tools: &[
        ("read", Effect::Read("filePath")),
        ("grep", Effect::Search),
        ("glob", Effect::Glob),
        ("write", Effect::Edit("filePath")),
        ("edit", Effect::Edit("filePath")),
        ("apply_patch", Effect::Patch("patchText")),
    ],
    asks_in_brief: true,
    provider: None,
    recipe,
};

fn recipe(wiring: &Wiring) -> Recipe {
    let model = &wiring.settings.model;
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
        "experimental": {"continue_loop_on_deny": true, "mcp_timeout": PATIENCE_SECONDS * 1000},
        "model": format!("sayso/{}", model.model()),
        "enabled_providers": ["sayso"],
        "provider": {"sayso": {
            "npm": package,
            "models": {model.model(): {"tool_call": true}},
            "options": {"baseURL": model.api_root(), "apiKey": model.key_or_placeholder()},
        }},
    });
    let mut env = switched_on(&[
        "OPENCODE_PURE",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
        // Otherwise settings in the workspace can allow tools.
        "OPENCODE_DISABLE_PROJECT_CONFIG",
    ]);
    env.push(("OPENCODE_CONFIG_CONTENT", config.to_string()));
    // Otherwise its HTTP API on loopback answers anyone.
    env.push(("OPENCODE_SERVER_PASSWORD", Pass::random().expose().into()));
    Recipe::with_env(env)
}
