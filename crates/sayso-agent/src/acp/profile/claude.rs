//! Claude Code, through `claude-agent-acp`.

use serde_json::json;

use super::{Effect, Known, PATIENCE_SECONDS, Recipe, Wiring, switched_on};
use crate::model::Provider;

pub(super) const KNOWN: Known = Known {
    tested: "0.117.1",
    bridged: "mcp__sayso__",
    tools: &[
        ("Bash", Effect::Shell("command")),
        ("Read", Effect::Read("file_path")),
        ("Grep", Effect::Search),
        ("Glob", Effect::Glob),
        ("Write", Effect::Edit("file_path")),
        ("Edit", Effect::Edit("file_path")),
        ("NotebookEdit", Effect::Edit("notebook_path")),
    ],
    asks_in_brief: false,
    provider: Some(Provider::Anthropic),
    recipe,
};

fn recipe(wiring: &Wiring) -> Recipe {
    let model = &wiring.settings.model;
    let mut env = switched_on(&[
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        // Otherwise `@path` in a prompt reads that file unasked.
        "CLAUDE_CODE_DISABLE_ATTACHMENTS",
        // Otherwise work goes on after its turn.
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
        // Otherwise a `cd` moves later commands out of the folder that their cards show.
        "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR",
    ]);
    let patience = ["MCP_TOOL_TIMEOUT", "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT"];
    env.extend(patience.map(|name| (name, (PATIENCE_SECONDS * 1000).to_string())));
    env.extend(
        model.base_url.is_some().then(|| ("ANTHROPIC_BASE_URL", model.api_root().trim_end_matches("/v1").into())),
    );
    env.extend(model.key.as_ref().map(|key| ("ANTHROPIC_API_KEY", key.expose().into())));
    env.extend(model.model.clone().map(|model| ("ANTHROPIC_MODEL", model)));
    let options = json!({
        "tools": KNOWN.tools.iter().map(|(name, _)| *name).collect::<Vec<_>>(),
        "settings": {"permissions": {"ask": ["*"]}},
        // Otherwise settings in the workspace can run hooks and allow tools.
        "settingSources": [],
        "strictMcpConfig": true,
        "allowDangerouslySkipPermissions": false,
    });
    let before_turn = &[("session/set_mode", "modeId", "default")];
    Recipe { session_meta: json!({"claudeCode": {"options": options}}), before_turn, ..Recipe::with_env(env) }
}
