//! Profiles: the settings that point each coding agent at the gateway and make it ask before it acts.

mod claude;
mod codex;
mod opencode;

use std::path::Path;

use sayso_core::agent::AgentError;
use serde_json::{Value, json};

use super::AcpSettings;
use crate::model::Provider;
use crate::workspace::WorkspaceKind;

/// How long an agent waits for the hook or the bridge, which may mean a card and then a slow command.
const TOOL_TIMEOUT_SECONDS: u64 = 3600;

/// The key that agents are given. The model proxy drops it, and adds the real one outside the sandbox.
const STAND_IN_KEY: &str = "sayso-adds-the-key";

/// Which coding agent a command starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    Claude,
    Codex,
    Opencode,
    /// Any agent that the operator vouches for, as asking before every call.
    Generic,
}

/// What Sayso knows about the agent of a named profile.
pub(super) struct ProfileSpec {
    /// The version that the profile was tested on.
    pub(super) tested: &'static str,
    /// What it puts before the names of the bridge's tools.
    pub(super) bridge_prefix: &'static str,
    /// Its own tools. In an operator's folder any other is refused.
    pub(super) tools: &'static [(&'static str, ToolEffect)],
    /// The tools that it also has in a private workspace, because not all that they do is put to the gate.
    pub(super) private_tools: &'static [(&'static str, ToolEffect)],
    /// The paths in the home, as shell words, under which it keeps its transcripts and logs.
    pub(super) state_paths: &'static str,
    /// Whether a call's arguments come in its updates, and not in its permission request.
    pub(super) arguments_in_updates: bool,
    /// The only provider that it can use.
    provider: Option<Provider>,
    launch_config: fn(&LaunchContext) -> LaunchConfig,
}

/// What a tool does, with the name of the argument that holds its command or path.
#[derive(Clone, Copy, Debug)]
pub(super) enum ToolEffect {
    Shell(&'static str),
    Read(&'static str),
    /// Takes a `pattern`, and perhaps a `path`.
    Search,
    /// As [`Self::Search`], where the pattern is itself a path.
    Glob,
    Edit(&'static str),
    /// An edit in OpenAI's patch format.
    Patch(&'static str),
    /// Touches nothing by itself, as a plan does, or a subagent whose calls each ask.
    Internal,
}

impl ToolEffect {
    pub(super) fn is_gated(self) -> bool {
        !matches!(self, Self::Internal)
    }
}

impl ProfileSpec {
    /// Lists the agent's own tools in a workspace of this kind.
    pub(super) fn tools_in(
        &self,
        kind: WorkspaceKind,
    ) -> impl Iterator<Item = &'static (&'static str, ToolEffect)> + use<> {
        self.tools.iter().chain(if kind == WorkspaceKind::Private { self.private_tools } else { &[] })
    }
}

/// The inputs from which a profile builds its [`LaunchConfig`].
pub(super) struct LaunchContext<'a> {
    pub(super) settings: &'a AcpSettings,
    pub(super) kind: WorkspaceKind,
    /// The workspace and the `sayso` program, by their paths inside the sandbox.
    pub(super) workspace: &'a Path,
    pub(super) sayso: &'a Path,
    /// The model proxy's address, with no path.
    pub(super) model_origin: String,
    pub(super) bridge: &'a BridgeAddress,
    pub(super) hook_token: String,
}

/// How an agent reaches the bridge.
pub(super) struct BridgeAddress {
    pub(super) url: String,
    /// The value of the `Authorization` header.
    pub(super) authorization: String,
}

impl LaunchContext<'_> {
    fn is_private(&self) -> bool {
        self.kind == WorkspaceKind::Private
    }

    fn api_root(&self) -> String {
        format!("{}/v1", self.model_origin)
    }
}

/// How one agent process is set up.
pub(super) struct LaunchConfig {
    pub(super) env: Vec<(&'static str, String)>,
    /// Sent with each new or loaded session.
    pub(super) session_meta: Value,
    /// Requests about the session that are made before each turn: a method, its one parameter and the value.
    pub(super) before_turn: &'static [(&'static str, &'static str, &'static str)],
    /// The command of a hook that the agent runs only once it is trusted.
    pub(super) hook_to_trust: Option<String>,
    /// Whether `env` tells the agent of the bridge already.
    pub(super) configures_bridge: bool,
    /// Whether a prompt that is sent during a turn joins that turn.
    pub(super) joins_prompts: bool,
    /// Whether it loads so much at its first prompt that a spare should be sent one, which the model proxy refuses.
    pub(super) loads_at_first_prompt: bool,
    /// Files that are written before the agent starts, each a path and its content.
    pub(super) files: &'static [(&'static str, &'static str)],
}

impl LaunchConfig {
    fn with_env(env: Vec<(&'static str, String)>) -> Self {
        Self {
            env,
            session_meta: json!({}),
            before_turn: &[],
            hook_to_trust: None,
            configures_bridge: false,
            joins_prompts: false,
            loads_at_first_prompt: false,
            files: &[],
        }
    }
}

impl Profile {
    /// Returns the provider that the agent needs, if it can't use both.
    pub fn provider(self) -> Option<Provider> {
        self.spec()?.provider
    }

    pub(super) fn spec(self) -> Option<&'static ProfileSpec> {
        match self {
            Self::Claude => Some(&claude::SPEC),
            Self::Codex => Some(&codex::SPEC),
            Self::Opencode => Some(&opencode::SPEC),
            Self::Generic => None,
        }
    }

    /// Whether it needs Sayso's shell: in a folder because its own is off, and otherwise for subagents that can't ask.
    pub(super) fn needs_sayso_shell(self, kind: WorkspaceKind) -> bool {
        self == Self::Opencode || (self == Self::Codex && kind != WorkspaceKind::Private)
    }

    /// Whether its model calls go through the gateway. A generic agent with no sandbox makes them by itself.
    pub(super) fn uses_model_proxy(self, kind: WorkspaceKind) -> bool {
        self != Self::Generic || kind != WorkspaceKind::Unconfined
    }

    pub(super) fn launch_config(self, context: &LaunchContext) -> Result<LaunchConfig, AgentError> {
        let Some(spec) = self.spec() else { return Ok(generic(context)) };
        // Refuse a mismatch, or one provider's key would be sent to the other.
        if let Some(needed) = spec.provider.filter(|needed| *needed != context.settings.model.provider) {
            let detail = format!("the profile needs {}", needed.key_variable());
            return Err(crate::text::failure("the agent can't use the configured provider", detail));
        }
        Ok((spec.launch_config)(context))
    }
}

/// Points an unknown agent at the model proxy with the variables that the providers' own libraries read.
fn generic(context: &LaunchContext) -> LaunchConfig {
    let mut env = vec![("SAYSO_HOOK_TOKEN", context.hook_token.clone())];
    if Profile::Generic.uses_model_proxy(context.kind) {
        let provider = context.settings.model.provider;
        env.push((provider.key_variable(), STAND_IN_KEY.into()));
        env.push(match provider {
            Provider::Anthropic => ("ANTHROPIC_BASE_URL", context.model_origin.clone()),
            Provider::OpenAi => ("OPENAI_BASE_URL", context.api_root()),
        });
    }
    LaunchConfig::with_env(env)
}

/// Sets each of these variables to `1`.
fn flags(names: &[&'static str]) -> Vec<(&'static str, String)> {
    names.iter().map(|name| (*name, "1".into())).collect()
}
