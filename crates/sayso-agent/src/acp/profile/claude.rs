//! Claude Code, through `claude-agent-acp`.

use serde_json::json;

use super::{LaunchConfig, LaunchContext, ProfileSpec, STAND_IN_KEY, TOOL_TIMEOUT_SECONDS, ToolEffect, flags};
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
        ("WebSearch", ToolEffect::Internal),
        ("TaskCreate", ToolEffect::Internal),
        ("TaskUpdate", ToolEffect::Internal),
        ("TaskList", ToolEffect::Internal),
        ("TaskGet", ToolEffect::Internal),
    ],
    private_tools: &[("Agent", ToolEffect::Internal), ("Skill", ToolEffect::Internal)],
    arguments_in_updates: false,
    state_paths: ".claude .claude.json* .cache/claude-cli-nodejs",
    provider: Some(Provider::Anthropic),
    launch_config,
};

/// The variables that choose a model for each of its jobs. The model proxy passes only the project's own.
const MODEL_VARIABLES: [&str; 5] = [
    "ANTHROPIC_MODEL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
    "CLAUDE_CODE_SUBAGENT_MODEL",
];

fn launch_config(context: &LaunchContext) -> LaunchConfig {
    let mut env = flags(&[
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        // Without this, `@path` in a prompt reads that file unasked.
        "CLAUDE_CODE_DISABLE_ATTACHMENTS",
        // Without this, work goes on after its turn.
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
        "CLAUDE_CODE_ENABLE_TODO_TOOLS",
        // Without this, a `cd` moves later commands out of the folder that the gate was told of.
        "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR",
    ]);
    let timeouts = ["MCP_TOOL_TIMEOUT", "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT"];
    env.extend(timeouts.map(|name| (name, (TOOL_TIMEOUT_SECONDS * 1000).to_string())));
    // A build, or a download that waits on a card, outlasts the default of two minutes.
    env.push(("BASH_DEFAULT_TIMEOUT_MS", "600000".into()));
    env.extend([("ANTHROPIC_BASE_URL", context.model_origin.clone()), ("ANTHROPIC_API_KEY", STAND_IN_KEY.into())]);
    env.extend(MODEL_VARIABLES.map(|name| (name, context.settings.model.model().into())));
    let is_on = |name: &&str| *name != "WebSearch" || context.settings.web_search;
    let options = json!({
        "tools": SPEC.tools_in(context.kind).map(|(name, _)| *name).filter(is_on).collect::<Vec<_>>(),
        "settings": {"permissions": {"ask": ["*"]}},
        // The workspace's settings bring its skills and nested instructions, but also hooks, which run unasked.
        "settingSources": if context.is_private() { &["project"][..] } else { &[] },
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
