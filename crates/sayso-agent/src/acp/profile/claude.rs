//! Claude Code, through `claude-agent-acp`.

use serde_json::json;

use super::{LaunchConfig, LaunchContext, ProfileSpec, TOOL_TIMEOUT_SECONDS, ToolEffect, flags};
use crate::model::Provider;

pub(super) const SPEC: ProfileSpec = ProfileSpec {
    tested: "0.117.1",
    bridge_prefix: "mcp__sayso__",
    tools: &[
        ("Bash", ToolEffect::Shell("command")),
        ("Read", ToolEffect::Read("file_path")),
        ("Grep", ToolEffect::Search),
        ("Glob", ToolEffect::Glob),
        ("Write", ToolEffect::Edit("file_path")),
        ("Edit", ToolEffect::Edit("file_path")),
        ("NotebookEdit", ToolEffect::Edit("notebook_path")),
    ],
    arguments_in_updates: false,
    provider: Some(Provider::Anthropic),
    launch_config,
};

fn launch_config(context: &LaunchContext) -> LaunchConfig {
    let model = &context.settings.model;
    let mut env = flags(&[
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        // Without this, `@path` in a prompt reads that file unasked.
        "CLAUDE_CODE_DISABLE_ATTACHMENTS",
        // Without this, work goes on after its turn.
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
        // Without this, a `cd` moves later commands out of the folder that their cards show.
        "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR",
    ]);
    let timeouts = ["MCP_TOOL_TIMEOUT", "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT"];
    env.extend(timeouts.map(|name| (name, (TOOL_TIMEOUT_SECONDS * 1000).to_string())));
    env.extend(
        model.base_url.is_some().then(|| ("ANTHROPIC_BASE_URL", model.api_root().trim_end_matches("/v1").into())),
    );
    env.extend(model.key.as_ref().map(|key| ("ANTHROPIC_API_KEY", key.expose().into())));
    env.extend(model.model.clone().map(|model| ("ANTHROPIC_MODEL", model)));
    let options = json!({
        "tools": SPEC.tools.iter().map(|(name, _)| *name).collect::<Vec<_>>(),
        "settings": {"permissions": {"ask": ["*"]}},
        // Without this, settings in the workspace can run hooks and allow tools.
        "settingSources": [],
        "strictMcpConfig": true,
        "allowDangerouslySkipPermissions": false,
    });
    let before_turn = &[("session/set_mode", "modeId", "default")];
    LaunchConfig {
        session_meta: json!({"claudeCode": {"options": options}}),
        before_turn,
        ..LaunchConfig::with_env(env)
    }
}
